package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

func (c *serveCommand) openListener(log *slog.Logger) (listener net.Listener, url string, err error) {
	var tlsConfig *tls.Config
	if c.TLSCert != "" {
		if tlsConfig, err = newTLSConfig(c.TLSCert, c.TLSKey, log); err != nil {
			return nil, "", err
		}
	}
	if listener, err = net.Listen("tcp", c.Listen); err != nil {
		return nil, "", err
	}
	if c.Database != "" {
		listener = newDrainingListener(listener.(*net.TCPListener))
	}
	if tlsConfig != nil {
		return tls.NewListener(listener, tlsConfig), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// newTLSConfig reloads the files every minute, so that a renewal needs no restart.
func newTLSConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	load := func() error {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must be a PEM certificate and its key: %w", err)
		}
		current.Store(&certificate)
		return nil
	}
	if err := load(); err != nil {
		return nil, err
	}
	reload := rate.Sometimes{Interval: time.Minute}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		reload.Do(func() {
			if err := load(); err != nil {
				log.Warn("certificate reload failed; keeping the previous certificate", "error", err)
			}
		})
		return current.Load(), nil
	}}, nil
}

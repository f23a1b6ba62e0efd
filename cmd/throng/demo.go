package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	neturl "net/url"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/tool/demo"
)

const demoReadyMessage = `Throng is ready, with generated sample data. Ctrl-C stops it and removes its data.
  Console  %[1]s/#key=%[2]s
  Try      curl -H 'Authorization: Bearer %[3]s' %[1]s/v1/users/%[4]s/timeline
`

func (c *serveCommand) serveDemo(ctx context.Context, config server.Config) (err error) {
	// Listen first, so that a port conflict is reported before the data is generated.
	listener, url, err := c.openListener(config.Storage.Log)
	if err != nil {
		return err
	}
	defer listener.Close()
	if c.databaseFlags != (databaseFlags{}) || len(c.Replica) > 0 || config.Storage.LocalReads {
		return errors.New("--demo does not use PostgreSQL; omit --database and the other PostgreSQL flags, " +
			"and unset their variables, such as THRONG_DATABASE")
	}
	if config.AdminKeys, err = loadAdminKeys(""); err != nil {
		return err
	}
	if config.AdminKeys == nil {
		config.AdminKeys = []string{rand.Text()}
	}
	key := config.AdminKeys[0]
	simulationClient, err := client.New(url, key, client.WithRetries(0))
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP) // closing the terminal removes the data too
	defer stop()
	if config.Storage.Database.Directory, err = os.MkdirTemp("", "throng-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.Storage.Database.Directory)) }()
	simulation, err := populateDemo(ctx, config)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	var activity sync.WaitGroup
	config.API.MapOutlines = demo.BuildMapOutlines()
	err = runServer(ctx, config, listener, func() {
		fmt.Printf(demoReadyMessage, url, neturl.QueryEscape(key), strings.ReplaceAll(key, "'", `'\''`), demo.UserID)
		activity.Go(func() { simulation.Run(ctx, simulationClient, config.Storage.Log) })
	})
	stop()
	activity.Wait()
	return err
}

// populateDemo writes the sample data through a temporary server on another port, so that no client sees partial data.
func populateDemo(ctx context.Context, config server.Config) (simulation *demo.Simulation, err error) {
	privateListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer privateListener.Close()
	apiClient, err := client.New("http://"+privateListener.Addr().String(), config.AdminKeys[0])
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config.DrainDelay, config.Storage.Log = 0, slog.New(slog.DiscardHandler)
	serveErr := runServer(ctx, config, privateListener, func() {
		simulation, err = demo.Populate(ctx, apiClient, time.Now())
		cancel()
	})
	return simulation, errors.Join(err, serveErr)
}

func runServer(ctx context.Context, config server.Config, listener net.Listener, onReady func()) error {
	node, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(node.Serve(ctx, listener, onReady), node.Close())
}

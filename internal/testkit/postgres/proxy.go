package postgres

import (
	"bytes"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// Proxy is a loopback TCP proxy to a Server that injects latency and network faults.
type Proxy struct {
	Port int
	// Cut, if set, is called with all data in both directions. If it returns true, the proxy discards that data
	// and closes the connection.
	Cut atomic.Pointer[func(data []byte, fromServer bool) bool]
	// Silent simulates a network partition: connections are accepted and stay open, but all data is discarded.
	// A connection that has discarded data stays silent after Silent is cleared.
	Silent atomic.Bool

	serverAddress string
	delay         time.Duration
	listener      net.Listener
}

// StartProxy starts a proxy that adds delay to each round trip.
func (s *Server) StartProxy(delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	p := &Proxy{Port: port, serverAddress: fmt.Sprint("127.0.0.1:", s.Port), delay: delay, listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relayConnection(client)
		}
	}()
	return p, nil
}

// Close stops accepting connections. Open ones remain until their client closes them.
func (p *Proxy) Close() error { return p.listener.Close() }

type packet struct {
	data      []byte
	deliverAt time.Time
}

func (p *Proxy) relayConnection(client net.Conn) {
	var silenced atomic.Bool
	isSilenced := func() bool {
		if p.Silent.Load() {
			silenced.Store(true)
		}
		return silenced.Load()
	}
	server, err := net.Dial("tcp", p.serverAddress)
	if err != nil {
		for isSilenced() && p.readPacket(client, make([]byte, 1024), false) != nil {
			continue
		}
		_ = client.Close()
		return
	}
	serverPackets := make(chan packet, 1024)
	go func() {
		defer close(serverPackets)
		buffer := make([]byte, 64<<10)
		for data := p.readPacket(server, buffer, true); data != nil; data = p.readPacket(server, buffer, true) {
			serverPackets <- packet{bytes.Clone(data), time.Now().Add(p.delay)}
		}
	}()
	go func() {
		for response := range serverPackets {
			time.Sleep(time.Until(response.deliverAt))
			if !isSilenced() {
				_, _ = client.Write(response.data)
			}
		}
		if !isSilenced() {
			_ = client.Close()
		}
	}()
	buffer := make([]byte, 64<<10)
	for data := p.readPacket(client, buffer, false); data != nil; data = p.readPacket(client, buffer, false) {
		if !isSilenced() {
			_, _ = server.Write(data)
		}
	}
	_, _ = client.Close(), server.Close()
}

// readPacket returns nil if the connection is closed or Cut returns true.
func (p *Proxy) readPacket(from net.Conn, buffer []byte, fromServer bool) []byte {
	n, err := from.Read(buffer)
	shouldCut := p.Cut.Load()
	if err != nil || shouldCut != nil && (*shouldCut)(buffer[:n], fromServer) {
		return nil
	}
	return buffer[:n]
}

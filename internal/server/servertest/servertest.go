// Package servertest runs a whole Throng node inside a test.
package servertest

import (
	"context"
	"net"
	"testing"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/transport/httpapi"
)

// Start serves a node on loopback until the test ends. config comes from testkit.NewSQLiteConfig or
// testkit.NewPostgresConfig.
func Start(t testing.TB, config storage.Config, options ...func(*server.Config)) testkit.API {
	t.Helper()
	settings := server.Config{
		Storage:     config,
		API:         httpapi.Config{Version: "test"},
		AdminKeys:   []string{testkit.AdminKey},
		TokenRate:   1e6,
		MemoryBytes: 1 << 30,
	}
	for _, apply := range options {
		apply(&settings)
	}
	node, err := server.Open(t.Context(), settings)
	testkit.RequireNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.RequireNoError(t, err)

	ctx, stop := context.WithCancel(context.Background())
	ready, served := make(chan struct{}), make(chan error, 1)
	go func() { served <- node.Serve(ctx, listener, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-served:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		testkit.CloseIdleConnections()
		stop()
		testkit.RequireNoError(t, <-served)
		testkit.RequireNoError(t, node.Close())
	})
	return testkit.API{T: t, URL: "http://" + listener.Addr().String(), Key: testkit.AdminKey}
}

// Package httpapi serves the operations over HTTP, with the health checks, the console and the API documentation.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/transport/httpconn"
	"github.com/throng/throng/wire"
)

// Config holds the settings of a Server.
type Config struct {
	Version     string
	CORSOrigins []string
	TileURL     string // the URL template of the console's map tiles
	MapOutlines []byte // GeoJSON that the console's map draws if TileURL is empty
	BodyBytes   int64  // the budget of all large request bodies, and separately of all large responses
	Metrics     prometheus.Registerer
	Log         *slog.Logger
	// MaxConnections bounds open connections, and thereby requests in progress. 0 is unlimited.
	MaxConnections int
	// Linger is how long Shutdown waits for a client to close an idle connection.
	Linger time.Duration
	// WriteTimeout is how long a client may leave a response unread. The default is 25 seconds.
	WriteTimeout time.Duration
}

// Server is the HTTP transport.
type Server struct {
	config        Config
	authenticator *auth.Authenticator
	app           *fiber.App
	applyCORS     fasthttp.RequestHandler // the CORS middleware without the router; nil if CORS is disabled
	connections   *httpconn.Server
	latency       *prometheus.HistogramVec
	problemCounts *prometheus.CounterVec

	bodyBudget     *semaphore.Weighted
	responseBytes  atomic.Int64
	isCPUSaturated atomic.Bool
	isReady        atomic.Bool
}

// New returns a Server for operations. /readyz responds 503 until SetReady is called.
func New(operations []*operation.Operation, authenticator *auth.Authenticator, config Config) *Server {
	// One body of the maximum size must not exhaust the budget.
	config.BodyBytes = max(config.BodyBytes, wire.MaxBatchBytes*3/2)
	s := &Server{config: config, authenticator: authenticator, bodyBudget: semaphore.NewWeighted(config.BodyBytes)}
	s.registerMetrics()
	s.app = fiber.New(fiber.Config{
		// Without StrictRouting and CaseSensitive, a path such as /following/%2E%2E can match another route.
		StrictRouting:        true,
		CaseSensitive:        true,
		DisableFlashMessages: true,
		ErrorHandler:         s.handleRouterError,
	})
	if len(config.CORSOrigins) > 0 {
		s.addCORSMiddleware()
	}
	for _, o := range operations {
		s.addOperationRoute(o)
	}
	s.addHealthRoutes()
	s.addDocsRoutes(operations)
	s.addConsoleRoutes()
	s.connections = &httpconn.Server{
		Handler: s.withLoadShedding(s.app.Handler()), Reject: s.handleConnectionError,
		MaxConnections: config.MaxConnections, Linger: config.Linger, WriteTimeout: cmp.Or(config.WriteTimeout, 25*time.Second),
	}
	return s
}

// Serve handles requests until listener is closed.
func (s *Server) Serve(listener net.Listener) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go s.monitorSchedulerLatency(ctx)
	return s.connections.Serve(listener)
}

// SetReady sets the result of /readyz.
func (s *Server) SetReady(isReady bool) { s.isReady.Store(isReady) }

// Shutdown waits for the requests in progress. Call it after Serve has returned.
func (s *Server) Shutdown(ctx context.Context) error { return s.connections.Shutdown(ctx) }

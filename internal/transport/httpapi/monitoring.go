package httpapi

import (
	"github.com/gofiber/fiber/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/problem"
)

var errNotReady = problem.Unavailable("this node is loading or draining; use another node, or retry later")

func (s *Server) registerMetrics() {
	factory := promauto.With(s.config.Metrics)
	s.latency = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "throng_request_seconds", Help: "Request latency, by route.",
		Buckets: []float64{10e-6, 25e-6, 100e-6, 250e-6, 1e-3, 2.5e-3, 10e-3, 25e-3, 0.1, 0.25, 1, 5},
	}, []string{"route"})
	s.problemCounts = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "throng_errors_total", Help: "Error responses, by code.",
	}, []string{"code"})
	// These series start at 0, because an alert on rate() misses the error that creates a series.
	for _, code := range []string{"internal", "outcome_unknown", problem.CodeUnavailable, problem.CodeOverloaded} {
		s.problemCounts.WithLabelValues(code)
	}
}

func (s *Server) addHealthRoutes() {
	s.app.Get("/healthz", func(f fiber.Ctx) error { return f.JSON(fiber.Map{"status": "ok"}) })
	s.app.Get("/readyz", func(f fiber.Ctx) error {
		if !s.isReady.Load() {
			writeProblem(f.RequestCtx(), operation.ToProblem(errNotReady)) // not counted: no client request has failed
			return nil
		}
		return f.JSON(fiber.Map{"status": "ready"})
	})
}

// isProbe reports whether request is a health check or a metrics scrape. Overload does not reject these, so that
// monitoring does not report a busy node as down.
func isProbe(request *fasthttp.RequestCtx) bool {
	path := string(request.Path())
	return path == "/healthz" || path == "/readyz" || path == "/metrics"
}

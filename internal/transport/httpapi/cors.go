package httpapi

import (
	"fmt"
	"net/url"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/cors"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/wire"
)

// ValidateOrigins checks a value for Config.CORSOrigins.
func ValidateOrigins(origins []string) error {
	for _, origin := range origins {
		u, err := url.Parse(origin)
		isValid := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && origin == u.Scheme+"://"+u.Host
		if !isValid && origin != "*" {
			return fmt.Errorf("--cors-origin is %q; give a scheme and a host with no path, such as https://app.example.com", origin)
		}
	}
	return nil
}

// addCORSMiddleware must be called before any route is added.
func (s *Server) addCORSMiddleware() {
	middleware := cors.New(cors.Config{
		AllowOrigins:  s.config.CORSOrigins,
		AllowHeaders:  []string{"Authorization", "Content-Type", "Idempotency-Key", "Last-Event-ID"},
		ExposeHeaders: []string{"Retry-After", staleHeader},
		MaxAge:        3600,
	})
	s.app.Use(middleware)
	corsOnly := fiber.New()
	corsOnly.Use(middleware, func(fiber.Ctx) error { return nil })
	s.applyCORS = corsOnly.Handler()
}

// rejectBeforeRouting sends p with CORS headers, but lets a preflight request succeed. A browser would otherwise hide
// the error from the page.
func (s *Server) rejectBeforeRouting(request *fasthttp.RequestCtx, p wire.Problem) {
	if s.applyCORS != nil {
		s.applyCORS(request)
	}
	if request.Response.StatusCode() != fiber.StatusNoContent {
		s.sendProblem(request, p)
	}
}

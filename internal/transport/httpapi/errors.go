package httpapi

import (
	"errors"

	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/transport/httpconn"
	"github.com/throng/throng/wire"
)

// sendProblem is writeProblem that also counts the error in the metrics.
func (s *Server) sendProblem(request *fasthttp.RequestCtx, p wire.Problem) {
	s.problemCounts.WithLabelValues(p.Code).Inc()
	writeProblem(request, p)
}

func writeProblem(request *fasthttp.RequestCtx, p wire.Problem) {
	switch p.Status {
	case fiber.StatusTooManyRequests, fiber.StatusServiceUnavailable:
		request.Response.Header.Set(fiber.HeaderRetryAfter, "1")
	case fiber.StatusUnauthorized:
		request.Response.Header.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	}
	request.SetStatusCode(p.Status)
	request.SetContentType(operation.ProblemMediaType)
	request.Response.SwapBody(operation.AppendProblem(transport{request}.BorrowBuffer(), p))
}

// handleRouterError responds to a request that matches no route, or whose route is not an operation and has failed.
func (s *Server) handleRouterError(f fiber.Ctx, err error) error {
	request, p := f.RequestCtx(), operation.ToProblem(err)
	if routerErr, ok := errors.AsType[*fiber.Error](err); ok {
		p.Status = routerErr.Code
		p.Code, p.Detail = "not_found", "no operation has this path; /docs lists them, and a slash in an id is written %2F"
		if p.Status == fiber.StatusMethodNotAllowed {
			p.Code, p.Detail = "method_not_allowed", "this path does not support this method; see the Allow header"
		}
		if _, err := s.authenticateRequest(request, false); err != nil {
			p = operation.ToProblem(err)
		} else if hasDotSegment(request) {
			p = operation.ToProblem(errDotSegment)
		}
	}
	s.sendProblem(request, p)
	return nil
}

// handleConnectionError responds to a request that httpconn rejects before routing.
func (s *Server) handleConnectionError(request *fasthttp.RequestCtx, cause error) {
	switch {
	case !errors.Is(cause, httpconn.ErrTooManyConnections): // the request was not parsed
		s.sendProblem(request, connectionProblems[cause])
	case isProbe(request):
		s.connections.Handler(request)
	default:
		s.rejectBeforeRouting(request, connectionProblems[cause])
	}
}

var connectionProblems = map[error]wire.Problem{
	httpconn.ErrTooManyConnections: {Status: 503, Code: "overloaded", Detail: "this node is at its connection limit; retry later"},
	httpconn.ErrHeaderTooLarge:     {Status: 431, Code: "too_large", Detail: "the URL and headers exceed 8 KiB; shorten them"},
	httpconn.ErrNotTLS:             {Status: 400, Code: "malformed", Detail: "this port serves HTTPS; begin the URL with https://"},
	httpconn.ErrMalformed:          {Status: 400, Code: "malformed", Detail: "the request is not valid HTTP, or arrived too slowly"},
}

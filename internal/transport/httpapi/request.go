package httpapi

import (
	"bytes"
	"fmt"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/transport/httpconn"
)

const staleHeader = "Throng-Stale"

var errDotSegment = problem.Invalid(`the path has the segment "." or "..", which cannot be an id`)

func (s *Server) addOperationRoute(o *operation.Operation) {
	// The series of a route appears in the metrics with its first request.
	getLatency := sync.OnceValue(func() prometheus.Observer { return s.latency.WithLabelValues(o.Pattern) })
	s.app.Add([]string{o.Method}, strings.NewReplacer("{", ":", "}", "").Replace(o.Path), func(f fiber.Ctx) error {
		start := httpconn.Uptime()
		if err := s.serveOperation(o, f.RequestCtx(), f.Path()); err != nil {
			p := operation.ToProblem(err)
			if p.Status == fiber.StatusInternalServerError {
				s.config.Log.Error("request failed", "route", o.Pattern, "error", err) // the URL could contain a token
			}
			s.sendProblem(f.RequestCtx(), p)
		}
		getLatency().Observe((httpconn.Uptime() - start).Seconds())
		return nil
	})
}

// serveOperation runs the cheapest checks first, and reads the body only if all of them pass.
func (s *Server) serveOperation(o *operation.Operation, request *fasthttp.RequestCtx, path string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	principal, err := s.authenticateRequest(request, o.AllowsQueryToken)
	if err != nil {
		return err
	}
	prepared, err := o.Prepare(principal, path, string(request.URI().QueryString()), transport{request})
	// The parameters were bound for the route that the resolved path matched, so their errors would be misleading.
	if (err == nil || problem.CodeOf(err) == problem.CodeInvalid) && hasDotSegment(request) {
		return errDotSegment
	} else if err != nil {
		return err
	}
	body, reservedBytes, err := s.readBody(o, request)
	if reservedBytes > 0 {
		defer s.bodyBudget.Release(reservedBytes)
	}
	if err != nil {
		return err
	}
	response, err := prepared.Execute(body)
	if response.Staleness != nil {
		request.Response.Header.Set(staleHeader, strconv.FormatInt(response.Staleness.Milliseconds(), 10))
	}
	if err == nil {
		writeResponse(request, response)
	}
	return err
}

func (s *Server) authenticateRequest(request *fasthttp.RequestCtx, allowsQueryToken bool) (auth.Principal, error) {
	var credential []byte
	scheme, value, _ := bytes.Cut(request.Request.Header.Peek(fiber.HeaderAuthorization), []byte(" "))
	if bytes.EqualFold(scheme, []byte("Bearer")) {
		credential = bytes.TrimSpace(value)
	}
	if credential == nil && allowsQueryToken && request.QueryArgs().Has("token") {
		// Proxies log URLs, so an admin key is not accepted here.
		return s.authenticator.AuthenticateToken(string(request.QueryArgs().Peek("token")))
	}
	return s.authenticator.Authenticate(credential)
}

// hasDotSegment inspects the path as it was sent. The router has already resolved "." and "..", which could turn
// DELETE /v1/users/a/following/../../b into the erasure of user b.
func hasDotSegment(request *fasthttp.RequestCtx) bool {
	for segment := range bytes.SplitSeq(request.URI().PathOriginal(), []byte("/")) {
		if len(segment) > 0 && (segment[0] == '.' || segment[0] == '%') {
			text, _ := url.PathUnescape(string(segment))
			if text == "." || text == ".." {
				return true
			}
		}
	}
	return false
}

func writeResponse(request *fasthttp.RequestCtx, response *operation.Response) {
	request.SetStatusCode(response.Status)
	if response.ContentType == "" {
		return
	}
	request.SetContentType(response.ContentType)
	if response.Stream == nil {
		request.Response.SwapBody(response.Body)
		return
	}
	if response.ContentType == operation.EventStreamMediaType {
		request.Response.Header.Set(fiber.HeaderCacheControl, "no-store")
	}
	request.Response.Header.Set("X-Accel-Buffering", "no") // nginx would otherwise buffer the stream
	httpconn.Stream(request, response.Stream)
}

// transport implements operation.Transport. It is a single pointer, so converting it to the interface does not allocate.
type transport struct{ request *fasthttp.RequestCtx }

func (t transport) GetHeader(name string) []byte { return t.request.Request.Header.Peek(name) }
func (t transport) BorrowBuffer() []byte         { return t.request.Response.SwapBody(nil)[:0] }

package httpapi

import (
	"context"
	"runtime"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/problem"
)

const (
	maxSchedulerLatency = time.Second
	// Fewer connections cannot cause a long run queue. A high latency then means that the whole machine has stalled.
	minConnectionsToShed = 64
	smallResponseBytes   = 32 << 10
)

var (
	errCPUSaturated            = problem.Overloaded("this node has too many requests; nothing was changed, so retry later")
	errResponseBudgetExhausted = problem.Overloaded("too many large responses are in progress; request a smaller page, or retry later")
)

// withLoadShedding bounds the time that a request waits for a CPU, and the memory that responses hold.
func (s *Server) withLoadShedding(serve fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(request *fasthttp.RequestCtx) {
		if s.isCPUSaturated.Load() && s.connections.Connections() >= minConnectionsToShed && !isProbe(request) {
			s.rejectBeforeRouting(request, operation.ToProblem(errCPUSaturated))
			return
		}
		serve(request)
		if len(request.Response.Body()) > smallResponseBytes {
			s.reserveResponseBytes(request)
		}
	}
}

// monitorSchedulerLatency updates isCPUSaturated. Requests wait in the run queue of the Go scheduler, where no handler
// can count them, so this goroutine measures its own wait in the same queue.
func (s *Server) monitorSchedulerLatency(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		timer := time.AfterFunc(maxSchedulerLatency, func() { s.isCPUSaturated.Store(true) })
		runtime.Gosched()
		timer.Stop()
		// Without hysteresis, the latency would stay at the limit.
		if time.Since(start) < maxSchedulerLatency/4 {
			s.isCPUSaturated.Store(false)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// reserveResponseBytes counts a large response against BodyBytes until it is sent, which a slow client can delay.
// Over the budget a read is rejected. A write has already been applied, so its response is always sent.
func (s *Server) reserveResponseBytes(request *fasthttp.RequestCtx) {
	byteCount := int64(cap(request.Response.Body()))
	total := s.responseBytes.Add(byteCount)
	if total > s.config.BodyBytes && total > byteCount && request.IsGet() {
		s.responseBytes.Add(-byteCount)
		request.Response.SwapBody(nil)
		request.Response.Header.Del(fasthttp.HeaderContentEncoding)
		request.Response.Header.Del(fasthttp.HeaderETag)
		s.sendProblem(request, operation.ToProblem(errResponseBudgetExhausted))
		return
	}
	// A user value that is an io.Closer is closed after the response is sent.
	request.SetUserValue(reservationKey{}, closerFunc(func() {
		// The buffer is reused only if BodyBytes allows one of its size for every connection.
		if byteCount*int64(s.connections.Connections()) > s.config.BodyBytes {
			request.Response.SwapBody(nil)
		}
		s.responseBytes.Add(-byteCount)
	}))
}

type reservationKey struct{}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

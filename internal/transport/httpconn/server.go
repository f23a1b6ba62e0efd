// Package httpconn serves HTTP/1.1 connections for a fasthttp handler. fasthttp parses the requests and
// serializes the responses.
//
// It replaces fasthttp.Server, which keeps 24 KiB of buffers for each connection and sets three deadlines for
// each request. With many connections those buffers are never in the CPU cache. Here an idle connection has no
// buffer, and a request that arrives in one read sets no deadline.
package httpconn

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// maxConcurrentRejections limits the connections above MaxConnections that are receiving their error response.
	maxConcurrentRejections = 512
	pollInterval            = 20 * time.Millisecond
)

// The causes that are passed to Server.Reject.
var (
	ErrTooManyConnections = errors.New("too many connections")
	ErrHeaderTooLarge     = errors.New("request header is too large")
	ErrNotTLS             = errors.New("plain HTTP request on a TLS listener")
	ErrMalformed          = errors.New("malformed HTTP request")
)

// Server serves connections. Set its fields before Serve.
type Server struct {
	// Handler may read the request's body from RequestBodyStream. The unread remainder is discarded.
	Handler fasthttp.RequestHandler
	// Reject sets the response to a request that is rejected before Handler. The connection is then closed.
	// The request has been read only if the cause is ErrTooManyConnections.
	Reject func(request *fasthttp.RequestCtx, cause error)
	// MaxConnections limits open connections, and therefore requests in flight. 0 is unlimited.
	MaxConnections int
	// Linger is how long Shutdown waits for clients to close idle connections before it closes them.
	Linger time.Duration
	// WriteTimeout is the maximum duration of one socket write, for a response or a chunk of a stream.
	WriteTimeout time.Duration

	connections     sync.Map // set of *conn
	connectionCount atomic.Int64
	stopping        atomic.Bool
	burstDetector   burstDetector
}

// Serve accepts and serves connections until listener is closed.
func (s *Server) Serve(listener net.Listener) error {
	rejectionSemaphore := make(chan struct{}, maxConcurrentRejections)
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
			time.Sleep(pollInterval)
		case err != nil:
			return err
		case s.MaxConnections > 0 && s.Connections() >= s.MaxConnections:
			rejectionSemaphore <- struct{}{}
			go func() {
				newConn(s, socket).rejectConnection()
				<-rejectionSemaphore
			}()
		default:
			c := newConn(s, socket)
			s.connectionCount.Add(1)
			s.connections.Store(c, nil)
			go func() {
				c.serveRequests()
				s.connections.Delete(c)
				s.connectionCount.Add(-1)
			}()
		}
	}
}

// Connections returns the number of open connections.
func (s *Server) Connections() int { return int(s.connectionCount.Load()) }

// Shutdown waits for the requests in flight. Call it after Serve has returned.
//
// Closing an idle connection races with its next request, and a proxy cannot safely retry a POST lost in that
// race. So until Linger has elapsed, Shutdown only adds Connection: close to responses.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopping.Store(true)
	for start := time.Now(); s.Connections() > 0; time.Sleep(pollInterval) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(start) >= s.Linger {
			for c := range s.connections.Range {
				c.(*conn).closeIfIdle()
			}
		}
	}
	return nil
}

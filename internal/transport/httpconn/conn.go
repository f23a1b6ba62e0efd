package httpconn

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	headerTimeout  = 5 * time.Second // also applies to a small body and to a new connection's first byte
	idleTimeout    = 2 * time.Minute
	discardTimeout = time.Second
	// A rejected upload is drained for up to drainTimeout, while it delivers minDrainBytes in each discardTimeout.
	drainTimeout  = 30 * time.Second
	minDrainBytes = 32 << 10
)

// conn is one client's connection. Only its own goroutine writes to it or closes it.
type conn struct {
	net.Conn
	server    *Server
	rawSocket rawSocket

	lastResponseAt time.Duration // Uptime, for Server.burstDetector
	// readDeadline is applied to the socket only by Read, so a request that is already buffered sets no deadline.
	readDeadline time.Time
	// idleDeadlineSet is true while the socket still has the deadline that an earlier waitForRequest set.
	idleDeadlineSet      bool
	idle, closeRequested atomic.Bool
}

func newConn(server *Server, socket net.Conn) *conn {
	c := &conn{Conn: socket, server: server}
	c.rawSocket.attach(c)
	return c
}

func (c *conn) serveRequests() {
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(headerTimeout))
	x, err := c.receiveRequest()
	if headerErr, ok := errors.AsType[tls.RecordHeaderError](err); ok && headerErr.Conn != nil {
		var request fasthttp.RequestCtx
		c.server.Reject(&request, ErrNotTLS)
		request.SetConnectionClose()
		_, _ = request.Response.WriteTo(headerErr.Conn)
	}
	for err == nil {
		action := x.serveRequest(c.server.Handler)
		for action == keepAlive && x.reader.Buffered() > 0 {
			action = x.serveRequest(c.server.Handler)
		}
		stream := x.release()
		switch {
		case stream != nil:
			c.sendStream(stream, action == streamAndClose)
			return
		case action == drainAndClose:
			c.drainInput(drainTimeout)
			return
		case action == closeImmediately:
			return
		}
		x, err = c.waitForRequest()
	}
}

// rejectConnection passes one request to Server.Reject with ErrTooManyConnections, then closes the connection.
func (c *conn) rejectConnection() {
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(discardTimeout))
	if x, err := c.receiveRequest(); err == nil {
		x.serveRequest(func(request *fasthttp.RequestCtx) {
			c.server.Reject(request, ErrTooManyConnections)
			request.SetConnectionClose()
		})
		x.release()
		c.drainInput(discardTimeout)
	}
}

// waitForRequest avoids setting a deadline for each request: it keeps the previous idle deadline until that
// expires, then sets a new one. It returns the timeout error only after a full idleTimeout without a request.
func (c *conn) waitForRequest() (*exchange, error) {
	if c.idleDeadlineSet {
		if x, err := c.receiveRequest(); !errors.Is(err, os.ErrDeadlineExceeded) || c.closeRequested.Load() {
			return x, err
		}
	}
	c.idleDeadlineSet = true
	_ = c.Conn.SetReadDeadline(time.Now().Add(idleTimeout))
	return c.receiveRequest()
}

// receiveRequest blocks until the first bytes of a request arrive, and returns an exchange that buffers them.
func (c *conn) receiveRequest() (*exchange, error) {
	c.idle.Store(true)
	x, err := c.rawSocket.receiveRequest(c)
	c.idle.Store(false)
	return x, err
}

// closeIfIdle expires an idle connection's read deadline, which makes its own goroutine close it.
func (c *conn) closeIfIdle() {
	if c.idle.Load() {
		c.closeRequested.Store(true)
		_ = c.Conn.SetReadDeadline(time.Now())
	}
}

// SetReadDeadline sets the deadline for the remaining reads of the current request.
func (c *conn) SetReadDeadline(t time.Time) error {
	c.readDeadline = t
	return nil
}

// Read reads the part of a request that was not in the first buffer.
func (c *conn) Read(p []byte) (int, error) {
	if c.readDeadline.IsZero() {
		c.readDeadline = time.Now().Add(headerTimeout)
	}
	c.idleDeadlineSet = false
	_ = c.Conn.SetReadDeadline(c.readDeadline)
	return c.Conn.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	sent := c.rawSocket.tryWrite(p)
	if sent == len(p) {
		return sent, nil
	}
	_ = c.SetWriteDeadline(time.Now().Add(c.server.WriteTimeout))
	n, err := c.Conn.Write(p[sent:])
	_ = c.SetWriteDeadline(time.Time{})
	return sent + n, err
}

func (c *conn) Close() error {
	c.rawSocket = rawSocket{} // the kernel can reuse the file descriptor for another connection
	return c.Conn.Close()
}

// drainInput discards incoming bytes for up to timeout. Closing a socket that has unread input sends a TCP reset,
// which can make the client lose the response.
func (c *conn) drainInput(timeout time.Duration) {
	if halfCloser, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		_ = halfCloser.CloseWrite()
	}
	for start := time.Now(); time.Since(start) < timeout; {
		c.readDeadline = time.Now().Add(discardTimeout)
		if _, err := io.CopyN(io.Discard, c, minDrainBytes); err != nil {
			return
		}
		if c.server.stopping.Load() {
			timeout = min(timeout, discardTimeout)
		}
	}
}

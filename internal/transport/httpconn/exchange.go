package httpconn

import (
	"bufio"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	maxHeaderBytes = 8 << 10 // maximum size of a request's URL and headers
	// A response of up to smallResponseBytes, such as a page of 20 items, is written with one system call.
	smallResponseBytes = 16 << 10
)

// connectionAction is what the server does with a connection after a response.
type connectionAction int

const (
	keepAlive connectionAction = iota
	streamAndClose
	drainAndClose // the client may still be sending
	closeImmediately
)

// exchange holds the buffers that a connection needs only during a request. It is also the request's net.Conn.
type exchange struct {
	*conn
	source  io.Reader // what reader reads from
	reader  *bufio.Reader
	request fasthttp.RequestCtx
	body    bodyReader
	stream  StreamWriter
}

var exchangePool = sync.Pool{New: func() any {
	x := &exchange{}
	x.reader = bufio.NewReaderSize(x, maxHeaderBytes)
	x.request.Init2(x, nil, false)
	return x
}}

// A writer is acquired only when a response is ready, so handlers that are blocked hold no write buffer.
var writerPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, smallResponseBytes) }}

// startExchange buffers a request's first bytes from source. Later reads use c.
func startExchange(c *conn, source io.Reader) (*exchange, error) {
	x := exchangePool.Get().(*exchange)
	x.conn, x.source = c, source
	if _, err := x.reader.Peek(1); err != nil {
		x.release()
		return nil, err
	}
	x.source = c
	return x, nil
}

func (x *exchange) Read(p []byte) (int, error) { return x.source.Read(p) }

// release returns x to exchangePool. The result is the last response's StreamWriter, or nil.
func (x *exchange) release() (stream StreamWriter) {
	stream, x.stream, x.conn, x.source = x.stream, nil, nil, nil
	x.reader.Reset(x)
	exchangePool.Put(x)
	return stream
}

// serveRequest reads one request and writes its response.
func (x *exchange) serveRequest(handler fasthttp.RequestHandler) connectionAction {
	header := &x.request.Request.Header
	x.readDeadline = time.Time{}
	if err := header.Read(x.reader); err != nil {
		if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
			return x.rejectRequest(ErrHeaderTooLarge)
		} else if errors.Is(err, io.EOF) {
			return closeImmediately
		}
		return x.rejectRequest(ErrMalformed)
	}
	if len(x.request.URI().PathOriginal()) == 0 { // the URL or the host did not parse
		return x.rejectRequest(ErrMalformed)
	}
	x.openBody()
	handler(&x.request)

	switch {
	case !x.body.discardRemainder() || x.request.Response.ConnectionClose():
		return x.writeResponse(drainAndClose)
	case x.stream != nil && header.IsHead():
		return x.writeResponse(closeImmediately)
	case x.stream != nil:
		return x.writeResponse(streamAndClose)
	case header.ConnectionClose() || x.server.stopping.Load():
		return x.writeResponse(closeImmediately)
	case !header.IsHTTP11():
		x.request.Response.Header.Set(fasthttp.HeaderConnection, "keep-alive")
	}
	return x.writeResponse(keepAlive)
}

func (x *exchange) rejectRequest(cause error) connectionAction {
	x.server.Reject(&x.request, cause)
	return x.writeResponse(drainAndClose)
}

// yieldBeforeWrite calls runtime.Gosched if another connection responded within burstInterval, so that socket
// writes run consecutively. Alternating handlers with system calls costs a sixth more CPU time, in cache misses
// and receiver wakeups. It does not yield on an idle server, where that would only wake a thread, nor for status
// 503 or a body over smallResponseBytes.
func (x *exchange) yieldBeforeWrite() {
	response := &x.request.Response
	if len(response.Body()) <= smallResponseBytes && response.StatusCode() != fasthttp.StatusServiceUnavailable &&
		x.server.burstDetector.recordAndCheckBurst(&x.lastResponseAt, Uptime()) {
		runtime.Gosched()
	}
}

func (x *exchange) writeResponse(action connectionAction) connectionAction {
	response := &x.request.Response
	if action != keepAlive {
		response.SetConnectionClose()
	}
	x.yieldBeforeWrite()
	writer := writerPool.Get().(*bufio.Writer)
	writer.Reset(x.conn)
	var err error
	if x.stream != nil {
		response.Header.SetContentLength(-1)
		err = response.Header.Write(writer)
	} else {
		response.SkipBody = x.request.IsHead()
		err = response.Write(writer)
	}
	if err != nil || writer.Flush() != nil {
		action = closeImmediately
	}
	writer.Reset(nil)
	writerPool.Put(writer)
	x.request.Request.Reset()
	response.Reset()
	return action
}

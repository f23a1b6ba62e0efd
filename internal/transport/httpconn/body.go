package httpconn

import (
	"errors"
	"io"
	"net/http/httputil"
	"time"

	"github.com/valyala/fasthttp"
)

// maxDiscardBytes is well above the largest body limit of any route, so that an oversized upload receives its 413.
const maxDiscardBytes = 64 << 20

var errContinueNotSent = errors.New("request body is unavailable: 100 Continue was not sent")

// bodyReader reads one request's body and never consumes bytes of the next request.
type bodyReader struct {
	exchange    *exchange
	fixedLength io.LimitedReader
	chunked     io.Reader
	// continuePending is true while a client that sent Expect: 100-continue waits for that response.
	continuePending bool
	err             error // io.EOF after the last byte of the body
}

func (x *exchange) openBody() {
	request := &x.request.Request
	length := request.Header.ContentLength() // -1 if chunked, -2 if there is no body
	if length == 0 || length == -2 {
		x.body = bodyReader{err: io.EOF}
		return
	}
	x.body = bodyReader{exchange: x, continuePending: request.MayContinue()}
	x.body.fixedLength = io.LimitedReader{R: x.reader, N: int64(length)}
	if length < 0 {
		x.body.chunked = httputil.NewChunkedReader(x.reader)
	}
	request.SetBodyStream(&x.body, length)
}

func (b *bodyReader) Read(p []byte) (n int, _ error) {
	if b.continuePending {
		b.continuePending = false
		_, b.err = io.WriteString(b.exchange, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	switch {
	case b.err != nil:
	case b.chunked != nil:
		n, b.err = b.chunked.Read(p)
		if errors.Is(b.err, io.EOF) && new(fasthttp.RequestHeader).ReadTrailer(b.exchange.reader) != nil {
			b.err = io.ErrUnexpectedEOF
		}
	default:
		n, b.err = b.fixedLength.Read(p)
		if b.fixedLength.N == 0 {
			b.err = io.EOF
		} else if errors.Is(b.err, io.EOF) {
			b.err = io.ErrUnexpectedEOF
		}
	}
	return n, b.err
}

// discardRemainder reads what the handler did not, which would otherwise be parsed as the next request.
// It reports whether it reached the end of the body.
func (b *bodyReader) discardRemainder() bool {
	if b.continuePending {
		b.continuePending, b.err = false, errContinueNotSent
	}
	if b.err == nil {
		b.exchange.readDeadline = time.Now().Add(discardTimeout)
		_, _ = io.CopyN(io.Discard, b, maxDiscardBytes)
	}
	return b.err == io.EOF //nolint:errorlint // never wrapped, and this runs for every request
}

package httpconn

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/valyala/fasthttp"
)

// StreamWriter writes a body of unknown length. If it returns an error, the final chunk is omitted so that the
// client detects the truncation. clientClosed is closed when the client closes its side of the connection.
type StreamWriter func(w *bufio.Writer, clientClosed <-chan struct{}) error

// Stream sets write as the producer of the response body. write always runs, after the handler has returned,
// and must not use request.
func Stream(request *fasthttp.RequestCtx, write StreamWriter) {
	request.Conn().(*exchange).stream = write
}

func (c *conn) sendStream(write StreamWriter, sendBody bool) {
	clientClosed := make(chan struct{})
	_ = c.Conn.SetReadDeadline(time.Time{})
	go func() {
		// The wrappers hide ReadFrom and WriteTo, which would hold a buffer of 8 KiB or more for each stream.
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{c.Conn}, make([]byte, 64))
		close(clientClosed)
	}()
	if !sendBody {
		c.Close() // write must still run, to release its resources
	}
	chunks := chunkWriter{c}
	w := bufio.NewWriter(chunks)
	if write(w, clientClosed) == nil && w.Flush() == nil {
		_, _ = chunks.Write(nil) // an empty chunk ends the body
	}
}

// chunkWriter sends each chunk with one write; httputil.NewChunkedWriter uses three.
type chunkWriter struct{ destination io.Writer }

func (w chunkWriter) Write(p []byte) (int, error) {
	if _, err := fmt.Fprintf(w.destination, "%x\r\n%s\r\n", len(p), p); err != nil {
		return 0, err
	}
	return len(p), nil
}

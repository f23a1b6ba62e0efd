package operation

import (
	"bufio"
	"encoding/json/v2"
	"errors"
	"net/http"
	"reflect"

	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// The media types that a transport or the API document needs to know.
const (
	JSONMediaType        = "application/json"
	ProblemMediaType     = "application/problem+json"
	EventStreamMediaType = "text/event-stream"
)

// Response is the result of an operation.
type Response struct {
	Status      int
	ContentType string // empty if there is no body
	Body        []byte
	// Stream, if set, writes the body. The transport must call it exactly once, because it releases resources.
	// disconnected is closed when the client has closed the connection.
	Stream func(w *bufio.Writer, disconnected <-chan struct{}) error
	journal.RequestState
}

// Write appends to Body.
func (r *Response) Write(p []byte) (int, error) {
	r.Body = append(r.Body, p...)
	return len(p), nil
}

// customResponse is a handler result that is not marshaled by reflection.
type customResponse interface {
	setBody(*Response)
	wireType() reflect.Type
}

type (
	noContent struct{}
	// encoded is a T in the MediaType of its operation, usually appended to Context.borrowBuffer.
	encoded[T any] []byte
	// stream writes a sequence of T after Execute has returned, so it must not use the Context.
	stream[T any] func(w *bufio.Writer, disconnected <-chan struct{}) error
)

func (noContent) wireType() reflect.Type  { return nil }
func (encoded[T]) wireType() reflect.Type { return reflect.TypeFor[T]() }
func (stream[T]) wireType() reflect.Type  { return reflect.TypeFor[T]() }

func (noContent) setBody(*Response)      {}
func (e encoded[T]) setBody(r *Response) { r.Body = e }
func (s stream[T]) setBody(r *Response)  { r.Stream = s }

func (c *Context) encodeResponse(out any) error {
	if custom, ok := out.(customResponse); ok {
		custom.setBody(&c.response)
		return nil
	}
	c.response.Body = c.borrowBuffer()
	return json.MarshalWrite(&c.response, out, json.Deterministic(true))
}

// ToProblem maps err to a status and a code. An error that is not a problem.Error becomes 500, without its text.
func ToProblem(err error) wire.Problem {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return wire.Problem{Status: p.Status, Code: p.Code, Detail: p.Detail}
	}
	return wire.Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: "the server failed; its log has the cause"}
}

// AppendProblem appends the JSON of p. It avoids reflection, because most responses after a sell-out are errors.
func AppendProblem(buffer []byte, p wire.Problem) []byte {
	e := jsonenc.Encoder{Buffer: buffer}
	e.WriteInt(`{"status":`, int64(p.Status))
	e.WriteString(`,"title":`, http.StatusText(p.Status))
	e.WriteString(`,"code":`, p.Code)
	e.WriteString(`,"detail":`, p.Detail)
	e.WriteRaw("}")
	return e.Buffer
}

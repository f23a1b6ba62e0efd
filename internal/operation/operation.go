// Package operation defines what the API does, independently of a transport: the input, permission, handler and
// response of each operation. A transport selects an Operation from NewRegistry, and calls Prepare and then Execute.
package operation

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

// Operation is one method and path of the API.
type Operation struct {
	ID                        string // the name of the operation in generated clients
	Pattern                   string // the method and the path template, such as "GET /v1/posts/{id}"
	Tag, Summary, Description string
	Permission                auth.Permission
	// AllowsQueryToken accepts a user token in the query parameter token, for clients that cannot set a header.
	AllowsQueryToken bool
	// Statuses are the success statuses. The first is the default. If nil, it is 200, or 204 for noContent.
	Statuses []int
	// ErrorCodes lists by status the error codes in addition to those that every operation can return.
	ErrorCodes map[int]string
	// MediaType is the type of the response. The default is JSON, or "" for noContent.
	MediaType string
	// WriteQueue is set for a bulk write. A transport checks its capacity before it reads a large body.
	WriteQueue interface{ CheckQueueCapacity() error }

	// registry.add sets the remaining fields.

	Method, Path           string
	Parameters             []Parameter
	BodyType, ResponseType reflect.Type // the documented types; nil if there is no body

	authenticator *auth.Authenticator
	pathSegments  []string
	newInput      func() any
	bodyIndex     []int // of the field Body in the input
	handle        func(*Context) error
}

// Transport supplies the parts of a request that few operations need.
type Transport interface {
	// GetHeader returns the value of a request header, or nil if it is absent.
	GetHeader(name string) []byte
	// BorrowBuffer returns an empty buffer, or nil. The response is appended to it and comes back as Response.Body.
	BorrowBuffer() []byte
}

// Prepare applies the rate limit, authorizes principal and binds the parameters. It is separate from Execute so that a
// transport does not read the body of a request that fails these checks. path and query are percent-encoded, and path
// may refer to a reused buffer.
func (o *Operation) Prepare(principal auth.Principal, path, query string, transport Transport) (*Context, error) {
	segments := make([]string, 0, 8) // on the stack
	for segment := range strings.SplitSeq(path, "/") {
		segments = append(segments, segment)
	}
	if len(segments) != len(o.pathSegments) {
		return nil, problem.NotFound("the path does not match %s", o.Path)
	}
	if err := o.authenticator.CheckRateLimit(principal); err != nil {
		return nil, err
	}
	// An invalid escape yields "", which matches no token. bindParameters reports it to an admin.
	user, _ := o.getPathValue(segments, "{user}")
	drop, _ := o.getPathValue(segments, "{drop}")
	if err := principal.Authorize(o.Permission, user, drop); err != nil {
		return nil, err
	}
	c := &Context{
		Context: context.Background(), operation: o, principal: principal, transport: transport,
		input: o.newInput(), response: Response{Status: o.Statuses[0], ContentType: o.MediaType},
	}
	if err := c.bindParameters(segments, query); err != nil {
		return nil, err
	}
	return c, nil
}

// Execute decodes body, runs the handler and encodes its result. After an error, only Response.Staleness is valid.
func (c *Context) Execute(body []byte) (*Response, error) {
	err := c.bindBody(body)
	if err == nil {
		err = c.operation.handle(c)
	}
	return &c.response, err
}

// Context is the state of one authorized request. It is also the context.Context of its handler, and is never canceled.
// It must not be used after Execute returns.
type Context struct {
	context.Context
	operation *Operation
	principal auth.Principal
	transport Transport
	input     any // a pointer to the handler's input
	response  Response
}

// Value implements context.Context.
func (c *Context) Value(key any) any {
	if key == (journal.RequestStateKey{}) {
		return &c.response.RequestState
	}
	return nil
}

func (c *Context) borrowBuffer() []byte { return c.transport.BorrowBuffer() }

// withCreatedStatus returns the result of a write unchanged, and sets the status to 201 if isCreated.
func (c *Context) withCreatedStatus[T any](result T, isCreated bool, err error) (T, error) {
	if isCreated {
		c.response.Status = http.StatusCreated
	}
	return result, err
}

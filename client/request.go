package client

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Request describes an arbitrary API request, for [Client.Do].
type Request struct {
	Method string
	// Path has the path's segments, unescaped: {"v1", "places", "node/42"}.
	Path   []string
	Query  url.Values
	Header http.Header
	// Body is sent as JSON; a [jsontext.Value] is sent unchanged.
	Body any
	// Repeatable marks the request as idempotent. Any other request is retried only when the server is known
	// not to have executed it.
	Repeatable bool
}

func (c *Client) buildURL(r Request) (string, error) {
	var target strings.Builder
	target.WriteString(c.baseURL)
	for _, segment := range r.Path {
		// A proxy would normalize these segments, and the request would address a different resource.
		if segment == "" || segment == "." || segment == ".." {
			return "", fmt.Errorf("%w: path segment %q is not a valid id", ErrInvalid, segment)
		}
		target.WriteString("/" + url.PathEscape(segment))
	}
	if len(r.Query) > 0 {
		target.WriteString("?" + r.Query.Encode())
	}
	return target.String(), nil
}

// newRequest returns an idempotent request for /v1/ followed by path.
func newRequest(method string, path ...string) Request {
	return Request{Method: method, Path: append([]string{"v1"}, path...), Repeatable: true}
}

func (r Request) withBody(body any) Request {
	r.Body = body
	return r
}

func (r Request) withQuery(q queryParams) Request {
	r.Query = url.Values(q)
	return r
}

// queryParams builds a query string. Its methods omit zero values.
type queryParams map[string][]string

func (q queryParams) set[T string | bool | int | int64 | float64](name string, value T) queryParams {
	if value != *new(T) {
		q[name] = []string{fmt.Sprint(value)}
	}
	return q
}

func (q queryParams) setTime(name string, t time.Time) queryParams {
	if !t.IsZero() {
		q.set(name, t.UTC().Format(time.RFC3339Nano))
	}
	return q
}

func formatFloat(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

package testkit

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/throng/throng/wire"
)

// AdminKey is the key of every server that a test starts.
const AdminKey = "test-admin-key-0123456789"

var httpClient = &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// CloseIdleConnections lets a server shut down without waiting for the test's idle connections.
func CloseIdleConnections() { httpClient.CloseIdleConnections() }

// API sends raw HTTP requests to a server, with no retries, escaping or validation.
type API struct {
	T        testing.TB
	URL, Key string
}

// Response is an HTTP response with its complete body.
type Response struct {
	t           testing.TB
	requestLine string
	Status      int
	Header      http.Header
	Body        []byte
	Duration    time.Duration
}

// TryRequest sends a request, and is safe to call from any goroutine. body is nil, a string to send unchanged,
// or a value to encode as JSON. headers alternates names and values.
func (a API) TryRequest(method, path string, body any, headers ...string) (Response, error) {
	var content []byte
	var err error
	if text, ok := body.(string); ok {
		content = []byte(text)
	} else if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return Response{}, err
		}
	}
	request, err := http.NewRequest(method, a.URL+path, bytes.NewReader(content))
	if err != nil {
		return Response{}, err
	}
	if a.Key != "" {
		request.Header.Set("Authorization", "Bearer "+a.Key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	started := time.Now()
	response, err := httpClient.Do(request)
	if err != nil {
		return Response{Duration: time.Since(started)}, err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	return Response{
		t: a.T, requestLine: method + " " + path,
		Status: response.StatusCode, Header: response.Header, Body: content, Duration: time.Since(started),
	}, err
}

// Request is like TryRequest, but fails the test on a transport error.
func (a API) Request(method, path string, body any, headers ...string) Response {
	a.T.Helper()
	response, err := a.TryRequest(method, path, body, headers...)
	RequireNoError(a.T, err)
	return response
}

// ExpectStatus fails the test unless the response has the given status.
func (r Response) ExpectStatus(status int) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%.200s: expected status %d, got %d: %.500s", r.requestLine, status, r.Status, r.Body)
	}
	return r
}

// ExpectProblem fails the test unless the response is a problem document with the given status and code.
func (r Response) ExpectProblem(status int, code string) wire.Problem {
	r.t.Helper()
	p := Decode[wire.Problem](r.ExpectStatus(status))
	if p.Code != code || p.Detail == "" || r.Header.Get("Content-Type") != "application/problem+json" {
		r.t.Fatalf("%.200s: expected error code %s, got %s %s", r.requestLine, code, r.Header.Get("Content-Type"), r.Body)
	}
	return p
}

// Decode decodes the JSON body. It fails the test if the body has a field that T lacks.
func Decode[T any](r Response) (value T) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, &value, json.RejectUnknownMembers(true)); err != nil {
		r.t.Fatalf("%.200s: %v: %.500s", r.requestLine, err, r.Body)
	}
	return value
}

// Package client is the Go client for a Throng server. Request and response bodies are the types of package wire.
//
//	c, err := client.New("http://127.0.0.1:7070", key)
//	post, err := c.CreatePost(ctx, wire.NewPost{Author: "ada", Text: "Hello"})
//
// A request that fails with a transient error is retried, unless a retry could apply a write twice.
// An error response is returned as an [*Error]. List methods return a [*Pager].
package client

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Client sends requests to one server or load balancer. It is safe for concurrent use.
type Client struct {
	baseURL, key string
	httpClient   *http.Client
	maxRetries   int
	onStale      func(time.Duration)
}

// Option configures a Client.
type Option func(*Client)

// WithHTTPClient sends requests through h. A Timeout on h also ends timeline streams, which then reconnect.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.httpClient = h } }

// WithRetries sets the maximum number of retries of a failed request. The default is 5.
func WithRetries(n int) Option { return func(c *Client) { c.maxRetries = n } }

// OnStale calls fn with the age of each response that the server served from cache during a database outage.
func OnStale(fn func(age time.Duration)) Option { return func(c *Client) { c.onStale = fn } }

var defaultHTTPClient = &http.Client{
	Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 5 * time.Minute,
	},
	// Following a redirect would turn a write into a GET.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// New returns a client for the server at baseURL. The key is an admin key or a user token.
func New(baseURL, key string, options ...Option) (*Client, error) {
	u, err := url.Parse(baseURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.ContainsAny(baseURL, "?#") {
		return nil, fmt.Errorf("base URL %q is invalid; expected the form http://127.0.0.1:7070", baseURL)
	}
	c := &Client{baseURL: strings.TrimRight(baseURL, "/"), key: key, httpClient: defaultHTTPClient, maxRetries: 5}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// Do sends r and decodes the JSON response into out, which may be nil.
func (c *Client) Do(ctx context.Context, r Request, out any) error {
	return c.sendWithRetries(ctx, r, func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return transportError{err}
		}
		if out == nil {
			return nil
		}
		if err := json.Unmarshal(body, out); err != nil {
			return fmt.Errorf("decoding the response from %s, which may not be a Throng server: %w", c.baseURL, err)
		}
		return nil
	})
}

// openStream sends r and returns the unread response body, which the caller must close.
func (c *Client) openStream(ctx context.Context, r Request) (body io.ReadCloser, err error) {
	err = c.sendWithRetries(ctx, r, func(response *http.Response) error {
		body = response.Body
		return nil
	})
	return body, err
}

// sendWithRetries retries r up to maxRetries times while isRetryable allows. consume must close the response body.
func (c *Client) sendWithRetries(ctx context.Context, r Request, consume func(*http.Response) error) error {
	target, err := c.buildURL(r)
	if err != nil {
		return err
	}
	body, isEncoded := r.Body.(jsontext.Value)
	if !isEncoded && r.Body != nil {
		// Requests with the same Idempotency-Key must have identical bodies.
		if body, err = json.Marshal(r.Body, json.Deterministic(true)); err != nil {
			return err
		}
	}
	for attempt := 0; ; attempt++ {
		err := c.sendOnce(ctx, r, target, body, consume)
		if err == nil || ctx.Err() != nil || attempt >= c.maxRetries || !isRetryable(err, r.Repeatable) ||
			!waitBeforeRetry(ctx, attempt, err) {
			return err
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, r Request, target string, body []byte, consume func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, r.Method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.httpClient.Do(request)
	if err != nil {
		return transportError{err}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return readError(response)
	}
	staleMillis, err := strconv.ParseInt(response.Header.Get("Throng-Stale"), 10, 64)
	if err == nil && c.onStale != nil {
		c.onStale(time.Duration(staleMillis) * time.Millisecond)
	}
	return consume(response)
}

func (c *Client) fetchJSON[T any](ctx context.Context, r Request) (response T, err error) {
	err = c.Do(ctx, r, &response)
	return response, err
}

// Ready returns nil if the server is ready for requests.
func (c *Client) Ready(ctx context.Context) error {
	return c.Do(ctx, Request{Method: http.MethodGet, Path: []string{"readyz"}, Repeatable: true}, nil)
}

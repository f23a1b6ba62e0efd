package client_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// scriptedTransport returns its responses in order, and repeats the last. A response is "read error", "dial error",
// "stalled body", a status with an error code, or a body. A body that ends in "…" is truncated.
type scriptedTransport struct {
	responses  []string
	requests   []string
	retryAfter string
}

func (s *scriptedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	var sent []byte
	if r.Body != nil {
		sent, _ = io.ReadAll(r.Body)
	}
	summary := fmt.Sprintf("%s %s %s", r.URL.RequestURI(), r.Header.Get("Idempotency-Key"), sent)
	s.requests = append(s.requests, strings.TrimSpace(summary))
	text := s.responses[min(len(s.requests), len(s.responses))-1]
	response, code := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Throng-Stale": {"1500"}}}, ""
	switch text {
	case "read error":
		return nil, io.ErrUnexpectedEOF
	case "dial error":
		return nil, &net.OpError{Op: "dial", Err: io.EOF}
	case "stalled body":
		response.Body, _ = io.Pipe()
		return response, nil
	}
	fieldCount, _ := fmt.Sscanf(text, "%d %s", &response.StatusCode, &code)
	if fieldCount > 0 {
		text = fmt.Sprintf(`{"code": %q, "detail": "why"}`, code)
		response.Header.Set("Retry-After", cmp.Or(s.retryAfter, "7"))
	}
	body := io.Reader(strings.NewReader(text))
	if prefix, ok := strings.CutSuffix(text, "…"); ok {
		body = io.MultiReader(strings.NewReader(prefix), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	response.Body = io.NopCloser(body)
	return response, nil
}

func newScriptedClient(t *testing.T, responses []string, options ...client.Option) (*client.Client, *scriptedTransport) {
	s := &scriptedTransport{responses: responses}
	options = append(options, client.WithHTTPClient(&http.Client{Transport: s}))
	c, err := client.New("http://throng.test/", "key", options...)
	testkit.RequireNoError(t, err)
	return c, s
}

func TestOnlySafeRequestsAreRetriedWithIdenticalBytes(t *testing.T) {
	type call func(context.Context, *client.Client) error
	var post call = func(ctx context.Context, c *client.Client) error {
		_, err := c.CreatePost(ctx, wire.NewPost{Author: "ada"})
		return err
	}
	var events call = func(ctx context.Context, c *client.Client) error { return c.AddEvents(ctx, "menu", wire.Event{}) }
	release := func(position int64) call {
		return func(ctx context.Context, c *client.Client) error { return c.Release(ctx, "noon", "ada", position) }
	}
	var postBatch call = func(ctx context.Context, c *client.Client) error {
		_, err := c.BatchPosts(ctx, []wire.PostItem{{}})
		return err
	}
	claimBatch := func(item wire.ClaimItem) call {
		return func(ctx context.Context, c *client.Client) error {
			_, err := c.BatchClaims(ctx, []wire.ClaimItem{item})
			return err
		}
	}
	for _, c := range []struct {
		call         call
		responses    []string
		requestCount int
		requestText  string
		expectedErr  error
	}{
		{post, []string{"read error", "503 outcome_unknown", "502", `{"id":…`, "{}"}, 5, `{"id":"`, nil},
		{events, []string{"read error", "429 rate_limited", "{}"}, 3, `/events `, nil},
		{post, []string{"503 overloaded"}, 6, "", client.ErrOverloaded},
		{post, []string{"409 id_taken"}, 1, "", client.ErrIDTaken},
		{post, []string{"500 internal"}, 1, "", client.Code("internal")},
		{release(0), []string{"read error"}, 1, "", io.ErrUnexpectedEOF},
		{release(0), []string{"503 overloaded", "503 outcome_unknown"}, 2, "", client.ErrOutcomeUnknown},
		{release(0), []string{"dial error", "{}"}, 2, "", nil},
		{postBatch, []string{"read error", "{}"}, 2, `{"id":"`, nil},
		{claimBatch(wire.ClaimItem{}), []string{"read error", "{}"}, 2, "", nil},
		{claimBatch(wire.ClaimItem{Delete: true}), []string{"read error"}, 1, "", io.ErrUnexpectedEOF},
		{release(4), []string{"read error", "{}"}, 2, "position=4", nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			apiClient, s := newScriptedClient(t, c.responses)
			err := c.call(t.Context(), apiClient)
			if !errors.Is(err, c.expectedErr) {
				t.Errorf("responses %q: expected error %v, got %v", c.responses, c.expectedErr, err)
			}
			if len(s.requests) != c.requestCount || len(slices.Compact(slices.Clone(s.requests))) != 1 {
				t.Errorf("responses %q: expected %d identical requests, got %q", c.responses, c.requestCount, s.requests)
			}
			lacksIdempotencyKey := strings.Contains(s.requests[0], "/events  ")
			if !strings.Contains(s.requests[0], c.requestText) || lacksIdempotencyKey {
				t.Errorf("expected %q in the request, and a key for events, got %q", c.requestText, s.requests[0])
			}
		})
	}
}

func TestRetryAfterIsHonoredWithinDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var age time.Duration
		recordAge := client.OnStale(func(d time.Duration) { age = d })
		c, _ := newScriptedClient(t, []string{"429 rate_limited", "{}", "429 rate_limited"}, recordAge)
		start := time.Now()
		testkit.RequireNoError(t, c.Follow(t.Context(), "ada", "bob"))
		elapsed := time.Since(start)
		if elapsed < 7*time.Second || elapsed > 9*time.Second || age != 1500*time.Millisecond {
			t.Errorf("expected a wait of 7s to 9s and a stale age of 1.5s, got %v and %v", elapsed, age)
		}

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start = time.Now()
		apiErr, _ := errors.AsType[*client.Error](c.Follow(ctx, "ada", "bob"))
		expected := client.Error{Status: 429, Code: client.ErrRateLimited, Detail: "why", RetryAfter: 7 * time.Second}
		if apiErr == nil || *apiErr != expected || time.Since(start) > 0 {
			t.Errorf("expected %+v without a wait, got %+v after %v", expected, apiErr, time.Since(start))
		}
	})
}

func TestRetryCountAndBackoffAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newScriptedClient(t, []string{"429 rate_limited"}, client.WithRetries(2))
		if err := c.Follow(t.Context(), "ada", "bob"); err == nil || len(s.requests) != 3 {
			t.Errorf("2 retries: expected 3 requests and an error, got %d and %v", len(s.requests), err)
		}
		s.requests, s.retryAfter = nil, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
		if err := c.Follow(t.Context(), "ada", "bob"); err == nil || len(s.requests) != 1 {
			t.Errorf("Retry-After of 1h: expected 1 request and an error, got %d and %v", len(s.requests), err)
		}
	})
}

func TestRedirectIsAnError(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	defer proxy.Close()
	c, err := client.New(proxy.URL, "key")
	testkit.RequireNoError(t, err)
	apiErr, _ := errors.AsType[*client.Error](c.Follow(t.Context(), "ada", "bob"))
	if apiErr == nil || apiErr.Status != http.StatusFound {
		t.Errorf("expected an error with status 302, got %v", apiErr)
	}
}

func TestTimelinePaginationRespectsMaximumLimit(t *testing.T) {
	c, s := newScriptedClient(t, []string{`{"next": "a"}`, `{"next": "b"}`, `{"next": null}`})
	for _, err := range c.Timeline("ada", client.TimelineOptions{}).All(t.Context()) {
		t.Fatal(err)
	}
	if len(s.requests) != 3 || !strings.HasSuffix(s.requests[2], "?cursor=b&limit=100") {
		t.Errorf("expected 3 requests, the last with limit=100, got %q", s.requests)
	}
}

func TestIDsCannotChangeThePath(t *testing.T) {
	c, s := newScriptedClient(t, []string{"{}"})
	for _, id := range []string{"", ".", ".."} {
		if err := c.Unfollow(t.Context(), "ada", id); !errors.Is(err, client.ErrInvalid) {
			t.Errorf("id %q: expected ErrInvalid, got %v", id, err)
		}
	}
	testkit.RequireNoError(t, c.Unfollow(t.Context(), "a/../b", "%2E?x#é "))
	expected := []string{"/v1/users/a%2F..%2Fb/following/%252E%3Fx%23%C3%A9%20"}
	if !slices.Equal(s.requests, expected) {
		t.Errorf("expected requests %q, got %q", expected, s.requests)
	}
}

func TestStreamResumesAfterLastCompleteEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		event := func(id string) string { return "event: post\nid: after-" + id + "\ndata: {\"id\": \"" + id + "\"}\n\n" }
		c, s := newScriptedClient(t, []string{
			`{"newer": "now"}`, ": hello\n\n…", event("a") + event("b")[:30] + "…",
			"503 unavailable", "stalled body", event("b"), "401 unauthorized",
		})
		var actual []string
		for post, err := range c.StreamTimeline(t.Context(), "ada", "") {
			actual = append(actual, fmt.Sprint(post.ID, " ", errors.Is(err, client.ErrUnauthorized)))
		}
		for _, request := range s.requests[1:] {
			actual = append(actual, request[strings.Index(request, "=")+1:])
		}
		expected := []string{"a false", "b false", " true", "now", "now", "after-a", "after-a", "after-a", "after-b"}
		if !slices.Equal(actual, expected) {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	})
}

package httpapi_test

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

type eventStream struct {
	t      *testing.T
	lines  *bufio.Scanner
	close  func() error
	lastID string
}

// openEventStream returns once the server has sent its first id.
func openEventStream(t *testing.T, api testkit.API, path, lastID string) *eventStream {
	request, err := http.NewRequestWithContext(t.Context(), "GET", api.URL+path, nil)
	testkit.RequireNoError(t, err)
	if !strings.Contains(path, "token=") {
		request.Header.Set("Authorization", "Bearer "+api.Key)
	}
	if lastID != "" {
		request.Header.Set("Last-Event-ID", lastID)
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // ends with the test's context
	testkit.RequireNoError(t, err)
	if response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("expected an event stream, got status %d", response.StatusCode)
	}
	s := &eventStream{t: t, lines: bufio.NewScanner(response.Body), close: response.Body.Close}
	s.lastID = s.readField("id: ")
	return s
}

func (s *eventStream) readField(prefix string) string {
	for s.lines.Scan() {
		if value, ok := strings.CutPrefix(s.lines.Text(), prefix); ok {
			return value
		}
	}
	s.t.Fatalf("expected a line with the prefix %q, got the end of the stream: %v", prefix, s.lines.Err())
	return ""
}

func (s *eventStream) expectPosts(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		var post wire.Post
		s.readField("event: post")
		s.lastID = s.readField("id: ")
		testkit.RequireNoError(s.t, json.Unmarshal([]byte(s.readField("data: ")), &post))
		if post.ID != id {
			s.t.Fatalf("expected the post %s, got %s", id, post.ID)
		}
	}
}

func writePosts(api testkit.API, author, text string, from, count int) (ids []string) {
	var batch wire.Batch[wire.NewPost]
	for i := range count {
		ids = append(ids, fmt.Sprint(author, from+i))
		batch.Items = append(batch.Items, wire.NewPost{ID: new(ids[i]), Author: author, Text: text})
	}
	api.Request("POST", "/v1/batch/posts", batch).ExpectStatus(200)
	return ids
}

func TestStreamResumesOnAnotherNodeWithoutGapOrDuplicate(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	one, other := servertest.Start(t, config), servertest.Start(t, config)
	const path = "/v1/users/r/timeline/stream"
	writePosts(one, "a", "before the stream", 0, 1)
	stream := openEventStream(t, one, path, "")
	other.Request("PUT", "/v1/users/r/following/a", nil).ExpectStatus(204) // the first write of user r
	writePosts(other, "unfollowed", "", 0, 1)
	posts := writePosts(other, "a", "two\n\nevent: lines", 1, 150)
	stream.expectPosts(posts[:70]...)
	testkit.RequireNoError(t, stream.close())

	posts = append(posts, writePosts(one, "a", "", 151, 150)...)
	stream = openEventStream(t, other, path+"?token="+newTokenClient(one, "r").Key, stream.lastID)
	stream.expectPosts(posts[70:]...)
	stream.expectPosts(writePosts(one, "r", "", 0, 1)...)
	stream.expectPosts(writePosts(one, "a", "", 301, 1)...)
}

func TestStalledStreamBlocksNoWriteAndLosesNoPost(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	newer := testkit.Decode[wire.Timeline](api.Request("GET", "/v1/users/a/timeline", nil)).Newer
	stalled := openEventStream(t, api, "/v1/users/a/timeline/stream?cursor="+newer, "")
	var posts []string
	for i := range 3 { // exceeds the socket buffers
		posts = append(posts, writePosts(api, "a", strings.Repeat("x", 10_000), 400*i, 400)...)
	}
	openEventStream(t, api, "/v1/users/a/timeline/stream", "").expectPosts(writePosts(api, "a", "", 1200, 1)...)
	stalled.expectPosts(posts...)
}

func TestStreamsAreLimitedPerUserAndClosedWhenStalled(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) { c.API.WriteTimeout = 2 * time.Second })
	const path = "/v1/users/a/timeline/stream"
	tokenClient := newTokenClient(api, "a")
	for i := range 16 {
		stream := openEventStream(t, tokenClient, path, "")
		if i == 15 {
			tokenClient.Request("GET", path, nil).ExpectProblem(429, "rate_limited")
			testkit.RequireNoError(t, stream.close())
		}
	}
	var written int
	testkit.WaitUntil(t, "all streams are closed", func() bool {
		written += len(writePosts(api, "a", strings.Repeat("x", 10_000), written, 50))
		return strings.Contains(string(api.Request("GET", "/metrics", nil).Body), `throng_streams{domain="feed"} 0`)
	})
}

func TestDisconnectReleasesStreamWithoutWrite(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) { c.HeartbeatInterval = time.Hour })
	testkit.RequireNoError(t, openEventStream(t, api, "/v1/users/a/timeline/stream", "").close())
	testkit.WaitUntil(t, "all streams are closed", func() bool {
		return strings.Contains(string(api.Request("GET", "/metrics", nil).Body), `throng_streams{domain="feed"} 0`)
	})
}

func TestExportContainsAllUserData(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	ownPosts := writePosts(api, "me", "", 0, 250)
	for _, c := range [][3]string{
		{"PUT", "/v1/users/me", `{"data":{"name":"Me"}}`}, {"POST", "/v1/posts", `{"id":"s","author":"you","story":true}`},
		{"POST", "/v1/posts", `{"id":"c","author":"me","reply_to":"s"}`}, {"POST", "/v1/posts", `{"id":"ms","author":"me","story":true}`},
		{"PUT", "/v1/users/me/following/you"}, {"PUT", "/v1/users/fan/following/me"}, {"PUT", "/v1/users/me/mutes/loud"},
		{"PUT", "/v1/users/me/blocks/foe"},
		{"PUT", "/v1/posts/s/likes/me"}, {"PUT", "/v1/posts/s/seen/me"}, {"PUT", "/v1/drops/noon", `{"quantity":1}`},
		{"PUT", "/v1/drops/noon/claims/me"},
	} {
		if response := api.Request(c[0], c[1], c[2]); response.Status >= 300 {
			t.Fatalf("%v: expected success, got %s", c, response.Body)
		}
	}
	readExport := func() (got []string) {
		for line := range strings.Lines(string(api.Request("GET", "/v1/users/me/export", nil).ExpectStatus(200).Body)) {
			var record struct {
				wire.UserRecord
				Value struct{ ID, Drop string } `json:"value"`
			}
			testkit.RequireNoError(t, json.Unmarshal([]byte(line), &record, json.MatchCaseInsensitiveNames(true)))
			got = append(got, record.Type+" "+record.User+record.Post+record.Value.ID+record.Value.Drop)
		}
		return got
	}
	expected := []string{"user me"}
	for _, id := range append(ownPosts, "c", "ms") {
		expected = append(expected, "post "+id)
	}
	expected = append(expected, "following you", "follower fan", "mute loud", "block foe", "like s", "seen s", "claim noon")
	if got := readExport(); !slices.Equal(got, expected) {
		t.Fatalf("expected %q, got %q", expected, got)
	}
	api.Request("DELETE", "/v1/users/me", nil).ExpectStatus(204)
	if got := readExport(); !slices.Equal(got, expected[:1]) {
		t.Fatalf("after the erasure: expected %q, got %q", expected[:1], got)
	}
	api.Request("PUT", "/v1/drops/noon/claims/next", nil).ExpectStatus(201)
}

package httpapi_test

import (
	"context"
	"hash/crc32"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
)

// acquireFeedLock keeps its connection active, because a node terminates an idle lock holder as frozen.
func acquireFeedLock(t *testing.T, url string) (release func()) {
	conn, err := pgx.Connect(t.Context(), url)
	testkit.RequireNoError(t, err)
	_, err = conn.Exec(t.Context(), "SELECT pg_advisory_lock($1, $2)", 0x74687267, int32(crc32.ChecksumIEEE([]byte("feed"))>>1))
	testkit.RequireNoError(t, err)
	ctx, release := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil {
			_, _ = conn.Exec(ctx, "SELECT pg_sleep(0.2)")
		}
		_ = conn.Close(ctx)
	}()
	return release
}

func TestFullQueueRejectsBatchBeforeReadingBody(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	api := servertest.Start(t, config, func(c *server.Config) { c.MemoryBytes = 64 << 20 })
	release := acquireFeedLock(t, config.Database.URL)

	queued := make(chan int)
	go func() {
		response, _ := api.TryRequest("POST", "/v1/batch/posts", `{"items":[`+strings.Repeat(`{"author":"a"},`, 9999)+`{"author":"a"}]}`)
		queued <- response.Status
	}()
	notJSON := strings.Repeat("x", 20_000) // returns 400 if it is decoded
	testkit.WaitUntil(t, "the queue is full", func() bool { return api.Request("POST", "/v1/batch/posts", notJSON).Status == 503 })
	for path, status := range map[string]int{"follows": 503, "likes": 503, "users": 503, "places": 400, "claims": 400} {
		api.Request("POST", "/v1/batch/"+path, notJSON).ExpectStatus(status)
	}

	release()
	if status := <-queued; status != 200 {
		t.Errorf("queued batch: expected 200, got %d", status)
	}
	api.Request("POST", "/v1/batch/posts", notJSON).ExpectStatus(400)
}

func TestConnectionLimitResponseHasCORSHeaders(t *testing.T) {
	const appOrigin = "https://app.example.com"
	api := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) {
		c.API.CORSOrigins, c.API.MaxConnections = []string{appOrigin}, 1
	})
	openConn, err := net.Dial("tcp", strings.TrimPrefix(api.URL, "http://"))
	testkit.RequireNoError(t, err)
	defer openConn.Close()
	_, err = openConn.Write([]byte("GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")) // a connection without a request times out
	testkit.RequireNoError(t, err)

	preflight := api.Request("OPTIONS", "/v1/posts", nil, "Origin", appOrigin, "Access-Control-Request-Method", "POST").ExpectStatus(204)
	rejected := api.Request("POST", "/v1/posts", `{"author":"a"}`, "Origin", appOrigin).ExpectStatus(503)
	otherOrigin := api.Request("POST", "/v1/posts", `{"author":"a"}`, "Origin", "https://example.com").ExpectStatus(503)
	const allowOriginHeader = "Access-Control-Allow-Origin"
	if preflight.Header.Get(allowOriginHeader) != appOrigin || rejected.Header.Get(allowOriginHeader) != appOrigin ||
		otherOrigin.Header.Get(allowOriginHeader) != "" {
		t.Errorf("expected only the configured origin to be allowed, got %v, %v and %v", preflight.Header, rejected.Header,
			otherOrigin.Header)
	}
}

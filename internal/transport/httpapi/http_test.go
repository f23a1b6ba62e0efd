package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestInvalidRequestReturnsDocumentedErrorAndChangesNothing(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("POST", "/v1/posts", `{"id":"p","author":"al","text":"kept"}`).ExpectStatus(201)
	api.Request("PUT", "/v1/users/al/following/bo", nil).ExpectStatus(204)
	readState := func() (all string) {
		for _, path := range []string{"/v1/posts", "/v1/follows", "/v1/likes", "/v1/users/al"} {
			all += string(api.Request("GET", path, nil).ExpectStatus(200).Body)
		}
		return all
	}
	before, longID := readState(), strings.Repeat("é", 65)
	for _, c := range []struct {
		request, body  string
		status         int
		code, fragment string
	}{
		{"POST /v1/posts", ``, 400, "malformed", "JSON"},
		{"POST /v1/posts", `{"author":"al"`, 400, "malformed", "JSON"},
		{"POST /v1/posts", `{"author":7,`, 400, "malformed", "JSON"},
		{"POST /v1/posts", `{"author":"al"} x`, 400, "malformed", "JSON"},
		{"POST /v1/posts", "{\"author\":\"a\xff\"}", 400, "malformed", "UTF-8"},
		{"POST /v1/posts", `{"author":"al","author":"bo"}`, 400, "malformed", "author"},
		{"POST /v1/posts", `null`, 422, "invalid", "object"},
		{"POST /v1/posts", `[]`, 422, "invalid", "object"},
		{"POST /v1/posts", `{}`, 422, "invalid", "author"},
		{"POST /v1/posts", `{"Author":"al"}`, 422, "invalid", "Author"},
		{"POST /v1/posts", `{"author":7}`, 422, "invalid", "author must be a string"},
		{"POST /v1/posts", `{"author":"al","id":""}`, 422, "invalid", "id"},
		{"POST /v1/posts", `{"author":"` + longID + `"}`, 422, "invalid", "130 bytes"},
		{"POST /v1/posts", `{"author":"a\u0085"}`, 422, "invalid", "control"},
		{"POST /v1/posts", `{"author":"al","text":"a\u0000"}`, 422, "invalid", "NUL"},
		{"POST /v1/posts", `{"author":"al","text":"` + strings.Repeat("é", 10_001) + `"}`, 422, "invalid", "10001"},
		{"POST /v1/posts", `{"author":"al","data":[1]}`, 422, "invalid", "data"},
		{"POST /v1/posts", `{"author":"al","data":{"a":"` + strings.Repeat("x", 16<<10) + `"}}`, 422, "invalid", "data"},
		{"POST /v1/posts", `{"author":"al","created_at":"2020-01-01"}`, 422, "invalid", "created_at must be an RFC 3339"},
		{"POST /v1/posts", `{"author":"al","created_at":"2999-01-01T00:00:00Z"}`, 422, "invalid", "future"},
		{"POST /v1/posts", `{"author":"al","created_at":"0000-01-01T00:00:00+01:00"}`, 422, "invalid", "year"},
		{"POST /v1/posts", `{"author":"al","reply_to":"p","story":true}`, 422, "invalid", "exclusive"},
		{"POST /v1/posts", `{"author":"al","reply_to":"none"}`, 404, "not_found", "reply_to"},
		{"POST /v1/posts", `{"id":"p","author":"al"}`, 409, "id_taken", "id"},
		{"POST /v1/posts", `{"author":"al","text":"` + strings.Repeat(" ", 2<<20) + `"}`, 413, "too_large", "1.0 MiB"},
		{"PATCH /v1/posts/p", `{"author":"bo"}`, 422, "invalid", "author"},
		{"PATCH /v1/posts/p", `{"text":1}`, 422, "invalid", "text must be a string"},
		{"PATCH /v1/posts/none", `{}`, 404, "not_found", "none"},
		{"PUT /v1/posts/none/likes/al", ``, 404, "not_found", "none"},
		{"PUT /v1/posts/p/seen/al", ``, 404, "not_found", "story"},
		{"PUT /v1/users/al/following/al", ``, 422, "invalid", "themselves"},
		{"PUT /v1/users/al/following/cy", `{"at":1}`, 422, "invalid", "at"},
		{"PUT /v1/users/al/following/%FF", ``, 422, "invalid", "UTF-8"},
		{"PUT /v1/users/al/following/a%00", ``, 422, "invalid", "control"},
		{"DELETE /v1/users/al/following/../../bo?unknown=1", ``, 422, "invalid", "segment"},
		{"DELETE /v1/users/al/following/%2E%2E", ``, 422, "invalid", "segment"},
		{"DELETE /v1/users/al/following/..", ``, 422, "invalid", "segment"},
		{"DELETE /v1/users/al/following/bo/.%2e/../../al", ``, 422, "invalid", "segment"},
		{"DELETE /v1/users//al", ``, 404, "not_found", "path"},
		{"DELETE /v1/users/al/", ``, 404, "not_found", "path"},
		{"DELETE /v1/USERS/al", ``, 404, "not_found", "path"},
		{"PATCH /v1/users/al", ``, 405, "method_not_allowed", "method"},
		{"GET /v1/users/al/timeline?limit=101", ``, 422, "invalid", "the maximum is 100"},
		{"GET /v1/users/al/followers?limit=0", ``, 422, "invalid", "the minimum is 1"},
		{"GET /v1/users/al/timeline?limit=2.5", ``, 422, "invalid", "integer"},
		{"GET /v1/users/al/timeline?limit=1&limit=2", ``, 422, "invalid", "twice"},
		{"GET /v1/users/al/timeline?order=best", ``, 422, "invalid", "latest, ranked"},
		{"GET /v1/users/al/timeline?profiles=yes", ``, 422, "invalid", "true or false"},
		{"GET /v1/users/al/timeline?foo=%zz", ``, 422, "invalid", "foo"},
		{"GET /v1/users/al/timeline?cursor=%zz", ``, 422, "invalid", "escape"},
		{"GET /v1/users/al/timeline?cursor=AAAAAAAAAAAA", ``, 422, "invalid", "cursor"},
		{"GET /v1/users/al/timeline/stream?cursor=x", ``, 422, "invalid", "cursor"},
		{"GET /v1/posts/p?viewer=", ``, 422, "invalid", "viewer"},
		{"GET /v1/nearby?lat=NaN&lon=0", ``, 422, "invalid", "lat"},
		{"GET /v1/posts/p?" + strings.Repeat("x", 9000), ``, 431, "too_large", "8 KiB"},
		{"POST /v1/batch/follows", `{}`, 422, "invalid", "items"},
		{"POST /v1/batch/follows", `{"items":{}}`, 422, "invalid", "items must be an array"},
		{"POST /v1/batch/follows", `{"items":[],"more":1}`, 422, "invalid", "more"},
		{"POST /v1/batch/follows", `{"items":[` + strings.Repeat(`{"user":"x","target":"y"},`, 10_000) + `{}]}`, 413, "too_large", "10000"},
		{"POST /v1/batch/follows", `{"items":[` + strings.Repeat(" ", 16<<20) + `]}`, 413, "too_large", "16 MiB"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if p := api.Request(method, path, c.body).ExpectProblem(c.status, c.code); !strings.Contains(p.Detail, c.fragment) {
			t.Errorf("%.80s %.80s: expected a detail that contains %q, got %q", c.request, c.body, c.fragment, p.Detail)
		}
	}
	api.Request("POST", "/v1/posts", `{"author":"al"}`, "Content-Encoding", "gzip").ExpectProblem(422, "invalid")
	if after := readState(); after != before {
		t.Fatalf("expected the unchanged data %s, got %s", before, after)
	}
}

func TestIDsAndDataRoundTrip(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	const data = `{"big":123456789012345678901234567890,"exact":1.10,"nul":"\u0000","Z":{"a":[null]}}`
	for _, id := range []string{"a/likes", "a%2Fb", "100%", "a b+c", "서울?#&", `"<\>`, "A", "a", "...", ":id", "*"} {
		path := "/v1/posts/" + url.PathEscape(id)
		api.Request("POST", "/v1/posts", wire.NewPost{ID: &id, Author: id, Data: wire.Data(data)}, "Content-Type",
			"application/x-www-form-urlencoded").ExpectStatus(201)
		got := testkit.Decode[wire.Post](api.Request("GET", path, nil).ExpectStatus(200))
		if got.ID != id || got.Author != id || string(got.Data) != data {
			t.Errorf("expected the id and author %q and the same data, got %+v", id, got)
		}
	}
	response := api.Request("POST", "/v1/posts", `{"author":"a","created_at":"2020-01-01T09:00:00.1234567+09:00"}`).ExpectStatus(201)
	if !strings.Contains(string(response.Body), `"created_at":"2020-01-01T00:00:00.123456Z"`) {
		t.Errorf("expected created_at in UTC with microseconds, got %s", response.Body)
	}
	api.Request("GET", "/v1/nearby?lat=0&lon=0&at=2020-01-01T09:00:00+09:00", nil).ExpectStatus(200)
}

func TestEachBatchItemGetsItsOwnStatusInOrder(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	for _, c := range [][3]string{
		{"posts", `{"id":"p","author":"a"},{"id":"p","author":"a"},{"id":"p","author":"b"},7,{"writer":"a"},{},
			{"id":"p","delete":true},{"id":"p","author":"a"},{"id":"q","author":"a"}`, "201 200 409 422 422 422 204 410 201"},
		{"blocks", `{"user":"a","target":"b"},null`, "204 422"},
		{"follows", `{"user":"b","target":"a"},{"user":"c","target":"a","at":"2001-01-01T00:00:00Z"},{"user":"x","target":"y","delete":true}`, "403 204 204"},
		{"mutes", ``, ""},
		{"likes", `{"post":"q","user":"c"},{"post":"p","user":"c"},{"post":"q","user":"b"}`, "204 404 403"},
		{"users", `{"id":"c","data":{}},{"id":"c","data":{"a":1}},{"id":"d","data":1},{"id":"b","delete":true},{"id":"b","data":{}}`, "201 200 422 204 201"},
	} {
		var statuses []string
		for _, r := range testkit.Decode[wire.Results[wire.Result]](api.Request("POST", "/v1/batch/"+c[0],
			`{"items":[`+c[1]+`]}`).ExpectStatus(200)).Results {
			statuses = append(statuses, fmt.Sprint(r.Status))
			if (r.Status >= 400) != (r.Code != "" && r.Detail != "") {
				t.Errorf("%s: expected a code and a detail only with an error status, got %+v", c[0], r)
			}
		}
		if got := strings.Join(statuses, " "); got != c[2] {
			t.Errorf("%s: expected %s, got %s", c[0], c[2], got)
		}
	}
	got := string(api.Request("GET", "/v1/users/c/following/a", nil).ExpectStatus(200).Body)
	if got != `{"user":"a","since":"2001-01-01T00:00:00Z"}` {
		t.Errorf("expected a follow of a since 2001, got %s", got)
	}
}

func dialServer(t *testing.T, api testkit.API) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(api.URL, "http://"))
	testkit.RequireNoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func readStatus(t *testing.T, r *bufio.Reader) int {
	t.Helper()
	response, err := http.ReadResponse(r, nil)
	testkit.RequireNoError(t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func TestUnreadBodyIsNotParsedAsRequest(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	inner := strings.Repeat("GET /readyz?inner HTTP/1.1\r\nHost: x\r\n\r\n", 1000)
	for _, requestLine := range []string{"POST /v1/posts", "POST /nowhere", "GET /healthz"} {
		conn := dialServer(t, api)
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%sGET /metrics HTTP/1.1\r\nHost: x\r\n\r\n",
			requestLine, len(inner), inner)
		responses := bufio.NewReader(conn)
		readStatus(t, responses)
		if readStatus(t, responses) != 401 {
			t.Errorf("%s: expected 401 for the next request, got a response to the body", requestLine)
		}
	}
}

func TestChunkedBodyIsReadAndUnauthorizedBodyIsNotAwaited(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	conn := dialServer(t, api)
	responses := bufio.NewReader(conn)
	fmt.Fprintf(conn, "POST /v1/posts HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nTransfer-Encoding: chunked\r\n\r\n"+
		"5\r\n{\"aut\r\n9\r\nhor\":\"a\"}\r\n0\r\n\r\n", api.Key)
	if status := readStatus(t, responses); status != 201 {
		t.Fatalf("chunked body: expected 201, got %d", status)
	}
	fmt.Fprintf(conn, "POST /v1/batch/posts HTTP/1.1\r\nHost: x\r\nContent-Length: 16000000\r\n\r\n%s", strings.Repeat(" ", 10_000))
	if status := readStatus(t, responses); status != 401 {
		t.Fatalf("incomplete body without a credential: expected 401, got %d", status)
	}
}

func TestOnlyHealthAndDocsNeedNoCredential(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) {
		c.AdminKeys = append(c.AdminKeys, "the-key-being-retired")
	})
	anonymous, rotated := api, api
	anonymous.Key, rotated.Key = "", "the-key-being-retired"
	for _, path := range []string{"/healthz", "/readyz", "/openapi.json", "/docs", "/docs/start.js",
		"/docs/swagger-ui-bundle.js", "/docs/swagger-ui.css"} {
		anonymous.Request("GET", path, nil).ExpectStatus(200)
	}
	if page := string(anonymous.Request("GET", "/docs", nil).Body); strings.Contains(page, "//") {
		t.Errorf("expected no external URL in /docs, got %s", page)
	}
	anonymous.Request("GET", "/v1/nowhere", nil).ExpectProblem(401, "unauthorized")
	anonymous.Request("GET", "/v1/users/a", nil, "Authorization", "Bearer "+api.Key+"x").ExpectProblem(401, "unauthorized")
	anonymous.Request("GET", "/v1/users/a/timeline/stream?token="+api.Key, nil).ExpectProblem(401, "unauthorized")
	rotated.Request("POST", "/v1/posts", `{"author":"a"}`).ExpectStatus(201)
	api.Request("GET", "/v1/users/a/timeline", nil).ExpectStatus(200)

	metrics := string(api.Request("GET", "/metrics", nil).ExpectStatus(200).Body)
	for _, series := range []string{
		`throng_request_seconds_count{route="POST /v1/posts"} 1`, `throng_batch_commands_sum{domain="feed"} 1`,
		`throng_queue_depth{domain="feed"} 0`,
		`throng_cache_lookups_total{cache="readers",domain="feed",result="miss"} 1`, `throng_journal_lag_seconds{domain="feed"} 0`,
		`throng_fanout_inboxes_count{domain="feed"} 1`, `throng_errors_total{code="unauthorized"} 3`,
	} {
		if !strings.Contains(metrics, series+"\n") {
			t.Errorf("expected the series %s", series)
		}
	}
}

func TestCORSAllowsOnlyConfiguredOrigins(t *testing.T) {
	getAllowedOrigin := func(api testkit.API, origin string) string {
		api.Key = ""
		return api.Request("OPTIONS", "/v1/posts", nil, "Origin", origin, "Access-Control-Request-Method",
			"POST").Header.Get("Access-Control-Allow-Origin")
	}
	const appOrigin = "https://app.example.com"
	withOrigin := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) { c.API.CORSOrigins = []string{appOrigin} })
	if getAllowedOrigin(servertest.Start(t, testkit.NewSQLiteConfig(t)), appOrigin) != "" ||
		getAllowedOrigin(withOrigin, appOrigin) != appOrigin || getAllowedOrigin(withOrigin, "https://example.com") != "" {
		t.Fatal("expected Access-Control-Allow-Origin only for the configured origin")
	}
}

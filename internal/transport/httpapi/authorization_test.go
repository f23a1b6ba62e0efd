package httpapi_test

import (
	"bytes"
	"encoding/json/v2"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

type documentedOperation struct {
	Summary, Description string
	Parameters           []struct {
		Name, In string
		Schema   struct{ Examples []any }
	}
	RequestBody map[string]any
	Responses   map[string]map[string]any
}

// fetchOperations reads the server's own OpenAPI document, by "METHOD /path".
func fetchOperations(t *testing.T, api testkit.API) map[string]documentedOperation {
	var document struct {
		Paths map[string]map[string]documentedOperation
	}
	testkit.RequireNoError(t, json.Unmarshal(api.Request("GET", "/openapi.json", nil).ExpectStatus(200).Body, &document,
		json.MatchCaseInsensitiveNames(true)))
	all := map[string]documentedOperation{}
	for path, methods := range document.Paths {
		for method, op := range methods {
			all[strings.ToUpper(method)+" "+path] = op
		}
	}
	return all
}

func newTokenClient(api testkit.API, user string, scopes ...string) testkit.API {
	api.Key = testkit.Decode[wire.Token](api.Request("POST", "/v1/tokens",
		wire.TokenRequest{User: user, Scopes: scopes}).ExpectStatus(201)).Token
	return api
}

// The documented token scopes. An operation that is not listed admits no token.
var (
	publicReads = []string{
		"GET /v1/posts/{id}", "GET /v1/posts/{id}/likes", "GET /v1/posts/{id}/comments", "GET /v1/users/{user}",
		"GET /v1/users/{user}/posts",
		"GET /v1/users/{user}/following", "GET /v1/users/{user}/following/{target}", "GET /v1/users/{user}/followers",
		"GET /v1/places", "GET /v1/places/{id}", "GET /v1/nearby", "GET /v1/within", "GET /v1/holidays/{id}",
		"GET /v1/drops", "GET /v1/drops/{drop}",
		"GET /v1/rankings", "GET /v1/rankings/{id}", "GET /v1/rankings/{id}/top", "GET /v1/rankings/{id}/items/{item}",
		"GET /v1/rankings/{id}/items/{item}/history",
	}
	ownerRequestsByScope = map[string][]string{
		"read": {
			"GET /v1/users/{user}/timeline", "GET /v1/users/{user}/timeline/stream", "GET /v1/users/{user}/stories",
			"GET /v1/users/{user}/mutes", "GET /v1/users/{user}/blocks", "GET /v1/users/{user}/claims",
			"GET /v1/drops/{drop}/claims/{user}",
		},
		"social": {
			"PUT /v1/users/{user}/following/{target}", "DELETE /v1/users/{user}/following/{target}",
			"PUT /v1/users/{user}/mutes/{target}", "DELETE /v1/users/{user}/mutes/{target}",
			"PUT /v1/users/{user}/blocks/{target}", "DELETE /v1/users/{user}/blocks/{target}",
			"PUT /v1/posts/{id}/likes/{user}", "DELETE /v1/posts/{id}/likes/{user}", "PUT /v1/posts/{id}/seen/{user}",
		},
		"post":       {"POST /v1/posts", "PATCH /v1/posts/{id}", "DELETE /v1/posts/{id}"},
		"claim:noon": {"PUT /v1/drops/{drop}/claims/{user}", "DELETE /v1/drops/{drop}/claims/{user}"},
	}
)

func TestEveryRouteAgainstEveryScope(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	all := fetchOperations(t, api)
	for _, pattern := range slices.Concat(publicReads, ownerRequestsByScope["read"], ownerRequestsByScope["social"],
		ownerRequestsByScope["post"], ownerRequestsByScope["claim:noon"]) {
		if _, ok := all[pattern]; !ok {
			t.Errorf("expected %s in the OpenAPI document", pattern)
		}
	}
	anonymous := api
	anonymous.Key = ""
	for _, scope := range []string{"read", "social", "post", "claim:noon", "claim:other"} {
		tokenClient := newTokenClient(api, "me", scope)
		for pattern := range all {
			for _, user := range []string{"me", "you"} {
				method, path, _ := strings.Cut(pattern, " ")
				// The unknown parameter is rejected after authorization, so no handler runs.
				path = strings.NewReplacer("{user}", user, "{drop}", "noon", "{", "", "}", "").Replace(path) + "?unknown=1"
				isOwner := user == "me" || !strings.Contains(pattern, "{user}")
				expected := http.StatusForbidden
				if slices.Contains(publicReads, pattern) || isOwner &&
					slices.Contains(slices.Concat(ownerRequestsByScope["read"], ownerRequestsByScope[scope]), pattern) {
					expected = http.StatusUnprocessableEntity
				}
				if got := tokenClient.Request(method, path, nil).Status; got != expected {
					t.Errorf("%s %s with scope %s: expected %d, got %d", method, path, scope, expected, got)
				}
				anonymous.Request(method, path, nil).ExpectProblem(401, "unauthorized")
			}
		}
	}
}

func TestEveryOperationIsDescribed(t *testing.T) {
	for pattern, op := range fetchOperations(t, servertest.Start(t, testkit.NewSQLiteConfig(t))) {
		if op.Summary == "" || op.Description == "" || op.Responses["401"] == nil || op.Responses["503"] == nil {
			t.Errorf("%s: expected a summary, a description and the responses 401 and 503", pattern)
		}
		for _, p := range op.Parameters {
			if p.In == "path" && len(p.Schema.Examples) == 0 {
				t.Errorf("%s: expected an example for %s", pattern, p.Name)
			}
		}
	}
}

func TestTokenActsOnlyAsItsUser(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	tokenClient := newTokenClient(api, "me", "post", "social")
	api.Request("POST", "/v1/posts", `{"id":"yours","author":"you"}`).ExpectStatus(201)
	tokenClient.Request("POST", "/v1/posts", `{"id":"mine","author":"me"}`).ExpectStatus(201)
	tokenClient.Request("PATCH", "/v1/posts/mine", `{"text":"edited"}`).ExpectStatus(200)
	for _, c := range [][3]string{
		{"POST", "/v1/posts", `{"author":"you"}`},
		{"POST", "/v1/posts", `{"author":"me","created_at":"2020-01-01T00:00:00Z"}`},
		{"PATCH", "/v1/posts/yours", `{"text":"edited"}`},
		{"DELETE", "/v1/posts/yours"},
		{"GET", "/v1/posts/yours?viewer=you"},
	} {
		tokenClient.Request(c[0], c[1], c[2]).ExpectProblem(403, "forbidden")
	}
	tokenClient.Request("PUT", "/v1/posts/yours/likes/me", nil).ExpectStatus(204)
	got := testkit.Decode[wire.Post](tokenClient.Request("GET", "/v1/posts/yours", nil))
	if got.Text != "" || got.Liked == nil || !*got.Liked {
		t.Errorf("expected an unedited, liked post, got %+v", got)
	}
	const repost = `{"id":"re","author":"me","repost_of":"yours"}`
	tokenClient.Request("POST", "/v1/posts", repost).ExpectStatus(201)
	api.Request("PUT", "/v1/users/you", `{"data":{"secret":1}}`).ExpectStatus(201)
	api.Request("PUT", "/v1/users/you/blocks/me", nil).ExpectStatus(204)
	tokenClient.Request("POST", "/v1/posts", repost).ExpectProblem(403, "blocked")
	tokenClient.Request("PATCH", "/v1/posts/re", `{}`).ExpectProblem(404, "not_found")
	tokenClient.Request("PUT", "/v1/users/me/mutes/you", nil).ExpectStatus(204)
	mutes := testkit.Decode[wire.FeedPage[wire.Relation]](tokenClient.Request("GET", "/v1/users/me/mutes?profiles=true", nil))
	if len(mutes.Items) != 1 || len(mutes.Profiles) != 0 {
		t.Errorf("expected one mute and no profile, got %+v", mutes)
	}
	for _, path := range []string{"/v1/posts/yours", "/v1/posts/yours/likes", "/v1/posts/yours/comments", "/v1/users/you"} {
		tokenClient.Request("GET", path, nil).ExpectProblem(404, "not_found")
	}
	tokenClient.Request("DELETE", "/v1/posts/mine", nil).ExpectStatus(204)
}

func TestTokensExpireAreRateLimitedAndAreNotLogged(t *testing.T) {
	var log bytes.Buffer
	config := testkit.NewSQLiteConfig(t)
	config.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var tokenClient testkit.API
	t.Cleanup(func() {
		if strings.Contains(log.String(), tokenClient.Key) || log.Len() == 0 {
			t.Errorf("expected a non-empty log without the token, got %q", &log)
		}
	})
	api := servertest.Start(t, config, func(c *server.Config) { c.TokenRate = 0.001 })
	for _, body := range []string{`{}`, `{"user":"a","scopes":["admin"]}`, `{"user":"a","scopes":["claim:"]}`,
		`{"user":"a","ttl_seconds":0}`, `{"user":"a","ttl_seconds":86401}`} {
		api.Request("POST", "/v1/tokens", body).ExpectProblem(422, "invalid")
	}

	tokenClient = newTokenClient(api, "limited")
	tokenClient.Request("GET", "/v1/users/a", nil).ExpectStatus(200)
	rejected := newTokenClient(api, "limited", "post").Request("GET", "/v1/users/a", nil)
	rejected.ExpectProblem(429, "rate_limited")
	if rejected.Header.Get("Retry-After") == "" {
		t.Error("expected the header Retry-After")
	}
	newTokenClient(api, "other").Request("GET", "/v1/users/a", nil).ExpectStatus(200)

	forged := tokenClient
	forged.Key = tokenClient.Key[:strings.LastIndex(tokenClient.Key, ".")+1] + strings.Repeat("A", 43)
	forged.Request("GET", "/v1/users/a", nil).ExpectProblem(401, "unauthorized")

	shortLived := api
	shortLived.Key = testkit.Decode[wire.Token](api.Request("POST", "/v1/tokens", `{"user":"expiring","ttl_seconds":2}`)).Token
	testkit.WaitUntil(t, "the token expires", func() bool { return shortLived.Request("GET", "/v1/users/a", nil).Status == 401 })
}

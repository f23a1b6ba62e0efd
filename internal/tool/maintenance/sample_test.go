package maintenance_test

import (
	"archive/zip"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
)

var releaseToWrite = flag.String("write-release", "", "write testdata/NAME.zip: the sample as this release stores it")

func TestMain(d *testing.M) { testkit.Main(d) }

// sampleWrites creates every kind of data that is retained for more than a day. Each is a method, a path and a body.
var sampleWrites = []string{
	`PUT /v1/users/ada {"data":{"name":"Ada","n":12345678901234567890}}`,
	`PUT /v1/users/ada/following/grace`, `PUT /v1/users/ada/following/0012`, `PUT /v1/users/ada/following/loud`,
	`PUT /v1/users/ada/mutes/loud`, `PUT /v1/users/ada/blocks/rude`,
	`POST /v1/posts {"id":"p1","author":"grace","text":"첫 글 \"é\"","data":{"a":[1,null]},"created_at":"2020-01-01T00:00:00.000001Z"}`,
	`POST /v1/posts {"id":"p2","author":"0012","text":"draft"}`, `PATCH /v1/posts/p2 {"text":"edited"}`,
	`POST /v1/posts {"id":"p3","author":"loud","text":"muted"}`,
	`POST /v1/posts {"id":"c1","author":"ada","text":"reply","reply_to":"p1"}`,
	`POST /v1/posts {"id":"r1","author":"0012","repost_of":"p1"}`,
	`POST /v1/posts {"id":"gone","author":"grace"}`, `DELETE /v1/posts/gone`, `PUT /v1/posts/p1/likes/ada`,

	`PUT /v1/holidays/kr {"dates":["2026-01-01"]}`,
	`PUT /v1/places/node%2F1 {"name":"카페","lat":37.5665001,"lon":126.978,"categories":["Cafe"],"hours":"Mo-Fr 09:00-18:00; PH off","holidays":"kr","data":{"k":1}}`,
	`PUT /v1/places/fiji {"lat":-16.8,"lon":-179.999,"time_zone":"UTC"}`,

	`PUT /v1/drops/noon {"quantity":2,"title":"Coffee","waitlist":true,"place":"node/1","data":{"k":2}}`,
	`PUT /v1/drops/noon/claims/ada`, `PUT /v1/drops/noon/claims/bob`, `PUT /v1/drops/noon/claims/cy`, `PUT /v1/drops/noon/claims/di`,
	`DELETE /v1/drops/noon/claims/bob`, `POST /v1/drops/noon/redemptions {"user":"ada","reference":"order-1"}`,

	`PUT /v1/rankings/menu {"weights":{"view":1,"order":5},"time_zone":"Asia/Seoul","half_life_hours":1.5}`,
	`PUT /v1/rankings/menu/items/latte {"data":{"price":4500}}`,
	`POST /v1/rankings/menu/events {"events":[{"item":"latte","kind":"order","count":2,"at":"2025-01-31T15:00:00Z","group":"north"},` +
		`{"item":"tea","kind":"view","count":7,"at":"2025-01-31T14:59:59Z"}]}`,
}

// sampleReads maps paths to the responses expected after sampleWrites, derived from the API's rules.
// A response may have additional fields.
var sampleReads = map[string]string{
	"/v1/users/ada": `{"data":{"name":"Ada","n":12345678901234567890},"following":3,"followers":0}`,
	"/v1/users/ada/timeline": `{"items":[{"id":"r1","original":{"id":"p1"}},{"id":"p2","author":"0012","text":"edited"},
		{"id":"p1","text":"첫 글 \"é\"","data":{"a":[1,null]},"created_at":"2020-01-01T00:00:00.000001Z","likes":1,"comments":1,"reposts":1,"liked":true}]}`,
	"/v1/users/ada/following":   `{"items":[{"user":"loud"},{"user":"0012"},{"user":"grace"}]}`,
	"/v1/users/grace/followers": `{"items":[{"user":"ada"}]}`,
	"/v1/users/ada/mutes":       `{"items":[{"user":"loud"}]}`,
	"/v1/users/ada/blocks":      `{"items":[{"user":"rude"}]}`,
	"/v1/users/loud/posts":      `{"items":[{"id":"p3"}]}`,
	"/v1/posts/p1/comments":     `{"items":[{"id":"c1","text":"reply"}]}`,
	"/v1/posts/p1/likes":        `{"items":[{"user":"ada"}]}`,

	"/v1/holidays/kr": `{"dates":["2026-01-01"]}`,
	"/v1/places":      `{"items":[{"id":"fiji","time_zone":"UTC"},{"id":"node/1","name":"카페","lat":37.5665001,"time_zone":"Asia/Seoul","data":{"k":1}}]}`,
	"/v1/nearby?lat=-16.8&lon=179.999&radius=300":                          `{"items":[{"id":"fiji","distance":212.9}]}`,
	"/v1/nearby?lat=37&lon=127&category=cafe&at=2026-01-01T01:00:00Z":      `{"items":[{"id":"node/1","open":false}]}`,
	"/v1/nearby?lat=37&lon=127&category=cafe&open_at=2026-01-02T01:00:00Z": `{"items":[{"id":"node/1"}]}`,

	"/v1/drops/noon": `{"title":"Coffee","place":"node/1","data":{"k":2},"claimed":2,"redeemed":1,"waiting":1,"state":"sold_out"}`,
	"/v1/drops/noon/claims": `{"items":[{"user":"ada","position":1,"state":"redeemed","reference":"order-1"},
		{"user":"bob","state":"released"},{"user":"cy","state":"held"},{"user":"di","position":4,"state":"waiting","ahead":0}]}`,
	"/v1/users/cy/claims": `{"items":[{"drop":"noon","position":3}]}`,

	"/v1/rankings/menu":                                  `{"weights":{"view":1,"order":5},"time_zone":"Asia/Seoul","half_life_hours":1.5}`,
	"/v1/rankings/menu/top?period=all":                   `{"items":[{"item":"latte","score":10,"data":{"price":4500}},{"item":"tea","score":7}]}`,
	"/v1/rankings/menu/top?period=month&date=2025-01-15": `{"items":[{"item":"tea","counts":{"view":7}}]}`,
	"/v1/rankings/menu/top?date=2025-02-01&group=north":  `{"items":[{"item":"latte","counts":{"order":2}}]}`,
}

func newDirectoryConfig(dir string) storage.Config {
	return storage.Config{Database: database.Config{Directory: dir}}
}

func serveSample(t *testing.T) (server *testkit.Process, dir string) {
	dir = filepath.Join(t.TempDir(), "data #1")
	server = testkit.StartServer(t, newDirectoryConfig(dir))
	for _, write := range sampleWrites {
		parts := append(strings.SplitN(write, " ", 3), "")
		response := server.Request(parts[0], parts[1], parts[2])
		if response.Status >= 300 {
			t.Fatalf("%s: expected success, got %s", write, response.Body)
		}
	}
	return server, dir
}

// expectSample checks sampleReads, and that further writes succeed on the sample data.
func expectSample(t *testing.T, api testkit.API) {
	t.Helper()
	for path, expected := range sampleReads {
		actual := api.Request("GET", path, nil).ExpectStatus(200)
		var expectedValue any
		testkit.RequireNoError(t, json.Unmarshal([]byte(expected), &expectedValue))
		if !containsJSON(testkit.Decode[any](actual), expectedValue) {
			t.Errorf("%s: expected %s, got %s", path, jsontext.Value(expected), actual.Body)
		}
	}
	api.Request("POST", "/v1/posts", `{"id":"gone","author":"grace"}`).ExpectProblem(410, "deleted")
	api.Request("POST", "/v1/posts", `{"author":"newcomer"}`).ExpectStatus(201)
	api.Request("PUT", "/v1/places/new", `{"lat":0,"lon":0,"time_zone":"UTC"}`).ExpectStatus(201)
	api.Request("PUT", "/v1/drops/noon/claims/eve", nil).ExpectStatus(202)
	api.Request("POST", "/v1/rankings/menu/events", `{"events":[{"item":"tea","kind":"view"}]}`).ExpectStatus(200)
}

func containsJSON(actual, expected any) bool {
	switch expected := expected.(type) {
	case map[string]any:
		fields, _ := actual.(map[string]any)
		for name, value := range expected {
			if !containsJSON(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := actual.([]any)
		same := len(items) == len(expected)
		for i := 0; same && i < len(expected); i++ {
			same = containsJSON(items[i], expected[i])
		}
		return same
	}
	return reflect.DeepEqual(actual, expected)
}

// Every release adds its data directory to testdata with -write-release. Never rewrite or remove one.
func TestDataDirectoriesOfEveryReleaseCanBeRead(t *testing.T) {
	if *releaseToWrite != "" {
		writeRelease(t, filepath.Join("testdata", *releaseToWrite+".zip"))
	}
	archives, _ := filepath.Glob("testdata/*.zip")
	if len(archives) == 0 {
		t.Fatal("expected at least one archive in testdata")
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := zip.OpenReader(path)
			testkit.RequireNoError(t, err)
			defer func() { _ = archive.Close() }()
			dir := t.TempDir()
			testkit.RequireNoError(t, os.CopyFS(dir, archive))
			expectSample(t, testkit.StartServer(t, newDirectoryConfig(dir)).API)
		})
	}
}

func writeRelease(t *testing.T, path string) {
	server, dir := serveSample(t)
	// Rankings store counts in pages and in pending rows. The sample needs both, so more events follow the first flush.
	testkit.WaitUntil(t, "the counts are flushed to pages", func() bool { return countTableRows(t, dir, "rankings", "rankings_pages") > 0 })
	server.Request("POST", "/v1/rankings/menu/events", `{"events":[{"item":"tea","kind":"view","count":-3,"at":"2025-01-01T00:00:00Z"},
		{"item":"tea","kind":"view","count":3,"at":"2025-01-02T00:00:00Z"}]}`).ExpectStatus(200)
	testkit.CloseIdleConnections()
	server.Signal(syscall.SIGTERM)
	server.Wait()

	testkit.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	testkit.RequireNoError(t, err)
	archive := zip.NewWriter(file)
	testkit.RequireNoError(t, archive.AddFS(os.DirFS(dir)))
	testkit.RequireNoError(t, archive.Close())
	testkit.RequireNoError(t, file.Close())
}

package operation_test

import (
	"strings"
	"testing"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
)

func TestCursorWithInvalidIDIsRejected(t *testing.T) {
	api := servertest.Start(t, testkit.NewPostgresConfig(t))
	for path, kind := range map[string]string{"/v1/drops": "drops_drops", "/v1/places": "places", "/v1/rankings": "rankings"} {
		api.Request("GET", path+"?cursor="+*cursor.Encode(kind, "a"), nil).ExpectStatus(200)
		for _, text := range []string{"a\x00", "a\xff"} {
			api.Request("GET", path+"?cursor="+*cursor.Encode(kind, text), nil).ExpectProblem(422, "invalid")
		}
	}
}

func TestZeroTimeIsListed(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	const at = `"at":"0001-01-01T00:00:00Z"`
	api.Request("POST", "/v1/batch/follows", `{"items":[{"user":"a","target":"b",`+at+`}]}`).ExpectStatus(200)
	if list := api.Request("GET", "/v1/follows", nil).ExpectStatus(200).Body; !strings.Contains(string(list), at) {
		t.Fatalf("expected a list with %s, got %s", at, list)
	}
}

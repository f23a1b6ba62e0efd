package importer_test

import (
	"encoding/json/v2"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/importer"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type server struct {
	*client.Client
	testkit.API
}

func connectClient(api testkit.API) server {
	c, err := client.New(api.URL, api.Key)
	testkit.RequireNoError(api.T, err)
	return server{c, api}
}

// startServer starts an in-process server that has only the ranking "menu".
func startServer(t *testing.T) server {
	s := connectClient(servertest.Start(t, testkit.NewSQLiteConfig(t)))
	s.Request("PUT", "/v1/rankings/menu", `{"weights": {"view": 1, "order": 5}, "time_zone": "Asia/Seoul"}`).ExpectStatus(201)
	return s
}

func writeTempFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	testkit.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s server) tryImport(kind, content string, options importer.Options) (*importer.Report, error) {
	options.Kind, options.Path, options.PlanOutput = kind, writeTempFile(s.T, content), io.Discard
	if kind == "events" {
		options.Ranking = "menu"
	}
	return importer.Run(s.T.Context(), s.Client, options)
}

// importContent imports content, and returns the problems and the summary as the command prints them.
func (s server) importContent(kind, content string, options importer.Options) string {
	s.T.Helper()
	report, err := s.tryImport(kind, content, options)
	testkit.RequireNoError(s.T, err)
	return formatReport(report)
}

func formatReport(report *importer.Report) string {
	var text strings.Builder
	report.PrintProblems(&text)
	return text.String() + report.FormatSummary("Stored")
}

func collectPages[T any](t testing.TB, list *client.Pager[T]) (items []T) {
	t.Helper()
	for item, err := range list.All(t.Context()) {
		testkit.RequireNoError(t, err)
		items = append(items, item)
	}
	return items
}

// dumpStored returns all stored items of kind, as JSON.
func (s server) dumpStored(kind string) string {
	var items any
	switch kind {
	case "follows":
		items = collectPages(s.T, s.AllFollows())
	case "posts":
		items = collectPages(s.T, s.AllPosts())
	case "likes":
		items = collectPages(s.T, s.AllLikes())
	case "places":
		items = collectPages(s.T, s.Places())
	case "events":
		items = collectPages(s.T, s.DailyCounts("menu"))
	}
	text, err := json.Marshal(items)
	testkit.RequireNoError(s.T, err)
	return string(text)
}

func (s server) getPlace(id string) wire.Place {
	s.T.Helper()
	place, err := s.Place(s.T.Context(), id)
	testkit.RequireNoError(s.T, err)
	return place
}

func expectContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("expected %q in:\n%.3000s", part, text)
		}
	}
}

package exporter_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/exporter"
	"github.com/throng/throng/internal/tool/importer"
	"github.com/throng/throng/wire"
)

func startServer(t *testing.T) (testkit.API, *client.Client) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("PUT", "/v1/rankings/menu", `{"weights": {"view": 1, "order": 5}, "time_zone": "America/Santiago"}`).ExpectStatus(201)
	api.Request("PUT", "/v1/holidays/de", `{"dates": []}`).ExpectStatus(201)
	c, err := client.New(api.URL, api.Key)
	testkit.RequireNoError(t, err)
	return api, c
}

// populate stores every kind, with ids and texts that a CSV reader or a spreadsheet could misinterpret.
func populate(t *testing.T, c *client.Client) {
	ctx, at := t.Context(), time.Date(2025, 9, 7, 10, 0, 0, 123456000, time.UTC)
	data := wire.Data(`{"z":12345678901234567890,"a":[1.10,null],"":"","s":"=1, \"x\""}`)
	requireSuccess := func(_ any, err error) { t.Helper(); testkit.RequireNoError(t, err) }
	for i, id := range []string{"=1+1", "-5", "@ada", " padded ", "'=x", `'"q"`, "# note", "a,b;c", `"`, "[x]", "007",
		"user", "한글", "Total"} {
		text := id + []string{"", "\r\n", "\n\ttwo\r"}[i%3]
		requireSuccess(c.BatchFollows(ctx, []wire.RelationItem{{User: id, Target: "ada", At: &at}, {User: "ada", Target: id}}))
		requireSuccess(c.CreatePost(ctx, wire.NewPost{ID: &id, Author: id, Text: text, Data: data, CreatedAt: &at}))
		requireSuccess(c.CreatePost(ctx, wire.NewPost{Author: "ada", ReplyTo: &id, Data: wire.Data("{}")}))
		requireSuccess(c.CreatePost(ctx, wire.NewPost{Author: "ada", RepostOf: &id}))
		requireSuccess(c.CreatePost(ctx, wire.NewPost{Author: id, Story: true}))
		requireSuccess(nil, c.Like(ctx, id, id))
		requireSuccess(c.PutPlace(ctx, id, wire.PlaceBody{
			Name: text, Lat: new(-33.4488897 + float64(i)), Lon: new(-0.0000001),
			Categories: []string{strings.ReplaceAll(id, ",", ""), "cafe"},
			Hours:      "Mo-Fr 09:00-18:00; PH off", TimeZone: "Asia/Seoul", Holidays: "de", Data: data,
		}))
		requireSuccess(nil, c.AddEvents(ctx, "menu", wire.Event{Item: id, Kind: "view", At: &at, Group: &id},
			wire.Event{Item: id, Kind: "order", Count: new(int64(-1200))}))
	}
}

func TestExportWritesEveryPageOrFails(t *testing.T) {
	_, c := startServer(t)
	var follows []wire.RelationItem
	expected := "user,target,at\n"
	for i := range 2500 {
		follows = append(follows, wire.RelationItem{User: fmt.Sprint(i), Target: "ada", At: new(time.Unix(0, 0))})
		expected += fmt.Sprint(i, ",ada,1970-01-01T00:00:00Z\n")
	}
	_, err := c.BatchFollows(t.Context(), follows)
	testkit.RequireNoError(t, err)
	var file strings.Builder
	options := exporter.Options{Kind: "follows", CSV: true}
	if rowCount, err := exporter.Run(t.Context(), c, &file, options); err != nil || rowCount != len(follows) || file.String() != expected {
		t.Errorf("expected all 2500 rows in order, got %d, %v: %.200s", rowCount, err, &file)
	}

	_, closed := io.Pipe()
	testkit.RequireNoError(t, closed.Close())
	if _, err := exporter.Run(t.Context(), c, closed, exporter.Options{Kind: "follows"}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("expected io.ErrClosedPipe, got %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.OnProgress = func(int) { cancel() }
	if _, err := exporter.Run(ctx, c, io.Discard, options); !errors.Is(err, context.Canceled) {
		t.Errorf("expected context.Canceled, got %v", err)
	}
}

func TestExportsRoundTrip(t *testing.T) {
	original, from := startServer(t)
	populate(t, from)
	for _, asCSV := range []bool{false, true} {
		copied, to := startServer(t)
		for _, c := range []struct {
			kind, ranking, list string
			rows                int
		}{
			{"follows", "", "/v1/follows", 28}, {"posts", "", "/v1/posts", 56}, {"likes", "", "/v1/likes", 14},
			{"places", "", "/v1/places", 14}, {"events", "menu", "/v1/rankings/menu/counts", 28},
		} {
			var file bytes.Buffer
			rowCount, err := exporter.Run(t.Context(), from, &file, exporter.Options{Kind: c.kind, Ranking: c.ranking, CSV: asCSV})
			if err != nil || rowCount != c.rows {
				t.Fatalf("%s: expected %d rows, got %d, %v", c.kind, c.rows, rowCount, err)
			}
			path := filepath.Join(t.TempDir(), "export")
			testkit.RequireNoError(t, os.WriteFile(path, file.Bytes(), 0o600))
			_, err = importer.Run(t.Context(), to, importer.Options{
				Kind: c.kind, Ranking: c.ranking, Path: path, PlanOutput: io.Discard, ProblemOutput: t.Output(),
			})
			testkit.RequireNoError(t, err)
			if asCSV {
				expectNoFormulas(t, &file)
			}
			defer func() { // deferred because the posts have like counts, and likes are imported later
				actual := copied.Request("GET", c.list+"?limit=1000", nil).ExpectStatus(200).Body
				expected := original.Request("GET", c.list+"?limit=1000", nil).Body
				if !bytes.Equal(actual, expected) {
					t.Errorf("%s, CSV %v:\nexpected %.3000s\n     got %.3000s", c.kind, asCSV, expected, actual)
				}
			}()
		}
	}
}

func expectNoFormulas(t *testing.T, file io.Reader) {
	records, err := csv.NewReader(file).ReadAll()
	testkit.RequireNoError(t, err)
	for _, record := range records {
		for _, text := range record {
			if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@\t\r") == 0 {
				t.Errorf("expected no formula, got %q", text)
			}
		}
	}
}

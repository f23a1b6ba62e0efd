package feed

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var strategies = map[string]FanoutStrategy{
	"pull": Pull, "push": Push, "heavy-reader": HeavyReader(3), "celebrity": Celebrity(3),
}

type fakeClock struct{ micros atomic.Int64 }

func newFakeClock() *fakeClock {
	c := &fakeClock{}
	c.micros.Store(time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC).UnixMicro())
	return c
}

func (c *fakeClock) now() time.Time          { return time.UnixMicro(c.micros.Load()).UTC() }
func (c *fakeClock) advance(d time.Duration) { c.micros.Add(d.Microseconds()) }

// node is a Feed with methods that fail the test on any error.
type node struct {
	*Feed
	t     *testing.T
	close func()
}

func openNode(t *testing.T, config storage.Config, strategy FanoutStrategy) *node {
	t.Helper()
	f, err := Open(context.Background(), config, Options{Fanout: strategy})
	testkit.RequireNoError(t, err)
	n := &node{Feed: f, t: t, close: sync.OnceFunc(func() { testkit.RequireNoError(t, f.Close()) })}
	t.Cleanup(n.close)
	return n
}

func forEachStrategy(t *testing.T, test func(*testing.T, *node)) {
	for name, strategy := range strategies {
		t.Run(name, func(t *testing.T) { test(t, openNode(t, testkit.NewSQLiteConfig(t), strategy)) })
	}
}

func requireAllSucceeded[R any](t *testing.T, results []journal.Result[R], err error) {
	t.Helper()
	testkit.RequireNoError(t, err)
	for _, result := range results {
		testkit.RequireNoError(t, result.Err)
	}
}

func (n *node) setRelation(kind RelationKind, user, target string, isPresent bool) {
	n.t.Helper()
	items := []wire.RelationItem{{User: user, Target: target, Delete: !isPresent}}
	results, err := n.WriteRelations(n.t.Context(), kind, items)
	requireAllSucceeded(n.t, results, err)
}

func (n *node) followUsers(user string, targets ...string) {
	n.t.Helper()
	for _, target := range targets {
		n.setRelation(Follow, user, target, true)
	}
}

func (n *node) createPosts(posts ...wire.NewPost) {
	n.t.Helper()
	var items []wire.PostItem
	for _, p := range posts {
		items = append(items, wire.PostItem{NewPost: p})
	}
	results, err := n.WritePosts(n.t.Context(), items, "")
	requireAllSucceeded(n.t, results, err)
}

// createNumberedPosts creates count posts whose ids are author and a number above offset, and returns the ids newest first.
func (n *node) createNumberedPosts(author string, offset, count int) (ids []string) {
	n.t.Helper()
	var posts []wire.NewPost
	for i := range count {
		ids = append(ids, fmt.Sprint(author, offset+i+1))
		posts = append(posts, wire.NewPost{ID: new(ids[i]), Author: author})
	}
	n.createPosts(posts...)
	slices.Reverse(ids)
	return ids
}

func (n *node) deletePostByID(id string) {
	n.t.Helper()
	results, err := n.WritePosts(n.t.Context(), []wire.PostItem{{NewPost: wire.NewPost{ID: &id}, Delete: true}}, "")
	requireAllSucceeded(n.t, results, err)
}

func (n *node) writeLikes(items ...wire.LikeItem) {
	n.t.Helper()
	results, err := n.WriteLikes(n.t.Context(), items)
	requireAllSucceeded(n.t, results, err)
}

func (n *node) eraseUser(id string) {
	n.t.Helper()
	items := []wire.UserItem{{ID: id, Delete: true}}
	results, err := n.WriteUsers(n.t.Context(), items, func(context.Context, string) error { return nil })
	requireAllSucceeded(n.t, results, err)
}

func decodeJSON[T any](t *testing.T, text []byte, err error) (value T) {
	t.Helper()
	testkit.RequireNoError(t, err)
	if err := json.Unmarshal(text, &value, json.RejectUnknownMembers(true)); err != nil {
		t.Fatalf("expected a valid %T, got %s: %v", value, text, err)
	}
	return value
}

func (n *node) readTimelinePage(q Query, isRanked bool) wire.Timeline {
	n.t.Helper()
	text, err := n.AppendTimeline(n.t.Context(), nil, q, isRanked)
	return decodeJSON[wire.Timeline](n.t, text, err)
}

func (n *node) readTimeline(user, cursor string, limit int) wire.Timeline {
	n.t.Helper()
	return n.readTimelinePage(Query{Viewer: user, Cursor: cursor, Limit: limit}, false)
}

// readAllPages returns the ids on each page of a timeline.
func (n *node) readAllPages(user string, limit int) (pages [][]string) {
	n.t.Helper()
	for next := new(""); next != nil; {
		page := n.readTimeline(user, *next, limit)
		pages, next = append(pages, getPostIDs(page.Items)), page.Next
	}
	return pages
}

func getPostIDs(posts []wire.Post) (ids []string) {
	for _, p := range posts {
		ids = append(ids, p.ID)
	}
	return ids
}

// expectEqual compares the JSON of actual and expected.
func expectEqual(t *testing.T, description string, actual, expected any) {
	t.Helper()
	actualJSON, _ := json.Marshal(actual, json.Deterministic(true))
	expectedJSON, _ := json.Marshal(expected, json.Deterministic(true))
	if string(actualJSON) != string(expectedJSON) {
		offset := 0
		for offset < min(len(actualJSON), len(expectedJSON)) && actualJSON[offset] == expectedJSON[offset] {
			offset++
		}
		offset = max(offset-200, 0)
		t.Fatalf("%s, from byte %d:\nexpected %.600s\n     got %.600s",
			description, offset, expectedJSON[offset:], actualJSON[offset:])
	}
}

package feed

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// readCountingDB counts read transactions: one for each load of cache misses, and one for each direct query.
type readCountingDB struct {
	database.DB
	readCount *atomic.Int64
}

func (db readCountingDB) Read(ctx context.Context, source database.Source, read func(database.Querier) error) error {
	db.readCount.Add(1)
	return db.DB.Read(ctx, source, read)
}

// createLoadFixture creates 30 authors whom "viewer" follows, each with a profile, a story, a repost and liked posts.
func createLoadFixture(n *node) {
	for i := range 30 {
		author := fmt.Sprint("author", i, "-")
		n.followUsers("viewer", author)
		results, err := n.WriteUsers(n.t.Context(), []wire.UserItem{{ID: author, Data: wire.Data(`{}`)}}, nil)
		requireAllSucceeded(n.t, results, err)
		var likes []wire.LikeItem
		for _, id := range n.createNumberedPosts(author, 0, 4) {
			likes = append(likes, wire.LikeItem{Post: id, User: "viewer"})
		}
		n.writeLikes(likes...)
		n.createPosts(wire.NewPost{Author: author, Story: true}, wire.NewPost{Author: author, RepostOf: new("author0-1")},
			wire.NewPost{Author: author, ReplyTo: new("author0-1")})
	}
}

// A read that aborts at its first cache miss returns the same page, but needs one database round trip for each key.
func TestColdReadsBatchTheirLoads(t *testing.T) {
	config, ctx := testkit.NewSQLiteConfig(t), t.Context()
	var readCount atomic.Int64
	config.Connect = func(ctx context.Context, config database.Config) (database.DB, error) {
		db, err := storage.Connect(ctx, config)
		return readCountingDB{db, &readCount}, err
	}
	n := openNode(t, config, Push)
	createLoadFixture(n)
	q := Query{Viewer: "viewer", Limit: 100, Profiles: true}
	for _, test := range []struct {
		name         string
		maxReadCount int64
		read         func(*node) (any, error)
	}{
		{"timeline", 7, func(n *node) (any, error) { return n.AppendTimeline(ctx, nil, q, false) }},
		{"ranked timeline", 7, func(n *node) (any, error) { return n.AppendTimeline(ctx, nil, q, true) }},
		{"story tray", 7, func(n *node) (any, error) { return n.AppendStoryTray(ctx, nil, q) }},
		{"user posts", 7, func(n *node) (any, error) { return n.AppendUserPosts(ctx, nil, "author1-", q) }},
		{"comments", 7, func(n *node) (any, error) { return n.AppendComments(ctx, nil, "author0-1", q) }},
		{"user", 2, func(n *node) (any, error) { return n.GetUser(ctx, "author1-", "viewer") }},
		{"follow", 2, func(n *node) (any, error) { return n.GetFollow(ctx, "viewer", "author1-", "author2-") }},
		{"followers", 3, func(n *node) (any, error) { return n.ListRelations(ctx, Followers, "author1-", q) }},
	} {
		n.close()
		n = openNode(t, config, Push)
		readCount.Store(0)
		_, err := test.read(n)
		testkit.RequireNoError(t, err)
		if readCount.Load() > test.maxReadCount {
			t.Errorf("%s: expected at most %d database reads, got %d", test.name, test.maxReadCount, readCount.Load())
		}
	}
}

func TestLikesOlderThanViewerCacheAreLoaded(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t), Push)
	var likes []wire.LikeItem
	for i, id := range n.createNumberedPosts("a", 0, 3*maxCachedLikes) {
		likes = append(likes, wire.LikeItem{Post: id, User: []string{"a", "b"}[i%2]})
	}
	n.writeLikes(likes...)
	var actual []bool
	for _, p := range n.readTimeline("a", "", len(likes)).Items {
		actual = append(actual, *p.Liked)
	}
	expectEqual(t, "liked", actual, slices.Repeat([]bool{true, false}, len(likes)/2))
}

package feed

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

var backdatedTime = time.Date(2015, 3, 1, 0, 0, 0, 0, time.UTC)

func TestPostsWithEqualCreatedAtAreEachReturnedOnce(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		for _, id := range []string{"1", "2", "3", "4", "5"} {
			n.createPosts(wire.NewPost{ID: &id, Author: "a", CreatedAt: &backdatedTime})
		}
		expectEqual(t, "pages", n.readAllPages("a", 2), [][]string{{"5", "4"}, {"3", "2"}, {"1"}})
	})
}

func TestPollingReturnsOldestNewPostsFirst(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		n.followUsers("r", "a")
		start := n.readTimeline("r", "", 20)
		posts := n.createNumberedPosts("a", 0, 30)
		first := n.readTimeline("r", start.Newer, 20)
		second := n.readTimeline("r", first.Newer, 20)
		third := n.readTimeline("r", second.Newer, 20)
		expectEqual(t, "polls", [][]string{getPostIDs(first.Items), getPostIDs(second.Items), getPostIDs(third.Items)},
			[][]string{posts[10:], posts[:10], nil})
	})
}

func TestConcurrentPostsOnTwoNodesAreEachPolledOnce(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	nodes := []*node{openNode(t, config, Push), openNode(t, config, Pull)}
	nodes[0].followUsers("r", "a", "b")
	cursor := nodes[0].readTimeline("r", "", 20).Newer
	var writers sync.WaitGroup
	defer writers.Wait()
	for i, author := range []string{"a", "b"} {
		writers.Go(func() {
			for range 60 {
				_, _ = nodes[i].WritePosts(context.Background(), []wire.PostItem{{NewPost: wire.NewPost{Author: author}}}, "")
			}
		})
	}
	var polled []string
	testkit.WaitUntil(t, "every post is polled", func() bool {
		page := nodes[len(polled)%2].readTimeline("r", cursor, 7)
		polled, cursor = append(getPostIDs(page.Items), polled...), page.Newer
		return len(polled) >= 120
	})
	expectEqual(t, "polled posts", polled, slices.Concat(nodes[0].readAllPages("r", 100)...))
}

func TestPaginationContinuesPastInboxAndOutboxWindows(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		n.followUsers("r", "a", "b", "c")
		n.readTimeline("r", "", 20)
		posts := n.createNumberedPosts("a", 0, 10*minInboxKeyCount)
		expectEqual(t, "posts", slices.Concat(n.readAllPages("r", 20)...), posts)
	})
}

func TestCrossingCelebrityThresholdCausesNoGapOrDuplicate(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t), Celebrity(2))
	n.followUsers("r", "celebrity")
	n.createNumberedPosts("celebrity", 0, 2)
	n.readTimeline("r", "", 20)
	n.followUsers("follower", "celebrity")
	n.createNumberedPosts("celebrity", 2, 2)
	expectEqual(t, "pages as a celebrity", n.readAllPages("r", 3),
		[][]string{{"celebrity4", "celebrity3", "celebrity2"}, {"celebrity1"}})
	n.setRelation(Follow, "follower", "celebrity", false)
	n.createNumberedPosts("celebrity", 4, 1)
	expectEqual(t, "pages afterwards", n.readAllPages("r", 3),
		[][]string{{"celebrity5", "celebrity4", "celebrity3"}, {"celebrity2", "celebrity1"}})
}

func TestFanoutStrategyDeterminesInboxSubscribers(t *testing.T) {
	countsByStrategy := map[string][]int{"pull": {0, 0}, "push": {3, 1}, "heavy-reader": {1, 1}, "celebrity": {0, 1}}
	for name, expected := range countsByStrategy {
		n := openNode(t, testkit.NewSQLiteConfig(t), strategies[name])
		n.followUsers("heavy", "celebrity", "author", "other")
		n.followUsers("light", "celebrity")
		n.followUsers("follower", "celebrity")
		n.followUsers("inactive", "celebrity", "author")
		for _, user := range []string{"heavy", "light", "follower"} {
			n.readTimeline(user, "", 20)
		}
		var actual []int
		testkit.RequireNoError(t, n.journal.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
			celebrity, author := n.names.Read(s, "celebrity").Number, n.names.Read(s, "author").Number
			actual = []int{len(n.inboxSubscribers.byAuthor[celebrity]), len(n.inboxSubscribers.byAuthor[author])}
			return nil
		}))
		expectEqual(t, name, actual, expected)
	}
}

func TestEvictedViewersAreUnsubscribedAndReloadEveryPost(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.Budget = cache.NewBudget(40 << 10)
	n := openNode(t, config, Push)
	for i := range 200 {
		n.followUsers(fmt.Sprint(i), "a")
		n.readTimeline(fmt.Sprint(i), "", 20)
	}
	posts := n.createNumberedPosts("a", 0, 3)
	testkit.RequireNoError(t, n.journal.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
		subscriberCount := len(n.inboxSubscribers.byAuthor[n.names.Read(s, "a").Number])
		if subscriberCount > 50 {
			return fmt.Errorf("expected at most 50 inbox subscribers, got %d", subscriberCount)
		}
		return nil
	}))
	for i := range 200 {
		expectEqual(t, "the first read", getPostIDs(n.readTimeline(fmt.Sprint(i), "", 20).Items), posts)
	}
}

func TestFirstPageSkipsHundredsOfInvisiblePosts(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		n.followUsers("r", "author", "muted", "reposter")
		expected := n.createNumberedPosts("author", 0, 5)
		n.readTimeline("r", "", 20)
		var reposts []wire.NewPost
		for _, id := range n.createNumberedPosts("muted", 0, 500) {
			reposts = append(reposts, wire.NewPost{Author: "reposter", RepostOf: &id})
		}
		n.createPosts(reposts...)
		n.setRelation(Mute, "r", "muted", true)
		expectEqual(t, "pages", n.readAllPages("r", 20), [][]string{expected})
	})
}

func TestTimelineOmitsDeletedPostsAndUnfollowedAuthors(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		n.followUsers("r", "a", "b", "c")
		n.readTimeline("r", "", 20)
		n.createNumberedPosts("a", 0, 2)
		n.deletePostByID("a2")
		expectEqual(t, "after a delete", n.readAllPages("r", 20), [][]string{{"a1"}})
		n.setRelation(Follow, "r", "a", false)
		expectEqual(t, "after an unfollow", n.readAllPages("r", 20), [][]string{nil})
	})
}

func TestRepostSortsByItsOwnTimeAndIsHiddenWithItsOriginal(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, n *node) {
		n.followUsers("r", "a", "b", "c")
		n.createPosts(wire.NewPost{ID: new("old"), Author: "x", CreatedAt: &backdatedTime},
			wire.NewPost{ID: new("other"), Author: "y"})
		n.createNumberedPosts("a", 0, 3)
		n.createPosts(wire.NewPost{ID: new("re-old"), Author: "b", RepostOf: new("old")},
			wire.NewPost{ID: new("re-other"), Author: "b", RepostOf: new("other")})
		expectEqual(t, "pages", n.readAllPages("r", 2), [][]string{{"re-other", "re-old"}, {"a3", "a2"}, {"a1"}})
		n.deletePostByID("old")
		expectEqual(t, "without the original", n.readAllPages("r", 2), [][]string{{"re-other", "a3"}, {"a2", "a1"}})
		n.setRelation(Block, "r", "y", true)
		expectEqual(t, "after a block", n.readAllPages("r", 2), [][]string{{"a3", "a2"}, {"a1"}})
	})
}

func TestBackdatedPostSortsByCreatedAtAndIsNotPolled(t *testing.T) {
	config, clock := testkit.NewSQLiteConfig(t), newFakeClock()
	config.Clock = clock.now
	n := openNode(t, config, Push)
	n.createNumberedPosts("a", 0, 1)
	clock.advance(time.Hour)
	cursor := n.readTimeline("a", "", 20).Newer
	n.createPosts(wire.NewPost{ID: new("2015"), Author: "a", CreatedAt: &backdatedTime},
		wire.NewPost{ID: new("recent"), Author: "a", CreatedAt: new(clock.now().Add(-time.Minute))},
		wire.NewPost{ID: new("fast clock"), Author: "a", CreatedAt: new(clock.now().Add(4 * time.Minute))})
	n.createNumberedPosts("a", 1, 1)
	expectEqual(t, "the poll", getPostIDs(n.readTimeline("a", cursor, 20).Items), []string{"a2", "fast clock"})
	expectEqual(t, "the timeline", n.readAllPages("a", 20), [][]string{{"a2", "fast clock", "recent", "a1", "2015"}})
}

func TestEqualScoresSortNewestFirst(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t), Push)
	for _, id := range []string{"1", "2", "3", "4"} {
		n.createPosts(wire.NewPost{ID: &id, Author: "a", CreatedAt: &backdatedTime})
	}
	n.writeLikes(wire.LikeItem{Post: "2", User: "b"})
	first := n.readTimelinePage(Query{Viewer: "a", Limit: 2}, true)
	n.writeLikes(wire.LikeItem{Post: "1", User: "b"}, wire.LikeItem{Post: "2", User: "b", Delete: true})
	second := n.readTimelinePage(Query{Viewer: "a", Limit: 2, Cursor: *first.Next}, true)
	expectEqual(t, "pages", []any{getPostIDs(first.Items), getPostIDs(second.Items), second.Next},
		[]any{[]string{"2", "4"}, []string{"1", "3"}, nil})
}

func TestFollowLimitRejectsOnlyNewFollows(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t), Push)
	items := make([]wire.RelationItem, maxFollows+2)
	for i := range items {
		items[i] = wire.RelationItem{User: "r", Target: fmt.Sprint(i % (maxFollows + 1))}
	}
	results, err := n.WriteRelations(t.Context(), Follow, items)
	testkit.RequireNoError(t, err)
	expectEqual(t, "codes at the limit, above it, and for a duplicate", []string{
		problem.CodeOf(results[maxFollows-1].Err), problem.CodeOf(results[maxFollows].Err),
		problem.CodeOf(results[maxFollows+1].Err),
	}, []string{"", "too_many_follows", ""})
}

func TestMuteAndBlockLimitsCountExistingRelations(t *testing.T) {
	for kind, errorCode := range map[RelationKind]string{Mute: "too_many_mutes", Block: "too_many_blocks"} {
		n := openNode(t, testkit.NewSQLiteConfig(t), Push)
		setRelation := func(target string, isDelete bool) string {
			items := []wire.RelationItem{{User: "r", Target: target, Delete: isDelete}}
			_, err := journal.GetSingleResult(n.WriteRelations(t.Context(), kind, items))
			return problem.CodeOf(err)
		}
		setRelation("a", false)
		testkit.RequireNoError(t, n.journal.Update(t.Context(), func(tx *journal.Tx) error {
			n.updateUser(tx, n.findAccount(tx, "r").number, func(u *user) {
				u.Mutes += maxMutes - 2
				u.Blocks += maxBlocks - 2
			})
			return nil
		}))
		expectEqual(t, "codes at the limit, above it, and for a duplicate",
			[]string{setRelation("b", false), setRelation("c", false), setRelation("a", false)}, []string{"", errorCode, ""})
		expectEqual(t, "codes after a deletion", []string{setRelation("a", true), setRelation("c", false), setRelation("d", false)},
			[]string{"", "", errorCode})
		n.eraseUser("b")
		expectEqual(t, "codes after an erasure", []string{setRelation("d", false), setRelation("e", false)},
			[]string{"", errorCode})
	}
}

func TestStoryLimitCountsOnlyLiveStories(t *testing.T) {
	config, clock := testkit.NewSQLiteConfig(t), newFakeClock()
	config.Clock = clock.now
	n, story := openNode(t, config, Push), wire.NewPost{Author: "a", Story: true}
	results, err := n.WritePosts(t.Context(), slices.Repeat([]wire.PostItem{{NewPost: story}}, maxLiveStories+1), "")
	requireAllSucceeded(t, results[:maxLiveStories], err)
	expectEqual(t, "code above the limit", problem.CodeOf(results[maxLiveStories].Err), "too_many_stories")
	clock.advance(25 * time.Hour)
	n.createPosts(story)
}

func (n *node) countRows(tables ...string) (counts []int64) {
	for _, table := range tables {
		testkit.RequireNoError(n.t, n.journal.Query(n.t.Context(), database.Statement{
			SQL: "SELECT count(*) FROM " + table, Scan: func(r database.Row) { counts = append(counts, r.Int(0)) },
		}))
	}
	return counts
}

func TestDeletingPopularPostCascadesToLikesAndReposts(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config, Push)
		n.createNumberedPosts("celebrity", 0, 1)
		var likes []wire.LikeItem
		var reposts []wire.NewPost
		for i := range 1100 {
			id := fmt.Sprint("follower", i)
			reposts = append(reposts, wire.NewPost{ID: &id, Author: id, RepostOf: new("celebrity1")})
			likes = append(likes, wire.LikeItem{Post: "celebrity1", User: id}, wire.LikeItem{Post: id, User: "celebrity"})
		}
		n.createPosts(append(reposts, wire.NewPost{Author: "commenter", ReplyTo: new("celebrity1")})...)
		n.writeLikes(likes...)
		n.deletePostByID("celebrity1")
		expectEqual(t, "rows", n.countRows("feed_posts", "feed_likes", "feed_counts", "feed_debris", "feed_users WHERE posts > 0"),
			[]int{1, 0, 0, 0, 0})
	})
}

func TestErasingManyUsersInOneRequestDeletesAllTheirRows(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config, Push)
		var likes []wire.LikeItem
		for _, id := range n.createNumberedPosts("user0", 0, journal.ChunkRowCount+100) {
			likes = append(likes, wire.LikeItem{Post: id, User: "remaining"})
		}
		n.writeLikes(likes...)
		var items []wire.UserItem
		for i := range 2*maxUsersPerChunk + 1 {
			n.followUsers(fmt.Sprint("user", i), "remaining")
			items = append(items, wire.UserItem{ID: fmt.Sprint("user", i), Delete: true})
		}
		results, err := n.WriteUsers(t.Context(), items, func(context.Context, string) error { return nil })
		requireAllSucceeded(t, results, err)
		counts := n.countRows("feed_users", "feed_posts", "feed_likes", "feed_follows", "feed_debris", "feed_erasures")
		expectEqual(t, "rows", counts, []int{1, 0, 0, 0, 0, 0})
	})
}

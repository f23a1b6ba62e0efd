package feed

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

var (
	seed      = flag.Uint64("seed", 1, "the random seed of the model test")
	stepCount = flag.Int("steps", 500, "the number of steps in a full run of the model test")
)

// Each node start picks one of these cache budgets. The smallest holds only a few values, so most reads have misses.
const smallBudgetBytes, largeBudgetBytes = 8 << 10, 64 << 20

var mixedBudgetBytes = []int64{smallBudgetBytes, 60 << 10, largeBudgetBytes, largeBudgetBytes}

func TestEveryReadMatchesBruteForceModel(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	for i, name := range slices.Sorted(maps.Keys(strategies)) {
		t.Run(fmt.Sprint(name, " seed ", *seed), func(t *testing.T) {
			testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
				stream := uint64(2 * i)
				if config.Database.URL != "" {
					stream++
				}
				newSimulation(t, config, strategies[name], stream, mixedBudgetBytes...).runSteps(*stepCount)
			})
		})
	}
}

func TestShortRunsMatchBruteForceModel(t *testing.T) {
	for i, run := range []struct {
		strategy    string
		budgetBytes []int64
		newConfig   func(testing.TB) storage.Config
	}{
		{"pull", []int64{smallBudgetBytes}, testkit.NewSQLiteConfig},
		{"push", []int64{largeBudgetBytes}, testkit.NewSQLiteConfig},
		{"celebrity", []int64{smallBudgetBytes}, testkit.NewSQLiteConfig},
		{"heavy-reader", mixedBudgetBytes, testkit.NewPostgresConfig},
	} {
		t.Run(fmt.Sprint(run.strategy, " seed ", *seed), func(t *testing.T) {
			s := newSimulation(t, run.newConfig(t), strategies[run.strategy], uint64(100+i), run.budgetBytes...)
			s.runSteps(*stepCount / 2)
		})
	}
}

var userIDs = []string{"ada", "bo", "cy", "di", "é/1", "fay", "gus", `h"al`}

// simulation applies random writes to the nodes and to the model, and compares their reads.
type simulation struct {
	*rand.Rand
	*model
	t                    *testing.T
	config               storage.Config
	strategy             FanoutStrategy
	budgetBytes          []int64
	nodes                []*node
	stopBackgroundReader func()
	polls                map[string]*pollState
	postCount            int
	// lastTimestamp is the latest created_at that the server has assigned.
	lastTimestamp time.Time
}

// pollState is a viewer's newer cursor, with its position in the model.
type pollState struct {
	cursor     string
	after      *modelPost // nil if the position is the time of the read
	writeCount int
	readTime   time.Time
}

func newSimulation(t *testing.T, config storage.Config, strategy FanoutStrategy, stream uint64, budgetBytes ...int64) *simulation {
	return &simulation{Rand: rand.New(rand.NewPCG(*seed, stream)), model: newModel(newFakeClock()),
		t: t, config: config, strategy: strategy, budgetBytes: budgetBytes, polls: map[string]*pollState{}}
}

func (s *simulation) runSteps(count int) {
	s.config.Clock = s.clock.now
	s.restartNodes()
	defer func() { s.stopBackgroundReader() }()
	actions := []struct {
		weight int
		run    func()
	}{
		{10, func() { s.writeRelations(Follow, 0.25) }},
		{2, func() { s.writeRelations(Mute, 0.7) }},
		{2, func() { s.writeRelations(Block, 0.8) }},
		{14, s.writePosts}, {3, s.editPost}, {6, s.writeLikes}, {3, s.markStoriesSeen}, {1, s.setProfile},
		{12, s.checkFirstPage}, {5, s.checkAllPages}, {10, s.checkPoll}, {3, s.checkRanked},
		{3, s.checkStoryTray}, {4, s.checkUser}, {4, s.checkPost},
	}
	var weightedActions []func()
	for _, action := range actions {
		weightedActions = append(weightedActions, slices.Repeat([]func(){action.run}, action.weight)...)
	}
	for range count {
		s.clock.advance(time.Duration(1+s.IntN(1800)) * time.Second)
		switch s.IntN(150) {
		case 0, 1:
			s.restartNodes()
		case 2:
			user := s.pickUser()
			s.pickNode().eraseUser(user)
			s.eraseUser(user)
		case 3:
			s.clock.advance(9 * 24 * time.Hour)
		default:
			weightedActions[s.IntN(len(weightedActions))]()
		}
	}
}

// restartNodes reopens the nodes with a random budget, and starts a background reader so that loads race with writes.
func (s *simulation) restartNodes() {
	if s.stopBackgroundReader != nil {
		s.stopBackgroundReader()
	}
	for _, n := range s.nodes {
		n.close()
	}
	s.nodes = nil
	for len(s.nodes) == 0 || len(s.nodes) == 1 && s.config.Database.URL != "" {
		s.config.Budget = cache.NewBudget(s.budgetBytes[s.IntN(len(s.budgetBytes))])
		s.nodes = append(s.nodes, openNode(s.t, s.config, s.strategy))
	}
	ctx, cancel := context.WithCancel(context.Background())
	var reader sync.WaitGroup
	reader.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_, err := s.nodes[i%len(s.nodes)].AppendTimeline(ctx, nil, Query{Viewer: userIDs[i%5], Limit: 5}, i%31 == 0)
			if err != nil && ctx.Err() == nil {
				s.t.Error(err)
				return
			}
			time.Sleep(time.Millisecond) // limits the CPU use of this goroutine
		}
	})
	s.stopBackgroundReader = func() { cancel(); reader.Wait() }
}

func (s *simulation) pickNode() *node         { return s.nodes[s.IntN(len(s.nodes))] }
func (s *simulation) pickUser() string        { return userIDs[s.IntN(len(userIDs))] }
func (s *simulation) pickBool(p float64) bool { return s.Float64() < p }
func (s *simulation) pickLimit() int          { return []int{1, 3, 20, 20, 50, 100}[s.IntN(6)] }

func (s *simulation) pickViewer() string {
	if s.pickBool(0.3) {
		return ""
	}
	return s.pickUser()
}

// pickPostID is biased toward recent posts, and can return the id of a rejected one.
func (s *simulation) pickPostID() string {
	return fmt.Sprint("p", s.postCount-int(math.Pow(s.Float64(), 3)*float64(s.postCount)))
}

func (s *simulation) pickPastTime() *time.Time {
	age := time.Duration(math.Pow(s.Float64(), 4) * float64(40*24*time.Hour))
	return new(s.clock.now().Add(-age).Truncate(time.Minute).Add(-time.Minute))
}

func (s *simulation) expectErrorCode(item any, err error, expected string) {
	s.t.Helper()
	if problem.CodeOf(err) != expected || err != nil && expected == "" {
		s.t.Fatalf("%+v: expected the error code %q, got %v", item, expected, err)
	}
}

func (s *simulation) writeRelations(kind RelationKind, deleteProbability float64) {
	items := make([]wire.RelationItem, 1+s.IntN(3))
	for i := range items {
		items[i] = wire.RelationItem{User: s.pickUser(), Target: s.pickUser(), Delete: s.pickBool(deleteProbability)}
	}
	results, err := s.pickNode().WriteRelations(s.t.Context(), kind, items)
	testkit.RequireNoError(s.t, err)
	for i, item := range items {
		s.expectErrorCode(item, results[i].Err, s.writeRelation(kind, item))
	}
}

func (s *simulation) newPostItem(author string) (item wire.PostItem) {
	existing := s.byID[s.pickPostID()]
	if existing != nil && s.pickBool(0.12) {
		item = wire.PostItem{NewPost: existing.request, Delete: s.pickBool(0.7)}
		if s.pickBool(0.3) {
			item.Text = "something else"
		}
		return item
	}
	target := new(s.pickPostID())
	s.postCount++
	item.NewPost = wire.NewPost{ID: new(fmt.Sprint("p", s.postCount)), Author: author,
		Text: fmt.Sprintf("<%d>\n\"", s.postCount)}
	switch s.IntN(12) {
	case 0:
		item.ReplyTo = target
	case 1, 2:
		item.RepostOf = target
	case 3:
		item.Story = true
	case 4:
		item.Data = wire.Data(`{"n":12345678901234567890.10}`)
	}
	if s.pickBool(0.15) {
		item.CreatedAt = s.pickPastTime()
	}
	return item
}

func (s *simulation) writePosts() {
	items, author := make([]wire.PostItem, []int{1, 1, 1, 2, 5, 10, 10, 130}[s.IntN(8)]), s.pickUser()
	for i := range items {
		if s.pickBool(0.1) {
			author = s.pickUser()
		}
		items[i] = s.newPostItem(author)
	}
	results, err := s.pickNode().WritePosts(s.t.Context(), items, "")
	testkit.RequireNoError(s.t, err)
	for i, item := range items {
		if item.Delete {
			s.byID[*item.ID].isDeleted = true
			s.expectErrorCode(item, results[i].Err, "")
			continue
		}
		var actual wire.Post
		if results[i].Err == nil {
			actual = results[i].Value.Post()
		}
		if results[i].Value.Created && item.CreatedAt == nil {
			if !actual.CreatedAt.After(s.lastTimestamp) || actual.CreatedAt.Sub(s.clock.now()).Abs() > time.Second {
				s.t.Fatalf("expected created_at after %v and near %v, got %v", s.lastTimestamp, s.clock.now(), actual.CreatedAt)
			}
			s.lastTimestamp = actual.CreatedAt
		}
		s.expectErrorCode(item, results[i].Err, s.createPost(item.NewPost, actual.CreatedAt))
		if results[i].Value.Created && actual.Original == nil {
			expectEqual(s.t, "the post written", actual, s.renderPost(s.byID[actual.ID], ""))
		}
	}
}

func (s *simulation) editPost() {
	id, patch := s.pickPostID(), wire.PostPatch{Text: wire.Set(fmt.Sprint("edit ", s.Uint64()))}
	if s.pickBool(0.3) {
		patch.Data = wire.Clear[wire.Data]()
	}
	actual, err := s.pickNode().EditPost(s.t.Context(), id, patch, "")
	p := s.byID[id]
	if !s.isLive(p) {
		s.expectErrorCode(id, err, "not_found")
		return
	}
	s.expectErrorCode(id, err, "")
	if actual.EditedAt == nil {
		s.t.Fatal("expected edited_at on an edited post, got nil")
	}
	p.Text, p.Data, p.EditedAt = *patch.Text.Value, patch.Data.Or(p.Data), actual.EditedAt
}

func (s *simulation) writeLikes() {
	items, user := make([]wire.LikeItem, []int{1, 5, 90}[s.IntN(3)]), s.pickUser()
	for i := range items {
		items[i] = wire.LikeItem{Post: s.pickPostID(), User: user, At: s.pickPastTime(), Delete: s.pickBool(0.15)}
		if s.pickBool(0.2) {
			items[i].User = s.pickUser()
		}
	}
	results, err := s.pickNode().WriteLikes(s.t.Context(), items)
	testkit.RequireNoError(s.t, err)
	for i, item := range items {
		s.expectErrorCode(item, results[i].Err, s.writeLike(item))
	}
}

func (s *simulation) markStoriesSeen() {
	user, author := s.pickUser(), s.pickUser()
	for _, story := range s.findVisiblePosts("", func(p *modelPost) bool { return p.Story && p.Author == author }) {
		testkit.RequireNoError(s.t, s.pickNode().MarkStorySeen(s.t.Context(), story.ID, user))
		story.seenBy[user] = true
	}
}

func (s *simulation) setProfile() {
	item := wire.UserItem{ID: s.pickUser(), Data: fmt.Appendf(nil, `{"v":%d}`, s.IntN(100))}
	results, err := s.pickNode().WriteUsers(s.t.Context(), []wire.UserItem{item}, nil)
	requireAllSucceeded(s.t, results, err)
	expectEqual(s.t, "whether a profile is new", results[0].Value.Created, s.profiles[item.ID] == nil)
	s.profiles[item.ID] = item.Data
}

func (s *simulation) checkFirstPage() {
	user, limit := s.pickUser(), s.pickLimit()
	page, all := s.pickNode().readTimelinePage(Query{Viewer: user, Limit: limit, Profiles: true}, false), s.buildTimeline(user)
	expected, profiles := s.renderPosts(all[:min(limit, len(all))], user), wire.Profiles{}
	for _, p := range expected {
		for _, author := range []string{p.Author, cmp.Or(p.Original, &p).Author} {
			if s.profiles[author] != nil {
				profiles[author] = s.profiles[author]
			}
		}
	}
	expectEqual(s.t, "a first page", []any{page.Items, page.Next != nil, page.Profiles},
		[]any{expected, len(all) > limit, profiles})
	if s.polls[user] == nil || s.pickBool(0.1) {
		s.polls[user] = &pollState{cursor: page.Newer, writeCount: s.writeCount, readTime: s.clock.now()}
	}
}

func (s *simulation) checkAllPages() {
	user := s.pickUser()
	expected := s.buildTimeline(user)
	for next := new(""); next != nil; {
		limit := max(s.pickLimit(), 20)
		page, returned := s.pickNode().readTimeline(user, *next, limit), expected[:min(limit, len(expected))]
		expectEqual(s.t, "a timeline page", []any{page.Items, page.Next != nil},
			[]any{s.renderPosts(returned, user), len(expected) > limit})
		if *next != "" && s.pickBool(0.05) {
			s.polls[user] = &pollState{cursor: page.Newer, after: returned[0]}
		}
		next, expected = page.Next, expected[len(returned):]
	}
}

func (s *simulation) checkPoll() {
	user, limit := s.pickUser(), s.pickLimit()
	poll := s.polls[user]
	if poll == nil {
		return
	}
	all := s.buildTimeline(user)
	pending := slices.DeleteFunc(slices.Clone(all), func(p *modelPost) bool {
		return poll.after != nil && comparePosts(p, poll.after) <= 0 || p.writeIndex <= poll.writeCount ||
			p.isBackdated && !p.CreatedAt.After(poll.readTime)
	})
	expected := pending[max(len(pending)-limit, 0):]
	page := s.pickNode().readTimeline(user, poll.cursor, limit)
	expectEqual(s.t, "a poll", page.Items, s.renderPosts(expected, user))
	if len(expected) > 0 {
		older := all[slices.Index(all, expected[len(expected)-1])+1:]
		expectEqual(s.t, "whether a poll has older posts", page.Next != nil, len(older) > 0)
		if page.Next != nil {
			expectEqual(s.t, "the post before a poll", getPostIDs(s.pickNode().readTimeline(user, *page.Next, 1).Items),
				[]string{older[0].ID})
		}
	}
	poll.cursor = page.Newer
	if len(pending) > limit {
		poll.after = expected[0]
	} else {
		poll.after, poll.writeCount, poll.readTime = nil, s.writeCount, s.clock.now()
	}
}

// checkRanked paginates a ranked timeline, with likes, deletes and unfollows between the pages.
func (s *simulation) checkRanked() {
	// Likes on an expired story count until cleanup deletes it.
	testkit.RequireNoError(s.t, s.pickNode().runCleanup(s.t.Context()))
	user := s.pickUser()
	first := s.buildTimeline(user)
	ranked, returned := first[:min(len(first), 300)], map[*modelPost]bool{}
	for next := new(""); next != nil; {
		score := s.newScorer(user)
		var expected, older []*modelPost
		for _, p := range s.buildTimeline(user) {
			if !returned[p] && slices.Contains(ranked, p) {
				expected = append(expected, p)
			} else if !returned[p] && slices.Contains(first, p) {
				older = append(older, p)
			}
		}
		scores := map[*modelPost]float64{}
		for _, p := range expected {
			scores[p] = score(p)
		}
		slices.SortStableFunc(expected, func(a, b *modelPost) int { return cmp.Compare(scores[b], scores[a]) })
		expected = append(expected, older...)

		limit := max(s.pickLimit(), 50)
		page := s.pickNode().readTimelinePage(Query{Viewer: user, Cursor: *next, Limit: limit}, true)
		expectEqual(s.t, "the length of a ranked page", []any{len(page.Items), page.Next != nil},
			[]any{min(limit, len(expected)), len(expected) > limit})
		for i, actual := range page.Items {
			p := s.byID[actual.ID]
			// Scores within rounding of each other may be in either order.
			expectedScore, isRanked := scores[expected[i]]
			if returned[p] || isRanked != (actual.Score != nil) || !isRanked && p != expected[i] ||
				isRanked && math.Abs(*actual.Score-expectedScore)+math.Abs(*actual.Score-scores[p]) > 1e-12 {
				s.t.Fatalf("ranked item %d: expected %s with score %v, got %s with %v",
					i, expected[i].ID, expectedScore, actual.ID, orZero(actual.Score))
			}
			actual.Score, returned[p] = nil, true
			expectEqual(s.t, "a ranked post", actual, s.renderPost(p, user))
		}
		next = page.Next
		if len(expected) > 0 {
			target := expected[s.IntN(len(expected))]
			switch s.IntN(6) {
			case 0:
				s.pickNode().deletePostByID(target.ID)
				target.isDeleted = true
			case 1:
				item := wire.RelationItem{User: user, Target: target.Author, Delete: true}
				if s.writeRelation(Follow, item) == "" {
					s.pickNode().setRelation(Follow, user, target.Author, false)
				}
			case 2, 3:
				s.writeLikes()
			}
		}
	}
}

// collectItems reads every page of a list that is returned as JSON.
func collectItems[T any](s *simulation, viewer string, list func(*node, Query) ([]byte, error)) (items []T) {
	for next := new(""); next != nil; {
		text, err := list(s.pickNode(), Query{Viewer: viewer, Cursor: *next, Limit: max(s.pickLimit(), len(items)/2)})
		page := decodeJSON[wire.FeedPage[T]](s.t, text, err)
		items, next = append(items, page.Items...), page.Next
	}
	return items
}

func (s *simulation) collectUserIDs(viewer string, list func(*node, Query) (wire.FeedPage[wire.Relation], error)) (users []string) {
	for next := new(""); next != nil; {
		page, err := list(s.pickNode(), Query{Viewer: viewer, Cursor: *next, Limit: 2})
		testkit.RequireNoError(s.t, err)
		for _, item := range page.Items {
			users = append(users, item.User)
		}
		next = page.Next
	}
	return users
}

func (s *simulation) checkStoryTray() {
	user := s.pickUser()
	actual := collectItems[wire.StoryGroup](s, user, func(n *node, q Query) ([]byte, error) {
		return n.AppendStoryTray(s.t.Context(), nil, q)
	})
	testkit.RequireNoError(s.t, s.pickNode().runCleanup(s.t.Context()))
	expectEqual(s.t, "a story tray", actual, s.buildStoryTray(user, userIDs))
}

func (s *simulation) checkUser() {
	ctx, user, viewer := s.t.Context(), s.pickUser(), s.pickViewer()
	isByUser := func(p *modelPost) bool { return p.isPostOrRepost() && p.Author == user }
	actual := collectItems[wire.Post](s, viewer, func(n *node, q Query) ([]byte, error) {
		return n.AppendUserPosts(ctx, nil, user, q)
	})
	expectEqual(s.t, "an author's posts", actual, s.renderPosts(s.findVisiblePosts(viewer, isByUser), viewer))

	for _, l := range []struct {
		list RelationList
		kind RelationKind
		side int
	}{{Following, Follow, 0}, {Followers, Follow, 1}, {Mutes, Mute, 0}, {Blocks, Block, 0}} {
		actual := s.collectUserIDs(viewer, func(n *node, q Query) (wire.FeedPage[wire.Relation], error) {
			return n.ListRelations(ctx, l.list, user, q)
		})
		expectEqual(s.t, l.list.cursorKind, actual, s.listRelatedUsers(l.kind, user, l.side, viewer))
	}

	testkit.RequireNoError(s.t, s.pickNode().runCleanup(ctx)) // a repost of an expired story counts until cleanup deletes it
	actualUser, err := s.pickNode().GetUser(ctx, user, "")
	testkit.RequireNoError(s.t, err)
	expectEqual(s.t, "a user", actualUser, wire.User{ID: user, Data: s.profiles[user],
		Posts:     int64(len(s.findVisiblePosts("", isByUser))),
		Following: int64(len(s.listRelatedUsers(Follow, user, 0, ""))),
		Followers: int64(len(s.listRelatedUsers(Follow, user, 1, "")))})
}

func (s *simulation) checkPost() {
	ctx, id, viewer := s.t.Context(), s.pickPostID(), s.pickViewer()
	p := s.byID[id]
	text, err := s.pickNode().AppendPost(ctx, nil, id, viewer)
	if s.findVisiblePosts(viewer, func(other *modelPost) bool { return other == p }) == nil {
		s.expectErrorCode(id, err, "not_found")
		return
	}
	expectEqual(s.t, "a post", decodeJSON[wire.Post](s.t, text, err), s.renderPost(p, viewer))

	comments := s.findVisiblePosts(viewer, func(c *modelPost) bool { return c.ReplyTo == id })
	slices.Reverse(comments)
	actual := collectItems[wire.Post](s, viewer, func(n *node, q Query) ([]byte, error) {
		return n.AppendComments(ctx, nil, id, q)
	})
	expectEqual(s.t, "comments", actual, s.renderPosts(comments, viewer))

	likers := s.collectUserIDs(viewer, func(n *node, q Query) (wire.FeedPage[wire.Relation], error) {
		return n.ListLikes(ctx, id, q)
	})
	if !slices.IsSortedFunc(likers, func(a, b string) int { return p.likes[b].createdAt.Compare(p.likes[a].createdAt) }) {
		s.t.Fatalf("expected likers newest first, got %q", likers)
	}
	slices.Sort(likers)
	isBlocked := func(user string) bool { return s.isBlocked(user, viewer) }
	expectEqual(s.t, "likers", likers, slices.DeleteFunc(slices.Sorted(maps.Keys(p.likes)), isBlocked))
}

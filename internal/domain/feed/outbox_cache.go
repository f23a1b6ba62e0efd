package feed

import (
	"math"
	"slices"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	outboxLoadKeyCount = 24 // slightly more than a default page, so that one outbox can fill it
	maxOutboxKeyCount  = 96
	// Each segment of a chain is twice the size of the previous one, so that deep pagination needs few loads.
	minSegmentKeyCount, maxSegmentKeyCount = 64, 8192
	// maxSegmentHops bounds the traversal of a chain of cached segments; beyond it one query is cheaper.
	maxSegmentHops = 32
)

// outboxSegmentKey identifies a part of an outbox that is older than its window: the newest keyCount keys between
// the exclusive bounds, or the oldest if isAscending. A segment is immutable, because a new post follows every
// segment and any other change increments user.OutboxRevision.
type outboxSegmentKey struct {
	author       userNumber
	isAscending  bool
	keyCount     int16
	revision     int64
	lower, upper postKey
}

func (f *Feed) declareOutboxCaches() {
	f.outboxes = f.declareWindowCache("outboxes", kindPost, maxOutboxKeyCount, loadOutboxes)
	f.stories = f.declareWindowCache("stories", kindStory, math.MaxInt, f.loadStories)
	f.outboxSegments = journal.NewCache(f.journal, journal.CacheSpec[outboxSegmentKey, []postKey]{
		Name: "archives", Load: loadOutboxSegments,
		Weigh: func(_ outboxSegmentKey, keys *[]postKey) int { return 72 + postKeyBytes*cap(*keys) }})
}

// declareWindowCache declares a cache of each author's newest posts of one kind.
func (f *Feed) declareWindowCache(
	name string, kind postKind, maxKeyCount int, load func(database.Querier, []userNumber) ([]*postWindow, error),
) *journal.Cache[userNumber, postWindow] {
	windows := journal.NewCache(f.journal, journal.CacheSpec[userNumber, postWindow]{
		Name: name, Load: load,
		Weigh: func(_ userNumber, w *postWindow) int { return 48 + postKeyBytes*cap(w.keys) }})
	f.onPostAddedOrDeleted(func(key postKey, p *post, isAdded bool) {
		if p.Kind != kind {
			return
		}
		windows.Update(p.Author, func(w *postWindow) *postWindow {
			if isAdded {
				w.insertKey(key, maxKeyCount)
			} else {
				w.deleteKey(key)
			}
			return w
		})
	})
	return windows
}

func loadOutboxes(q database.Querier, authors []userNumber) ([]*postWindow, error) {
	return loadWindows(q, authors, outboxLoadKeyCount, selectOutboxWindow, outboxLoadKeyCount)
}

func (f *Feed) loadStories(q database.Querier, authors []userNumber) ([]*postWindow, error) {
	return loadWindows(q, authors, math.MaxInt, selectLiveStories, getStoryCutoff(f.store.Clock.NowMicros()))
}

// loadWindows runs sql, which returns up to limit post keys in descending order, for each author. arg is its $2.
func loadWindows(q database.Querier, authors []userNumber, limit int, sql string, arg int64) ([]*postWindow, error) {
	keys := make([][]postKey, len(authors))
	err := q.Run(database.Statement{SQL: sql, Each: toUserColumn(authors), Args: []any{arg}, Scan: func(r database.Row) {
		keys[r.InputIndex()] = append(keys[r.InputIndex()], postKey{r.Int(0), r.Int(1)})
	}})
	windows := make([]*postWindow, len(authors))
	for i := range windows {
		slices.Reverse(keys[i])
		windows[i] = new(newPostWindow(keys[i], limit))
	}
	return windows, err
}

func loadOutboxSegments(q database.Querier, keys []outboxSegmentKey) ([]*[]postKey, error) {
	segments := make([]*[]postKey, len(keys))
	var statements []database.Statement
	for isAscending, sql := range map[bool]string{true: selectOldestSegment, false: selectNewestSegment} {
		var selected []*[]postKey
		var c [6][]int64 // the columns $1 to $6
		for i, k := range keys {
			if k.isAscending == isAscending {
				segments[i] = new([]postKey)
				selected = append(selected, segments[i])
				c[0], c[5] = append(c[0], int64(k.author)), append(c[5], int64(k.keyCount))
				c[1], c[2] = append(c[1], k.lower.createdAt), append(c[2], k.lower.seq)
				c[3], c[4] = append(c[3], k.upper.createdAt), append(c[4], k.upper.seq)
			}
		}
		if selected != nil {
			each := []database.Column{c[0], c[1], c[2], c[3], c[4], c[5]}
			statements = append(statements, database.Statement{SQL: sql, Each: each, Scan: func(r database.Row) {
				segment := selected[r.InputIndex()]
				*segment = append(*segment, postKey{r.Int(0), r.Int(1)})
			}})
		}
	}
	err := q.Run(statements...)
	for _, segment := range segments {
		slices.SortFunc(*segment, comparePostKeys)
	}
	return segments, err
}

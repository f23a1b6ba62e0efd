package feed

import (
	"context"
	"math"
	"sync"

	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/storage/journal"
)

// Query requests one page of a list.
type Query struct {
	// Viewer, if not empty, is the user for whom blocks are applied and liked is set on each post.
	Viewer   string
	Cursor   string
	Limit    int
	Profiles bool
}

// pageItem is a post that is visible to the viewer.
type pageItem struct {
	postKey
	post, original *encodedPost
	score          float64
	hasScore       bool
}

// pageBuilder collects the posts of one page in one attempt of a snapshot read. Its methods in encode.go write them.
type pageBuilder struct {
	postMerger
	query           Query
	now             int64
	applyMuteFilter bool
	backdatedCutoff int64 // fillItems skips a back-dated post whose created_at is not after this
	keys            []postKey
	items           []pageItem
	cursorNumbers   []int64
	jsonenc.Encoder
}

var pageBuilderPool = sync.Pool{New: func() any { return new(pageBuilder) }}

// appendPage runs build in a fresh snapshot, again after each load, and returns dst with the JSON of the last attempt.
func (f *Feed) appendPage(ctx context.Context, dst []byte, q Query, build func(*pageBuilder)) ([]byte, error) {
	b := pageBuilderPool.Get().(*pageBuilder)
	defer b.release()
	err := f.journal.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		b.reset(f, s, dst, q)
		build(b)
		return nil
	})
	return b.Buffer, err
}

// reset starts an attempt. It aborts the read function if the viewer is not cached.
func (b *pageBuilder) reset(f *Feed, s *journal.Snapshot, dst []byte, q Query) {
	b.feed, b.snapshot, b.Buffer, b.query, b.now = f, s, dst, q, f.store.Clock.NowMicros()
	b.applyMuteFilter, b.backdatedCutoff = false, math.MinInt64
	clear(b.items)
	b.items = b.items[:0]
	b.viewer = f.getViewer(s, q.Viewer)
	b.viewer.prefetchSlices()
}

func (b *pageBuilder) release() {
	clear(b.items)
	clear(b.sources)
	b.feed, b.snapshot, b.viewer, b.Buffer = nil, nil, nil, nil
	pageBuilderPool.Put(b)
}

// fillItems adds visible posts from the merge until there are itemCount items or the merge ends. It returns false if
// the snapshot needs a retry.
func (b *pageBuilder) fillItems(itemCount int) (isComplete bool) {
	mergedCount := 0
	for len(b.items) < itemCount && len(b.sources) > 0 && !b.snapshot.NeedsRetry() {
		// Invisible posts are often consecutive. The batch grows with mergedCount, so that skipping them needs few loads.
		b.keys = b.appendNextKeys(b.keys[:0], max(itemCount-len(b.items), mergedCount-itemCount))
		if b.snapshot.NeedsRetry() {
			break
		}
		mergedCount += len(b.keys)
		b.feed.prefetchEncodedPosts(b.keys)
		for _, key := range b.keys {
			if len(b.items) < itemCount && (key.createdAt == key.seq || key.createdAt > b.backdatedCutoff) {
				b.addIfVisible(key.seq)
			}
		}
	}
	return !b.snapshot.NeedsRetry()
}

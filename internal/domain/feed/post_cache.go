package feed

import (
	"github.com/throng/throng/internal/prefetch"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// encodedPost is a post's JSON with the fields that filter and score it. The cached value of a deleted post is nil.
//
// Its size of 128 bytes aligns it to a CPU cache line, and a page without profiles reads only the first 64 bytes.
type encodedPost struct {
	seq         int64
	originalSeq int64 // 0 unless it is a repost
	createdAt   int64
	engagement  float64 // the result of computeEngagement, which a ranked page needs for 300 posts
	author      userNumber
	kind        postKind
	hasLikes    bool
	json        []byte // ends after the counts; a page appends the members that depend on the viewer, and "}"

	counts       postCounts
	countsOffset int // the index in json where the counts start
	authorID     string
	_            [16]byte
}

func (f *Feed) declarePostCache() {
	f.encodedPosts = journal.NewCache(f.journal, journal.CacheSpec[int64, encodedPost]{
		Name: "cards", Load: f.loadEncodedPosts,
		Weigh: func(_ int64, p *encodedPost) int {
			if p == nil {
				return 0
			}
			return 128 + cap(p.json) + len(p.authorID)
		},
		OnEvict: func(seq int64, _ *encodedPost) { f.hotPosts.Delete(seq) }})
	f.hotPosts = cache.NewDirectMapped[encodedPost](int(min(f.store.Budget.Bytes()/2048+1, 1<<20)))
	f.journal.OnReset(f.hotPosts.Clear)
	f.posts.OnApply(func(seq int64, before, after *post) {
		f.hotPosts.Delete(seq)
		if before == nil && after.CreatedAt == seq { // a new post is about to be read; a back-dated one may never be
			f.encodedPosts.Set(seq, encodePost(seq, after, postCounts{}))
			return
		}
		f.encodedPosts.Update(seq, func(p *encodedPost) *encodedPost {
			if after == nil {
				return nil
			}
			return encodePost(seq, after, orZero(p).counts)
		})
	})
	f.counts.OnApply(func(seq int64, _, after *postCounts) {
		f.hotPosts.Delete(seq)
		f.encodedPosts.Update(seq, func(p *encodedPost) *encodedPost {
			if p != nil {
				p.setCounts(orZero(after))
			}
			return p
		})
	})
}

func (f *Feed) loadEncodedPosts(q database.Querier, seqs []int64) ([]*encodedPost, error) {
	posts := make([]*encodedPost, len(seqs))
	return posts, q.Run(
		f.posts.FetchStatement(seqs, func(i int, p *post) { posts[i] = encodePost(seqs[i], p, postCounts{}) }),
		f.counts.FetchStatement(seqs, func(i int, counts *postCounts) { posts[i].setCounts(*counts) }))
}

// lookupEncodedPost is encodedPosts.Lookup through hotPosts, which costs a third as much. Only addIfVisible calls it.
func (f *Feed) lookupEncodedPost(s *journal.Snapshot, seq int64) (p *encodedPost, isMiss bool) {
	p = f.hotPosts.Load(seq)
	if p != nil && p.seq == seq {
		f.encodedPosts.RecordHits(s, seq, 1)
		return p, false
	}
	lookup := f.encodedPosts.Lookup(s, seq)
	if lookup.IsMiss() {
		return nil, true
	}
	if lookup.Value() != nil {
		f.hotPosts.Store(seq, lookup.Value())
	}
	return lookup.Value(), false
}

// prefetchEncodedPosts overlaps the CPU cache misses of a page's posts, which are most of its cost.
func (f *Feed) prefetchEncodedPosts(keys []postKey) {
	for _, key := range keys {
		p := f.hotPosts.Load(key.seq)
		if p != nil {
			prefetch.Line(p)
		}
	}
}

// onPostAddedOrDeleted is posts.OnApply without edits, which change no list.
func (f *Feed) onPostAddedOrDeleted(apply func(key postKey, p *post, isAdded bool)) {
	f.posts.OnApply(func(seq int64, before, after *post) {
		if before == nil {
			apply(postKey{after.CreatedAt, seq}, after, true)
		} else if after == nil {
			apply(postKey{before.CreatedAt, seq}, before, false)
		}
	})
}

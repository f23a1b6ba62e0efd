package feed

import (
	"math"
	"slices"

	"github.com/throng/throng/internal/cursor"
)

// rankedPostCount is the number of newest posts that a ranked timeline scores. Older ones follow in time order.
const rankedPostCount = 300

// Weights are the coefficients of the three terms of a ranked post's score.
type Weights struct{ Recency, Engagement, Affinity float64 }

// DefaultWeights apply if Options.Weights is nil.
var DefaultWeights = Weights{Recency: 0.5, Engagement: 0.3, Affinity: 0.2}

func computeEngagement(c postCounts) float64 {
	return math.Log(float64(1 + c.Likes + 2*c.Comments + 3*c.Reposts))
}

func computeAffinity(interactionCount int) float64 {
	return float64(interactionCount) / float64(interactionCount+5)
}

// scorer scores posts from newest to oldest. It rejects most of them by upper bounds on the two expensive terms.
type scorer struct {
	Weights
	affinity                affinity
	now                     int64
	maxRecency, maxAffinity float64 // maxRecency is the recency of the last scored post, since the next is older
}

// scorePost reports whether the score of p exceeds threshold. Otherwise the score is not meaningful.
func (s *scorer) scorePost(p *encodedPost, threshold float64) (score float64, ok bool) {
	engagement := s.Engagement * p.engagement
	if s.maxRecency+engagement+s.maxAffinity < threshold {
		return 0, false
	}
	affinity := s.Affinity * computeAffinity(s.affinity.countInteractions(p.author, s.now))
	if s.maxRecency+engagement+affinity < threshold {
		return 0, false
	}
	ageDays := float64(max(s.now-p.createdAt, 0)) / float64(dayMicros)
	recency := s.Recency * math.Exp(-ageDays)
	s.maxRecency, score = max(recency, 0), recency+engagement+affinity
	return score, score > threshold
}

// rankedPageCursor lists the posts that are not yet returned, because likes and deletions would shift a score or an
// offset. Its encoding has the difference between consecutive seqs, which is much shorter.
type rankedPageCursor struct {
	newer         pollCursor
	floor         postKey // after remainingSeqs, pagination continues in time order before this key
	remainingSeqs []int64
}

func parseRankedPageCursor(text string) (c rankedPageCursor, err error) {
	_, n, err := cursor.Parse(text, rankedCursorKind)
	if err != nil || len(n) < 5 || len(n) > 5+rankedPostCount {
		return c, cursor.ErrInvalid
	}
	c = rankedPageCursor{pollCursor{postKey{n[0], n[1]}, n[2]}, postKey{n[3], n[4]}, n[5:]}
	for i := 1; i < len(c.remainingSeqs); i++ {
		c.remainingSeqs[i] += c.remainingSeqs[i-1]
	}
	return c, nil
}

// writeRankedPage writes items. The next cursor lists the candidates that takeTopItems has not taken.
func (b *pageBuilder) writeRankedPage(items []pageItem, hasMore bool, c rankedPageCursor, candidates []pageItem) {
	b.cursorNumbers = append(append(b.cursorNumbers[:0], c.newer.numbers()...), c.floor.createdAt, c.floor.seq)
	var previousSeq int64
	for i := range candidates {
		if candidates[i].post != nil {
			b.cursorNumbers = append(b.cursorNumbers, candidates[i].seq-previousSeq)
			previousSeq = candidates[i].seq
		}
	}
	b.beginPage(items, hasMore, rankedCursorKind, b.cursorNumbers...)
	b.endTimelinePage(items, c.newer)
}

func (b *pageBuilder) buildFirstRankedPage() {
	if !b.fillOlderItems(maxPostKey, rankedPostCount) {
		return
	}
	c := rankedPageCursor{newer: b.getCurrentPollCursor(), floor: minPostKey}
	if len(b.items) == rankedPostCount {
		c.floor = b.items[rankedPostCount-1].postKey
	}
	b.buildRankedPage(c)
}

func (b *pageBuilder) buildNextRankedPage(c rankedPageCursor) {
	b.applyMuteFilter = true
	for _, seq := range c.remainingSeqs {
		// The viewer may have unfollowed the author since, and a client can put any seq in a cursor.
		last := len(b.items)
		if b.addIfVisible(seq) && !b.viewer.isInTimeline(b.items[last].post) {
			b.items = slices.Delete(b.items, last, last+1)
		}
	}
	b.buildRankedPage(c)
}

// buildRankedPage writes the highest-scoring of b.items, which are newest first. If that is all of them, it fills the
// page with the posts before c.floor.
func (b *pageBuilder) buildRankedPage(c rankedPageCursor) {
	top := b.takeTopItems()
	if b.snapshot.NeedsRetry() {
		return
	}
	if len(b.items) > len(top) {
		b.writeRankedPage(top, true, c, b.items)
		return
	}
	b.items = append(b.items[:0], top...)
	if c.floor != minPostKey && !b.fillOlderItems(c.floor, b.query.Limit+1) {
		return
	}
	items := b.items[:min(len(b.items), b.query.Limit)]
	if len(items) > len(top) {
		c.floor = lastOrZero(items).postKey
	}
	b.writeRankedPage(items, len(items) < len(b.items), c, nil)
}

// takeTopItems returns the Limit highest-scoring items in descending order, and sets their post to nil in b.items.
func (b *pageBuilder) takeTopItems() []pageItem {
	if len(b.items) == 0 {
		return nil
	}
	weights, affinity := b.feed.weights, *b.feed.affinities.Get(b.snapshot, b.viewer.number)
	s := scorer{weights, affinity, b.now, max(weights.Recency, 0), max(weights.Affinity*computeAffinity(len(affinity)), 0)}
	top, threshold := make([]*pageItem, 0, b.query.Limit+1), math.Inf(-1)
	for i := range b.items {
		item := &b.items[i]
		item.score, item.hasScore = s.scorePost(item.post, threshold)
		if !item.hasScore {
			continue
		}
		top = append(top, item)
		for j := len(top) - 1; j > 0 && top[j-1].score < item.score; j-- {
			top[j], top[j-1] = top[j-1], item
		}
		if len(top) >= b.query.Limit {
			top, threshold = top[:b.query.Limit], top[b.query.Limit-1].score
		}
	}
	items := make([]pageItem, len(top))
	for i, item := range top {
		items[i], item.post = *item, nil
	}
	return items
}

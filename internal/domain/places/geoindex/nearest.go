package geoindex

import (
	"math"
	"math/bits"
	"slices"

	"github.com/throng/throng/internal/prefetch"
)

// Hit is an entry with its distance from the center of a Search.
type Hit struct {
	Distance DistanceKey
	Entry
}

// Before orders hits by Distance, then by Number.
func (h *Hit) Before(other *Hit) bool {
	return h.Distance < other.Distance || h.Distance == other.Distance && h.Number < other.Number
}

// Search is a k-nearest-neighbor query.
type Search struct {
	Center Center
	Radius DistanceKey // inclusive
	Filter Filter
	After  *Hit // if not nil, only later hits are returned
	Limit  int
}

// Nearest returns the first s.Limit hits of s, in order. It overwrites buffer.
func (x *Index) Nearest(s *Search, buffer []Hit) []Hit {
	t := traversal{Search: s, index: x, hits: buffer[:0], maxDistance: s.Radius, canEstimateRadius: s.After == nil}
	t.hasFilter = s.Filter.Box != nil || len(s.Filter.AnyLabels) > 0 || s.Filter.Tags != nil
	t.visitNode(x.root)
	if len(t.hits) < s.Limit && t.maxDistance < s.Radius { // the estimate of narrowRadius was too small
		t.hits, t.maxDistance = t.hits[:0], s.Radius
		t.visitNode(x.root)
	}
	return t.hits
}

// traversal is a depth-first branch-and-bound search that visits the nearest child first and prunes the children
// beyond maxDistance. Its cost therefore depends on Limit, not on Radius.
type traversal struct {
	*Search
	index             *Index
	hasFilter         bool
	canEstimateRadius bool
	hits              []Hit
	maxDistance       DistanceKey // Radius, the estimate of narrowRadius, or the distance of hit number Limit
}

// A child's priority is the IEEE 754 representation of its lower bound, which has the same order. The low bits are
// replaced by the child's index and by tightBoundFlag, which marks a bound from getLowerBound.
const (
	childIndexMask = fanout - 1
	tightBoundFlag = fanout
	boundMask      = math.MaxUint64 &^ (childIndexMask | tightBoundFlag)
)

func packPriority(bound DistanceKey, childIndex int) uint64 {
	return math.Float64bits(float64(bound))&boundMask | uint64(childIndex)
}

// appendPriorities appends one for each child in childMask. Pruning in the same loop would add a data dependency
// between iterations.
func (t *traversal) appendPriorities(queue []uint64, n *node, childMask uint32) []uint64 {
	for center := &t.Center; childMask != 0; childMask &= childMask - 1 {
		i := bits.TrailingZeros32(childMask) % fanout
		e := &n.extents[i]
		latDelta, lonDelta := center.getMinDeltas(&e.rect)
		queue = append(queue, packPriority(estimateLowerBound(latDelta, lonDelta, center.cosLat*float64(e.minCosLat)), i))
	}
	return queue
}

// pruneQueue removes the children beyond maxDistance.
func (t *traversal) pruneQueue(queue []uint64) []uint64 {
	count, maxPriority := 0, packPriority(t.maxDistance, childIndexMask)|tightBoundFlag
	for _, priority := range queue {
		queue[count] = priority
		count += int(toBit(priority <= maxPriority))
	}
	return queue[:count]
}

// findMinIndex makes two passes because one would have an unpredictable branch for each element.
func findMinIndex(queue []uint64) int { return slices.Index(queue, slices.Min(queue)) }

func (t *traversal) visitNode(n *node) {
	childMask := t.Filter.selectChildren(n)
	queue := t.pruneQueue(t.appendPriorities(make([]uint64, 0, fanout), n, childMask))
	if len(queue) > 0 && n.children[0].node == nil {
		if len(t.Filter.AnyLabels) > 0 && bits.OnesCount32(childMask) < n.count*7/8 {
			t.visitSparseLeaves(n, queue)
			return
		}
		if t.canEstimateRadius {
			t.narrowRadius(n, int(queue[findMinIndex(queue)]&childIndexMask))
		}
		queue = t.pruneQueue(queue)
		prefetchLeaves(n, queue)
	}
	for len(queue) > 0 {
		minIndex := findMinIndex(queue)
		priority := queue[minIndex]
		bound, i := DistanceKey(math.Float64frombits(priority&boundMask)), int(priority&childIndexMask)
		if bound > t.maxDistance {
			return
		}
		e, c := &n.extents[i], &n.children[i]
		if bound > smallAngleRadians*smallAngleRadians && priority&tightBoundFlag == 0 {
			queue[minIndex] = packPriority(t.Center.getLowerBound(e), i) | tightBoundFlag
			continue
		}
		queue[minIndex], queue = queue[len(queue)-1], queue[:len(queue)-1]
		switch {
		case t.After != nil && t.Center.getUpperBound(e) < t.After.Distance: // entirely on earlier pages
		case c.node != nil:
			t.visitNode(c.node)
		default:
			t.visitLeaf(&c.leaf, e)
		}
	}
}

// narrowRadius lowers maxDistance to the radius that would contain Limit hits at the density of the nearest leaf.
// The leaves to visit are then known early enough to prefetch, and few hits are inserted only to be displaced.
func (t *traversal) narrowRadius(n *node, nearestChild int) {
	t.canEstimateRadius = false
	l := &n.children[nearestChild].leaf
	matchCount := int(l.count)
	if t.hasFilter {
		prefetch.Slice(l.words)
		for i := range matchCount {
			matchCount -= int(toBit(!t.index.Matches(&t.Filter, l.getEntry(i))))
		}
	}
	if matchCount > 0 {
		targetCount := float64(t.Limit) + 2*math.Sqrt(float64(t.Limit)) // too small in about 1 search in 70
		radius := n.extents[nearestChild].estimateRadius() * DistanceKey(targetCount/float64(matchCount))
		t.maxDistance = min(t.maxDistance, radius)
	}
}

// prefetchLeaves overlaps the CPU cache misses of the queued leaves, which dominate the time of a search.
func prefetchLeaves(n *node, queue []uint64) {
	const maxLeafCount = 12 // most leaves of a longer queue are pruned before their visit
	if len(queue) <= maxLeafCount {
		for _, priority := range queue {
			prefetch.Slice(n.children[priority&childIndexMask].leaf.words)
		}
	}
}

// visitSparseLeaves handles a label so rare that a leaf has one or two matches. Visiting by distance would prune few
// leaves, so it runs each stage for all leaves before the next stage, to overlap their CPU cache misses.
func (t *traversal) visitSparseLeaves(n *node, queue []uint64) {
	t.canEstimateRadius = false
	for _, priority := range queue {
		prefetch.Slice(n.children[priority&childIndexMask].leaf.labelSetIDs())
	}
	var entryMasks [fanout]uint64
	for i, priority := range queue {
		entryMasks[i] = t.Filter.selectEntries(&n.children[priority&childIndexMask].leaf, t.index.labelSets)
	}
	for i, priority := range queue {
		for mask := entryMasks[i]; mask != 0; mask &= mask - 1 {
			prefetch.Slice(n.children[priority&childIndexMask].leaf.getRecord(bits.TrailingZeros64(mask))[:])
		}
	}
	for i, priority := range queue {
		t.collectHits(&n.children[priority&childIndexMask].leaf, entryMasks[i])
	}
}

func (t *traversal) visitLeaf(l *leaf, e *extent) {
	prefetch.Slice(l.words)
	latWeight, lonWeight := t.Center.getPlanarWeights(e)
	lat, lon, maxDistance := t.Center.lat, t.Center.lon, float64(t.maxDistance)
	var inRangeMask uint64
	for records := l.records(); len(records) >= wordsPerRecord; records = records[:len(records)-wordsPerRecord] {
		r := records[len(records)-wordsPerRecord:]
		bound := latWeight*square(float64(int32(r[latWord]))-lat) + lonWeight*square(float64(int32(r[lonWord]))-lon)
		inRangeMask = inRangeMask<<1 | toBit(bound <= maxDistance)
	}
	t.collectHits(l, inRangeMask&t.Filter.selectEntries(l, t.index.labelSets))
}

// collectHits inserts the entries in entryMask that match the search.
func (t *traversal) collectHits(l *leaf, entryMask uint64) {
	for ; entryMask != 0; entryMask &= entryMask - 1 {
		hit := Hit{Entry: l.getEntry(bits.TrailingZeros64(entryMask))}
		if t.hasFilter && !t.index.Matches(&t.Filter, hit.Entry) {
			continue
		}
		hit.Distance = t.Center.DistanceTo(hit.Point)
		if hit.Distance <= t.maxDistance && (t.After == nil || t.After.Before(&hit)) {
			t.insertHit(&hit)
		}
	}
}

// insertHit is a step of insertion sort. Leaves are visited nearest first, so it shifts few hits.
func (t *traversal) insertHit(hit *Hit) {
	if len(t.hits) < t.Limit {
		t.hits = append(t.hits, Hit{})
	} else if !hit.Before(&t.hits[t.Limit-1]) {
		return
	}
	hits, i := t.hits, len(t.hits)-1
	for ; i > 0 && hit.Before(&hits[i-1]); i-- {
		hits[i] = hits[i-1]
	}
	hits[i] = *hit
	if len(hits) == t.Limit {
		t.maxDistance = hits[t.Limit-1].Distance
	}
}

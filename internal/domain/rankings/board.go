package rankings

import (
	"slices"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/domain/rankings/decay"
	"github.com/throng/throng/internal/domain/rankings/ranktree"
	"github.com/throng/throng/internal/domain/rankings/stringtable"
	"github.com/throng/throng/internal/prefetch"
)

// board is the ranked items of one group in one period. An item is listed in tree while any of its counts is nonzero.
type board struct {
	kinds      []eventKind
	isTrending bool
	names      stringtable.Table
	// counts has one value for each item id and slot: the decayed count if isTrending, otherwise the exact count.
	counts []float64
	tree   ranktree.Tree
}

func (b *board) sizeBytes() int {
	const fixedBytes = 768 // includes the boardSubscription
	return fixedBytes + b.names.SizeBytes() + 8*cap(b.counts) + b.tree.SizeBytes()
}

func (b *board) getCounts(item int32) []float64 {
	return b.counts[int(item)*len(b.kinds):][:len(b.kinds)]
}

func (b *board) computeEntry(item int32) (e ranktree.Entry, isListed bool) {
	e.Item = item
	for slot, count := range b.getCounts(item) {
		e.Score += float64(count * float64(b.kinds[slot].Weight)) // the conversion prevents a fused multiply-add
		isListed = isListed || count != 0
	}
	if b.isTrending {
		e.Score = decay.Round(e.Score)
	}
	return e, isListed
}

func (b *board) findEntry(name []byte) (e ranktree.Entry, isListed bool) {
	if item, ok := b.names.FindID(name); ok {
		return b.computeEntry(item)
	}
	return e, false
}

func (b *board) internItem(name []byte) int32 {
	item, isNew := b.names.Intern(name)
	if isNew {
		b.counts = append(b.counts, make([]float64, len(b.kinds))...)
	}
	return item
}

// addCount changes an item's counts without updating tree.
func (b *board) addCount(item int32, slot int, a counterstore.Amount) {
	count := &b.getCounts(item)[slot]
	if b.isTrending {
		*count = decay.Add(*count, a.DecayedCount)
	} else {
		*count += float64(a.Count)
	}
}

// buildTree completes a board that was loaded with addCount. It first sorts the item ids, as ranktree.Build requires.
func (b *board) buildTree() {
	sorted, counts := b.names.SortIDs(), make([]float64, 0, len(b.counts))
	for _, key := range sorted {
		counts = append(counts, b.getCounts(key.ID)...)
	}
	b.names.ReassignIDs(sorted)
	b.counts = counts
	entries := make([]ranktree.Entry, 0, b.names.Len())
	for item := range int32(b.names.Len()) {
		if e, ok := b.computeEntry(item); ok {
			entries = append(entries, e)
		}
	}
	b.tree = ranktree.Build(&b.names, entries)
}

func (b *board) updateItem(item int32, slot int, delta counterstore.Amount) {
	before, wasListed := b.computeEntry(item)
	b.addCount(item, slot, delta)
	after, isListed := b.computeEntry(item)
	if before == after && wasListed == isListed {
		return
	}
	if wasListed {
		b.tree.Remove(before)
	}
	if isListed {
		b.tree.Insert(after)
	}
}

func (b *board) deleteItem(name []byte) {
	if e, ok := b.findEntry(name); ok {
		b.tree.Remove(e)
		clear(b.getCounts(e.Item))
	}
}

const (
	prefetchBatchSize = 256
	minPrefetchItems  = 10_000 // a smaller board is already in the CPU cache
)

// itemUpdate is one delta of a pending row, without its group.
type itemUpdate struct {
	item  []byte
	day   day
	slot  int32
	delta counterstore.Amount
}

// applyUpdates updates the items in id order. That is their order in memory and, among equal scores, mostly their
// order in the tree, so on a large board each update finds much of its path in the CPU cache.
func (b *board) applyUpdates(p *period, updates []itemUpdate, epoch int64) {
	sortKeys := make([]int64, 0, 16) // item id<<32 | index in updates
	for i := range updates {
		if i%prefetchBatchSize == 0 && b.names.Len() >= minPrefetchItems {
			b.prefetchItems(updates[i:min(i+prefetchBatchSize, len(updates))])
		}
		if p.overlapsDays(updates[i].day, updates[i].day) {
			sortKeys = append(sortKeys, int64(b.internItem(updates[i].item))<<32|int64(i))
		}
	}
	slices.Sort(sortKeys)
	for _, key := range sortKeys {
		u := updates[uint32(key)]
		if b.isTrending {
			u.delta.DecayedCount = decay.Rescale(u.delta.DecayedCount, epoch, p.epoch)
		}
		b.updateItem(int32(key>>32), int(u.slot), u.delta)
	}
}

// prefetchItems computes all hashes before the first load, so that the CPU cache misses overlap.
func (b *board) prefetchItems(updates []itemUpdate) {
	var hashes [prefetchBatchSize]uint64
	for i := range updates {
		hashes[i] = stringtable.Hash(updates[i].item)
	}
	for _, hash := range hashes[:len(updates)] {
		item := b.names.GuessID(hash)
		prefetch.Line(&b.names.Get(item)[0])
		prefetch.Line(&b.getCounts(item)[0])
	}
}

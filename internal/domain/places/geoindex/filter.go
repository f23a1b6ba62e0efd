package geoindex

import (
	"iter"
	"math/bits"
	"slices"
)

// Filter restricts the entries of a search. The zero value matches every entry.
type Filter struct {
	Box       Box
	AnyLabels []uint32 // if not empty, an entry must have one of them
	// Tags, if not nil, is evaluated last, for the entries that match the other fields.
	Tags interface{ MatchesTag(tag uint32) bool }
	// TagLabels is a hint for pruning subtrees: every entry that matches Tags has one of these labels.
	TagLabels []uint32
}

// Matches reports whether e, an entry of this index, matches f.
func (x *Index) Matches(f *Filter, e Entry) bool {
	return (f.Box == nil || f.Box.intersects(e.toRect())) &&
		(len(f.AnyLabels) == 0 || x.labelSets.containsAny(e.Labels, f.AnyLabels)) &&
		(f.Tags == nil || f.Tags.MatchesTag(e.Tag))
}

// selectChildren returns a bitmask of the children of n that may contain a matching entry.
func (f *Filter) selectChildren(n *node) uint32 {
	childMask := uint32(1<<n.count - 1)
	if len(f.AnyLabels) > 0 {
		childMask &= n.postings.findChildren(f.AnyLabels)
	}
	if len(f.TagLabels) > 0 {
		childMask &= n.postings.findChildren(f.TagLabels)
	}
	for remaining := childMask; f.Box != nil && remaining != 0; remaining &= remaining - 1 {
		i := bits.TrailingZeros32(remaining)
		if !f.Box.intersects(n.extents[i].rect) {
			childMask &^= 1 << i
		}
	}
	return childMask
}

// selectEntries returns a bitmask of the entries of l that match AnyLabels.
func (f *Filter) selectEntries(l *leaf, labelSets *LabelSets) (entryMask uint64) {
	if len(f.AnyLabels) == 0 {
		return 1<<l.count - 1
	}
	filterSignature, signatures := computeSignature(f.AnyLabels), labelSets.signatures
	for _, setID := range slices.Backward(l.labelSetIDs()) {
		entryMask = entryMask<<1 | toBit(signatures[setID]&filterSignature != 0)
	}
	for remaining := entryMask; remaining != 0; remaining &= remaining - 1 {
		i := bits.TrailingZeros64(remaining)
		entryMask ^= toBit(!labelSets.containsAny(l.labelSetIDs()[i], f.AnyLabels)) << i
	}
	return entryMask
}

// toBit compiles without a branch.
func toBit(value bool) uint64 {
	if value {
		return 1
	}
	return 0
}

// Scan yields the entries that match f, in an order that depends only on their points and numbers.
// If after is not nil, the scan resumes after that entry, which need not still be in the index.
func (x *Index) Scan(f *Filter, after *Entry) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var start sortKey
		if after != nil {
			start = sortKey{after.toHilbertIndex(), after.Number + 1}
		}
		x.scanSubtree(&child{node: x.root}, f, &start, yield)
	}
}

func (x *Index) scanSubtree(c *child, f *Filter, start *sortKey, yield func(Entry) bool) (shouldContinue bool) {
	if c.node != nil {
		for mask := f.selectChildren(c.node) &^ (1<<c.node.findChild(*start) - 1); mask != 0; mask &= mask - 1 {
			if !x.scanSubtree(&c.node.children[bits.TrailingZeros32(mask)], f, start, yield) {
				return false
			}
		}
		return true
	}
	mask := f.selectEntries(&c.leaf, x.labelSets)
	if *start != (sortKey{}) {
		mask &^= 1<<c.leaf.seekKey(*start) - 1
		*start = sortKey{} // later leaves have only greater keys, and need no seek
	}
	for ; mask != 0; mask &= mask - 1 {
		e := c.leaf.getEntry(bits.TrailingZeros64(mask))
		if x.Matches(f, e) && !yield(e) {
			return false
		}
	}
	return true
}

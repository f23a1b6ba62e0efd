package geoindex

import (
	"slices"
	"sort"
)

const (
	entriesPerRun   = 1 << 20
	entriesPerChunk = 1 << 12
	// A bulk load fills leaves and nodes only partly, so that the first inserts cause no splits.
	bulkLeafEntries = 48
	bulkFanout      = 26
)

// Builder bulk-loads an index from unordered entries, several times faster than Insert. It is a merge sort that frees
// each chunk of a sorted run once merged, so its peak memory is little more than that of the index.
type Builder struct {
	labelSets *LabelSets
	unsorted  []keyedEntry
	runs      []*sortedRun // by descending minKey
}

type keyedEntry struct {
	hilbertIndex uint64
	Entry
}

// NewBuilder returns an empty builder.
func NewBuilder(labelSets *LabelSets) *Builder { return &Builder{labelSets: labelSets} }

// Add adds e, whose Number must differ from that of every entry added before.
func (b *Builder) Add(e Entry) {
	b.unsorted = append(b.unsorted, keyedEntry{e.toHilbertIndex(), e})
	if len(b.unsorted) == entriesPerRun {
		b.flushRun()
	}
}

func (b *Builder) flushRun() {
	if len(b.unsorted) == 0 {
		return
	}
	slices.SortFunc(b.unsorted, func(a, b keyedEntry) int {
		if (sortKey{a.hilbertIndex, a.Number}).less(sortKey{b.hilbertIndex, b.Number}) {
			return -1
		}
		return 1
	})
	run := &sortedRun{minKey: b.unsorted[0].toSortKey()}
	for keyed := range slices.Chunk(b.unsorted, entriesPerChunk) {
		chunk := make([]Entry, len(keyed))
		for i := range keyed {
			chunk[i] = keyed[i].Entry
		}
		run.chunks = append(run.chunks, chunk)
	}
	b.insertRun(run)
	b.unsorted = b.unsorted[:0]
}

// Build returns the index. The builder must not be used again.
func (b *Builder) Build() *Index {
	b.flushRun()
	b.unsorted = nil
	x := &Index{labelSets: b.labelSets}
	var level []subtree
	entries := make([]Entry, 0, bulkLeafEntries)
	for len(b.runs) > 0 || level == nil { // an empty index has one empty leaf
		for len(entries) < bulkLeafEntries && len(b.runs) > 0 {
			entries = append(entries, b.popEntry())
		}
		x.count += len(entries)
		level, entries = append(level, x.newLeafSubtree(entries)), entries[:0]
	}
	for len(level) > 1 || level[0].node == nil {
		parents := make([]subtree, (len(level)+bulkFanout-1)/bulkFanout)
		for i := range parents {
			parents[i] = x.newNodeSubtree(getPartition(level, i, len(parents)))
		}
		level = parents
	}
	x.root = level[0].node
	return x
}

type sortedRun struct {
	minKey sortKey
	chunks [][]Entry
}

func (b *Builder) insertRun(run *sortedRun) {
	i := sort.Search(len(b.runs), func(i int) bool { return b.runs[i].minKey.less(run.minKey) })
	b.runs = slices.Insert(b.runs, i, run)
}

// popEntry removes the entry with the lowest key.
func (b *Builder) popEntry() Entry {
	last := len(b.runs) - 1
	run := b.runs[last]
	e := run.chunks[0][0]
	run.chunks[0] = run.chunks[0][1:]
	if len(run.chunks[0]) == 0 {
		run.chunks[0], run.chunks = nil, run.chunks[1:]
	}
	if len(run.chunks) == 0 {
		b.runs = b.runs[:last]
	} else if last > 0 {
		run.minKey, b.runs = run.chunks[0][0].toSortKey(), b.runs[:last]
		b.insertRun(run)
	}
	return e
}

package places

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/storage/journal"
)

// maxCategoryIndexEntries limits the time to build a category index, during which writes are blocked.
const maxCategoryIndexEntries = 50_000

// categoryIndexes has an index for each small category that has been searched, because in searchIndex.primary each
// match of a rare category is in a different leaf. Concurrent searches build them.
type categoryIndexes struct {
	byLabel   sync.Map // of func() *geoindex.Index, which returns nil above maxCategoryIndexEntries
	sizeBytes atomic.Int64
	maxBytes  int64
}

// getCategoryIndex builds the index on first use. It returns nil if the category has too many places or memory is short.
func (x *searchIndex) getCategoryIndex(label uint32) *geoindex.Index {
	c := &x.byCategory
	getIndex, ok := c.byLabel.Load(label)
	if !ok {
		if c.sizeBytes.Load() > c.maxBytes/2 { // the other half is for the growth of existing indexes
			return nil
		}
		buildOnce := sync.OnceValue(func() *geoindex.Index { return x.buildCategoryIndex(label) })
		getIndex, _ = c.byLabel.LoadOrStore(label, buildOnce)
	}
	return getIndex.(func() *geoindex.Index)()
}

func (x *searchIndex) buildCategoryIndex(label uint32) *geoindex.Index {
	builder, entryCount := geoindex.NewBuilder(&x.labelSets), 0
	for entry := range x.primary.Scan(&geoindex.Filter{AnyLabels: []uint32{label}}, nil) {
		if entryCount == maxCategoryIndexEntries {
			return nil
		}
		builder.Add(entry)
		entryCount++
	}
	index := builder.Build()
	x.byCategory.sizeBytes.Add(int64(index.SizeBytes()))
	return index
}

// updateCategoryIndexes applies update to the existing indexes of entry's categories. Above maxBytes it evicts all.
func (x *searchIndex) updateCategoryIndexes(entry geoindex.Entry, update func(*geoindex.Index, geoindex.Entry)) {
	c := &x.byCategory
	for _, label := range x.labelSets.GetLabels(entry.Labels) {
		if _, ok := c.byLabel.Load(label); !ok {
			continue
		}
		index := x.getCategoryIndex(label)
		if index != nil {
			previousBytes := index.SizeBytes()
			update(index, entry)
			c.sizeBytes.Add(int64(index.SizeBytes() - previousBytes))
		}
	}
	if c.sizeBytes.Load() > c.maxBytes {
		c.byLabel.Clear()
		c.sizeBytes.Store(0)
	}
}

// IDSet is a set of place ids. It must be immutable, because its index is cached by the identity of the map.
type IDSet map[string]struct{}

func (s IDSet) containsID(id string) bool {
	_, ok := s[id]
	return ok
}

// subsetIndex indexes a few places, such as those with a drop. A search for them in searchIndex.primary would visit
// every place in between.
type subsetIndex struct {
	ids   IDSet
	index *geoindex.Index
}

// getSubsetIndex returns the index of the places in ids. It aborts the read function on a cache miss.
func (p *Places) getSubsetIndex(snapshot *journal.Snapshot, x *searchIndex, ids IDSet) *geoindex.Index {
	subset := x.subset.Load()
	if subset != nil && reflect.ValueOf(subset.ids).UnsafePointer() == reflect.ValueOf(ids).UnsafePointer() {
		return subset.index
	}
	for id := range ids {
		p.placeTable.Lookup(snapshot, id) // request all missing rows in one load
	}
	builder := geoindex.NewBuilder(&x.labelSets)
	for id := range ids {
		if entry, ok := x.findEntry(p.placeTable.Read(snapshot, id)); ok {
			builder.Add(entry)
		}
	}
	index := builder.Build()
	if len(ids) > 0 { // an empty set is cheap to index, and must not displace the cached one
		x.subset.Store(&subsetIndex{ids, index})
	}
	return index
}

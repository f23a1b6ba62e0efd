package geoindex

import (
	"slices"
	"sort"

	"github.com/throng/throng/internal/prefetch"
)

const (
	maxLeafEntries = 64 // an entry mask is a uint64
	leafGrowth     = 2  // the free capacity, in entries, of a reallocated leaf
)

// Offsets of the 32-bit words of a record, which is an Entry without Labels.
const (
	latWord = iota
	lonWord
	tagWord
	numberLowWord
	numberHighWord
	wordsPerRecord

	wordsPerEntry = wordsPerRecord + 1
)

// leaf holds entries in key order, in one pointer-free allocation: capacity label set IDs, then capacity records.
// The IDs are contiguous so that a search for a rare label reads few cache lines.
type leaf struct {
	words           []uint32
	count, capacity int32
}

func allocateLeaf(count, minCapacity int) leaf {
	words := slices.Grow([]uint32(nil), minCapacity*wordsPerEntry) // rounds up to the allocator's size class
	return leaf{words: words[:cap(words)], count: int32(count), capacity: int32(cap(words) / wordsPerEntry)}
}

func (l *leaf) sizeBytes() int { return 4 * len(l.words) }

func (l *leaf) labelSetIDs() []uint32 { return l.words[:l.count] }

func (l *leaf) records() []uint32 { return l.words[l.capacity:][:l.count*wordsPerRecord] }

func (l *leaf) getRecord(i int) *[wordsPerRecord]uint32 {
	return (*[wordsPerRecord]uint32)(l.words[int(l.capacity)+i*wordsPerRecord:])
}

func (l *leaf) getEntry(i int) Entry {
	r := l.getRecord(i)
	return Entry{
		Point{int32(r[latWord]), int32(r[lonWord])}, l.words[i], r[tagWord],
		int64(r[numberHighWord])<<32 | int64(r[numberLowWord]),
	}
}

func (l *leaf) setEntry(i int, e Entry) {
	l.words[i] = e.Labels
	*l.getRecord(i) = [...]uint32{uint32(e.Lat), uint32(e.Lon), e.Tag, uint32(e.Number), uint32(e.Number >> 32)}
}

// seekKey returns the index of the first entry whose key is not less than key.
func (l *leaf) seekKey(key sortKey) int {
	prefetch.Slice(l.words)
	return sort.Search(int(l.count), func(i int) bool { return !l.getEntry(i).toSortKey().less(key) })
}

func (l *leaf) insertEntry(i int, e Entry) {
	if l.count == l.capacity {
		l.reallocate()
	}
	l.count++
	l.shiftEntries(i+1, i)
	l.setEntry(i, e)
}

func (l *leaf) removeEntry(i int) {
	l.shiftEntries(i, i+1)
	l.count--
	if l.capacity-l.count > leafGrowth+l.count/6 {
		l.reallocate()
	}
}

// shiftEntries moves the entries that start at index from so that they start at index to.
func (l *leaf) shiftEntries(to, from int) {
	copy(l.labelSetIDs()[to:], l.labelSetIDs()[from:])
	copy(l.records()[to*wordsPerRecord:], l.records()[from*wordsPerRecord:])
}

func (l *leaf) reallocate() {
	resized := allocateLeaf(int(l.count), int(l.count)+leafGrowth)
	copy(resized.labelSetIDs(), l.labelSetIDs())
	copy(resized.records(), l.records())
	*l = resized
}

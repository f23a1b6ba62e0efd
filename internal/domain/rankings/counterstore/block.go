package counterstore

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/throng/throng/internal/domain/rankings/decay"
	"github.com/throng/throng/internal/domain/rankings/stringtable"
	"github.com/throng/throng/internal/varint"
)

// blockWriter encodes the counters of a page or a pending row. A block is the epoch of its decayed counts, then for
// each counter: the length of the prefix shared with the previous key, the length and bytes of the suffix, 2*Count
// (plus 1 if DecayedCount follows), and DecayedCount as 8 bytes. The integers are varints.
type blockWriter struct {
	block, lastKey []byte
}

func (w *blockWriter) reset(epoch int64) {
	w.block, w.lastKey = binary.AppendVarint(w.block[:0], epoch), w.lastKey[:0]
}

// writeCounter omits a counter whose amount is zero.
func (w *blockWriter) writeCounter(key []byte, a Amount) {
	if a == (Amount{}) {
		return
	}
	shared, maxShared := 0, min(len(key), len(w.lastKey))
	for shared < maxShared && key[shared] == w.lastKey[shared] {
		shared++
	}
	block := binary.AppendUvarint(binary.AppendUvarint(w.block, uint64(shared)), uint64(len(key)-shared))
	block = append(block, key[shared:]...)
	if a.DecayedCount == 0 {
		block = binary.AppendVarint(block, 2*a.Count)
	} else {
		block = binary.LittleEndian.AppendUint64(binary.AppendVarint(block, 2*a.Count+1), math.Float64bits(a.DecayedCount))
	}
	w.block, w.lastKey = block, append(w.lastKey[:shared], key[shared:]...)
}

// blockReader iterates over a block. Each call of next overwrites key.
type blockReader struct {
	input              varint.Reader
	fromEpoch, toEpoch int64
	key                []byte
	amount             Amount
}

func decodeEpoch(block []byte) int64 {
	input := varint.NewReader(block)
	return input.ReadInt()
}

// reset starts reading block, whose decayed counts are rescaled to epoch. An empty block has no counters.
func (r *blockReader) reset(block []byte, epoch int64) {
	r.input = varint.NewReader(block)
	r.fromEpoch, r.toEpoch = r.input.ReadInt(), epoch
}

func (r *blockReader) next() bool {
	if r.input.Len() == 0 {
		return false
	}
	r.key = r.key[:r.input.ReadUint()]
	r.key = append(r.key, r.input.ReadBytes(r.input.ReadUint())...)
	tagged := r.input.ReadInt()
	r.amount = Amount{Count: tagged >> 1}
	if tagged&1 != 0 {
		r.amount.DecayedCount = decay.Rescale(math.Float64frombits(r.input.ReadUint64()), r.fromEpoch, r.toEpoch)
	}
	if r.input.Failed() {
		panic("counterstore: truncated block") // a merge would otherwise overwrite the page with partial counters
	}
	return true
}

// Epoch returns the epoch of the row's decayed counts.
func (p *PendingRow) Epoch() int64 { return decodeEpoch(p.Block) }

// Deltas iterates over the row's deltas.
func (p *PendingRow) Deltas() iter.Seq2[*Cell, Amount] {
	return func(yield func(*Cell, Amount) bool) {
		var reader blockReader
		var cell Cell
		for reader.reset(p.Block, p.Epoch()); reader.next(); {
			cell.decodeKey(reader.key)
			if !yield(&cell, reader.amount) {
				return
			}
		}
	}
}

// Accumulator sums amounts by key. The zero value is empty.
type Accumulator struct {
	Sums      []Amount // in the order in which their keys were first added
	keys      stringtable.Table
	keyBuffer []byte
}

// Add adds amount to the sum of a key.
func (a *Accumulator) Add[T string | []byte](day Day, group, item T, slot int, amount Amount) {
	a.keyBuffer = appendKey(a.keyBuffer[:0], day, group, item, slot)
	id, isNew := a.keys.Intern(a.keyBuffer)
	if isNew {
		a.Sums = append(a.Sums, amount)
	} else {
		a.Sums[id] = a.Sums[id].add(amount)
	}
}

func (a *Accumulator) addCell(c *Cell, amount Amount) { a.Add(c.Day, c.Group, c.Item, c.Slot, amount) }

func (a *Accumulator) encodeBlock(epoch int64) []byte {
	w := blockWriter{block: make([]byte, 0, a.keys.TextBytes()+12*len(a.Sums))}
	w.reset(epoch)
	for id, sum := range a.Sums {
		w.writeCounter(a.keys.Get(int32(id)), sum)
	}
	return w.block
}

type counter struct {
	key    []byte
	amount Amount
}

// sortCounters returns the nonzero sums in key order.
func (a *Accumulator) sortCounters() []counter {
	counters := make([]counter, 0, len(a.Sums))
	for _, key := range a.keys.SortIDs() {
		if a.Sums[key.ID] != (Amount{}) {
			counters = append(counters, counter{a.keys.Get(key.ID), a.Sums[key.ID]})
		}
	}
	return counters
}

// countKeysBelow returns how many of the sorted counters have a key below key.
func countKeysBelow(sorted []counter, key string) int {
	n, _ := slices.BinarySearchFunc(sorted, []byte(key), func(c counter, key []byte) int { return bytes.Compare(c.key, key) })
	return n
}

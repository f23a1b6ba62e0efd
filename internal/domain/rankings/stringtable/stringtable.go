// Package stringtable interns byte strings. Unlike a map of strings it holds no pointers, so the garbage collector
// does not scan a table of a million entries.
package stringtable

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
)

var seed = maphash.MakeSeed()

// Table assigns the ids 0, 1, 2… to strings in insertion order. A string has no NUL byte. The zero Table is empty.
type Table struct {
	text []byte
	ends []int // end offset of each string in text
	// slots is an open-addressed hash table. A slot is hash<<32 | id+1, or 0 if it is empty.
	slots []uint64
}

// Len returns the number of strings.
func (t *Table) Len() int { return len(t.ends) }

// TextBytes returns the total length of the strings.
func (t *Table) TextBytes() int { return len(t.text) }

// SizeBytes returns the allocated memory.
func (t *Table) SizeBytes() int { return cap(t.text) + 8*cap(t.ends) + 8*len(t.slots) }

// Get returns the string of id, which aliases the table.
func (t *Table) Get(id int32) []byte {
	start := 0
	if id > 0 {
		start = t.ends[id-1]
	}
	return t.text[start:t.ends[id]]
}

// FindID returns the id of value, if it has one.
func (t *Table) FindID(value []byte) (id int32, ok bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	slot, _ := t.findSlot(value)
	return int32(*slot) - 1, *slot != 0
}

// Intern returns the id of value, and assigns the next id if value is new.
func (t *Table) Intern(value []byte) (id int32, isNew bool) {
	if 3*len(t.ends) >= 2*len(t.slots) {
		t.growSlots()
	}
	slot, hash := t.findSlot(value)
	isNew = *slot == 0
	if isNew {
		t.text = append(t.text, value...)
		t.ends = append(t.ends, len(t.text))
		*slot = hash<<32 | uint64(len(t.ends))
	}
	return int32(*slot) - 1, isNew
}

// Hash returns the argument of GuessID for value.
func Hash(value []byte) uint64 { return maphash.Bytes(seed, value) >> 32 }

// GuessID returns a valid id that is usually that of the hashed string, for prefetching. t must not be empty.
func (t *Table) GuessID(hash uint64) int32 {
	return max(int32(t.slots[hash&uint64(len(t.slots)-1)])-1, 0)
}

// findSlot returns the slot that holds value, or the empty slot where it belongs.
func (t *Table) findSlot(value []byte) (slot *uint64, hash uint64) {
	hash = Hash(value)
	for i, mask := hash, uint64(len(t.slots)-1); ; i++ {
		slot = &t.slots[i&mask]
		if *slot == 0 || *slot>>32 == hash && bytes.Equal(t.Get(int32(*slot)-1), value) {
			return slot, hash
		}
	}
}

func (t *Table) growSlots() {
	slots := make([]uint64, max(2*len(t.slots), 8))
	mask := uint64(len(slots) - 1)
	for _, slot := range t.slots {
		if slot != 0 {
			i := slot >> 32
			for slots[i&mask] != 0 {
				i++
			}
			slots[i&mask] = slot
		}
	}
	t.slots = slots
}

// SortKey is one element of the result of SortIDs.
type SortKey struct {
	digit uint64 // 8 bytes of the string
	ID    int32
}

// SortIDs returns the ids in the byte order of their strings.
func (t *Table) SortIDs() []SortKey {
	keys := make([]SortKey, t.Len())
	for i := range keys {
		keys[i].ID = int32(i)
	}
	t.sortFromOffset(0, keys)
	return keys
}

// sortFromOffset sorts strings that are equal before offset, 8 bytes at a time, because comparing whole strings would
// miss the CPU cache in every comparison. The strings are distinct and have no NUL, so the recursion ends.
func (t *Table) sortFromOffset(offset int, keys []SortKey) {
	for i := range keys {
		var digit [8]byte
		copy(digit[:], t.Get(keys[i].ID)[offset:])
		keys[i].digit = binary.BigEndian.Uint64(digit[:])
	}
	slices.SortFunc(keys, func(a, b SortKey) int { return cmp.Compare(a.digit, b.digit) })
	for len(keys) > 0 {
		equalCount := 1
		for equalCount < len(keys) && keys[equalCount].digit == keys[0].digit {
			equalCount++
		}
		if equalCount > 1 {
			t.sortFromOffset(offset+8, keys[:equalCount])
		}
		keys = keys[equalCount:]
	}
}

// ReassignIDs makes each string's index in keys its id.
func (t *Table) ReassignIDs(keys []SortKey) {
	text, ends := make([]byte, 0, len(t.text)), make([]int, len(keys))
	remapped := make([]uint32, len(keys)+1) // from old id+1 to new id+1, as slots store them
	for i, key := range keys {
		text = append(text, t.Get(key.ID)...)
		ends[i], remapped[key.ID+1] = len(text), uint32(i+1)
	}
	for i, slot := range t.slots {
		t.slots[i] = slot>>32<<32 | uint64(remapped[uint32(slot)])
	}
	t.text, t.ends = text, ends
}

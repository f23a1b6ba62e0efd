package cache

import (
	"math/bits"
	"sync/atomic"
)

// DirectMapped is a lock-free cache with one slot for each hash of an integer key. It is used in front of a Map on
// paths that read tens of values for each request: a lookup is one memory access, where a Map makes several.
//
// Keys that collide replace each other, so the caller compares the key inside the value that Load returns. The caller
// also deletes a value when it changes or is evicted from the Map. The zero value is not usable.
type DirectMapped[V any] struct {
	slots []atomic.Pointer[V]
	// A key's slot is key * multiplier >> shift, modulo len(slots).
	multiplier uint64
	shift      uint8
}

// NewDirectMapped returns a cache of at least minSlotCount slots for keys that are not consecutive, such as timestamps.
// The hash has 24 bits, so at most 2^24 slots are used.
func NewDirectMapped[V any](minSlotCount int) DirectMapped[V] {
	const goldenRatio = 0x9e3779b97f4a7c15
	return DirectMapped[V]{slots: makeSlots[V](minSlotCount), multiplier: goldenRatio, shift: 40}
}

// NewDenseDirectMapped returns a cache for consecutive keys, which do not collide while there are enough slots.
func NewDenseDirectMapped[V any](minSlotCount int) DirectMapped[V] {
	return DirectMapped[V]{slots: makeSlots[V](minSlotCount), multiplier: 1}
}

func makeSlots[V any](minSlotCount int) []atomic.Pointer[V] {
	return make([]atomic.Pointer[V], 1<<bits.Len(uint(max(minSlotCount, 1)-1)))
}

func (c *DirectMapped[V]) getSlot(key int64) *atomic.Pointer[V] {
	return &c.slots[uint64(key)*c.multiplier>>(c.shift&63)&uint64(len(c.slots)-1)]
}

// Load returns the value in the slot of key. It may be nil or belong to another key.
func (c *DirectMapped[V]) Load(key int64) *V { return c.getSlot(key).Load() }

// Store replaces the value in the slot of key.
func (c *DirectMapped[V]) Store(key int64, value *V) { c.getSlot(key).Store(value) }

// Delete empties the slot of key.
func (c *DirectMapped[V]) Delete(key int64) { c.getSlot(key).Store(nil) }

// Clear empties every slot. It needs exclusive access.
func (c *DirectMapped[V]) Clear() { clear(c.slots) }

// Grow ensures at least minSlotCount slots, and keeps the values. It needs exclusive access.
func (c *DirectMapped[V]) Grow(minSlotCount int, getKey func(*V) int64) {
	if minSlotCount <= len(c.slots) {
		return
	}
	previous := c.slots
	c.slots = makeSlots[V](minSlotCount)
	for i := range previous {
		value := previous[i].Load()
		if value != nil {
			c.Store(getKey(value), value)
		}
	}
}

// SizeBytes returns the memory of the slots.
func (c *DirectMapped[V]) SizeBytes() int { return 8 * len(c.slots) }

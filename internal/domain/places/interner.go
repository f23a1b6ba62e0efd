package places

// interner assigns dense IDs, from 1, to values that many places share, and reuses an ID when it has no references.
type interner[K comparable] struct {
	ids     map[K]uint32
	slots   []internerSlot[K] // by ID
	freeIDs []uint32
}

type internerSlot[K comparable] struct {
	key            K
	referenceCount int
}

// internerOverheadBytes estimates one map entry and one slot, without the strings of the key.
const internerOverheadBytes = 160

func newInterner[K comparable]() interner[K] {
	return interner[K]{ids: map[K]uint32{}, slots: make([]internerSlot[K], 1)}
}

func (t *interner[K]) acquireID(key K) (id uint32, isNew bool) {
	id, exists := t.ids[key]
	if !exists {
		if len(t.freeIDs) > 0 {
			id, t.freeIDs = t.freeIDs[len(t.freeIDs)-1], t.freeIDs[:len(t.freeIDs)-1]
		} else {
			id, t.slots = uint32(len(t.slots)), append(t.slots, internerSlot[K]{})
		}
		t.ids[key], t.slots[id].key = id, key
	}
	t.slots[id].referenceCount++
	return id, !exists
}

func (t *interner[K]) releaseID(id uint32) (key K, wasLast bool) {
	slot := &t.slots[id]
	slot.referenceCount--
	key, wasLast = slot.key, slot.referenceCount == 0
	if wasLast {
		delete(t.ids, key)
		*slot, t.freeIDs = internerSlot[K]{}, append(t.freeIDs, id)
	}
	return key, wasLast
}

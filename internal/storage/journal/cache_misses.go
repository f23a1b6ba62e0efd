package journal

import (
	"slices"

	"github.com/throng/throng/internal/storage/database"
)

// cacheMisses is the keys that one run of a read function missed in one cache. After registerKeys, it has only the keys
// that its own load reads.
type cacheMisses[K comparable, V any] struct {
	cache   *Cache[K, V]
	keys    []K
	entries []*pinnedEntry[K, V]
	values  []*V
}

type anyCacheMisses interface {
	registerKeys(s *Snapshot, newLoad *load, awaited []*load) []*load
	readValues(database.Querier) error
	installValues(seq int64)
	discardEntries()
}

func (c *Cache[K, V]) recordMiss(s *Snapshot, k K) {
	if s.misses == nil {
		s.misses = make([]anyCacheMisses, len(c.j.caches))
	}
	if s.misses[c.index] == nil {
		s.misses[c.index] = &cacheMisses[K, V]{cache: c}
	}
	m := s.misses[c.index].(*cacheMisses[K, V])
	m.keys, s.hasMisses = append(m.keys, k), true
}

// registerKeys pins each key for s, and assigns to newLoad the keys that no other load is reading. It appends the loads
// that s must wait for to awaited.
func (m *cacheMisses[K, V]) registerKeys(s *Snapshot, newLoad *load, awaited []*load) []*load {
	c, keys := m.cache, m.keys
	m.keys = nil
	for _, k := range keys {
		entry := c.pinnedEntries[k]
		if entry == nil {
			if !c.Peek(k).IsMiss() {
				continue // cached since the miss
			}
			entry = &pinnedEntry[K, V]{cache: c, key: k, load: newLoad, pinCount: 1}
			c.pinnedEntries[k] = entry
			m.keys, m.entries = append(m.keys, k), append(m.entries, entry)
		}
		entry.pinCount++
		s.pinned = append(s.pinned, entry)
		if entry.load != nil && !slices.Contains(awaited, entry.load) {
			awaited = append(awaited, entry.load)
		}
	}
	if len(m.keys) > 0 {
		c.missCounter.Add(float64(len(m.keys)))
		newLoad.misses = append(newLoad.misses, m)
		newLoad.isResident = newLoad.isResident || c.Resident
	}
	return awaited
}

func (m *cacheMisses[K, V]) readValues(q database.Querier) (err error) {
	defer recoverToError(&err)
	m.values, err = m.cache.Load(q, m.keys)
	return err
}

func (m *cacheMisses[K, V]) installValues(seq int64) {
	for i, entry := range m.entries {
		entry.installValue(m.values[i], seq)
		entry.unpin()
	}
}

func (m *cacheMisses[K, V]) discardEntries() {
	for _, entry := range m.entries {
		if entry.isRegistered() && m.cache.OnLoadFailed != nil {
			m.cache.OnLoadFailed(entry.key)
		}
		entry.discard()
	}
}

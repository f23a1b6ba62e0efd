package journal

import (
	"math"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
)

// entryOverheadBytes is the memory that cache.Map uses for each entry.
const entryOverheadBytes = 120

// CacheSpec describes a cache of values that are derived from the tables.
type CacheSpec[K comparable, V any] struct {
	Name string
	// Load returns the value of each key, in order, from one database snapshot. nil is cached like any other value.
	Load func(q database.Querier, keys []K) ([]*V, error)
	// Weigh estimates the size of a value in bytes, in constant time.
	Weigh func(k K, value *V) int
	// OnEvict, if set, runs under the exclusive lock for a value that has been evicted or invalidated.
	OnEvict func(k K, value *V)
	// OnLoadFailed, if set, runs under the exclusive lock for each key of a failed load.
	OnLoadFailed func(k K)
	// Resident values are never evicted, and their loads have no timeout.
	Resident bool
}

// Cache holds values that are loaded on first use and then kept current by Table.OnApply. Set, Update and Invalidate
// require the exclusive lock: call them from OnApply or OnEvict, or after Snapshot.RequestExclusiveLock returned true.
type Cache[K comparable, V any] struct {
	CacheSpec[K, V]
	j     *Journal
	index int
	// A key is in evictable or in pinnedEntries, never in both.
	evictable     cache.Map[K]
	pinnedEntries map[K]*pinnedEntry[K, V]

	evictedMu sync.Mutex
	evicted   []Row[K, V]

	hitCounter, missCounter prometheus.Counter
}

type anyCache interface {
	releaseEvicted()
	clear()
	close()
}

// NewCache declares a cache.
func NewCache[K comparable, V any](j *Journal, spec CacheSpec[K, V]) *Cache[K, V] {
	c := &Cache[K, V]{CacheSpec: spec, j: j, index: len(j.caches), pinnedEntries: map[K]*pinnedEntry[K, V]{}}
	options := cache.MapOptions[K]{MaxWeight: uint64(j.config.Budget.Bytes()), Weigh: c.weighEntry}
	if spec.OnEvict != nil {
		options.OnEvict = c.recordEviction
	}
	c.evictable = cache.NewMap(options)
	c.hitCounter, c.missCounter = j.registerCacheMetrics(spec.Name, c.evictable)
	j.caches = append(j.caches, c)
	j.config.Budget.Add(c.evictable)
	return c
}

// Get returns the value of k, which is nil only if Load returned nil. On a cache miss it does not return: the read
// function is aborted, and runs again once the value is loaded.
func (c *Cache[K, V]) Get(s *Snapshot, k K) *V { return c.Lookup(s, k).Value() }

// Lookup requests the load of k on a cache miss, as Get does, but returns, so that the read function can request
// other keys for the same load.
func (c *Cache[K, V]) Lookup(s *Snapshot, k K) Lookup[V] {
	result := c.Find(s, k)
	if result.IsMiss() && !s.isWriter {
		c.recordMiss(s, k)
	}
	return result
}

// Find is Lookup without the load.
func (c *Cache[K, V]) Find(s *Snapshot, k K) Lookup[V] {
	if s.isSampled {
		if stored, ok := c.evictable.Get(k); ok {
			c.hitCounter.Add(samplingInterval)
			return Lookup[V]{stored.(*V), true}
		}
	}
	return c.Peek(k)
}

// Peek is Find without recording a use for the eviction policy. It may also be called from OnApply.
func (c *Cache[K, V]) Peek(k K) Lookup[V] {
	if !c.Resident {
		if stored, _, ok := c.evictable.Peek(k); ok {
			return Lookup[V]{stored.(*V), true}
		}
	}
	if entry, ok := c.pinnedEntries[k]; ok && entry.load == nil {
		return Lookup[V]{entry.value, true}
	}
	return Lookup[V]{}
}

// RecordHits records count hits that a cache.DirectMapped served in front of this cache. k is a random one of their
// keys, and represents all of them in the eviction policy.
func (c *Cache[K, V]) RecordHits(s *Snapshot, k K, count int) {
	if s.isSampled {
		c.evictable.Get(k)
		c.hitCounter.Add(float64(samplingInterval * count))
	}
}

// Set stores the complete value of k, whether or not k is cached.
func (c *Cache[K, V]) Set(k K, value *V) {
	if entry, ok := c.pinnedEntries[k]; ok {
		entry.updateValue(func(*V) *V { return value })
		return
	}
	c.storeEvictable(k, value)
}

// Update replaces the value of k, if it is cached, with the result of update, which may modify its argument. If k is
// being loaded, update runs later, so it must not read other mutable state.
func (c *Cache[K, V]) Update(k K, update func(*V) *V) {
	if entry, ok := c.pinnedEntries[k]; ok {
		entry.updateValue(update)
		return
	}
	stored, weight, ok := c.evictable.Peek(k)
	if !ok {
		return
	}
	value := update(stored.(*V))
	growth := int64(c.weighEntry(k, value)) - int64(weight)
	if value == stored.(*V) && max(growth, -growth) <= int64(weight/16) {
		return
	}
	// Not Set: if k has been evicted since Peek, its OnEvict call is already pending.
	c.evictable.Replace(k, value)
	c.j.config.Budget.RecordGrowth(growth)
}

// Invalidate removes a value that cannot be updated without the database.
func (c *Cache[K, V]) Invalidate(k K) {
	if entry, ok := c.pinnedEntries[k]; ok {
		entry.updateValue(nil)
	} else if value, ok := c.evictable.Delete(k); ok && c.OnEvict != nil {
		c.OnEvict(k, value.(*V))
	}
}

func (c *Cache[K, V]) storeEvictable(k K, value *V) {
	c.evictable.Set(k, value)
	c.j.config.Budget.RecordGrowth(int64(c.weighEntry(k, value)))
}

func (c *Cache[K, V]) weighEntry(k K, value any) uint32 {
	return uint32(min(entryOverheadBytes+int64(c.Weigh(k, value.(*V))), math.MaxUint32))
}

// recordEviction can run on any goroutine, so it defers OnEvict to the next withExclusiveLock.
func (c *Cache[K, V]) recordEviction(k K, value any) {
	c.evictedMu.Lock()
	defer c.evictedMu.Unlock()
	c.evicted = append(c.evicted, Row[K, V]{k, value.(*V)})
}

func (c *Cache[K, V]) takeEvicted() (rows []Row[K, V]) {
	c.evictedMu.Lock()
	defer c.evictedMu.Unlock()
	rows, c.evicted = c.evicted, nil
	return rows
}

func (c *Cache[K, V]) releaseEvicted() {
	if c.OnEvict != nil {
		for _, row := range c.takeEvicted() {
			c.OnEvict(row.Key, row.Value)
		}
	}
}

func (c *Cache[K, V]) clear() {
	for _, entry := range c.pinnedEntries {
		entry.discard()
	}
	c.evictable.Clear()
	c.takeEvicted()
}

func (c *Cache[K, V]) close() {
	c.clear()
	c.j.config.Budget.Remove(c.evictable)
}

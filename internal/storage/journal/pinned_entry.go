package journal

// pinnedEntry is a cache entry that cannot be evicted: it is being loaded, a read that waited for it is still running,
// or it is resident. All methods require the exclusive lock on cacheMu.
type pinnedEntry[K comparable, V any] struct {
	cache         *Cache[K, V]
	key           K
	value         *V
	load          *load // nil once value is installed
	queuedUpdates []queuedUpdate[V]
	pinCount      int
	reservedBytes int64 // a resident value's share of the budget
}

type queuedUpdate[V any] struct {
	seq    int64
	update func(*V) *V
}

type anyPinnedEntry interface{ unpin() }

// updateValue applies update, or queues it during a load. A nil update invalidates the value.
func (e *pinnedEntry[K, V]) updateValue(update func(*V) *V) {
	c := e.cache
	switch {
	case e.load != nil:
		e.queuedUpdates = append(e.queuedUpdates, queuedUpdate[V]{c.j.applied.seq, update})
	case update == nil:
		e.discard()
		if c.OnEvict != nil {
			c.OnEvict(e.key, e.value)
		}
	default:
		e.value = update(e.value)
		e.updateReservation()
	}
}

// installValue stores a value that was read at entry seq, and replays the updates of later entries.
func (e *pinnedEntry[K, V]) installValue(value *V, seq int64) {
	if !e.isRegistered() {
		return
	}
	updates := e.queuedUpdates
	e.value, e.load, e.queuedUpdates = value, nil, nil
	for _, queued := range updates {
		if queued.seq > seq && e.isRegistered() {
			e.updateValue(queued.update)
		}
	}
	e.updateReservation()
}

func (e *pinnedEntry[K, V]) updateReservation() {
	if e.cache.Resident && e.isRegistered() {
		e.reserveBytes(int64(e.cache.Weigh(e.key, e.value)))
	}
}

func (e *pinnedEntry[K, V]) reserveBytes(bytes int64) {
	e.cache.j.config.Budget.Reserve(bytes - e.reservedBytes)
	e.reservedBytes = bytes
}

// isRegistered is false after discard, even if a later load has registered another entry for the same key.
func (e *pinnedEntry[K, V]) isRegistered() bool { return e.cache.pinnedEntries[e.key] == e }

func (e *pinnedEntry[K, V]) discard() {
	if e.isRegistered() {
		delete(e.cache.pinnedEntries, e.key)
		e.reserveBytes(0)
	}
}

func (e *pinnedEntry[K, V]) unpin() {
	e.pinCount--
	if e.pinCount == 0 && e.isRegistered() && !e.cache.Resident {
		e.discard()
		e.cache.storeEvictable(e.key, e.value)
	}
}

package journal

import "errors"

// errCacheMiss is the panic value that aborts a read function. recoverCacheMiss stops it if a load was requested.
// Anywhere else, such as in a command or in OnApply, it is a programming error.
var errCacheMiss = errors.New("journal: Lookup.Value called on a cache miss")

// Lookup is the result of a cache access. It has no accessor that returns nil for a cache miss, so a miss cannot be
// mistaken for an absent row.
type Lookup[V any] struct {
	value *V
	isHit bool
}

// IsMiss reports whether the value is not in memory.
func (l Lookup[V]) IsMiss() bool { return !l.isHit }

// Value returns the cached value, which is nil for an absent row. On a cache miss it aborts the read function by
// panicking, so a read function must release locks and pooled objects with defer.
func (l Lookup[V]) Value() *V {
	if !l.isHit {
		panic(errCacheMiss)
	}
	return l.value
}

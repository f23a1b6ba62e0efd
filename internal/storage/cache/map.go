// Package cache provides an evicting concurrent map, a direct-mapped cache and a shared memory budget.
package cache

import (
	"time"

	"github.com/maypok86/otter/v2"
)

// Map is a concurrent map that evicts values to stay below a maximum weight.
//
// It is otter behind an interface. Go compiles a generic type again for each key type in each package that can reach
// it, and otter is large enough to dominate the build time that way.
type Map[K comparable] interface {
	// Get records a use of the value for the eviction policy.
	Get(k K) (value any, ok bool)
	// Peek is Get without recording a use.
	Peek(k K) (value any, weight uint32, ok bool)
	Set(k K, value any)
	// Replace is Set, unless the key is absent.
	Replace(k K, value any)
	Delete(k K) (value any, ok bool)
	Clear()
	Member
}

// MapOptions describe a Map.
type MapOptions[K comparable] struct {
	MaxWeight uint64
	Weigh     func(k K, value any) uint32
	// OnEvict, if set, runs on any goroutine, before the key can be set again. It must not call the Map.
	OnEvict func(k K, value any)
}

// NewMap returns an empty Map. The key types of the hot paths have their own instantiation of otter.
func NewMap[K comparable](options MapOptions[K]) Map[K] {
	switch o := any(options).(type) {
	case MapOptions[string]:
		return any(newStringMap(o)).(Map[K])
	case MapOptions[int64]:
		return any(newInt64Map(o)).(Map[K])
	case MapOptions[uint32]:
		return any(newUint32Map(o)).(Map[K])
	}
	o := MapOptions[any]{MaxWeight: options.MaxWeight}
	o.Weigh = func(k, value any) uint32 { return options.Weigh(k.(K), value) }
	if options.OnEvict != nil {
		o.OnEvict = func(k, value any) { options.OnEvict(k.(K), value) }
	}
	return boxedKeyMap[K]{newAnyMap(o)}
}

// Inlining these functions would instantiate otter's types in the caller's package.

//go:noinline
func newStringMap(o MapOptions[string]) Map[string] { return newOtterMap(o) }

//go:noinline
func newInt64Map(o MapOptions[int64]) Map[int64] { return newOtterMap(o) }

//go:noinline
func newUint32Map(o MapOptions[uint32]) Map[uint32] { return newOtterMap(o) }

//go:noinline
func newAnyMap(o MapOptions[any]) Map[any] { return newOtterMap(o) }

// boxedKeyMap converts keys to any, so that all other key types share one instantiation of otter.
type boxedKeyMap[K comparable] struct{ Map[any] }

func (b boxedKeyMap[K]) Get(k K) (any, bool)          { return b.Map.Get(k) }
func (b boxedKeyMap[K]) Peek(k K) (any, uint32, bool) { return b.Map.Peek(k) }
func (b boxedKeyMap[K]) Set(k K, value any)           { b.Map.Set(k, value) }
func (b boxedKeyMap[K]) Replace(k K, value any)       { b.Map.Replace(k, value) }
func (b boxedKeyMap[K]) Delete(k K) (any, bool)       { return b.Map.Delete(k) }

// noopClock avoids reading the time in each lookup. No value expires.
type noopClock struct{}

func (noopClock) NowNano() int64                      { return 0 }
func (noopClock) Tick(time.Duration) <-chan time.Time { return nil }

type otterMap[K comparable] struct{ cache *otter.Cache[K, any] }

func newOtterMap[K comparable](o MapOptions[K]) Map[K] {
	options := &otter.Options[K, any]{
		MaximumWeight: o.MaxWeight,
		Weigher:       o.Weigh,
		Clock:         noopClock{},
		Executor:      func(maintain func()) { maintain() }, // on another goroutine, eviction could lag a burst of writes
	}
	if o.OnEvict != nil {
		options.OnAtomicDeletion = func(e otter.DeletionEvent[K, any]) {
			if e.WasEvicted() {
				o.OnEvict(e.Key, e.Value)
			}
		}
	}
	return &otterMap[K]{otter.Must(options)}
}

func (m *otterMap[K]) Get(k K) (any, bool)    { return m.cache.GetIfPresent(k) }
func (m *otterMap[K]) Set(k K, value any)     { m.cache.Set(k, value) }
func (m *otterMap[K]) Delete(k K) (any, bool) { return m.cache.Invalidate(k) }
func (m *otterMap[K]) Clear()                 { m.cache.InvalidateAll() }
func (m *otterMap[K]) Weight() uint64         { return m.cache.WeightedSize() }
func (m *otterMap[K]) SetMaxWeight(w uint64)  { m.cache.SetMaximum(w) }

func (m *otterMap[K]) Peek(k K) (any, uint32, bool) {
	entry, ok := m.cache.GetEntryQuietly(k)
	return entry.Value, entry.Weight, ok
}

func (m *otterMap[K]) Replace(k K, value any) {
	m.cache.ComputeIfPresent(k, func(any) (any, otter.ComputeOp) { return value, otter.WriteOp })
}

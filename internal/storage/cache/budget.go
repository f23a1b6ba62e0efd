package cache

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Budget shares a memory limit among the caches of all domains. Below the limit any cache can grow. At the limit the
// largest caches evict first, so a traffic spike on one cannot empty the others.
type Budget struct {
	bytes    int64
	reserved atomic.Int64
	growth   atomic.Int64 // bytes added or removed since share was last computed

	mu      sync.Mutex
	members []Member
	share   int64 // the current maximum weight of each member
}

// NewBudget returns a budget with a limit of bytes.
func NewBudget(bytes int64) *Budget { return &Budget{bytes: bytes} }

// Reserve accounts for memory that cannot be evicted. A negative amount releases it.
func (b *Budget) Reserve(bytes int64) {
	b.reserved.Add(bytes)
	b.RecordGrowth(bytes)
}

// Member is a cache whose maximum size a Budget sets.
type Member interface {
	Weight() uint64
	SetMaxWeight(bytes uint64)
}

// Add makes c share the budget.
func (b *Budget) Add(c Member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members, b.share = append(b.members, c), 0
}

// Remove reverses Add.
func (b *Budget) Remove(member Member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members = slices.DeleteFunc(b.members, func(c Member) bool { return c == member })
}

// RecordGrowth reports that a member has grown by bytes, or shrunk if that is negative.
func (b *Budget) RecordGrowth(bytes int64) {
	if b.growth.Add(max(bytes, -bytes)) < b.bytes/64 {
		return
	}
	b.growth.Store(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	weights := make([]int64, len(b.members))
	for i, c := range b.members {
		weights[i] = int64(c.Weight())
	}
	// Resident data can exceed the budget. The caches keep an eighth of it, or every read would need a load.
	share := computeFairShare(weights, max(b.bytes-b.reserved.Load(), b.bytes/8))
	if max(share-b.share, b.share-share) > b.share/64 {
		b.share = share
		for _, c := range b.members {
			c.SetMaxWeight(uint64(max(share, 1)))
		}
	}
}

// computeFairShare returns the maximum weight of one cache such that all fit in capacity, while the caches below that
// weight keep their size.
func computeFairShare(weights []int64, capacity int64) int64 {
	slices.Sort(weights)
	for i, weight := range weights {
		share := capacity / int64(len(weights)-i)
		if weight >= share || i == len(weights)-1 {
			return share
		}
		capacity -= weight
	}
	return capacity
}

// Bytes returns the size of the budget.
func (b *Budget) Bytes() int64 { return b.bytes }

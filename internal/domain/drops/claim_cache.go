package drops

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	// Claims up to this position are cached on insert, because their users soon read them. Later ones are cached on
	// read, so that a large drop does not evict everything else.
	maxEagerPosition = 20_000
	// A longer waitlist is loaded only for a request about a claim in it.
	maxEagerWaitlistLength = 10_000
	// The filter of a drop with more claims takes too long to load within a request, so it loads in the background.
	maxBlockingFilterClaims = 200_000
)

type caches struct {
	claimantFilters *journal.Cache[int64, claimantFilter] // by drop serial
	waitlists       *journal.Cache[int64, waitlistBitmap] // by drop serial
	latestClaims    *journal.Cache[claimantKey, claimEntry]
	schedule        *journal.Cache[struct{}, dropSchedule]

	requestedFilterSerial atomic.Int64 // the drop for loadRequestedFilter, or 0
	triggerFilterLoad     func()
}

// declareCaches declares the caches. Each Name is a metric label value, so it must not change.
func (d *Drops) declareCaches() {
	d.claimantFilters = journal.NewCache(d.journal, journal.CacheSpec[int64, claimantFilter]{
		Name: "rosters", Load: d.loadClaimantFilters,
		Weigh: func(_ int64, f *claimantFilter) int { return int(unsafe.Sizeof(*f)) + f.sizeBytes() }})
	d.waitlists = journal.NewCache(d.journal, journal.CacheSpec[int64, waitlistBitmap]{
		Name: "lines",
		Load: func(q database.Querier, serials []int64) ([]*waitlistBitmap, error) {
			waitlists, query := newWaitlistQuery(serials...)
			return waitlists, q.Run(query)
		},
		Weigh: func(_ int64, w *waitlistBitmap) int { return int(unsafe.Sizeof(*w)) + w.sizeBytes() }})
	d.latestClaims = journal.NewCache(d.journal, journal.CacheSpec[claimantKey, claimEntry]{
		Name: "holders", Load: d.loadLatestClaims,
		Weigh: func(key claimantKey, entry *claimEntry) int {
			if entry == nil {
				return len(key.User)
			}
			return int(unsafe.Sizeof(*entry)+unsafe.Sizeof(*entry.Value)) + 2*len(key.User) + len(entry.Value.Reference)
		},
	})
	d.schedule = journal.NewCache(d.journal, journal.CacheSpec[struct{}, dropSchedule]{
		Name: "schedule", Load: d.loadSchedule, Resident: true,
		Weigh: func(_ struct{}, s *dropSchedule) int {
			return scheduleEntryBytes * (len(s.dueTimes) + len(s.placeDrops))
		},
	})
	d.drops.OnApply(d.applyDropChange)
	d.claims.OnApply(d.applyClaimChange)
}

func (d *Drops) applyDropChange(id string, before, after *dropRow) {
	if before != nil && (after == nil || after.Serial != before.Serial) {
		d.claimantFilters.Invalidate(before.Serial)
		d.waitlists.Invalidate(before.Serial)
	}
	d.schedule.Update(struct{}{}, func(s *dropSchedule) *dropSchedule { s.setDrop(id, after); return s })
}

func (d *Drops) applyClaimChange(key claimKey, before, after *claimRow) {
	if before == nil {
		hash := hashUser(after.User)
		d.claimantFilters.Update(key.DropSerial, func(f *claimantFilter) *claimantFilter { f.add(hash); return f })
	}
	wasWaiting, isWaiting := before != nil && before.State == stateWaiting, after.State == stateWaiting
	if isWaiting && !wasWaiting {
		d.waitlists.Update(key.DropSerial, func(w *waitlistBitmap) *waitlistBitmap { w.add(key.Position); return w })
	} else if wasWaiting && !isWaiting {
		d.waitlists.Update(key.DropSerial, func(w *waitlistBitmap) *waitlistBitmap { w.remove(key.Position); return w })
	}
	claimant := claimantKey{after.User, key.DropSerial}
	switch {
	case after.Superseded == 0 && before == nil && key.Position <= maxEagerPosition:
		d.latestClaims.Set(claimant, &claimEntry{Key: key, Value: after})
	case after.Superseded == 0:
		d.latestClaims.Update(claimant, func(*claimEntry) *claimEntry { return &claimEntry{Key: key, Value: after} })
	case before != nil && before.Superseded == 0:
		// The user's new claim, if there is one, comes later in the same journal entry.
		d.latestClaims.Update(claimantKey{before.User, key.DropSerial}, func(*claimEntry) *claimEntry { return nil })
	}
}

// lookupClaimantFilter does not retry the snapshot for a drop above maxBlockingFilterClaims: it starts a background
// load and returns a miss, and the drop's claims go to the writer until that load completes.
func (d *Drops) lookupClaimantFilter(snapshot *journal.Snapshot, drop *dropRow) journal.Lookup[claimantFilter] {
	if drop.LastPosition <= maxBlockingFilterClaims {
		return d.claimantFilters.Lookup(snapshot, drop.Serial)
	}
	filter := d.claimantFilters.Find(snapshot, drop.Serial)
	if filter.IsMiss() && d.requestedFilterSerial.CompareAndSwap(0, drop.Serial) {
		d.triggerFilterLoad()
	}
	return filter
}

func (d *Drops) loadRequestedFilter(ctx context.Context) error {
	serial := d.requestedFilterSerial.Load()
	if serial == 0 {
		return nil
	}
	start := time.Now()
	load := func(snapshot *journal.Snapshot) error {
		d.claimantFilters.Lookup(snapshot, serial)
		return nil
	}
	err := d.journal.ReadLocalSnapshot(ctx, load)
	for problem.CodeOf(err) == problem.CodeOverloaded { // the wait timed out, but the load continues
		err = d.journal.ReadLocalSnapshot(ctx, load)
	}
	d.requestedFilterSerial.Store(0)
	// If filters evict each other for lack of memory, this delay limits reloading to a fifth of one CPU.
	select {
	case <-time.After(4 * time.Since(start)):
	case <-ctx.Done():
	}
	return err
}

// mayHaveClaimed returns false only if filter is in memory and proves that user has no claim in its drop.
func mayHaveClaimed(filter journal.Lookup[claimantFilter], user string) bool {
	return filter.IsMiss() || filter.Value().mayContain(hashUser(user))
}

// Package places stores places and searches them by position, category and opening hours.
//
// Searches are exact anywhere on Earth and include every write that was acknowledged before them. The attributes
// that they filter on are always in memory, in a searchIndex. The JSON that they return is a cache of encodedPlace.
package places

import (
	"context"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
)

// Places is the places domain.
type Places struct {
	store         *storage.Store
	journal       *journal.Journal
	placeTable    *journal.Table[string, placeRow]
	counters      journal.Counters
	calendarTable *journal.Table[string, calendarRow]
	indexCache    *journal.Cache[searchIndexKey, searchIndex]
	encodedCache  *journal.Cache[int64, encodedPlace] // by placeRow.Number
}

// Open connects to the database. WaitUntilLoaded or the first search loads the search index.
func Open(ctx context.Context, config storage.Config) (*Places, error) {
	store, err := storage.Open(ctx, "places", migrations, config)
	if err != nil {
		return nil, err
	}
	p := &Places{store: store, journal: store.Journal}
	p.declareTables(p.journal)
	p.indexCache = journal.NewCache(p.journal, journal.CacheSpec[searchIndexKey, searchIndex]{
		Name: "index", Load: p.loadSearchIndex, Weigh: weighSearchIndex, Resident: true,
	})
	p.encodedCache = journal.NewCache(p.journal, journal.CacheSpec[int64, encodedPlace]{
		Name: "details", Load: p.loadEncodedPlaces, Weigh: weighEncodedPlace, OnEvict: p.evictDirectMapped,
	})
	p.placeTable.OnApply(p.applyPlaceChange)
	p.calendarTable.OnApply(p.applyCalendarChange)
	p.journal.Start()
	store.Scheduler.SchedulePeriodicTask(time.Second, "warm the cache of encoded places", p.warmEncodedCache)
	return p, nil
}

// Close finishes queued writes and disconnects.
func (p *Places) Close() error { return p.store.Close() }

// CheckQueueCapacity returns an error while the write queue is full.
func (p *Places) CheckQueueCapacity() error { return p.journal.CheckQueueCapacity() }

// WaitUntilLoaded returns when the search index is in memory. It has no timeout other than that of ctx.
func (p *Places) WaitUntilLoaded(ctx context.Context) error {
	for {
		// A read that times out returns a problem, but the load that it started continues.
		err := p.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
			p.indexCache.Get(snapshot, searchIndexKey{})
			return nil
		})
		if problem.CodeOf(err) == "" {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

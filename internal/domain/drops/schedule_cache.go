package drops

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

const scheduleEntryBytes = 256

// dropSchedule indexes the drops that are needed without a request for their id: those with claims that will become
// due, and those with a Place.
type dropSchedule struct {
	dueTimes   map[string]int64
	minDueTime atomic.Int64 // lower bound of dueTimes
	placeDrops map[string]*dropRow

	// The first read at or after openPlacesExpiry recomputes openPlaces. Concurrent reads wait on refreshMu.
	refreshMu        sync.Mutex
	openPlaces       atomic.Pointer[map[string]struct{}]
	openPlacesExpiry atomic.Int64
}

func (d *Drops) loadSchedule(q database.Querier, _ []struct{}) ([]*dropSchedule, error) {
	s := &dropSchedule{dueTimes: map[string]int64{}, placeDrops: map[string]*dropRow{}}
	s.openPlacesExpiry.Store(minTimestamp)
	return []*dropSchedule{s}, q.Run(d.drops.SelectStatement(whereDropsScheduled, nil, s.setDrop))
}

func (s *dropSchedule) setDrop(id string, drop *dropRow) {
	if drop == nil || drop.nextDueTime() == maxTimestamp {
		delete(s.dueTimes, id)
	} else {
		s.dueTimes[id] = drop.nextDueTime()
		s.minDueTime.Store(min(s.minDueTime.Load(), drop.nextDueTime()))
	}
	if getAvailability(s.placeDrops[id]) != getAvailability(drop) {
		s.openPlacesExpiry.Store(minTimestamp)
	}
	if drop == nil || drop.Place == "" {
		delete(s.placeDrops, id)
	} else {
		s.placeDrops[id] = drop
	}
}

// availability holds the fields of a drop that affect openPlaces, so that most claims do not invalidate it.
type availability struct {
	place             string
	opensAt, closesAt int64
	restocksAt        int64 // minTimestamp if a unit is free, otherwise the earliest time that one can become free
}

func getAvailability(drop *dropRow) availability {
	if drop == nil || drop.Place == "" {
		return availability{}
	}
	a := availability{place: drop.Place, opensAt: drop.OpensAt, closesAt: drop.closeTime(), restocksAt: minTimestamp}
	if drop.remainingCount() <= drop.Waiting {
		a.restocksAt = drop.NextExpiry
	}
	return a
}

// GetOpenPlaces returns the ids of the places that have an open drop. The map is shared and immutable, and the same
// map is returned until the set changes.
func (d *Drops) GetOpenPlaces(ctx context.Context) (openPlaces map[string]struct{}, err error) {
	err = d.readCurrent(ctx, func(r *dropReader) error {
		s := d.schedule.Get(r.Snapshot, struct{}{})
		if r.now >= s.openPlacesExpiry.Load() {
			s.refreshOpenPlaces(r)
		}
		openPlaces = *s.openPlaces.Load()
		return nil
	})
	return openPlaces, err
}

func (s *dropSchedule) refreshOpenPlaces(r *dropReader) {
	s.refreshMu.Lock()
	defer s.refreshMu.Unlock()
	if r.now < s.openPlacesExpiry.Load() {
		return
	}
	places, expiry, now := map[string]struct{}{}, int64(maxTimestamp), r.d.store.Clock.NowMicros()
	for id, drop := range s.placeDrops {
		a := getAvailability(drop)
		switch {
		case now >= a.closesAt:
		case now < a.opensAt:
			expiry = min(expiry, a.opensAt)
		case a.restocksAt == minTimestamp:
			places[a.place], expiry = struct{}{}, min(expiry, a.closesAt)
		default:
			expiry = min(expiry, a.closesAt, a.restocksAt)
			if a.restocksAt <= r.now {
				r.dueDropIDs = append(r.dueDropIDs, id)
			}
		}
	}
	previous := s.openPlaces.Load()
	if previous == nil || !maps.Equal(*previous, places) {
		s.openPlaces.Store(&places)
	}
	s.openPlacesExpiry.Store(expiry)
}

// processDueDrops covers the drops that receive no requests, so that their expirations reach the change log on time.
func (d *Drops) processDueDrops(ctx context.Context) error {
	for ctx.Err() == nil {
		var ids []string
		err := d.journal.ReadLocalSnapshot(ctx, func(snapshot *journal.Snapshot) error {
			ids = d.schedule.Get(snapshot, struct{}{}).findDueDrops(d.store.Clock.NowMicros())
			return nil
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := d.commitDueClaims(ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

func (s *dropSchedule) findDueDrops(now int64) (ids []string) {
	if now < s.minDueTime.Load() {
		return nil
	}
	minDueTime := int64(maxTimestamp)
	for id, dueTime := range s.dueTimes {
		minDueTime = min(minDueTime, dueTime)
		if dueTime <= now {
			ids = append(ids, id)
		}
	}
	s.minDueTime.Store(minDueTime)
	return ids
}

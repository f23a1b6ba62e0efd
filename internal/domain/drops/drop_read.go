package drops

import (
	"context"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// dropReader is a snapshot that records the drops whose due claims must be committed before its result is correct.
type dropReader struct {
	*journal.Snapshot
	d          *Drops
	now        int64 // fixed by the first attempt; otherwise continuous expirations would retry the read forever
	isRetry    bool
	dueDropIDs []string
}

// readCurrent runs read on a snapshot. While read adds to dueDropIDs, it commits those drops' due claims and retries.
func (d *Drops) readCurrent(ctx context.Context, read func(*dropReader) error) error {
	r, start := dropReader{d: d}, time.Now()
	attempt := func(snapshot *journal.Snapshot) error {
		if !r.isRetry {
			r.now = d.store.Clock.NowMicros()
		}
		r.Snapshot, r.dueDropIDs = snapshot, nil
		return read(&r)
	}
	err := d.journal.ReadSnapshot(ctx, attempt)
	for len(r.dueDropIDs) > 0 {
		if r.isRetry && d.isRetryTimeoutExceeded(start) {
			return errExpirationBacklog
		}
		commitErr := d.commitDueClaims(ctx, r.dueDropIDs)
		if problem.CodeOf(commitErr) == problem.CodeUnavailable {
			return err // serve the cached result while the database is unreachable
		} else if commitErr != nil {
			return errExpirationBacklog
		}
		r.isRetry = true
		err = d.journal.ReadLocalSnapshot(ctx, attempt)
	}
	return err
}

// lookupDrop adds the drop to dueDropIDs if it has overdue claims. Expirations at close are due but not overdue, and
// get one attempt.
func (r *dropReader) lookupDrop(id string) journal.Lookup[dropRow] {
	drop := r.d.drops.Lookup(r.Snapshot, id)
	exists := !drop.IsMiss() && drop.Value() != nil
	if exists && (drop.Value().hasOverdueClaims(r.now) || drop.Value().nextDueTime() <= r.now && !r.isRetry) {
		r.dueDropIDs = append(r.dueDropIDs, id)
	}
	return drop
}

// Get returns a drop.
func (d *Drops) Get(ctx context.Context, id string) (result wire.Drop, err error) {
	err = d.readCurrent(ctx, func(r *dropReader) error {
		drop, details := r.lookupDrop(id), d.details.Lookup(r.Snapshot, id)
		if drop.Value() == nil {
			return errDropNotFound
		}
		result = toWireDrop(id, *drop.Value(), details.Value(), r.now)
		return nil
	})
	return result, err
}

// List returns a page of drops, ordered by id.
func (d *Drops) List(ctx context.Context, from string, limit int) (page wire.Page[wire.Drop], _ error) {
	rows, next, err := d.drops.ListByKey(ctx, from, limit)
	if err != nil {
		return page, err
	}
	err = d.readCurrent(ctx, func(r *dropReader) error {
		page = wire.Page[wire.Drop]{Items: make([]wire.Drop, 0, len(rows)), Next: next}
		for _, row := range rows {
			drop, details := r.lookupDrop(row.Key), d.details.Lookup(r.Snapshot, row.Key)
			if !r.NeedsRetry() && drop.Value() != nil {
				page.Items = append(page.Items, toWireDrop(row.Key, *drop.Value(), details.Value(), r.now))
			}
		}
		return nil
	})
	return page, err
}

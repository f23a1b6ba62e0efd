package drops

import (
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// resolveClaimBatch sets the results of a batch from the caches, and returns false if an item needs the writer. It
// continues after that item, and after a cache miss, so that one load fetches what the whole batch will read.
func (d *Drops) resolveClaimBatch(
	snapshot *journal.Snapshot, items []wire.ClaimItem, indexes []int, results []journal.Result[ClaimResult],
) bool {
	isResolved, now := true, d.store.Clock.NowMicros()
	var drop dropSnapshot
	for _, i := range indexes {
		item := &items[i]
		isResolved = isResolved && !item.Delete
		if drop.row == nil || drop.id != item.Drop {
			row := d.drops.Lookup(snapshot, item.Drop)
			if row.IsMiss() || row.Value() == nil {
				results[i] = journal.Result[ClaimResult]{Err: errDropNotFound} // after a miss, the retry replaces it
				continue
			}
			drop = d.openDropSnapshot(snapshot, item.Drop, row.Value(), now)
		}
		if isResolved {
			results[i], isResolved = drop.resolveClaim(item.User)
		}
		if !isResolved && !item.Delete {
			drop.prefetchLargeWaitlist(item.User)
		}
	}
	return isResolved
}

// dropSnapshot is one drop inside a read snapshot.
type dropSnapshot struct {
	d        *Drops
	snapshot *journal.Snapshot
	id       string
	now      int64
	row      *dropRow
	filter   journal.Lookup[claimantFilter]
}

// openDropSnapshot requests the drop's claimant filter and, unless it is large, its waitlist.
func (d *Drops) openDropSnapshot(snapshot *journal.Snapshot, id string, row *dropRow, now int64) dropSnapshot {
	if row.Waiting > 0 && row.Waiting <= maxEagerWaitlistLength {
		d.waitlists.Lookup(snapshot, row.Serial)
	}
	return dropSnapshot{d: d, snapshot: snapshot, id: id, now: now, row: row, filter: d.lookupClaimantFilter(snapshot, row)}
}

// resolveClaim returns a rejection or the user's live claim. isResolved is false if the claim needs the writer. If
// the snapshot will be retried, the result is discarded, and true keeps the rest of the batch requesting its rows.
func (s *dropSnapshot) resolveClaim(user string) (result journal.Result[ClaimResult], isResolved bool) {
	if s.filter.IsMiss() || s.row.hasOverdueClaims(s.now) {
		return result, false
	}
	var latest claimEntry
	if mayHaveClaimed(s.filter, user) {
		cached := s.d.latestClaims.Lookup(s.snapshot, claimantKey{user, s.row.Serial})
		if cached.IsMiss() {
			return result, true
		} else if cached.Value() != nil {
			latest = *cached.Value()
		}
	}
	_, isNew, err := decideClaim(s.row, latest.Value, s.now)
	if err != nil || isNew {
		return journal.Result[ClaimResult]{Err: err}, !isNew || s.snapshot.NeedsRetry()
	}
	result.Value.Claim = s.toWireClaim(latest)
	return result, true
}

// prefetchLargeWaitlist loads a waitlist longer than maxEagerWaitlistLength if user is in it. Otherwise the writer
// would query it while holding the write lock.
func (s *dropSnapshot) prefetchLargeWaitlist(user string) {
	if s.row.Waiting <= maxEagerWaitlistLength || !s.d.waitlists.Peek(s.row.Serial).IsMiss() || !mayHaveClaimed(s.filter, user) {
		return
	}
	latest := s.d.latestClaims.Lookup(s.snapshot, claimantKey{user, s.row.Serial})
	if !latest.IsMiss() && latest.Value() != nil && s.row.evaluateClaim(*latest.Value().Value, s.now).State == stateWaiting {
		s.d.waitlists.Lookup(s.snapshot, s.row.Serial)
	}
}

// toWireClaim returns after a waitlist cache miss, so that the caller can request the rows of its other claims.
func (s *dropSnapshot) toWireClaim(entry claimEntry) *wire.Claim {
	claim := s.row.evaluateClaim(*entry.Value, s.now)
	result := toWireClaim(s.id, entry.Key.Position, &claim)
	if claim.State == stateWaiting {
		waitlist := s.d.waitlists.Lookup(s.snapshot, s.row.Serial)
		if !waitlist.IsMiss() {
			result.Ahead = new(waitlist.Value().countPositionsBefore(entry.Key.Position))
		}
	}
	return result
}

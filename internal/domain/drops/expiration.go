package drops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/throng/throng/internal/storage/journal"
)

// These limits bound one transaction, so that a large backlog in one drop does not delay writes to the others.
const (
	maxDueWorkPerDrop   = 1000
	maxDueWorkPerBatch  = 4000
	maxSweptPositions   = 20_000 // scanning this many positions counts as maxDueWorkPerDrop
	maxDueDropsPerBatch = 200
)

// executeWithRetry is executeAllWithRetry for one command.
func (d *Drops) executeWithRetry[R any](ctx context.Context, command journal.Command[R]) (R, error) {
	return journal.GetSingleResult(d.executeAllWithRetry(ctx, time.Now(), []journal.Command[R]{command}))
}

// executeAllWithRetry commits commands, and retries those that return errExpirationBacklog; each attempt shortens the
// backlog. Every later command of such a drop returns that error too, so each drop's commands keep their order.
func (d *Drops) executeAllWithRetry[R any](
	ctx context.Context, start time.Time, commands []journal.Command[R],
) ([]journal.Result[R], error) {
	results, err := d.journal.ExecuteAll(ctx, commands)
	for {
		var indexes []int
		var retries []journal.Command[R]
		for i := range results {
			if errors.Is(results[i].Err, errExpirationBacklog) {
				indexes, retries = append(indexes, i), append(retries, commands[i])
			}
		}
		if len(retries) == 0 || d.isRetryTimeoutExceeded(start) {
			return results, err
		}
		retried, retryErr := d.journal.ExecuteAll(ctx, retries)
		for n, i := range indexes {
			if retryErr != nil {
				results[i].Err = retryErr // the other commands have committed, so only these fail
			} else {
				results[i] = retried[n]
			}
		}
	}
}

// isRetryTimeoutExceeded reports whether DatabaseTimeout/5 (800 ms by default) has elapsed since start. One more
// attempt can take DatabaseTimeout (4 s), and the request must finish within 5 s.
func (d *Drops) isRetryTimeoutExceeded(start time.Time) bool {
	return time.Since(start) > d.store.DatabaseTimeout/5
}

// commitDueClaims runs processDueClaims once for each drop in ids, which may not clear its whole backlog.
func (d *Drops) commitDueClaims(ctx context.Context, ids []string) error {
	slices.Sort(ids)
	for chunk := range slices.Chunk(slices.Compact(ids), maxDueDropsPerBatch) {
		err := d.journal.Update(ctx, func(tx *journal.Tx) error {
			for _, id := range chunk {
				d.drops.Prefetch(tx, id) // so that the first openDrop fetches them all
			}
			for _, id := range chunk {
				d.openDrop(tx, id)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// processDueClaims expires claims and promotes waiting ones, up to maxDueWorkPerDrop and maxDueWorkPerBatch. However
// late it runs, units freed before ClosesAt go to the waitlist, and units freed later do not.
func (t *dropTransaction) processDueClaims() {
	for t.nextDueTime() <= t.now {
		expireThrough, hasPromotions := t.now, t.hasPendingPromotions(t.now)
		isClosed := !hasPromotions && t.closeTime() <= t.now
		if hasPromotions {
			expireThrough = min(t.now, t.ClosesAt-1)
		} else if isClosed && !t.IsWaitlistClosed {
			t.IsWaitlistClosed = true // before the limit check, because the calling command may then free a unit
			t.saveDrop()
		}
		limit := min(maxDueWorkPerDrop-t.dueWork, maxDueWorkPerBatch-t.batch.dueWork)
		if limit <= 0 {
			return
		}
		work := int64(1)
		switch {
		case t.heldCount() > 0 && t.RedeemUntil <= t.now:
			work += t.sweepHeldClaims(limit)
		case t.heldCount() > 0 && t.NextExpiry <= expireThrough:
			work += t.expireDueHolds(expireThrough, limit)
		case isClosed:
			t.dequeueWaitingClaim(stateExpired, limit)
		default:
			t.dequeueWaitingClaim(stateHeld, min(limit, t.remainingCount()))
		}
		t.dueWork += work
		t.batch.dueWork += work
	}
}

// expireClaims expires the held claims that clause selects, and returns them.
func (t *dropTransaction) expireClaims(clause string, args ...any) []claimEntry {
	entries := t.d.claims.Select(t.tx, clause, args...)
	for _, entry := range entries {
		t.updateClaim(entry, t.evaluateClaim(*entry.Value, t.now), stateExpired)
	}
	return entries
}

// sweepHeldClaims expires held claims after RedeemUntil. No index covers every held claim, so it scans by position.
func (t *dropTransaction) sweepHeldClaims(limit int64) (work int64) {
	through := min(t.SweptThrough+maxSweptPositions, t.LastPosition)
	expired := t.expireClaims(whereHeldBetween, t.Serial, t.SweptThrough, limit, through)
	if int64(len(expired)) == limit {
		through = expired[limit-1].Key.Position
	}
	work = max(int64(len(expired)), (through-t.SweptThrough)*maxDueWorkPerDrop/maxSweptPositions)
	t.SweptThrough = through
	t.saveDrop()
	return work
}

func (t *dropTransaction) expireDueHolds(through, limit int64) (work int64) {
	work = int64(len(t.expireClaims(whereHoldsDue, t.Serial, through, limit)))
	if work < limit && t.heldCount() > 0 {
		t.NextExpiry = maxTimestamp
		t.tx.Run(newIntQuery(&t.NextExpiry, selectNextExpiry, t.Serial))
		t.saveDrop()
	}
	return work
}

// dequeueWaitingClaim moves the first waiting claim to state. expectedCount is how many the caller expects to move.
func (t *dropTransaction) dequeueWaitingClaim(state claimState, expectedCount int64) {
	if len(t.waitlistHead) == 0 {
		// Doubling limits a batch of releases, each of which promotes one claim, to a few queries.
		t.readAheadCount = min(max(expectedCount, 2*t.readAheadCount), maxDueWorkPerDrop)
		t.waitlistHead = t.d.claims.Select(t.tx, whereInStateAfter, t.Serial, int64(0), t.readAheadCount, int64(stateWaiting))
	}
	entry := t.getClaim(t.waitlistHead[0].Key.Position)
	t.waitlistHead = t.waitlistHead[1:]
	if entry.Value.State == stateWaiting { // unless released since the read-ahead
		t.updateClaim(entry, *entry.Value, state)
	}
}

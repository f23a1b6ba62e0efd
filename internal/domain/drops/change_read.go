package drops

import (
	"context"
	"net/http"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

const changesCursorKind = "claim changes"

var errChangesExpired = problem.New(http.StatusGone, "expired",
	"changes are kept for 24 hours, and some after this cursor were deleted; list the claims again, then continue without a cursor")

// changeCursor is the next change to read: the one at offset in the row with this timestamp, or else the first of a
// later row. The zero value is the oldest retained change.
type changeCursor struct{ timestamp, offset int64 }

// ListChanges returns the claim changes after the cursor from. If there are none, it waits until done is closed.
func (d *Drops) ListChanges(ctx context.Context, from string, limit int, done <-chan struct{}) (page wire.ClaimChanges, _ error) {
	var next changeCursor
	if _, err := cursor.Decode(from, changesCursorKind, &next.timestamp, &next.offset); err != nil {
		return page, err
	}
	if next.offset < 0 {
		return page, cursor.ErrInvalid
	}
	for {
		// Take the channel before the query, so that a commit between the two ends the wait.
		var committed <-chan struct{}
		err := d.journal.ReadLocalSnapshot(ctx, func(snapshot *journal.Snapshot) error {
			committed = snapshot.Superseded()
			return nil
		})
		if err != nil {
			return page, err
		}
		changes, err := d.readChanges(ctx, &next, limit)
		if err != nil {
			return page, err
		}
		page = wire.ClaimChanges{Items: []wire.Claim{}, Next: *cursor.Encode(changesCursorKind, "", next.timestamp, next.offset)}
		if len(changes) > 0 {
			page.Items, err = d.toWireChanges(ctx, changes)
			return page, err
		}
		select {
		case <-committed:
		case <-done:
			return page, nil
		}
	}
}

// readChanges advances next past the changes that it returns.
func (d *Drops) readChanges(ctx context.Context, next *changeCursor, limit int) (changes []claimChange, _ error) {
	// A row holds 1 to maxChangesPerRow changes. Assume full rows first, and raise rowLimit if they were not.
	for rowLimit := 1 + limit/maxChangesPerRow; ; rowLimit *= 8 {
		rowLimit = min(rowLimit, limit-len(changes))
		var rows []journal.Row[int64, changesRow]
		var prunedThrough int64
		collect := func(key int64, row *changesRow) {
			rows = append(rows, journal.Row[int64, changesRow]{Key: key, Value: row})
		}
		err := d.journal.Query(ctx, d.counters.FetchStatement(prunedThroughCounter, &prunedThrough),
			d.changes.SelectStatement(whereChangesFrom, []any{next.timestamp, int64(rowLimit)}, collect))
		switch {
		case err != nil:
			return nil, err
		case next.timestamp == 0:
			next.timestamp = prunedThrough + 1
		case next.timestamp <= prunedThrough:
			return nil, errChangesExpired
		}
		for _, row := range rows {
			if row.Key != next.timestamp {
				*next = changeCursor{timestamp: row.Key}
			}
			unread, err := decodeChanges(row.Key, row.Value.Changes)
			if err != nil {
				return nil, err
			}
			unread = unread[min(next.offset, int64(len(unread))):]
			capacity := limit - len(changes)
			if len(unread) > capacity {
				next.offset += int64(capacity)
				return append(changes, unread[:capacity]...), nil
			}
			changes, *next = append(changes, unread...), changeCursor{timestamp: row.Key + 1}
		}
		if len(rows) < rowLimit || len(changes) == limit {
			return changes, nil
		}
	}
}

// toWireChanges completes each change from its claim's row.
func (d *Drops) toWireChanges(ctx context.Context, changes []claimChange) ([]wire.Claim, error) {
	keys := make([]claimKey, len(changes))
	for i := range changes {
		keys[i] = changes[i].key
	}
	results, foundCount := make([]wire.Claim, len(changes)), 0
	err := d.journal.Query(ctx, d.claims.FetchStatement(keys, func(i int, row *claimRow) {
		change := &changes[i]
		change.claim.User, change.claim.CreatedAt = row.User, row.CreatedAt
		if change.hasCode {
			change.claim.Secret = row.Secret
		}
		results[i] = *toWireClaim(change.dropID, change.key.Position, &change.claim)
		if change.claim.State == stateWaiting {
			results[i].Ahead = &change.ahead
		}
		foundCount++
	}))
	if err == nil && foundCount < len(changes) {
		err = errChangesExpired // runCleanup purged the claims after readChanges
	}
	return results, err
}

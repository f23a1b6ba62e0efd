package drops

import (
	"cmp"
	"context"
	"slices"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

const (
	claimsCursorKind     = "drop claims"
	userClaimsCursorKind = "user claims"
)

// GetLatestClaim returns user's latest claim in a drop, in any state.
func (d *Drops) GetLatestClaim(ctx context.Context, id, user string) (result *wire.Claim, err error) {
	err = d.readCurrent(ctx, func(r *dropReader) error {
		row := r.lookupDrop(id).Value()
		if row == nil {
			return errDropNotFound
		}
		drop := d.openDropSnapshot(r.Snapshot, id, row, r.now)
		if r.NeedsRetry() || !mayHaveClaimed(drop.filter, user) { // on a retry, the filter may avoid the next load
			return errClaimNotFound
		}
		latest := d.latestClaims.Get(r.Snapshot, claimantKey{user, row.Serial})
		if latest == nil {
			return errClaimNotFound
		}
		result = drop.toWireClaim(*latest)
		return nil
	})
	return result, err
}

// ClaimFilter restricts the claims that ListClaims returns.
type ClaimFilter struct {
	State string // empty matches any state
	Code  *string
}

// ListClaims returns a page of a drop's claims, ordered by position.
func (d *Drops) ListClaims(ctx context.Context, id string, f ClaimFilter, from string, limit int) (page wire.Page[wire.Claim], _ error) {
	var after, now int64
	_, err := cursor.Decode(from, claimsCursorKind, &after)
	if f.Code != nil {
		err = cmp.Or(err, validateCode(*f.Code))
	}
	if f.State != "" && !slices.Contains(stateNames[:], f.State) {
		err = problem.InvalidField("state", "is %.40q; it must be one of %v", f.State, stateNames)
	}
	if err != nil {
		return page, err
	}
	var drop *dropRow
	err = d.readCurrent(ctx, func(r *dropReader) error {
		drop, now = r.lookupDrop(id).Value(), r.now
		if drop == nil {
			return errDropNotFound
		}
		if f.State != "" && drop.nextDueTime() <= now {
			r.dueDropIDs = append(r.dueDropIDs, id) // SQL filters by the stored state, so every expiration must be written
		}
		return nil
	})
	if err != nil {
		return page, err
	}
	entries, err := d.findClaims(ctx, drop, f, after, int64(limit+1))
	if err != nil {
		return page, err
	}
	encodeCursor := func(last claimEntry) *string { return cursor.Encode(claimsCursorKind, "", last.Key.Position) }
	entries, page.Next = cursor.SplitPage(entries, limit, encodeCursor)
	page.Items, err = d.toWireClaims(ctx, entries, map[int64]string{drop.Serial: id}, now)
	return page, err
}

func (d *Drops) findClaims(ctx context.Context, drop *dropRow, filter ClaimFilter, after, limit int64) ([]claimEntry, error) {
	switch {
	case filter.Code != nil:
		secret, position := parseCode(*filter.Code)
		entries, err := d.claims.List(ctx, whereClaimAt, drop.Serial, position)
		return slices.DeleteFunc(entries, func(e claimEntry) bool {
			return e.Value.Secret != secret || position <= after || filter.State != "" && filter.State != stateNames[e.Value.State]
		}), err
	case filter.State == "":
		return d.claims.List(ctx, whereClaimsAfter, drop.Serial, after, limit)
	case filter.State != wire.ClaimHeld:
		return d.claims.List(ctx, whereInStateAfter, drop.Serial, after, limit, int64(slices.Index(stateNames[:], filter.State)))
	case drop.heldCount() == 0:
		return nil, nil
	}
	return d.claims.List(ctx, whereHeldBetween, drop.Serial, max(after, drop.SweptThrough), limit, drop.LastPosition)
}

// toWireClaims omits the claims of a drop that was deleted after entries were read.
func (d *Drops) toWireClaims(ctx context.Context, entries []claimEntry, ids map[int64]string, now int64) (items []wire.Claim, err error) {
	err = d.readCurrent(ctx, func(r *dropReader) error {
		items = make([]wire.Claim, 0, len(entries))
		for _, entry := range entries {
			id := ids[entry.Key.DropSerial]
			row := d.drops.Lookup(r.Snapshot, id)
			if !row.IsMiss() && row.Value() != nil && row.Value().Serial == entry.Key.DropSerial {
				drop := dropSnapshot{d: d, snapshot: r.Snapshot, id: id, now: now, row: row.Value()}
				items = append(items, *drop.toWireClaim(entry))
			}
		}
		return nil
	})
	return items, err
}

// ListUserClaims returns a page of user's claims in all drops, newest first.
func (d *Drops) ListUserClaims(ctx context.Context, user, from string, limit int) (page wire.Page[wire.Claim], _ error) {
	before := int64(maxTimestamp)
	if _, err := cursor.Decode(from, userClaimsCursorKind, &before); err != nil {
		return page, err
	}
	entries, err := d.findUserClaims(ctx, user, before, limit+1)
	if err != nil || len(entries) == 0 {
		return wire.Page[wire.Claim]{Items: []wire.Claim{}}, err
	}
	idsBySerial := map[int64]string{}
	if err := d.journal.Query(ctx, newDropIDQuery(entries, idsBySerial)); err != nil {
		return page, err
	}
	var now int64
	var areEntriesStale bool
	err = d.readCurrent(ctx, func(r *dropReader) error {
		for _, id := range idsBySerial {
			r.lookupDrop(id)
		}
		now, areEntriesStale = r.now, r.isRetry // a retry follows a commit of due claims
		return nil
	})
	if err == nil && areEntriesStale {
		entries, err = d.findUserClaims(ctx, user, entries[0].Value.CreatedAt+1, limit+1)
	}
	if err != nil {
		return page, err
	}
	encodeCursor := func(last claimEntry) *string { return cursor.Encode(userClaimsCursorKind, "", last.Value.CreatedAt) }
	entries, page.Next = cursor.SplitPage(entries, limit, encodeCursor)
	page.Items, err = d.toWireClaims(ctx, entries, idsBySerial, now)
	return page, err
}

// findUserClaims merges two queries, because the index orders only superseded claims by creation time.
func (d *Drops) findUserClaims(ctx context.Context, user string, before int64, limit int) (entries []claimEntry, _ error) {
	args := []any{user, before, int64(limit)}
	collect := func(key claimKey, claim *claimRow) { entries = append(entries, claimEntry{Key: key, Value: claim}) }
	err := d.journal.Query(ctx,
		d.claims.SelectStatement(whereUserLatest, args, collect), d.claims.SelectStatement(whereUserOlder, args, collect))
	slices.SortFunc(entries, func(a, b claimEntry) int { return cmp.Compare(b.Value.CreatedAt, a.Value.CreatedAt) })
	return entries[:min(len(entries), limit)], err
}

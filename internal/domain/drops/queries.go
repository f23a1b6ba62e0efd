package drops

import "github.com/throng/throng/internal/storage/database"

// Each query repeats the predicate of the partial index that it needs, and that index's "drop_no + 0" expression.
// State 0 is stateWaiting and 1 is stateHeld.
const (
	whereClaimAt      = "WHERE drop_no = $1 AND position = $2"
	whereClaimsAfter  = "WHERE drop_no = $1 AND position > $2 ORDER BY position LIMIT $3"
	whereInStateAfter = "WHERE drop_no + 0 = $1 AND position > $2 AND state <> 1 AND state = $4 ORDER BY position LIMIT $3"
	whereHeldBetween  = "WHERE drop_no = $1 AND position > $2 AND position <= $4 AND state = 1 ORDER BY position LIMIT $3"

	whereExpiringHolds = "WHERE drop_no = $1 AND state = 1 AND expires_at > 0"
	whereHoldsDue      = whereExpiringHolds + " AND expires_at <= $2 ORDER BY expires_at, position LIMIT $3"
	selectNextExpiry   = "SELECT expires_at FROM drops_claims " + whereExpiringHolds + " ORDER BY expires_at LIMIT 1"

	andDropExists   = " AND EXISTS (SELECT 1 FROM drops_drops WHERE serial_no = drop_no + 0) "
	whereUserLatest = "WHERE user_id = $1 AND superseded = 0 AND created_at < $2" + andDropExists + "ORDER BY created_at DESC LIMIT $3"
	whereUserOlder  = "WHERE user_id = $1 AND superseded > 0 AND superseded < $2" + andDropExists + "ORDER BY superseded DESC LIMIT $3"
	whereUserClaims = "WHERE user_id = $1 LIMIT $2"

	whereDropsScheduled = "WHERE place <> '' OR claimed > redeemed OR waiting > 0"
	whereDeletedBefore  = "WHERE deleted_at <= $1 LIMIT 1"
	deleteClaimsAfter   = "DELETE FROM drops_claims WHERE drop_no = $1 AND position > $2"

	whereChangesFrom    = "WHERE stamp >= $1 ORDER BY stamp LIMIT $2"
	whereChangesThrough = "WHERE stamp <= $1"
	selectPruneBoundary = "SELECT max(stamp) FROM (SELECT stamp FROM drops_changes WHERE stamp <= $1 ORDER BY stamp LIMIT $2) AS oldest"
)

// newIntQuery returns a statement that stores its one value in result. If there is no row, result is unchanged.
func newIntQuery(result *int64, sql string, args ...any) database.Statement {
	return database.Statement{SQL: sql, Args: args, Scan: func(r database.Row) { *result = r.Int(0) }}
}

// newDropIDQuery returns a statement that adds the drops of claims to idsBySerial, omitting deleted drops.
func newDropIDQuery(claims []claimEntry, idsBySerial map[int64]string) database.Statement {
	serials := make([]int64, len(claims))
	for i, entry := range claims {
		serials[i] = entry.Key.DropSerial
	}
	return database.Statement{
		SQL:  "SELECT id FROM drops_drops WHERE serial_no = $1",
		Each: []database.Column{serials},
		Scan: func(r database.Row) { idsBySerial[serials[r.InputIndex()]] = r.Text(0) },
	}
}

// newWaitlistQuery returns an empty bitmap for each drop, and the statement that fills them.
func newWaitlistQuery(serials ...int64) ([]*waitlistBitmap, database.Statement) {
	waitlists := make([]*waitlistBitmap, len(serials))
	for i := range waitlists {
		waitlists[i] = &waitlistBitmap{}
	}
	return waitlists, database.Statement{
		SQL:  "SELECT position FROM drops_claims WHERE drop_no + 0 = $1 AND state <> 1 AND state = 0",
		Each: []database.Column{serials},
		Scan: func(r database.Row) { waitlists[r.InputIndex()].add(r.Int(0)) },
	}
}

func (d *Drops) loadClaimantFilters(q database.Querier, serials []int64) ([]*claimantFilter, error) {
	filters := make([]*claimantFilter, len(serials))
	for i := range filters {
		filters[i] = newClaimantFilter(d.store.Budget.Bytes() / 4)
	}
	return filters, q.Run(database.Statement{
		SQL:  "SELECT user_id FROM drops_claims WHERE drop_no = $1",
		Each: []database.Column{serials},
		Scan: func(r database.Row) { filters[r.InputIndex()].add(hashUser(r.Text(0))) }})
}

func (d *Drops) loadLatestClaims(q database.Querier, claimants []claimantKey) ([]*claimEntry, error) {
	rows, err := d.latestPositions.Load(q, claimants)
	if err != nil {
		return nil, err
	}
	keys := make([]claimKey, len(claimants))
	for i, row := range rows {
		if row != nil {
			keys[i] = claimKey{claimants[i].DropSerial, row.Position}
		}
	}
	entries := make([]*claimEntry, len(claimants))
	collect := func(i int, claim *claimRow) { entries[i] = &claimEntry{Key: keys[i], Value: claim} }
	return entries, q.Run(d.claims.FetchStatement(keys, collect))
}

package drops

import (
	"context"

	"github.com/throng/throng/internal/storage/journal"
)

const erasedClaimsPerChunk = 200

// EraseUser releases user's held and waiting claims and removes the id from all their claims, including those of
// deleted drops. Redeemed units stay counted. After a partial failure, a retry completes the erasure.
func (d *Drops) EraseUser(ctx context.Context, user string) error {
	if user == "" {
		return nil // it would match the claims that are already erased
	}
	return d.journal.ExecuteInChunks(ctx, func(tx *journal.Tx) (hasMore bool) {
		entries := d.claims.Select(tx, whereUserClaims, user, int64(erasedClaimsPerChunk))
		if len(entries) == 0 {
			return false
		}
		idsBySerial := map[int64]string{}
		tx.Run(newDropIDQuery(entries, idsBySerial))
		for _, entry := range entries {
			if id, ok := idsBySerial[entry.Key.DropSerial]; ok {
				drop := d.openDrop(tx, id)
				if drop.hasOverdueClaims(drop.now) {
					hasMore = true
					continue
				}
				drop.releaseClaim(drop.getClaim(entry.Key.Position)) // openDrop may have changed the row
			}
			erased := *d.claims.Get(tx, entry.Key)
			erased.User, erased.Superseded = "", erased.CreatedAt
			d.claims.Put(tx, entry.Key, &erased)
		}
		return hasMore || len(entries) == erasedClaimsPerChunk
	})
}

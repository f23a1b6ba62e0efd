package drops

import (
	"context"
	"time"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

const changeRetention = 24 * time.Hour

// runCleanup deletes the changes older than changeRetention, and only then the deleted drops' claims that they refer to.
func (d *Drops) runCleanup(ctx context.Context) error {
	cutoff := d.store.Clock.NowMicros() - changeRetention.Microseconds()
	return d.journal.ExecuteInChunks(ctx, func(tx *journal.Tx) bool {
		return d.pruneChangesChunk(tx, cutoff) || d.purgeClaimsChunk(tx, cutoff)
	})
}

// pruneChangesChunk records the last timestamp that it deletes, by which readChanges detects an expired cursor.
func (d *Drops) pruneChangesChunk(tx *journal.Tx, cutoff int64) (hasMore bool) {
	var through int64
	tx.Run(newIntQuery(&through, selectPruneBoundary, cutoff, int64(journal.ChunkRowCount)))
	if through > 0 {
		d.changes.DeleteChunk(tx, journal.ChunkRowCount, whereChangesThrough, through)
		d.counters.Set(tx, prunedThroughCounter, through)
	}
	return through > 0
}

// purgeClaimsChunk deletes the last claims of one deleted drop. No read can reach them, so it uses a range DELETE:
// DeleteChunk would copy every row into the journal entry and pass it to applyClaimChange.
func (d *Drops) purgeClaimsChunk(tx *journal.Tx, cutoff int64) (hasMore bool) {
	rows := d.deletedDrops.Select(tx, whereDeletedBefore, cutoff)
	if len(rows) == 0 {
		return false
	}
	serial, remainder := rows[0].Key, new(*rows[0].Value)
	remainder.LastPosition -= journal.ChunkRowCount
	tx.Run(database.Statement{SQL: deleteClaimsAfter, Args: []any{serial, remainder.LastPosition}})
	if remainder.LastPosition <= 0 {
		remainder = nil
	}
	d.deletedDrops.Put(tx, serial, remainder)
	return true
}

package rankings

import "context"

// runCleanup deletes the rows of deleted rankings, and expired idempotency records.
func (r *Rankings) runCleanup(ctx context.Context) error {
	if err := r.counters.PurgeDeleted(ctx, r.items, r.idempotencyRecords); err != nil {
		return err
	}
	return r.idempotencyRecords.DeleteInChunks(ctx, whereExpired, r.store.Clock.NowMicros())
}

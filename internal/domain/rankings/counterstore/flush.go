package counterstore

import (
	"context"
	"math"
	"time"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// Round is one flush of a ranking's oldest pending rows. They are summed and sorted outside the journal's writer, and
// merged in steps, in key order. Each step starts from the Checkpoint and commits its progress with its pages, so any
// step can be lost, repeated, or continued by another node.
type Round struct {
	merge       pageMerge
	startOffset int64
	lastRow     pendingRowInfo
}

func (s *Store) maxRoundBytes() int64 { return s.Limits.BacklogBytes / 2 }

// QueryBacklogBytes returns the size of all pending rows, or NaN if the database does not respond within 1 second.
func (s *Store) QueryBacklogBytes() float64 {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	total := math.NaN()
	_ = s.journal.Query(ctx, database.Statement{SQL: sumBacklogSQL, Scan: func(r database.Row) { total = float64(r.Int(0)) }})
	return total
}

// ListUnflushed returns the checkpoints of the rankings that have pending rows.
func (s *Store) ListUnflushed(ctx context.Context) ([]journal.Row[int64, Checkpoint], error) {
	return s.checkpoints.List(ctx, whereUnflushed)
}

// Flush plans and executes one Round.
func (s *Store) Flush(ctx context.Context, ranking int64, c *Checkpoint) error {
	round, err := s.PlanRound(ctx, ranking, c)
	if round == nil {
		return err
	}
	if err := s.compactFullLevels(ctx, ranking, round.merge.level); err != nil {
		return err
	}
	return s.journal.ExecuteInChunks(ctx, round.ExecuteStep)
}

// PlanRound resumes the round that c records, or starts the next. It returns nil if another node has made c obsolete.
func (s *Store) PlanRound(ctx context.Context, ranking int64, c *Checkpoint) (*Round, error) {
	var sums Accumulator
	sc := &scanner{ranking: ranking, epoch: c.Epoch, endOffset: c.RoundEndOffset, visit: sums.addCell}
	sc.matches = func(*Cell) bool { return true }
	if c.RoundEndOffset == c.FlushOffset {
		sc.endOffset = min(c.WriteOffset, c.FlushOffset+s.maxRoundBytes())
	}
	// The scan skips the keys that its own checkpoint records as merged, which is correct only in the same round.
	err := s.journal.Query(ctx, s.buildScan(sc)...)
	if err != nil || sc.lastRow.endOffset == 0 || !sc.checkpoint.allowsRound(c.FlushOffset, sc.lastRow.endOffset) {
		return nil, err
	}
	merge := pageMerge{Store: s, ranking: ranking, epoch: c.Epoch, deltas: sums.sortCounters(), tombstones: sc.tombstones}
	if len(merge.tombstones) == 0 { // tombstones apply to bottomLevel
		merge.level = s.Limits.chooseLevel(len(merge.deltas))
	}
	return &Round{merge: merge, startOffset: c.FlushOffset, lastRow: sc.lastRow}, nil
}

// allowsRound reports whether the round of the rows from startOffset up to endOffset is in progress or can start.
func (c *Checkpoint) allowsRound(startOffset, endOffset int64) bool {
	return c.FlushOffset == startOffset && (c.RoundEndOffset == startOffset || c.RoundEndOffset == endOffset)
}

// ExecuteStep merges the next range of keys. It does nothing if the round is obsolete.
func (r *Round) ExecuteStep(tx *journal.Tx) (hasMore bool) {
	m, endOffset := &r.merge, r.lastRow.endOffset
	current := m.checkpoints.Get(tx, m.ranking)
	if current == nil || current.IsDeleted || !current.allowsRound(r.startOffset, endOffset) || !r.hasSameRows(tx) {
		return false
	}
	// Tombstones apply to bottomLevel, so the other levels are emptied first. Only a later round can refill them.
	for level := int64(topLevel); level > bottomLevel && len(m.tombstones) > 0; level-- {
		if m.compactLevel(tx, m.ranking, level) > 0 {
			return true
		}
	}
	next := *current
	next.RoundEndOffset, next.RoundNextKey = endOffset, m.mergeFrom(tx, current.RoundNextKey)
	hasMore = next.RoundNextKey != maxKey
	if !hasMore {
		next.FlushOffset, next.RoundNextKey = endOffset, ""
		// No cache holds these rows, and Table.Put would copy them into the journal entry again.
		tx.Run(database.Statement{SQL: deletePendingSQL, Args: []any{m.ranking, endOffset}})
	}
	m.checkpoints.Put(tx, m.ranking, &next)
	return hasMore
}

// hasSameRows is false if a restore or a failover has put other pending rows at the round's offsets.
func (r *Round) hasSameRows(tx *journal.Tx) bool {
	var timestamp int64
	tx.Run(database.Statement{
		SQL: selectTimestampSQL, Args: []any{r.merge.ranking, r.lastRow.offset},
		Scan: func(row database.Row) { timestamp = row.Int(0) }})
	return timestamp == r.lastRow.timestamp
}

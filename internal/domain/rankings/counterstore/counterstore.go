// Package counterstore stores the counters of rankings as a log-structured merge tree in SQL tables.
//
// A commit appends one pending row of deltas. A flush later merges pending rows into levels of sorted pages (flush.go,
// merge.go, compaction.go) and records its progress in the ranking's Checkpoint, so a scan of pages and pending rows
// in one database snapshot counts each delta exactly once (scan.go).
package counterstore

import (
	"context"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

var errBacklogFull = problem.Overloaded(
	"this ranking's write-back backlog is full; nothing was changed, so try again shortly")

// Store holds the counters of all rankings. A ranking is identified by a number that is never reused.
type Store struct {
	// Limits and RequestFlush can be replaced before the store is used.
	Limits Limits
	// RequestFlush is called when a backlog is too large to wait for the periodic flush. It must not block.
	RequestFlush func()

	journal     *journal.Journal
	checkpoints *journal.Table[int64, Checkpoint]
	pending     *journal.Table[pendingKey, PendingRow]
	pages       *journal.Table[pageKey, page]
	days        *journal.Table[dayKey, struct{}]
}

// Limits bounds the stored sizes, and the work of one commit, because other writes wait for it.
type Limits struct {
	BacklogBytes  int64 // of one ranking's pending rows
	PageBytes     int
	TopLevelPages int
	// One merge step lists, reads and adds at most this many page keys, pages and counters.
	StepPageKeys, StepPages, StepCounters int
	CompactionPages                       int // moved to the next level in one commit
}

// New declares the store's tables in j. onAppend runs like an OnApply function for each new pending row.
func New(j *journal.Journal, maxBacklogBytes int64, onAppend func(ranking int64, row *PendingRow)) *Store {
	s := &Store{journal: j, RequestFlush: func() {}, Limits: Limits{
		// PageBytes is below the size at which PostgreSQL compresses a row or stores it out of line.
		BacklogBytes: maxBacklogBytes, PageBytes: 1800, TopLevelPages: 64,
		StepPageKeys: 2000, StepPages: 1000, StepCounters: 50_000, CompactionPages: 32,
	}}
	s.declareTables(j)
	s.checkpoints.OnApply(func(_ int64, _, after *Checkpoint) {
		if after != nil && after.getBacklogBytes() >= s.maxRoundBytes()/2 {
			s.RequestFlush()
		}
	})
	s.pending.OnApply(func(key pendingKey, _, after *PendingRow) {
		if after != nil {
			onAppend(key.Ranking, after)
		}
	})
	return s
}

// CreateRanking adds a ranking with no counters.
func (s *Store) CreateRanking(tx *journal.Tx, ranking int64) {
	s.checkpoints.Insert(tx, ranking, &Checkpoint{})
}

// MarkDeleted stops the ranking's flushes and leaves its rows to PurgeDeleted.
func (s *Store) MarkDeleted(tx *journal.Tx, ranking int64) {
	s.checkpoints.Put(tx, ranking, &Checkpoint{IsDeleted: true})
}

// GetCheckpoint returns the ranking's checkpoint, which is read-only. In PrefetchRows it only prefetches the row.
func (s *Store) GetCheckpoint(tx *journal.Tx, ranking int64) *Checkpoint {
	return s.checkpoints.Get(tx, ranking)
}

// CheckBacklog returns an overloaded error if the ranking's pending rows have reached Limits.BacklogBytes.
func (s *Store) CheckBacklog(c *Checkpoint) error {
	if c.getBacklogBytes() >= s.Limits.BacklogBytes {
		return errBacklogFull
	}
	return nil
}

// AppendDeltas adds deltas, whose decayed counts are relative to epoch, and replaces Checkpoint.OverflowBounds.
func (s *Store) AppendDeltas(tx *journal.Tx, ranking int64, deltas *Accumulator, epoch int64, overflowBounds []byte) {
	checkpoint := *s.checkpoints.Get(tx, ranking)
	checkpoint.Epoch, checkpoint.OverflowBounds = epoch, overflowBounds
	s.appendPendingRow(tx, ranking, checkpoint, &PendingRow{Block: deltas.encodeBlock(epoch)})
}

// AppendTombstone deletes the item's counters in every day and group. Later deltas start from zero.
func (s *Store) AppendTombstone(tx *journal.Tx, ranking int64, item string) {
	s.appendPendingRow(tx, ranking, *s.checkpoints.Get(tx, ranking), &PendingRow{TombstoneItem: item})
}

func (s *Store) appendPendingRow(tx *journal.Tx, ranking int64, checkpoint Checkpoint, row *PendingRow) {
	row.Timestamp = tx.NextTimestamp()
	s.pending.Insert(tx, pendingKey{ranking, checkpoint.WriteOffset}, row)
	checkpoint.WriteOffset += row.sizeBytes()
	s.checkpoints.Put(tx, ranking, &checkpoint)
}

// Table is a journal.Table with the column "ranking".
type Table interface {
	DeleteInChunks(ctx context.Context, clause string, args ...any) error
}

// PurgeDeleted deletes the rows of each ranking that is marked as deleted, from the store and from otherTables.
func (s *Store) PurgeDeleted(ctx context.Context, otherTables ...Table) error {
	deleted, err := s.checkpoints.List(ctx, whereDeleted)
	for _, row := range deleted {
		// The checkpoint is last, so that the next call resumes an interrupted purge.
		for _, table := range append(otherTables, s.pending, s.pages, s.days, s.checkpoints) {
			if err := table.DeleteInChunks(ctx, whereRanking, row.Key); err != nil {
				return err
			}
		}
	}
	return err
}

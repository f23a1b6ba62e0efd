// Package journal keeps a domain's caches consistent with its database.
//
// The database is the source of truth. A Command changes rows with Table.Put. Commands that arrive together commit in
// one transaction, with one journal entry that lists the changed rows. Every node applies the entries in order to its
// Tables and Caches, and reads run on those through ReadSnapshot.
//
// A write is acknowledged only after its commit. A Snapshot contains whole entries and nothing uncommitted, and it
// includes every write that any node acknowledged before the read began.
package journal

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/clock"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/scheduler"
)

// Options are the journal's settings.
type Options struct {
	// LocalReads skips the journal head query, so a read can lag other nodes' writes by pollInterval (200 ms).
	LocalReads bool
	// DatabaseTimeout is the maximum time that a request waits for the database.
	DatabaseTimeout time.Duration
	// Retention is how long entries are kept for other nodes to apply.
	Retention time.Duration
	// QueueBytes limits the total size of the commands that wait for the writer.
	QueueBytes int
}

// Config holds a journal's settings, and the services that it shares with its domain.
type Config struct {
	Options
	Database database.Config
	// SchemaVersion is the number of the domain's migrations in this binary. If the database's is higher, writes fail.
	SchemaVersion int64

	Budget    *cache.Budget
	Clock     *clock.Clock
	Log       *slog.Logger
	Metrics   promauto.Factory
	Scheduler *scheduler.Scheduler
}

// Journal is one domain's writer, follower and caches. Open it, declare its tables and caches, then call Start.
type Journal struct {
	config  Config
	db      database.DB
	queries journalQueries
	metrics *metrics
	tables  map[string]anyTable // by SQL name
	caches  []anyCache
	onReset []func()

	// cacheMu guards every cached value, all state that OnApply maintains, and applied. It is never held during I/O.
	cacheMu sync.RWMutex
	applied history
	changed chan struct{} // closed and replaced when applied changes

	queue    queue
	follower follower

	ctx     context.Context // canceled by Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open returns the journal of a migrated database, positioned at its last entry. On success the journal owns db.
func Open(ctx context.Context, db database.DB, config Config) (*Journal, error) {
	j := &Journal{
		config:   config,
		db:       db,
		queries:  newJournalQueries(config.Database.Name, db),
		tables:   map[string]anyTable{},
		changed:  make(chan struct{}),
		queue:    queue{maxBytes: config.QueueBytes, enqueued: make(chan struct{}, 1)},
		follower: follower{pollRequested: make(chan struct{}, 1)},
	}
	j.follower.nextPollDone.Store(make(chan struct{}))
	var head position
	err := database.RunWithWriteLock(ctx, db, func(tx database.Tx) error {
		if err := tx.Run(database.Statement{SQL: j.queries.createTable}); err != nil {
			return err
		}
		// An empty table gets entry 0, so that there is always a tag to compare.
		insert := database.Statement{SQL: j.queries.insertFirstEntry, Args: []any{rand.Int64(), []byte{}}}
		return tx.Commit(insert, j.selectHead(&head))
	})
	if err != nil {
		return nil, err
	}
	j.resetCaches(head)
	j.ctx, j.cancel = context.WithCancel(context.Background())
	j.metrics = newMetrics(j)
	return j, nil
}

// Start starts the writer and the follower. Tables, caches and hooks cannot be added afterward.
func (j *Journal) Start() {
	j.workers.Go(j.runWriter)
	if j.db.IsMultiProcess() {
		j.workers.Go(j.runFollower)
	}
	j.config.Scheduler.SchedulePeriodicTask(j.config.Retention/5, "prune the journal", j.pruneEntries)
	j.config.Scheduler.SchedulePeriodicTask(time.Second, "release evicted values", func(context.Context) error {
		j.withExclusiveLock(func() {})
		return nil
	})
}

// Close stops the scheduler's tasks, commits the queued writes and disconnects.
func (j *Journal) Close() error {
	j.withExclusiveLock(j.cancel) // loads start under this lock, so none starts afterward
	j.config.Scheduler.Stop()     // tasks use the caches and the database, which are closed below
	j.workers.Wait()
	j.withExclusiveLock(func() {
		for _, c := range j.caches {
			c.close()
		}
	})
	return j.db.Close()
}

// OnReset registers fn to run when all caches are cleared, as after a restore. fn must clear all state that the domain
// keeps outside its tables and caches.
func (j *Journal) OnReset(fn func()) { j.onReset = append(j.onReset, fn) }

// withExclusiveLock runs the pending OnEvict calls and then fn, while no read is in progress.
func (j *Journal) withExclusiveLock(fn func()) {
	j.cacheMu.Lock()
	defer j.cacheMu.Unlock()
	for _, c := range j.caches {
		c.releaseEvicted()
	}
	fn()
}

// pruneEntries deletes the entries older than Retention. It keeps the newest of them, without its changes, because an
// idle node still compares its position with that entry.
func (j *Journal) pruneEntries(ctx context.Context) error {
	const entriesPerCommit = 5000
	for {
		var expiredCount, lastSeq int64
		err := j.Query(ctx, database.Statement{
			SQL:  j.queries.selectExpired,
			Args: []any{int64(entriesPerCommit), j.config.Clock.NowMicros() - j.config.Retention.Microseconds()},
			Scan: func(r database.Row) { expiredCount, lastSeq = r.Int(0), r.Int(1) }})
		if err != nil || expiredCount == 0 {
			return err
		}
		err = j.Update(ctx, func(tx *Tx) error {
			tx.Run(database.Statement{SQL: j.queries.deleteBefore, Args: []any{lastSeq}},
				database.Statement{SQL: j.queries.clearChanges, Args: []any{lastSeq, []byte{}}})
			return nil
		})
		if err != nil || expiredCount < entriesPerCommit {
			return err
		}
	}
}

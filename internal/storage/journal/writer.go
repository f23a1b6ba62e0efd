package journal

import (
	"context"
	"errors"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
)

const retryDelay = 50 * time.Millisecond

// runWriter is the domain's only writer on this node. It returns when the journal is closed and the queue is empty.
func (j *Journal) runWriter() {
	var previousJobCount int
	for j.queue.waitForJob(j.ctx.Done()) {
		j.queue.waitForBatch(previousJobCount)
		b := &batch{j: j}
		b.commitWithRetries()
		previousJobCount = len(b.jobs)
	}
}

// batch is the jobs of one group commit.
type batch struct {
	j    *Journal
	jobs []*job // dequeued only once the write lock is held, so that jobs which arrive until then are included
	// inDoubt is the entry of an attempt whose commit was not confirmed.
	inDoubt *position
}

func (b *batch) commitWithRetries() {
	j := b.j
	deadline := time.Now().Add(j.config.DatabaseTimeout)
	for attempt := 0; ; attempt++ {
		err := b.tryCommit()
		if err == nil {
			return
		}
		if isPermanentError(err) && len(b.jobs) > 1 && b.inDoubt == nil {
			// Commit each job separately, so that only the job that caused the error fails.
			for _, single := range b.jobs {
				(&batch{j: j, jobs: []*job{single}}).commitWithRetries()
			}
			return
		}
		// One unconditional retry covers a broken connection. More would only delay the callers during an outage.
		isLockTimeout := errors.Is(err, database.ErrLockTimeout)
		isRetryable := (attempt == 0 || b.inDoubt != nil || isLockTimeout) && !isPermanentError(err)
		if isRetryable && time.Now().Before(deadline) {
			time.Sleep(time.Duration(min(attempt, 1)) * retryDelay)
			continue
		}
		if b.jobs == nil && isLockTimeout && j.ctx.Err() == nil {
			return // the jobs stay queued, and each has its own timeout
		}
		b.failJobs(j.toAPIError(err))
		return
	}
}

func (b *batch) failJobs(err error) {
	if b.jobs == nil {
		b.jobs = b.j.queue.dequeueBatch()
	}
	if b.inDoubt != nil {
		err = errOutcomeUnknown
	}
	completeJobs(b.jobs, err)
}

// tryCommit takes the write lock, executes the jobs and commits. If it returns nil, the jobs are complete.
func (b *batch) tryCommit() error {
	j := b.j
	ctx, cancel := context.WithTimeout(context.Background(), 2*j.config.DatabaseTimeout)
	defer cancel()
	dbTx, err := j.db.Begin(ctx)
	if err != nil {
		return err
	}
	defer dbTx.Rollback()
	now, err := j.applyNewEntries(dbTx)
	if err != nil {
		return err
	}
	from := j.getPosition()
	// Migrations hold the write lock too, and applyNewEntries read the version after this transaction acquired it. So
	// from.schemaVersion includes a migration that committed while this writer waited, and is valid until the commit.
	if from.schemaVersion > j.config.SchemaVersion {
		b.failJobs(problem.Unavailable("the database has %s schema version %d, but this node supports only version %d; "+
			"nothing was changed, so upgrade this node", j.config.Database.Name, from.schemaVersion, j.config.SchemaVersion))
		return nil
	}
	if b.inDoubt != nil {
		if isCommitted, err := b.resolveInDoubtCommit(dbTx, from); isCommitted || err != nil {
			return err
		}
	}
	if b.jobs == nil {
		b.jobs = j.queue.dequeueBatch()
	}

	tx := &Tx{Snapshot: &Snapshot{j: j, isWriter: true}, db: dbTx, now: now, lastTimestamp: from.timestamp}
	tx.tables = make([]anyBatchTable, len(j.tables))
	if err := tx.executeJobs(b.jobs); err != nil {
		return err
	}
	statements, changes := tx.takeWrites(), tx.collectChanges()
	to := from
	if len(statements) > 0 || tx.hasFlushed {
		to = from.newSuccessor(max(tx.lastTimestamp, now))
		statements = append(statements, j.insertEntry(to, changes))
	}
	// A batch without changes commits too, which proves that the write lock was held throughout.
	if err := dbTx.Commit(statements...); err != nil {
		if errors.Is(err, database.ErrOutcomeUnknown) && to != from {
			b.inDoubt = &to
		}
		return err
	}
	j.metrics.batchSizes.Observe(float64(tx.commandCount))

	// The jobs complete first, so that they do not wait for OnApply. No read can miss the entry while cacheMu is held.
	j.withExclusiveLock(func() {
		completeJobs(b.jobs, nil)
		if to != from {
			j.applyEntry(from, to, changes)
		}
		if j.applied.position == to {
			for table := range tx.usedTables() {
				table.cacheFetchedRows()
			}
		}
	})
	return nil
}

// resolveInDoubtCommit looks up the tag of b.inDoubt under the write lock. An entry that exists may not have reached a
// synchronous standby yet, so an empty entry is committed after it before the jobs complete.
func (b *batch) resolveInDoubtCommit(dbTx database.Tx, head position) (isCommitted bool, err error) {
	j := b.j
	isPruned := head.seq >= b.inDoubt.seq
	err = dbTx.Run(database.Statement{SQL: j.queries.selectTag, Args: []any{b.inDoubt.seq}, Scan: func(r database.Row) {
		isCommitted, isPruned = r.Int(0) == b.inDoubt.tag, false
	}})
	switch {
	case err != nil:
		return false, err
	case isPruned:
		return false, database.ErrOutcomeUnknown
	case !isCommitted:
		b.inDoubt = nil
		return false, nil
	}
	next := head.newSuccessor(head.timestamp)
	if err := dbTx.Commit(j.insertEntry(next, nil)); err != nil {
		return true, err
	}
	j.withExclusiveLock(func() {
		j.applyEntry(head, next, nil)
		completeJobs(b.jobs, nil)
	})
	return true, nil
}

func (j *Journal) insertEntry(at position, changes []changeSet) database.Statement {
	encoded := []byte{}
	if j.db.IsMultiProcess() { // only other nodes read the changes
		encoded = j.encodeEntry(changes)
	}
	return database.Statement{SQL: j.queries.insertEntry, Args: []any{at.seq, at.tag, at.timestamp, encoded}}
}

package journal

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/storage/database"
)

const (
	pollInterval    = 200 * time.Millisecond
	minPollTimeout  = 1500 * time.Millisecond
	maxYieldCount   = 16
	entriesPerQuery = 32
)

var errEmptyJournal = errors.New("the journal table is empty; a restore may be in progress")

// follower polls the primary for new entries: every pollInterval, and whenever a read waits in waitForHead.
type follower struct {
	pollRequested  chan struct{}
	requestCount   atomic.Int64
	isUnreachable  atomic.Bool  // the last poll failed
	lastPollMillis atomic.Int64 // the start of the last successful poll, in Unix milliseconds
	nextPollDone   atomic.Value // a chan struct{} that is closed at the end of the poll that has not started yet
}

// waitForHead returns true once this node has applied every entry that was committed before the call, and false if the
// database is unreachable. A poll in progress may have missed a commit, so all callers wait for the next one.
func (j *Journal) waitForHead(ctx context.Context) bool {
	if !j.db.IsMultiProcess() {
		return true // the writer holds cacheMu from completing a job until it has applied the entry
	}
	f := &j.follower
	if f.isUnreachable.Load() {
		return false
	}
	defer recordWaitTime(ctx, time.Now())
	done := f.nextPollDone.Load().(chan struct{})
	f.requestCount.Add(1)
	sendSignal(f.pollRequested)
	<-done
	return !f.isUnreachable.Load()
}

// getLag returns the time since the caches were last known to be current.
func (j *Journal) getLag() time.Duration {
	if !j.db.IsMultiProcess() {
		return 0
	}
	return time.Since(time.UnixMilli(j.follower.lastPollMillis.Load()))
}

// yieldToReaders lets the runnable requests share one poll. A database on the same core responds before any of them has
// run, so each would otherwise need its own poll.
func (f *follower) yieldToReaders() {
	for range maxYieldCount {
		countBeforeYield := f.requestCount.Load()
		runtime.Gosched()
		if f.requestCount.Load() == countBeforeYield {
			return
		}
	}
}

// takeWaiters returns the channel on which the current callers of waitForHead wait. Later callers get a new one.
func (f *follower) takeWaiters() (done chan struct{}) {
	select {
	case <-f.pollRequested: // before the swap, so that the signal of a caller that has the new channel is not lost
	default:
	}
	return f.nextPollDone.Swap(make(chan struct{})).(chan struct{})
}

func (j *Journal) runFollower() {
	f := &j.follower
	f.lastPollMillis.Store(time.Now().UnixMilli())
	for timer := time.NewTimer(pollInterval); ; timer.Reset(pollInterval) {
		select {
		case <-j.ctx.Done():
			f.isUnreachable.Store(true)
			close(f.nextPollDone.Load().(chan struct{})) // not replaced, so that later waitForHead calls do not block
			return
		case <-f.pollRequested:
			f.yieldToReaders()
		case <-timer.C:
		}
		j.pollPrimary()
	}
}

func (j *Journal) pollPrimary() {
	f := &j.follower
	done, start := f.takeWaiters(), time.Now()
	_, err := j.applyNewEntries(poller{j})
	// A failure before the timeout may be one broken connection. One long after it means that this process was paused.
	overrun := time.Since(start) - j.getPollTimeout()
	if err != nil && (overrun < 0 || overrun > minPollTimeout/10) {
		_, err = j.applyNewEntries(poller{j})
	}
	if err == nil {
		f.lastPollMillis.Store(start.UnixMilli())
	}
	wasUnreachable := f.isUnreachable.Swap(err != nil)
	switch {
	case err != nil && !wasUnreachable && j.ctx.Err() == nil:
		j.config.Log.Error("the database is unreachable; serving reads from the caches", "error", err)
		close(f.takeWaiters()) // the reads that arrived during this poll need not wait for another failure
	case err != nil && wasUnreachable: // the first error is often only a broken connection, and a later one has the cause
		j.metrics.errorLogLimiter.Do(func() { j.config.Log.Error("the database is still unreachable", "error", err) })
	case err == nil && wasUnreachable:
		j.config.Log.Info("the database is reachable again")
	}
	close(done)
	if err != nil && j.ctx.Err() == nil {
		// The writer may be blocked on an unresponsive database, so the follower fails the queued jobs.
		for jobs := j.queue.dequeueBatch(); jobs != nil; jobs = j.queue.dequeueBatch() {
			completeJobs(jobs, errUnavailable)
		}
	}
}

func (j *Journal) getPollTimeout() time.Duration {
	return max(minPollTimeout, j.config.DatabaseTimeout/3)
}

// poller is a database.Querier that uses DB.Poll.
type poller struct{ j *Journal }

func (p poller) Run(statements ...database.Statement) error {
	ctx, cancel := context.WithTimeout(p.j.ctx, p.j.getPollTimeout())
	defer cancel()
	return p.j.db.Poll(ctx, statements...)
}

type storedEntry struct {
	position
	changes []byte
}

// readEntries returns entry seq, without its changes, and the entries after it, up to entriesPerQuery in total.
func (j *Journal) readEntries(q database.Querier, seq int64) (entries []storedEntry, hasMore bool, now int64, err error) {
	scan := func(r database.Row) {
		entry := storedEntry{scanPosition(r), r.Bytes(4)}
		areChangesOmitted := len(entries) > 0 && int64(len(entry.changes)) < r.Int(5)
		hasMore, now = hasMore || areChangesOmitted, r.Int(6)
		if !hasMore {
			entries = append(entries, entry)
		}
	}
	err = q.Run(database.Statement{SQL: j.queries.selectEntries, Args: []any{seq, int64(entriesPerQuery)}, Scan: scan})
	return entries, hasMore || len(entries) == entriesPerQuery, now, err
}

// applyNewEntries advances this node to the journal head, and returns the database's time in Unix microseconds.
func (j *Journal) applyNewEntries(q database.Querier) (int64, error) {
	for {
		from := j.getPosition()
		entries, hasMore, now, err := j.readEntries(q, from.seq)
		if err != nil {
			return 0, err
		}
		reached, ok := j.applyStoredEntries(from, entries)
		if !ok {
			if err := j.resetToHead(q, reached); err != nil {
				return 0, err
			}
		} else if !hasMore {
			return j.config.Clock.Synchronize(now), nil
		}
	}
}

// applyStoredEntries reports false if entries do not start at from, or if it cannot decode the entry after reached.
func (j *Journal) applyStoredEntries(from position, entries []storedEntry) (reached position, ok bool) {
	if len(entries) == 0 || entries[0].position != from {
		return from, false
	}
	for _, entry := range entries[1:] {
		if j.getPosition() != entry.position { // the writer and the follower often read the same entry
			changes, ok := j.decodeEntry(entry.changes)
			if !ok {
				return from, false
			}
			j.withExclusiveLock(func() { j.applyEntry(from, entry.position, changes) })
		}
		from = entry.position
	}
	return from, true
}

// resetToHead clears the caches, because the entries after from are pruned, undecodable or from another history, or
// because the schema version has changed.
func (j *Journal) resetToHead(q database.Querier, from position) error {
	var head position
	if err := q.Run(j.selectHead(&head)); err != nil {
		return err
	}
	if head == (position{}) {
		return errEmptyJournal
	}
	j.withExclusiveLock(func() {
		if j.applied.position == from {
			j.config.Log.Warn("cannot apply the journal after this node's last entry; reloading the caches",
				"applied", from.seq, "head", head.seq, "schema_version", head.schemaVersion)
			j.metrics.resets.Inc()
			j.resetCaches(head)
		}
	})
	return nil
}

package journal

import (
	"context"
	"errors"
	"time"

	"github.com/throng/throng/internal/storage/database"
)

const (
	primaryLoadTimeout = 2 * time.Minute
	replicaLoadTimeout = time.Second
)

// replicaDelays precede the attempts to load from a replica. During writes a replica often lacks the last entry that
// this node has applied, and has it a few milliseconds later.
var replicaDelays = [...]time.Duration{0, time.Millisecond, 4 * time.Millisecond, 16 * time.Millisecond}

var errHistoryMismatch = errors.New("the database snapshot is not in this node's journal history")

// load reads the values that one run of a read function missed.
//
// A load races with journal entries: one that is applied while the rows are being read may or may not be in them. So
// the keys are registered first, and from then on their updates are queued. The rows and the journal head are read in
// one database snapshot. Once the node has applied that head, the queued updates after it are replayed. A snapshot
// older than registeredSeq could lack updates that were never queued, so it is rejected.
type load struct {
	misses        []anyCacheMisses
	registeredSeq int64
	isResident    bool // includes a resident value, so it has no timeout
	done          chan struct{}
	err           error
}

func (s *Snapshot) loadMisses(ctx context.Context, deadline time.Time) (err error) {
	j := s.j
	defer recordWaitTime(ctx, time.Now())
	var awaited []*load
	j.withExclusiveLock(func() {
		newLoad := &load{registeredSeq: j.applied.seq, done: make(chan struct{})}
		for _, misses := range s.misses {
			if misses != nil {
				awaited = misses.registerKeys(s, newLoad, awaited)
			}
		}
		clear(s.misses)
		switch {
		case j.ctx.Err() != nil:
			err = errClosing
		case s.isStale || j.follower.isUnreachable.Load():
			err = errUnavailable
		case len(newLoad.misses) > 0:
			j.workers.Go(func() { j.runLoad(newLoad) }) // a long load continues after its readers have timed out
		}
		if err != nil {
			newLoad.discardEntries()
		}
	})
	if err != nil {
		return err
	}
	timeout := time.After(time.Until(deadline))
	for _, l := range awaited {
		select {
		case <-l.done:
			err = errors.Join(err, l.err)
		case <-timeout:
			return errReadsBusy
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (l *load) discardEntries() {
	for _, misses := range l.misses {
		misses.discardEntries()
	}
}

func (j *Journal) runLoad(l *load) {
	defer close(l.done)
	if j.tryLoadFromReplica(l) {
		return
	}
	err := j.loadFromSource(database.Primary, primaryLoadTimeout, l)
	if err == nil {
		return
	}
	j.withExclusiveLock(l.discardEntries)
	if errors.Is(err, errHistoryMismatch) {
		_, err = j.applyNewEntries(poller{j}) // resets the caches, and the waiting reads then retry
	}
	l.err = j.toAPIError(err)
}

func (j *Journal) tryLoadFromReplica(l *load) bool {
	if l.isResident || len(j.config.Database.Replicas) == 0 {
		return false
	}
	err := errHistoryMismatch
	for i := 0; i < len(replicaDelays) && errors.Is(err, errHistoryMismatch) && j.db.HasReplicas(); i++ {
		time.Sleep(replicaDelays[i])
		err = j.loadFromSource(database.Replica, replicaLoadTimeout, l)
	}
	if err != nil {
		j.metrics.replicaFallbacks.Inc()
		return false
	}
	j.metrics.replicaLoads.Inc()
	return true
}

func (j *Journal) loadFromSource(source database.Source, timeout time.Duration, l *load) error {
	ctx := j.ctx
	if !l.isResident {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var head position
	err := j.db.Read(ctx, source, func(q database.Querier) error {
		querier := &loadQuerier{Querier: q, ctx: ctx, prefix: []database.Statement{j.selectHead(&head)}}
		for _, misses := range l.misses {
			if err := misses.readValues(querier); err != nil {
				return err
			}
		}
		return querier.Run()
	})
	if err != nil {
		return err
	}
	if head.seq < l.registeredSeq {
		return errHistoryMismatch
	}
	if err := j.waitForEntry(head.seq); err != nil {
		return err
	}
	j.withExclusiveLock(func() {
		// A long load can outlast its tag in the ring buffer. The follower has then verified the primary's history.
		isTagExpired := source == database.Primary && head.seq <= j.applied.seq && !j.applied.hasTag(head.seq)
		if !isTagExpired && !j.applied.containsPosition(head) {
			err = errHistoryMismatch
			return
		}
		for _, misses := range l.misses {
			misses.installValues(head.seq)
		}
	})
	return err
}

// waitForEntry waits, for a limited time, until this node has applied entry seq, which a database snapshot contained.
func (j *Journal) waitForEntry(seq int64) error {
	j.cacheMu.RLock()
	isApplied, changed := j.applied.seq >= seq, j.changed
	j.cacheMu.RUnlock()
	switch {
	case isApplied:
	case !j.db.IsMultiProcess():
		select { // the writer has committed the entry and is about to apply it
		case <-changed:
		case <-time.After(minPollTimeout):
		}
	case !j.waitForHead(j.ctx):
		return errUnavailable
	}
	return nil
}

// loadQuerier sends prefix with the statements of its first Run, which saves a round trip.
type loadQuerier struct {
	database.Querier
	ctx    context.Context
	prefix []database.Statement
}

func (q *loadQuerier) Run(statements ...database.Statement) error {
	statements, q.prefix = append(q.prefix, statements...), nil
	if len(statements) == 0 {
		return nil
	}
	if err := q.ctx.Err(); err != nil { // the SQLite driver does not check the context between statements
		return err
	}
	return q.Querier.Run(statements...)
}

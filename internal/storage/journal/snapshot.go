package journal

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// One snapshot in samplingInterval records its cache hits. That is enough for the eviction policy and the hit-rate
// metric, and keeps both off the hot path.
const samplingInterval = 64

// Snapshot is the state of a domain's caches at one journal entry. It does not change while the read function runs, and
// a cached value must not be used after that function returns.
type Snapshot struct {
	j      *Journal
	misses []anyCacheMisses // by Cache.index
	pinned []anyPinnedEntry

	hasMisses          bool
	isSampled          bool
	isStale            bool
	isWriter           bool // part of a Tx, which cannot wait for a load
	hasExclusiveLock   bool
	needsExclusiveLock bool
}

var snapshotPool = sync.Pool{New: func() any { return new(Snapshot) }}

// ReadSnapshot runs read on a current Snapshot. If read has cache misses, its result is discarded, the missing values
// are loaded together, and it runs again. So read initializes its own outputs on each run, and does no I/O.
func (j *Journal) ReadSnapshot(ctx context.Context, read func(*Snapshot) error) error {
	isCurrent := !j.follower.isUnreachable.Load()
	if !j.config.LocalReads {
		isCurrent = j.waitForHead(ctx)
	}
	if isCurrent {
		// The database can fail between the head query and a load. A stale read may succeed without that load.
		if err := j.readWithRetries(ctx, false, read); err == nil || !j.isOutageError(err) {
			return err
		}
	}
	getRequestState(ctx).Staleness = new(j.getLag())
	return j.readWithRetries(ctx, true, read)
}

func (j *Journal) isOutageError(err error) bool {
	return errors.Is(err, errUnavailable) || errors.Is(err, errReadsBusy) && j.follower.isUnreachable.Load()
}

// ReadLocalSnapshot is ReadSnapshot without the journal head query, so it can lag other nodes' writes.
func (j *Journal) ReadLocalSnapshot(ctx context.Context, read func(*Snapshot) error) error {
	return j.readWithRetries(ctx, false, read)
}

// TryResolveFromCache resolves a no-op write from the caches. resolve is a read function that reports whether it found
// the result. That result is never stale, even with LocalReads. If isResolved is false, execute the write.
func (j *Journal) TryResolveFromCache(ctx context.Context, resolve func(*Snapshot) bool) (isResolved bool, err error) {
	read := func(s *Snapshot) error {
		isResolved = resolve(s)
		return nil
	}
	// The first read avoids the journal head query for a request that has to write anyway.
	err = j.ReadLocalSnapshot(ctx, read)
	if err == nil && isResolved && j.db.IsMultiProcess() {
		if !j.waitForHead(ctx) {
			return false, nil
		}
		err = j.ReadLocalSnapshot(ctx, read)
	}
	return isResolved && err == nil, err
}

func (j *Journal) readWithRetries(ctx context.Context, isStale bool, read func(*Snapshot) error) error {
	s := snapshotPool.Get().(*Snapshot)
	*s = Snapshot{j: j, isStale: isStale, isSampled: rand.Uint32()%samplingInterval == 0}
	defer s.release()
	var deadline time.Time
	for {
		err := s.runRead(read)
		if !s.NeedsRetry() {
			return err
		}
		if s.hasMisses {
			if deadline.IsZero() {
				deadline = time.Now().Add(j.config.DatabaseTimeout)
			}
			if err := s.loadMisses(ctx, deadline); err != nil {
				return err
			}
		}
		s.hasExclusiveLock = !s.hasMisses
		s.hasMisses, s.needsExclusiveLock, s.isSampled = false, false, false
	}
}

func (s *Snapshot) runRead(read func(*Snapshot) error) (err error) {
	defer s.recoverCacheMiss()
	if s.hasExclusiveLock {
		s.j.withExclusiveLock(func() { err = read(s) })
		return err
	}
	s.j.cacheMu.RLock()
	defer s.j.cacheMu.RUnlock()
	return read(s)
}

// recoverCacheMiss stops the panic of Lookup.Value if a load was requested. A read without misses never calls recover.
func (s *Snapshot) recoverCacheMiss() {
	if !s.hasMisses {
		return
	}
	cause := recover()
	if cause != nil && cause != any(errCacheMiss) {
		panic(cause)
	}
}

func (s *Snapshot) release() {
	if len(s.pinned) > 0 {
		s.j.withExclusiveLock(func() {
			for _, entry := range s.pinned {
				entry.unpin()
			}
		})
	}
	*s = Snapshot{}
	snapshotPool.Put(s)
}

// NeedsRetry reports whether the result of this run will be discarded, after a cache miss or a lock request.
func (s *Snapshot) NeedsRetry() bool { return s.hasMisses || s.needsExclusiveLock }

// IsStale reports whether the database is unreachable, so that a cache miss would fail the read.
func (s *Snapshot) IsStale() bool { return s.isStale }

// RequestExclusiveLock reports whether this run may change cached values, as OnApply does. If it may not, the read
// function should return: it then runs again while no other read is in progress.
func (s *Snapshot) RequestExclusiveLock() bool {
	s.needsExclusiveLock = !s.hasExclusiveLock
	return s.hasExclusiveLock
}

// Timestamp returns the timestamp of the snapshot's entry. Tx.NextTimestamp is greater in every later write.
func (s *Snapshot) Timestamp() int64 { return s.j.applied.timestamp }

// Superseded returns a channel that is closed when a later entry is applied or the caches are reset.
func (s *Snapshot) Superseded() <-chan struct{} { return s.j.changed }

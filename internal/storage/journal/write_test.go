package journal_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

func TestCommandsSeeEarlierChangesInBatchAndFailIndependently(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		b, k := openBank(t, config), accountKey{"a", 1}
		results, err := b.ExecuteAll(t.Context(), []journal.Command[int64]{
			depositCommand{b, k, 5}, depositCommand{b, k, -6}, depositCommand{b, k, -2},
		})
		testkit.RequireNoError(t, err)
		if results[0].Value != 5 || problem.CodeOf(results[1].Err) != "overdrawn" || results[2].Value != 3 {
			t.Fatalf("expected results 5, overdrawn and 3, got %+v", results)
		}
		b.close()
		openBank(t, config).expectTotal(t, "a", 3)
	})
}

func TestEveryColumnTypeRoundTripsThroughDatabaseAndJournal(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		k := accountKey{"0012", -7}
		row := account{Balance: -1 << 62, Owner: `é"'{},\ NULL`, Rate: -0.1, Open: true, Note: []byte{0, 255}}
		writer := openBank(t, config)
		follower := writer
		if config.Database.URL != "" {
			follower = openBank(t, config)
		}
		testkit.RequireNoError(t, writer.executeWrite(func(tx *journal.Tx) { writer.accounts.Put(tx, k, &row) }))
		var applied *account
		testkit.RequireNoError(t, follower.ReadSnapshot(t.Context(), func(*journal.Snapshot) error {
			applied = follower.accounts.Peek(k).Value()
			return nil
		}))
		stored, err := follower.accounts.List(t.Context(), "")
		testkit.RequireNoError(t, err)
		if !reflect.DeepEqual(*applied, row) || stored[0].Key != k || !reflect.DeepEqual(*stored[0].Value, row) {
			t.Fatalf("expected %+v, got %+v from the journal and %+v %+v from the database",
				row, *applied, stored[0].Key, *stored[0].Value)
		}
	})
}

func TestUniqueValueCanMoveBetweenRowsInOneBatch(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		b := openBank(t, config)
		put := func(tx *journal.Tx, number int, open bool) {
			b.accounts.Put(tx, accountKey{"a", number}, &account{Owner: "ada", Open: open})
		}
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) { put(tx, 9, true); put(tx, 5, false) }))
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) { put(tx, 9, false); put(tx, 5, true) }))
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) { put(tx, 5, false); put(tx, 1, true) }))
		var open []journal.Row[accountKey, account]
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) {
			put(tx, 1, false)
			put(tx, 2, true)
			open = b.accounts.Select(tx, "WHERE open = 1")
		}))
		if len(open) != 1 || open[0].Key.Number != 2 {
			t.Fatalf("open accounts: expected only number 2, got %+v", open)
		}
	})
}

// blockNextCommit blocks the writer in its next commit until release, so that later writes stay queued.
func blockNextCommit(t *testing.T, b *bank, h *hookedDB) (release func()) {
	blocked, released := make(chan struct{}), make(chan struct{})
	first := sync.OnceFunc(func() { close(blocked); <-released })
	h.commit = func(commit func() error) error { first(); return commit() }
	result := make(chan error, 1)
	go func() { result <- b.deposit("first", 1) }()
	<-blocked
	release = sync.OnceFunc(func() {
		if len(result) > 0 && <-result == nil {
			t.Error("expected the write to wait for its commit, got success")
		}
		close(released)
	})
	t.Cleanup(release)
	return release
}

func TestPermanentErrorFailsOnlyItsOwnCommand(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		b := openBank(t, config)
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				if err := b.deposit("good", 1); err != nil {
					t.Error(err)
				}
			})
			wg.Go(func() {
				if err := b.deposit("bad", 1e9); !errors.Is(err, database.ErrRejected) {
					t.Errorf("constraint violation: expected ErrRejected, got %v", err)
				}
			})
			wg.Go(func() {
				err := b.executeWrite(func(tx *journal.Tx) {
					_, _ = depositCommand{b, accountKey{"bad", 1}, 1}.Execute(tx)
					panic("bug")
				})
				if err == nil {
					t.Error("panicking command: expected an error, got success")
				}
			})
		}
		wg.Wait()
		b.expectTotal(t, "good", 20)
		b.expectTotal(t, "bad", 0)
	})
}

func TestWriteIsNotAcknowledgedOrVisibleBeforeCommit(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		h := &hookedDB{}
		b := openBank(t, h.installHooks(config))
		b.expectTotal(t, "first", 0)
		release := blockNextCommit(t, b, h)
		b.expectTotal(t, "first", 0)
		release()
		testkit.RequireNoError(t, b.deposit("first", 1))
		b.expectTotal(t, "first", 2)
	})
}

func TestWriteTimeoutIsReducedByReadWaitTime(t *testing.T) {
	config, h := testkit.NewSQLiteConfig(t), &hookedDB{}
	config.DatabaseTimeout = 8 * time.Second
	b, ctx := openBank(t, h.installHooks(config)), &requestContext{Context: t.Context()}
	h.afterRead = func() { time.Sleep(time.Millisecond) }
	if _, err := b.readTotal(ctx, "cold"); err != nil || ctx.state.WaitTime < time.Millisecond {
		t.Fatalf("wait time: expected at least 1ms, got %v with error %v", ctx.state.WaitTime, err)
	}
	ctx.state.WaitTime = config.DatabaseTimeout
	release := blockNextCommit(t, b, h)
	defer time.AfterFunc(config.DatabaseTimeout-time.Second, release).Stop()
	_, err := b.Execute(ctx, depositCommand{b, accountKey{"a", 1}, 1})
	expectErrorCode(t, "overloaded", err)
}

type largeCommand struct{ depositCommand }

func (largeCommand) SizeBytes() int { return 2 << 20 }

func TestCommandLargerThanQueueIsNotStarvedBySmallCommands(t *testing.T) {
	config, h, registry := testkit.NewSQLiteConfig(t), &hookedDB{}, prometheus.NewRegistry()
	config.QueueBytes, config.DatabaseTimeout, config.Metrics = 1<<20, time.Minute, registry
	b := openBank(t, h.installHooks(config))
	release, errs := blockNextCommit(t, b, h), make(chan error, 2)
	small := depositCommand{b, accountKey{"a", 1}, 1}
	for i, command := range []journal.Command[int64]{small, largeCommand{small}} {
		go func() { _, err := b.Execute(t.Context(), command); errs <- err }()
		testkit.WaitUntil(t, "the command is queued or rejected", func() bool {
			return len(errs) > 0 || sumMetric(t, registry, "throng_queue_depth") > float64(i)
		})
	}
	release()
	testkit.RequireNoError(t, errors.Join(<-errs, <-errs))
}

func TestFullQueueRejectsWritesAndTimedOutCommandNeverRuns(t *testing.T) {
	config, h := testkit.NewSQLiteConfig(t), &hookedDB{}
	config.QueueBytes, config.DatabaseTimeout = 1, time.Second
	b := openBank(t, h.installHooks(config))
	release := blockNextCommit(t, b, h)
	errs := make(chan error)
	for range 5 {
		go func() { errs <- b.deposit("a", 1) }()
	}
	for range 5 {
		expectErrorCode(t, "overloaded", <-errs)
	}
	release()
	testkit.WaitUntil(t, "the writer accepts a write", func() bool { return b.deposit("b", 1) == nil })
	b.expectTotal(t, "a", 0)
}

func TestConcurrentWritesShareCommits(t *testing.T) {
	h := &hookedDB{}
	b := openBank(t, h.installHooks(testkit.NewSQLiteConfig(t)))
	var commitCount atomic.Int64
	h.commit = func(commit func() error) error { commitCount.Add(1); return commit() }
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() { _ = b.deposit("a", 1) })
	}
	wg.Wait()
	b.expectTotal(t, "a", 1000)
	if commitCount.Load() > 250 {
		t.Fatalf("expected at most 250 commits for 1,000 writes, got %d", commitCount.Load())
	}
}

func TestInDoubtCommitIsAppliedExactlyOnce(t *testing.T) {
	for _, isCommitted := range []bool{true, false} {
		t.Run(fmt.Sprint("committed=", isCommitted), func(t *testing.T) {
			testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
				h := &hookedDB{}
				b := openBank(t, h.installHooks(config))
				testkit.RequireNoError(t, b.deposit("a", 10))
				b.expectTotal(t, "a", 10)
				var commitCount int
				h.commit = func(commit func() error) error {
					commitCount++
					if commitCount > 1 {
						return commit()
					}
					if isCommitted {
						_ = commit()
					}
					return database.ErrOutcomeUnknown
				}
				testkit.RequireNoError(t, b.deposit("a", 5))
				b.expectTotal(t, "a", 15)
				expectEqual(t, "commit count", 2, commitCount) // the second confirms or repeats the first
			})
		})
	}
}

func TestUnresolvedCommitReturnsOutcomeUnknown(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	config.DatabaseTimeout = time.Second
	b := openBank(t, h.installHooks(config))
	h.commit = func(func() error) error { return database.ErrOutcomeUnknown }
	expectErrorCode(t, "outcome_unknown", b.deposit("a", 1))
}

func TestCanceledContextDoesNotCancelWrite(t *testing.T) {
	b := openBank(t, testkit.NewPostgresConfig(t))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := b.Execute(ctx, depositCommand{b, accountKey{"a", 1}, 1})
	testkit.RequireNoError(t, err)
	b.expectTotal(t, "a", 1)
}

func TestStalledLockHolderIsTerminated(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	stalled, healthy := openBank(t, h.installHooks(config)), openBank(t, config)
	release := blockNextCommit(t, stalled, h)
	testkit.RequireNoError(t, healthy.deposit("first", 10))
	release()
	testkit.RequireNoError(t, stalled.deposit("first", 100))
	healthy.expectTotal(t, "first", 111)
}

func TestTimestampsIncreaseWhileNowFollowsClockBackward(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		var clock atomic.Int64
		config.Clock = func() time.Time { return time.UnixMicro(clock.Load()) }
		var last int64
		for _, micros := range []int64{5000, 5000, 1000, 9000} {
			clock.Store(micros)
			b := openBank(t, config)
			var timestamp, now int64
			testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) {
				timestamp, now = tx.NextTimestamp(), tx.Now()
				b.accounts.Put(tx, accountKey{}, &account{})
			}))
			expectEqual(t, "timestamp", max(last+1, micros), timestamp)
			expectEqual(t, "now", micros, now)
			last = timestamp
			b.close()
		}
	})
}

func TestTryResolveFromCacheSeesOtherNodesDespiteLocalReads(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	config.LocalReads = true
	b, other := openBank(t, config), openBank(t, config)
	isEmpty := func(s *journal.Snapshot) bool { return *b.totals.Get(s, "a") == 0 }
	if isResolved, err := b.TryResolveFromCache(t.Context(), isEmpty); !isResolved || err != nil {
		t.Fatalf("before the deposit: expected isResolved true, got %t with error %v", isResolved, err)
	}
	testkit.RequireNoError(t, other.deposit("a", 1))
	if isResolved, err := b.TryResolveFromCache(t.Context(), isEmpty); isResolved || err != nil {
		t.Fatalf("after the deposit: expected isResolved false, got %t with error %v", isResolved, err)
	}
}

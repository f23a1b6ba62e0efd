package journal_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

// Transfers keep the sum of all branches at zero, so the sum detects a torn snapshot and a lost or repeated update.
func TestSnapshotsStayConsistentDuringConcurrentLoadsEvictionsAndWrites(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		var branches []string
		for i := range 12 {
			branches = append(branches, fmt.Sprint(i))
		}
		config.Budget = cache.NewBudget(2000)
		nodes := []*bank{openBank(t, config)}
		if config.Database.URL != "" {
			nodes = append(nodes, openBank(t, config))
		}
		var wg sync.WaitGroup
		for worker := range 6 {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(worker)))
				for range 100 {
					b := nodes[random.IntN(len(nodes))]
					from, to := accountKey{branches[random.IntN(12)], 1}, accountKey{branches[random.IntN(12)], 2}
					err := b.executeWrite(func(tx *journal.Tx) {
						b.accounts.Put(tx, from, &account{Balance: getBalance(b.accounts.Get(tx, from)) - 7})
						b.accounts.Put(tx, to, &account{Balance: getBalance(b.accounts.Get(tx, to)) + 7})
					})
					sum, readErr := nodes[random.IntN(len(nodes))].readTotal(t.Context(), branches...)
					if err != nil || readErr != nil || sum != 0 {
						t.Errorf("expected sum 0, got %d with write error %v and read error %v", sum, err, readErr)
						return
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestWriteDuringLoadIsReplayed(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		h := &hookedDB{}
		b := openBank(t, h.installHooks(config))
		testkit.RequireNoError(t, b.deposit("a", 1))
		h.afterRead = sync.OnceFunc(func() { _ = b.deposit("a", 10) })
		b.expectTotal(t, "a", 11)
	})
}

func TestConcurrentMissesShareOneLoad(t *testing.T) {
	h := &hookedDB{}
	b := openBank(t, h.installHooks(testkit.NewSQLiteConfig(t)))
	var loadCount atomic.Int64
	h.afterRead = func() { loadCount.Add(1) }
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() { _, _ = b.readTotal(t.Context(), "a", "b", "c") })
	}
	wg.Wait()
	expectEqual(t, "load count", 1, loadCount.Load())
}

func TestReadAfterWriteAcrossNodes(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	nodes := []*bank{openBank(t, config), openBank(t, config)}
	for i := range 100 {
		testkit.RequireNoError(t, nodes[i%2].deposit("a", 1))
		nodes[(i+1)%2].expectTotal(t, "a", int64(i+1))
	}
}

type requestContext struct {
	context.Context
	state journal.RequestState
}

func (c *requestContext) isStale() bool { return c.state.Staleness != nil }

func (c *requestContext) Value(key any) any {
	if key == (journal.RequestStateKey{}) {
		return &c.state
	}
	return nil
}

func addPollFailureSwitch(h *hookedDB) *atomic.Bool {
	var isDisconnected atomic.Bool
	h.poll = func() error {
		if isDisconnected.Load() {
			return errors.New("no route")
		}
		return nil
	}
	return &isDisconnected
}

func TestCachedReadsSucceedDuringOutageAndAreMarkedStale(t *testing.T) {
	h := &hookedDB{}
	isDisconnected := addPollFailureSwitch(h)
	b := openBank(t, h.installHooks(testkit.NewPostgresConfig(t)))
	testkit.RequireNoError(t, b.deposit("warm", 3))
	b.expectTotal(t, "warm", 3)

	isDisconnected.Store(true)
	ctx := &requestContext{Context: t.Context()}
	if total, err := b.readTotal(ctx, "warm"); total != 3 || err != nil || !ctx.isStale() {
		t.Fatalf("cached read: expected a stale total of 3, got %d with error %v and isStale %t", total, err, ctx.isStale())
	}
	_, err := b.readTotal(t.Context(), "cold")
	expectErrorCode(t, "unavailable", err)
	isDisconnected.Store(false)
	testkit.WaitUntil(t, "reads are no longer stale", func() bool {
		ctx := &requestContext{Context: t.Context()}
		_, err := b.readTotal(ctx, "cold")
		return err == nil && !ctx.isStale()
	})
}

func TestOutageAfterHeadQueryFallsBackToStaleRead(t *testing.T) {
	for name, isUnresponsive := range map[string]bool{"error": false, "timeout": true} {
		t.Run(name, func(t *testing.T) {
			config, h := testkit.NewPostgresConfig(t), &hookedDB{}
			config.DatabaseTimeout = 2 * time.Second
			isDisconnected := addPollFailureSwitch(h)
			h.read = func() error {
				isDisconnected.Store(true)
				if isUnresponsive {
					<-t.Context().Done()
				}
				return errors.New("no route")
			}
			b, ctx := openBank(t, h.installHooks(config)), &requestContext{Context: t.Context()}
			err := b.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
				if !s.IsStale() {
					b.totals.Get(s, "optional")
				}
				return nil
			})
			if err != nil || !ctx.isStale() {
				t.Fatalf("expected a stale read, got error %v and isStale %t", err, ctx.isStale())
			}
		})
	}
}

func TestNodeReloadsAfterUnappliedEntriesArePruned(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	isDisconnected := addPollFailureSwitch(h)
	lagging := openBank(t, h.installHooks(config))
	lagging.expectTotal(t, "a", 0)
	isDisconnected.Store(true)

	config.Retention = 50 * time.Millisecond
	writer := openBank(t, config)
	for range 3 {
		testkit.RequireNoError(t, writer.deposit("a", 1))
	}
	testkit.WaitUntil(t, "only an empty entry is left", func() bool {
		var entries, bytes int64
		testkit.RequireNoError(t, writer.Query(t.Context(), database.Statement{
			SQL:  "SELECT count(*), max(length(changes)) FROM bank_journal",
			Scan: func(r database.Row) { entries, bytes = r.Int(0), r.Int(1) },
		}))
		return entries == 1 && bytes == 0
	})
	isDisconnected.Store(false)
	testkit.WaitUntil(t, "the node has reloaded", func() bool {
		total, _ := lagging.readTotal(t.Context(), "a")
		return total == 3
	})
}

func TestNodeDetectsDivergedHistoryOfSameLength(t *testing.T) {
	h := &hookedDB{}
	b := openBank(t, h.installHooks(testkit.NewPostgresConfig(t)))
	testkit.RequireNoError(t, b.deposit("a", 1))
	b.expectTotal(t, "a", 1)
	testkit.RequireNoError(t, h.DB.Poll(t.Context(),
		database.Statement{SQL: "UPDATE accounts SET balance = 42"},
		database.Statement{SQL: "UPDATE bank_journal SET tag = 0 WHERE seq = 1"}))
	b.expectTotal(t, "a", 42)
}

func TestCachesShareBudgetAndLargeCacheDoesNotEvictSmallCache(t *testing.T) {
	const budget = 200_000
	config, registry, h := testkit.NewSQLiteConfig(t), prometheus.NewRegistry(), &hookedDB{}
	config.Budget, config.Metrics = cache.NewBudget(budget), registry
	b := openBank(t, h.installHooks(config))
	b.expectTotal(t, "small", 0)
	testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) {
		for i := range 2000 {
			b.accounts.Insert(tx, accountKey{"large", i}, &account{Note: make([]byte, 1000)})
		}
	}))
	h.afterRead = func() { t.Error("expected a cache hit for the small cache, got a load") }
	b.expectTotal(t, "small", 0)

	bytes := sumMetric(t, registry, "throng_cache_bytes")
	if bytes < budget/2 || bytes > budget*1.05 {
		t.Fatalf("cache size: expected about %d bytes, got %.0f", budget, bytes)
	}
}

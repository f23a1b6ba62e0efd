package journal_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

const (
	countAccounts = "SELECT count(*) FROM accounts"
	sumBalances   = "SELECT CAST(sum(balance) AS BIGINT) FROM accounts"
)

// forEachTableKind runs test with a cached and an uncached accounts table, on each database. Branch "a" has rowCount
// accounts and branch "b" has one, each with a balance of 1. commitCount counts the later commits.
func forEachTableKind(t *testing.T, rowCount int, test func(t *testing.T, b *bank, commitCount *atomic.Int64)) {
	for name, isCached := range map[string]bool{"cached": true, "uncached": false} {
		t.Run(name, func(t *testing.T) {
			testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
				h, commitCount := &hookedDB{}, new(atomic.Int64)
				b := openEmptyBank(t, h.installHooks(config), bankSchema)
				if isCached {
					b.declareAccounts()
				} else {
					b.accounts = journal.NewTable[accountKey, account](b.Journal, journal.TableSpec{Name: "accounts"})
				}
				b.Start()
				testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) {
					b.accounts.Insert(tx, accountKey{"b", 0}, &account{Balance: 1})
					for i := range rowCount {
						b.accounts.Insert(tx, accountKey{"a", i}, &account{Balance: 1})
					}
				}))
				h.commit = func(commit func() error) error {
					commitCount.Add(1)
					return commit()
				}
				if isCached {
					b.expectTotal(t, "a", int64(rowCount))
				}
				test(t, b, commitCount)
			})
		})
	}
}

func TestDeleteInChunksDeletesMatchingRowsInSeveralCommits(t *testing.T) {
	forEachTableKind(t, 2*journal.ChunkRowCount+1, func(t *testing.T, b *bank, commitCount *atomic.Int64) {
		testkit.RequireNoError(t, b.accounts.DeleteInChunks(t.Context(), "WHERE branch = $1", "a"))
		expectEqual(t, "commit count", 3, commitCount.Load())
		expectEqual(t, "remaining rows", 1, b.queryInteger(t, countAccounts))
		var deleted *account
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) { deleted = b.accounts.Get(tx, accountKey{"a", 0}) }))
		expectEqual(t, "deleted row", nil, deleted)
		if b.totals != nil {
			b.expectTotal(t, "a", 2*journal.ChunkRowCount+1) // OnApply subtracted only zero balances
		}
	})
}

func TestDeleteInChunksDoesNotCommitIfNoRowMatches(t *testing.T) {
	forEachTableKind(t, 1, func(t *testing.T, b *bank, commitCount *atomic.Int64) {
		testkit.RequireNoError(t, b.accounts.DeleteInChunks(t.Context(), "WHERE branch = $1", "absent"))
		expectEqual(t, "commit count", 0, commitCount.Load())
	})
}

func TestDeleteChunkCombinesWithOtherChangesInItsBatch(t *testing.T) {
	forEachTableKind(t, 4, func(t *testing.T, b *bank, _ *atomic.Int64) {
		var hasMore [2]bool
		var deleted *account
		testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) {
			b.accounts.Put(tx, accountKey{"a", 4}, &account{Balance: 1000})
			hasMore[0] = b.accounts.DeleteChunk(tx, 2, "WHERE branch = $1 ORDER BY number", "a")
			hasMore[1] = b.accounts.DeleteChunk(tx, 4, "WHERE branch = $1", "a")
			deleted = b.accounts.Get(tx, accountKey{"a", 1})
			b.accounts.Put(tx, accountKey{"a", 0}, &account{Balance: 10})     // its deletion is already flushed
			b.accounts.Insert(tx, accountKey{"a", 2}, &account{Balance: 100}) // its deletion is still buffered
		}))
		expectEqual(t, "hasMore", [2]bool{true, false}, hasMore)
		expectEqual(t, "deleted row", nil, deleted)
		expectEqual(t, "remaining rows", 3, b.queryInteger(t, countAccounts))
		expectEqual(t, "sum of balances", 111, b.queryInteger(t, sumBalances))
		if b.totals != nil {
			b.expectTotal(t, "a", 110)
		}
	})
}

func TestExecuteInChunksStopsWhenContextIsCanceled(t *testing.T) {
	b := openBank(t, testkit.NewSQLiteConfig(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := b.ExecuteInChunks(ctx, func(tx *journal.Tx) bool {
		total, _ := depositCommand{b, accountKey{"a", 1}, 1}.Execute(tx)
		if total == 2 {
			cancel()
		}
		return total < 5
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("expected context.Canceled, got %v", err)
	}
	b.expectTotal(t, "a", 2)
}

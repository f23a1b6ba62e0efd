package journal_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

// openBankWithColdCaches returns a bank whose branches "a" and "b" have totals 1 and 2, and counts its loads.
func openBankWithColdCaches(t *testing.T) (b *bank, loadCount *atomic.Int64) {
	config, h, loadCount := testkit.NewSQLiteConfig(t), &hookedDB{}, new(atomic.Int64)
	b = openBank(t, config)
	testkit.RequireNoError(t, b.deposit("a", 1))
	testkit.RequireNoError(t, b.deposit("b", 2))
	b.close()
	h.afterRead = func() { loadCount.Add(1) }
	return openBank(t, h.installHooks(config)), loadCount
}

func TestGetAbortsReadOnMissAndReadRetries(t *testing.T) {
	b, loadCount := openBankWithColdCaches(t)
	var startCount, finishCount, sum int64
	testkit.RequireNoError(t, b.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
		startCount++
		sum = *b.totals.Get(s, "a") + b.accounts.Read(s, accountKey{"b", 1}).Balance
		finishCount++
		return nil
	}))
	expectEqual(t, "sum", 3, sum)
	expectEqual(t, "started runs", 3, startCount)
	expectEqual(t, "finished runs", 1, finishCount)
	expectEqual(t, "load count", 2, loadCount.Load())
}

func TestAbsentRowIsNilAndIsCached(t *testing.T) {
	b, loadCount := openBankWithColdCaches(t)
	for range 2 {
		row := &account{}
		testkit.RequireNoError(t, b.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
			row = b.accounts.Read(s, accountKey{"absent", 1})
			return nil
		}))
		expectEqual(t, "row", nil, row)
	}
	expectEqual(t, "load count", 1, loadCount.Load())
}

func TestMissesOfOneRunShareOneLoad(t *testing.T) {
	b, loadCount := openBankWithColdCaches(t)
	var sum int64
	testkit.RequireNoError(t, b.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
		first, second, row := b.totals.Lookup(s, "a"), b.totals.Lookup(s, "b"), b.accounts.Lookup(s, accountKey{"b", 1})
		sum = *first.Value() + *second.Value() + row.Value().Balance
		return nil
	}))
	expectEqual(t, "sum", 5, sum)
	expectEqual(t, "load count", 1, loadCount.Load())
}

func TestMissUnderExclusiveLockRetries(t *testing.T) {
	b, _ := openBankWithColdCaches(t)
	var total int64
	testkit.RequireNoError(t, b.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
		if s.RequestExclusiveLock() {
			total = *b.totals.Get(s, "b")
		}
		return nil
	}))
	expectEqual(t, "total", 2, total)
}

func TestOtherPanicsPropagateAndReleaseLock(t *testing.T) {
	b, _ := openBankWithColdCaches(t)
	for name, read := range map[string]func(*journal.Snapshot){
		"without a miss": func(*journal.Snapshot) { panic("bug") },
		"after a miss": func(s *journal.Snapshot) {
			if b.totals.Lookup(s, "a").IsMiss() {
				panic([]string{"a value that is not comparable"})
			}
		},
		"Value without a requested load": func(s *journal.Snapshot) { b.totals.Find(s, "b").Value() },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				expectEqual(t, "has panicked", true, recover() != nil)
				testkit.RequireNoError(t, b.deposit("c", 1))
			}()
			_ = b.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
				read(s)
				return nil
			})
		})
	}
}

func TestMissInCommandFailsThatCommand(t *testing.T) {
	b, _ := openBankWithColdCaches(t)
	err := b.executeWrite(func(tx *journal.Tx) {
		b.accounts.Put(tx, accountKey{"a", 2}, &account{Balance: 10})
		b.totals.Get(tx.Snapshot, "a")
	})
	if err == nil || !strings.Contains(err.Error(), "cache miss") {
		t.Fatalf("expected an error about the cache miss, got %v", err)
	}
	testkit.RequireNoError(t, b.deposit("a", 1))
	b.expectTotal(t, "a", 2)
}

func TestReadWithoutMissDoesNotAllocate(t *testing.T) {
	b, _ := openBankWithColdCaches(t)
	b.expectTotal(t, "a", 1)
	read := func(s *journal.Snapshot) error {
		b.totals.Get(s, "a")
		return nil
	}
	expectEqual(t, "allocations", 0, testing.AllocsPerRun(1000, func() { _ = b.ReadSnapshot(t.Context(), read) }))
}

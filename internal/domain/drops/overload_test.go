package drops

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestSoldOutClaimsDoNotQueryTheDatabase(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		spy := spyOnDatabase(&config)
		n := openNode(t, config)
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(1000), HoldSeconds: int64Pointer(3600)})
		n.claimUserRange("d", 0, 1000)
		testkit.RequireNoError(t, n.processDueDrops(t.Context()))
		before := spy.callCount.Load()
		for i, result := range n.claimUserRange("d", 0, 100_000) {
			if (result.Err == nil) != (i < 1000) || result.Value.IsCreated {
				t.Fatalf("user %d: expected the existing claim below 1000 and an error from there, got %+v", i, result)
			}
		}
		results := runConcurrently(500, func(i int) string { return n.claimUnit("d", fmt.Sprint("new-user", i)) })
		n.expectEqual(results[0]+" "+results[499], "sold_out sold_out")
		callCount := spy.callCount.Load() - before
		if callCount > 0 {
			t.Fatalf("expected 0 database calls, got %d", callCount)
		}
	})
}

func TestDropLargerThanTheBudgetStaysExactAndWithinIt(t *testing.T) {
	const budget, claims = 64 << 10, 12_000
	config := testkit.NewSQLiteConfig(t)
	config.Budget = cache.NewBudget(budget)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(claims)})
	for from := 0; from < claims; from += 4000 {
		n.claimUserRange("d", from, from+4000)
	}
	for i, result := range n.claimUserRange("d", claims-1000, claims+1000) {
		c := result.Value.Claim
		if (c != nil) != (i < 1000) || c != nil && c.Position != int64(claims-999+i) {
			t.Fatalf("item %d: expected the existing claim below 1000 and none from there, got %+v", i, result)
		}
	}
	testkit.RequireNoError(t, n.journal.ReadSnapshot(t.Context(), func(snapshot *journal.Snapshot) error {
		sizeBytes := n.claimantFilters.Get(snapshot, 1).sizeBytes()
		if sizeBytes > budget/4 {
			t.Errorf("claimant filter: expected at most %d bytes, got %d", budget/4, sizeBytes)
		}
		return nil
	}))
}

func TestLargeBacklogIsProcessedInChunksWithExactResults(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		config.DatabaseTimeout = 10 * time.Minute
		clock := useFakeClock(&config)
		n := openNode(t, config)
		n.putDrop("d", wire.NewDrop{
			Quantity: int64Pointer(2500), HoldSeconds: int64Pointer(60), Waitlist: true, RedeemUntil: clock.timeAfter(100 * time.Second),
		})
		n.claimUserRange("d", 0, 9000)
		clock.advance(61 * time.Second)
		results := n.claimUserRange("d", 8999, 9001)
		n.expectEqual(summarizeResult(results[0].Value, results[0].Err), "d#9000 u8999 waiting ahead=3999")
		n.expectEqual(summarizeResult(results[1].Value, results[1].Err), "new d#9001 u9000 waiting ahead=4000")

		n.expectEqual(summarizeDrop(n.Patch(t.Context(),
			"d", wire.DropPatch{Quantity: wire.Set[int64](4000)})), "sold_out: 4000 claimed, 0 redeemed, 0 remaining, 2501 waiting")
		n.expectEqual(summarizeClaim(n.GetLatestClaim(t.Context(), "d", "u6499")), "d#6500 u6499 held until 12:01:40.000")

		clock.advance(time.Minute)
		n.expectEqual(n.getDrop("d"), "closed: 0 claimed, 0 redeemed, 4000 remaining, 0 waiting")
		n.expectEqual(summarizeClaim(n.Redeem(t.Context(), "d", wire.Redemption{User: new("u6499"), Reference: "r"})), "not_held")
		n.expectEqual(n.claimUnit("d", "u9000"), "closed")
		// Reopening must not reactivate an expired claim.
		n.expectEqual(summarizeDrop(n.Patch(t.Context(),
			"d", wire.DropPatch{RedeemUntil: wire.Clear[time.Time]()})), "open: 0 claimed, 0 redeemed, 4000 remaining, 0 waiting")
		changes, _ := n.readChangesAfter("", 1000)
		n.expectEqual(fmt.Sprint(len(changes), n.countRows("drops_claims WHERE state = 4")), fmt.Sprint(9001+4000+9001, 9001))
	})
}

func TestBacklogInOneDropDoesNotDelayAnother(t *testing.T) {
	const holdCount = 8 * maxDueWorkPerDrop
	config := testkit.NewSQLiteConfig(t)
	clock, spy := useFakeClock(&config), spyOnDatabase(&config)
	n := openNode(t, config)
	n.putDrop("busy", wire.NewDrop{Quantity: int64Pointer(holdCount), HoldSeconds: int64Pointer(1)})
	n.putDrop("idle", wire.NewDrop{Quantity: int64Pointer(1)})
	n.claimUserRange("busy", 0, holdCount)

	// Each transaction waits for a permit, so that the backlog cannot finish before the claim is queued.
	permits := make(chan struct{})
	defer close(permits)
	spy.onBegin.Store(new(func() { <-permits }))
	clock.advance(time.Minute)
	permits <- struct{}{}
	result := make(chan string)
	go func() { result <- n.claimUnit("idle", "ada") }()
	for {
		select {
		case actual := <-result:
			n.expectEqual(actual, "new idle#1 ada held")
			if n.countRows("drops_claims WHERE state = 4") == holdCount {
				t.Fatal("expected the claim to commit before the last expiration, got it after")
			}
			return
		case <-time.After(50 * time.Millisecond):
			select {
			case permits <- struct{}{}:
			default:
			}
		}
	}
}

func TestFullQueueRejectsWritesAndStillReturnsSoldOut(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.QueueBytes = 10 * 256
	spy := spyOnDatabase(&config)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(100)})
	n.putDrop("empty", wire.NewDrop{Quantity: int64Pointer(0)})

	stalled := make(chan struct{})
	resume := sync.OnceFunc(func() { close(stalled) })
	defer resume()
	spy.onBegin.Store(new(func() { <-stalled }))
	results := make(chan string, 50)
	for i := range cap(results) {
		go func() { results <- n.claimUnit("d", fmt.Sprint("u", i)) }()
	}
	for range 40 {
		n.expectEqual(<-results, "overloaded")
	}
	n.expectEqual(n.claimUnit("empty", "ada"), "sold_out")
	resume()
	for range 10 {
		<-results
	}
	n.expectEqual(n.getDrop("d"), "open: 10 claimed, 0 redeemed, 90 remaining, 0 waiting")
}

func TestLargeClaimantFilterLoadsWithoutBlockingClaims(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	spy := spyOnDatabase(&config)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(2)})
	n.claimUserRange("d", 0, 1)
	testkit.RequireNoError(t, n.journal.ExecuteInChunks(t.Context(), func(tx *journal.Tx) bool {
		drop := n.openDrop(tx, "d")
		drop.LastPosition = maxBlockingFilterClaims + 1
		drop.saveDrop()
		return false
	}))
	n.stop()
	n = openNode(t, config)
	n.expectEqual(n.claimUnit("d", "u0"), "d#1 u0 held")
	n.expectEqual(n.claimUnit("d", "u1"), "new d#200002 u1 held")
	newUserCount := 0
	testkit.WaitUntil(t, "sold_out is resolved without a database call", func() bool {
		before := spy.callCount.Load()
		newUserCount++
		n.expectEqual(n.claimUnit("d", fmt.Sprint("new-user", newUserCount)), "sold_out")
		return spy.callCount.Load() == before
	})
	n.expectEqual(n.claimUnit("d", "u1"), "d#200002 u1 held")
}

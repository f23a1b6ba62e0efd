package drops

import (
	"fmt"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestCloseKeepsPromotionsThatWereDue(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		config.DatabaseTimeout = 10 * time.Minute
		clock, spy := useFakeClock(&config), spyOnDatabase(&config)
		n := openNode(t, config)
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(0), Waitlist: true})
		n.claimUserRange("d", 0, 6000)
		// The edit's transaction runs before ClosesAt, and every later one after it.
		patch := wire.DropPatch{Quantity: wire.Set[int64](2500), ClosesAt: wire.Set(*clock.timeAfter(90 * time.Second))}
		spy.onBegin.Store(new(func() { clock.advance(time.Minute) }))
		n.expectEqual(summarizeDrop(n.Patch(t.Context(),
			"d", patch)), "sold_out: 2500 claimed, 0 redeemed, 0 remaining, 3500 waiting")
		clock.advance(time.Minute)
		n.expectEqual(n.claimUnit("d", "u2499"), "d#2500 u2499 held")
		// Waiting rows are still being expired, but a unit freed after ClosesAt must not promote one.
		testkit.RequireNoError(t, n.Release(t.Context(), "d", "u0", 0))
		n.expectEqual(n.getDrop("d"), "closed: 2499 claimed, 0 redeemed, 1 remaining, 0 waiting")
		n.expectEqual(summarizeClaim(n.GetLatestClaim(t.Context(), "d", "u2500")), "d#2501 u2500 expired")
		testkit.RequireNoError(t, n.processDueDrops(t.Context()))
		n.expectEqual(fmt.Sprint(n.countRows("drops_claims WHERE state = 1"), n.countRows("drops_claims WHERE state = 4")), "2499 3500")
	})
}

func TestOnlyHoldsThatExpiredBeforeClosePromote(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	clock := useFakeClock(&config)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{
		Quantity: int64Pointer(2), HoldSeconds: int64Pointer(60), Waitlist: true, ClosesAt: clock.timeAfter(time.Minute + 30*time.Millisecond),
	})
	n.claimUserRange("d", 0, 1)
	clock.advance(time.Second)
	n.claimUserRange("d", 1, 4)
	clock.advance(119 * time.Second)
	n.expectEqual(summarizeClaim(n.GetLatestClaim(t.Context(), "d", "u2")), "d#3 u2 held until 12:03:00.000")
	n.expectEqual(summarizeClaim(n.GetLatestClaim(t.Context(), "d", "u3")), "d#4 u3 expired")
	n.expectEqual(n.getDrop("d"), "closed: 1 claimed, 0 redeemed, 1 remaining, 0 waiting")
}

func TestBatchOfReleasesPromotesInOneTransaction(t *testing.T) {
	const holdCount = 3 * maxDueWorkPerDrop
	config := testkit.NewSQLiteConfig(t)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(holdCount), Waitlist: true})
	n.claimUserRange("d", 0, 2*holdCount)
	releases := make([]journal.Command[ClaimResult], holdCount)
	for i := range releases {
		releases[i] = &releaseCommand{claimCommand: claimCommand{n.Drops, "d", fmt.Sprint("u", i)}}
	}
	results, err := n.journal.ExecuteAll(t.Context(), releases)
	testkit.RequireNoError(t, err)
	for _, result := range results {
		testkit.RequireNoError(t, result.Err)
	}
	n.expectEqual(n.getDrop("d"), "sold_out: 3000 claimed, 0 redeemed, 0 remaining, 0 waiting")
}

func TestNoRetryStartsThatCouldEndAfterFiveSeconds(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.DatabaseTimeout = 4 * time.Second
	n := openNode(t, config)
	attemptCount := 0
	command := journal.CommandFunc[bool](func(*journal.Tx) (bool, error) {
		attemptCount++
		return false, errExpirationBacklog
	})
	startTime := time.Now().Add(n.store.DatabaseTimeout - 5*time.Second)
	_, err := journal.GetSingleResult(n.executeAllWithRetry(t.Context(), startTime, []journal.Command[bool]{command}))
	n.expectEqual(fmt.Sprint(summarizeError(err), " after ", attemptCount), "overloaded after 1")
}

func TestLargeWaitlistIsLoadedOnlyForItsMembers(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(1), Waitlist: true})
	n.claimUserRange("d", 0, maxEagerWaitlistLength+2)
	n.stop()
	n = openNode(t, config)
	isWaitlistCached := func() (result string) {
		testkit.RequireNoError(t, n.journal.ReadSnapshot(t.Context(), func(*journal.Snapshot) error {
			result = fmt.Sprint(!n.waitlists.Peek(1).IsMiss())
			return nil
		}))
		return result
	}
	n.expectEqual(n.claimUnit("d", "u0"), "d#1 u0 held")
	n.expectEqual(n.claimUnit("d", "ada"), "new d#10003 ada waiting ahead=10001")
	n.expectEqual(isWaitlistCached(), "false")
	results, err := n.WriteClaims(t.Context(), []wire.ClaimItem{{Drop: "d", User: "bo"}, {Drop: "d", User: "u7"}})
	testkit.RequireNoError(t, err)
	n.expectEqual(summarizeResult(results[1].Value, results[1].Err), "d#8 u7 waiting ahead=6")
	n.expectEqual(isWaitlistCached(), "true")
}

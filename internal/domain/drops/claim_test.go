package drops

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// runConcurrently runs count calls in parallel and returns their results, sorted.
func runConcurrently(count int, call func(i int) string) []string {
	results := make([]string, count)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = call(i) })
	}
	calls.Wait()
	slices.Sort(results)
	return results
}

func TestTwoUsersOnTwoNodesCannotShareTheLastUnit(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	nodes := []node{openNode(t, config), openNode(t, config)}
	for round := range int64(20) {
		id := fmt.Sprint("d", round)
		nodes[0].putDrop(id, wire.NewDrop{Quantity: int64Pointer(1)})
		results := runConcurrently(2, func(i int) string { return nodes[i].claimUnit(id, fmt.Sprint("u", i)) })
		if results[1] != "sold_out" || nodes[0].countRows("drops_claims") != round+1 {
			t.Fatalf("expected one sold_out and %d rows, got %q and %d rows", round+1, results, nodes[0].countRows("drops_claims"))
		}
		nodes[1].expectEqual(nodes[1].getDrop(id), "sold_out: 1 claimed, 0 redeemed, 0 remaining, 0 waiting")
	}
}

func TestConcurrentClaimsByOneUserCreateOneClaim(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config)
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(100), HoldSeconds: int64Pointer(600)})
		results := runConcurrently(50, func(int) string {
			result, err := n.Claim(t.Context(), "d", "ada")
			return fmt.Sprint(result.Claim, err)
		})
		n.expectEqual(results[0], results[49])
		n.expectEqual(n.getDrop("d"), "open: 1 claimed, 0 redeemed, 99 remaining, 0 waiting")
	})
}

func TestClaimRetryAfterSellOutReturnsExistingClaim(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(2)})
	original := n.claimUserRange("d", 0, 3)[0].Value.Claim
	for range 2 {
		retry, err := n.Claim(t.Context(), "d", "u0")
		if err != nil || retry.IsCreated || !reflect.DeepEqual(retry.Claim, original) {
			t.Fatalf("expected %+v, got %+v and error %v", original, retry.Claim, err)
		}
		n.stop()
		n = openNode(t, config)
	}
}

func TestConcurrentRedemptionsOfOneCodeSucceedOnce(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config)
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(20)})
		for _, held := range n.claimUserRange("d", 0, 20) {
			n.expectEqual(fmt.Sprint(runConcurrently(2, func(i int) string {
				_, err := n.Redeem(t.Context(), "d", wire.Redemption{Code: &held.Value.Claim.Code, Reference: fmt.Sprint("order", i)})
				return summarizeError(err)
			})), "[already_redeemed ok]")
		}
	})
}

func TestCodeWithWrongSecretMatchesNoClaim(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(2), Waitlist: true})
	secret, _ := parseCode(n.claimUserRange("d", 0, 3)[0].Value.Claim.Code)
	for _, wrongCode := range []string{formatCode(secret^1, 1), formatCode(secret, 2), formatCode(0, 3), formatCode(secret, 4)} {
		n.expectEqual(summarizeClaim(n.Redeem(t.Context(), "d", wire.Redemption{Code: &wrongCode, Reference: "r"})), "not_found")
		page, err := n.ListClaims(t.Context(), "d", ClaimFilter{Code: &wrongCode}, "", 10)
		if err != nil || len(page.Items) > 0 {
			t.Fatalf("code %s: expected no claims, got %v and error %v", wrongCode, page.Items, err)
		}
	}
}

func TestRepeatedReleaseFreesOneUnit(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(2)})
	n.claimUserRange("d", 0, 2)
	release := func(int) string { return summarizeError(n.Release(t.Context(), "d", "u0", 0)) }
	n.expectEqual(fmt.Sprint(runConcurrently(2, release)), "[ok ok]")
	n.expectEqual(n.getDrop("d"), "open: 1 claimed, 0 redeemed, 1 remaining, 0 waiting")
}

func TestRefundIsIdempotentOnlyWithTheSameReference(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(1), Waitlist: true})
	n.claimUserRange("d", 0, 2)
	refund := func(user, reference string) string {
		return summarizeClaim(n.Refund(t.Context(), "d", wire.Redemption{User: &user, Reference: reference}))
	}
	n.expectEqual(refund("u0", "r"), "not_redeemed")
	n.expectEqual(refund("u1", "r"), "not_redeemed")
	n.expectEqual(summarizeClaim(n.Redeem(t.Context(), "d", wire.Redemption{User: new("u0"), Reference: "r"})), "d#1 u0 redeemed for r")
	n.expectEqual(refund("u0", "r"), "d#1 u0 held")
	n.expectEqual(refund("u0", "r"), "d#1 u0 held")
	n.expectEqual(refund("u0", "other"), "not_redeemed")
	testkit.RequireNoError(t, n.Release(t.Context(), "d", "u0", 0))
	n.expectEqual(refund("u0", "r"), "d#1 u0 released")
	n.expectEqual(refund("u0", "other"), "not_redeemed")
}

func TestZeroTimeIsEncoded(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	result, _, err := n.Put(t.Context(), "d", wire.NewDrop{Quantity: int64Pointer(1), ClosesAt: &time.Time{}})
	testkit.RequireNoError(t, err)
	text, err := json.Marshal(result)
	testkit.RequireNoError(t, err)
	n.expectEqual(string(text),
		`{"id":"d","quantity":1,"closes_at":"0001-01-01T00:00:00Z","claimed":0,"redeemed":0,"remaining":1,"waiting":0,"state":"closed"}`)
}

func TestDeadlinesAreExactToTheMicrosecond(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	clock := useFakeClock(&config)
	n := openNode(t, config)
	n.putDrop("d", wire.NewDrop{
		Quantity: int64Pointer(9), HoldSeconds: int64Pointer(60), OpensAt: clock.timeAfter(time.Minute), ClosesAt: clock.timeAfter(2 * time.Minute),
	})
	clock.advance(time.Minute - time.Microsecond)
	n.expectEqual(n.claimUnit("d", "a"), "not_open")
	clock.advance(time.Microsecond)
	n.expectEqual(n.claimUnit("d", "a"), "new d#1 a held until 12:02:00.000")
	clock.advance(time.Minute - time.Microsecond)
	n.expectEqual(n.claimUnit("d", "a"), "d#1 a held until 12:02:00.000")
	n.expectEqual(n.claimUnit("d", "b"), "new d#2 b held until 12:02:59.999")
	clock.advance(time.Microsecond)
	n.expectEqual(n.claimUnit("d", "a"), "closed")
	n.expectEqual(summarizeClaim(n.Redeem(t.Context(), "d", wire.Redemption{User: new("b"), Reference: "r"})), "d#2 b redeemed for r")
}

func TestDatabaseConstraintsRejectRuleViolations(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config)
		n.putDrop("full", wire.NewDrop{Quantity: int64Pointer(1)})
		n.putDrop("available", wire.NewDrop{Quantity: int64Pointer(9)})
		n.claimUserRange("full", 0, 1)
		n.claimUserRange("available", 0, 1)
		for name, bypass := range map[string]func(*journal.Tx){
			"an oversell":         func(tx *journal.Tx) { n.openDrop(tx, "full").insertClaim("u1", stateHeld, claimEntry{}) },
			"a second live claim": func(tx *journal.Tx) { n.openDrop(tx, "available").insertClaim("u0", stateWaiting, claimEntry{}) },
			"a live claim superseded": func(tx *journal.Tx) {
				drop := n.openDrop(tx, "available")
				drop.insertClaim("u0", stateHeld, drop.getLatestClaim("u0"))
			},
		} {
			err := n.journal.ExecuteInChunks(t.Context(), func(tx *journal.Tx) bool { bypass(tx); return false })
			if !errors.Is(err, database.ErrRejected) || n.countRows("drops_claims") != 2 {
				t.Errorf("%s: expected ErrRejected and 2 claims, got %v and %d claims", name, err, n.countRows("drops_claims"))
			}
		}
	})
}

func TestEraseUserRemovesTheIDFromClaimsAndChanges(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config)
		var items []wire.ClaimItem
		for _, id := range []string{"held", "redeemed", "deleted"} {
			n.putDrop(id, wire.NewDrop{Quantity: int64Pointer(1), Waitlist: true})
			for range erasedClaimsPerChunk {
				items = append(items, wire.ClaimItem{Drop: id, User: "ada"}, wire.ClaimItem{Drop: id, User: "ada", Delete: true})
			}
			items = append(items, wire.ClaimItem{Drop: id, User: "ada"}, wire.ClaimItem{Drop: id, User: "bo"})
		}
		_, err := n.WriteClaims(t.Context(), items)
		testkit.RequireNoError(t, err)
		_, err = n.Redeem(t.Context(), "redeemed", wire.Redemption{User: new("ada"), Reference: "r"})
		testkit.RequireNoError(t, errors.Join(err, n.Delete(t.Context(), "deleted", true), n.EraseUser(t.Context(), "ada")))

		changes, _ := n.readChangesAfter("", 1000)
		isInChanges := slices.ContainsFunc(changes, func(c wire.Claim) bool { return c.User == "ada" })
		if n.countRows("drops_claims WHERE user_id = 'ada'") > 0 || isInChanges {
			t.Fatal("expected no claim or change with user ada, got at least one")
		}
		n.expectEqual(n.claimUnit("held", "bo"), "held#202 bo held")
		n.expectEqual(n.getDrop("redeemed"), "sold_out: 1 claimed, 1 redeemed, 0 remaining, 1 waiting")
		n.expectEqual(n.claimUnit("redeemed", "ada"), "new redeemed#203 ada waiting ahead=1")
	})
}

func TestChangesAndDeletedDropsArePurgedAfter24Hours(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		clock := useFakeClock(&config)
		n := openNode(t, config)
		_, startCursor := n.readChangesAfter("", 10)
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(5000)})
		n.claimUserRange("d", 0, 2*journal.ChunkRowCount+1)
		testkit.RequireNoError(t, n.Delete(t.Context(), "d", true))
		clock.advance(23 * time.Hour)
		testkit.RequireNoError(t, n.runCleanup(t.Context()))
		changes, endCursor := n.readChangesAfter(startCursor, 1000)
		if len(changes) != 2*journal.ChunkRowCount+1 {
			t.Fatalf("after 23 hours: expected %d changes, got %d", 2*journal.ChunkRowCount+1, len(changes))
		}
		n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(1)})
		n.expectEqual(n.claimUnit("d", "u7"), "new d#1 u7 held")

		clock.advance(2 * time.Hour)
		testkit.RequireNoError(t, n.runCleanup(t.Context()))
		_, err := n.ListChanges(t.Context(), startCursor, 10, newClosedChannel())
		n.expectEqual(summarizeError(err), "expired")
		for _, cursor := range []string{"", endCursor} {
			changes, _ = n.readChangesAfter(cursor, 10)
			n.expectEqual(summarizeClaims(changes), "d#1 u7 held\n")
		}
		n.expectEqual(fmt.Sprint(n.countRows("drops_claims"), n.countRows("drops_deleted")), "1 0")
	})
}

func TestGetOpenPlacesReturnsTheSameMapUntilTheSetChanges(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(2), Place: new("cafe"), HoldSeconds: int64Pointer(60)})
	var snapshots []map[string]struct{}
	for i := range 3 {
		open, err := n.GetOpenPlaces(t.Context())
		testkit.RequireNoError(t, err)
		snapshots = append(snapshots, open)
		n.claimUserRange("d", i, i+1)
	}
	n.expectEqual(fmt.Sprint(snapshots), "[map[cafe:{}] map[cafe:{}] map[]]")
	n.expectEqual(fmt.Sprintf("%p", snapshots[0]), fmt.Sprintf("%p", snapshots[1]))
}

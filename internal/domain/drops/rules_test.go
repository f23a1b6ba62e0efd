package drops

import (
	"fmt"
	"testing"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestDecideClaim(t *testing.T) {
	const opensAt, closesAt, redeemUntil = 100, 200, 300
	available := dropRow{Quantity: 2, Claimed: 1, OpensAt: opensAt, ClosesAt: closesAt, RedeemUntil: redeemUntil, NextExpiry: maxTimestamp}
	soldOut := available
	soldOut.Claimed = 2
	waitlisted := soldOut
	waitlisted.Waitlist, waitlisted.Waiting = true, 1
	availableWithWaitlist := available
	availableWithWaitlist.Waitlist = true
	neverClosing := available
	neverClosing.ClosesAt = maxTimestamp

	for _, test := range []struct {
		name     string
		drop     dropRow
		latest   *claimRow
		now      int64
		expected string
	}{
		{"before opens_at", available, nil, opensAt - 1, "not_open"},
		{"at opens_at", available, nil, opensAt, "new held"},
		{"just before closes_at", available, nil, closesAt - 1, "new held"},
		{"at closes_at", available, nil, closesAt, "closed"},
		{"at redeem_until without closes_at", neverClosing, nil, redeemUntil, "closed"},
		{"sold out", soldOut, nil, opensAt, "sold_out"},
		{"sold out before opens_at", soldOut, nil, opensAt - 1, "not_open"},
		{"sold out at closes_at", soldOut, nil, closesAt, "closed"},
		{"sold out with a waitlist", waitlisted, nil, opensAt, "new waiting"},
		{"waitlist at closes_at", waitlisted, nil, closesAt, "closed"},
		{"free unit with a waitlist", availableWithWaitlist, nil, opensAt, "new held"},
		{"held claim with a free unit", available, &claimRow{State: stateHeld}, opensAt, "existing"},
		{"held claim when sold out", soldOut, &claimRow{State: stateHeld}, opensAt, "existing"},
		{"held claim before opens_at", available, &claimRow{State: stateHeld}, opensAt - 1, "existing"},
		{"held claim at closes_at", soldOut, &claimRow{State: stateHeld}, closesAt, "existing"},
		{"held claim at redeem_until", soldOut, &claimRow{State: stateHeld}, redeemUntil, "closed"},
		{"redeemed claim at redeem_until", soldOut, &claimRow{State: stateRedeemed}, redeemUntil, "existing"},
		{"waiting claim", waitlisted, &claimRow{State: stateWaiting}, opensAt, "existing"},
		{"waiting claim at closes_at", waitlisted, &claimRow{State: stateWaiting}, closesAt, "closed"},
		{"released claim with a free unit", available, &claimRow{State: stateReleased}, opensAt, "new held"},
		{"released claim when sold out", soldOut, &claimRow{State: stateReleased}, opensAt, "sold_out"},
		{"expired claim with a waitlist", waitlisted, &claimRow{State: stateExpired}, opensAt, "new waiting"},
	} {
		state, isNew, err := decideClaim(&test.drop, test.latest, test.now)
		actual := "existing"
		if err != nil {
			actual = summarizeError(err)
		} else if isNew {
			actual = fmt.Sprint("new ", stateNames[state])
		}
		if actual != test.expected {
			t.Errorf("%s: expected %s, got %s", test.name, test.expected, actual)
		}
	}
}

func TestSoldOutClaimDoesNotAllocate(t *testing.T) {
	n := openNode(t, testkit.NewSQLiteConfig(t))
	n.putDrop("d", wire.NewDrop{Quantity: int64Pointer(0)})
	n.expectEqual(n.claimUnit("d", "ada"), "sold_out")
	ctx := t.Context()
	// AllocsPerRun rounds down, which hides the periodic tasks and the race detector's sync.Pool misses.
	allocationCount := testing.AllocsPerRun(1000, func() { _, _ = n.Claim(ctx, "d", "ada") })
	if allocationCount > 0 {
		t.Fatalf("expected 0 allocations, got %v", allocationCount)
	}
}

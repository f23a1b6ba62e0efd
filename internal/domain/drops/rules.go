package drops

import (
	"cmp"

	"github.com/throng/throng/wire"
)

// decideClaim is the claim rule, for both the read snapshot and the write transaction. latest is the user's latest
// claim in drop, or nil. It returns a rejection, the state of a new claim, or isNew false if latest is the result.
// The caller has checked that drop.hasOverdueClaims(now) is false.
func decideClaim(drop *dropRow, latest *claimRow, now int64) (state claimState, isNew bool, _ error) {
	// Check the user's claim before the drop's state, so that a retry of a successful claim does not return sold_out or closed.
	if latest != nil && drop.evaluateClaim(*latest, now).State.isLive() {
		return 0, false, nil
	}
	switch drop.getState(now) {
	case wire.DropScheduled:
		return 0, false, errNotOpen
	case wire.DropClosed:
		return 0, false, errClosed
	case wire.DropOpen:
		return stateHeld, true, nil
	}
	if drop.Waitlist {
		return stateWaiting, true, nil
	}
	return 0, false, errSoldOut
}

func (s claimState) isLive() bool        { return s <= stateRedeemed }
func (d *dropRow) heldCount() int64      { return d.Claimed - d.Redeemed }
func (d *dropRow) remainingCount() int64 { return d.Quantity - d.Claimed }
func (d *dropRow) closeTime() int64      { return min(d.ClosesAt, d.RedeemUntil) }

func (d *dropRow) getState(now int64) string {
	switch {
	case now < d.OpensAt:
		return wire.DropScheduled
	case now >= d.closeTime():
		return wire.DropClosed
	case d.remainingCount() > 0:
		return wire.DropOpen
	}
	return wire.DropSoldOut
}

// evaluateClaim returns claim with its State and ExpiresAt at now, even if its expiration is not yet written.
func (d *dropRow) evaluateClaim(claim claimRow, now int64) claimRow {
	deadline := min(cmp.Or(claim.ExpiresAt, maxTimestamp), d.RedeemUntil)
	switch {
	case claim.State == stateWaiting && now >= d.closeTime() && !d.hasPendingPromotions(now):
		claim.State = stateExpired
	case claim.State == stateHeld && deadline != maxTimestamp:
		claim.ExpiresAt = deadline
		if now >= deadline {
			claim.State = stateExpired
		}
	}
	return claim
}

// nextDueTime returns when the drop next has a claim to expire or promote.
func (d *dropRow) nextDueTime() int64 {
	holdDeadline := int64(maxTimestamp)
	if d.heldCount() > 0 {
		holdDeadline = min(d.NextExpiry, d.RedeemUntil)
	}
	switch {
	case d.Waiting == 0:
		return holdDeadline
	case d.remainingCount() > 0:
		return minTimestamp
	}
	return min(holdDeadline, d.closeTime())
}

// hasPendingPromotions reports whether a unit freed before ClosesAt has not yet gone to a waiting claim. It is false
// from RedeemUntil on, because the promoted claim would have expired too.
func (d *dropRow) hasPendingPromotions(now int64) bool {
	return d.Waiting > 0 && !d.IsWaitlistClosed && now < d.RedeemUntil &&
		(d.remainingCount() > 0 || d.heldCount() > 0 && d.NextExpiry <= now && d.NextExpiry < d.ClosesAt)
}

// hasOverdueClaims reports whether processDueClaims must run before the drop's counts are correct. Claims that expire
// at closeTime or RedeemUntil are excluded: evaluateClaim derives their state, so no request waits for those writes.
func (d *dropRow) hasOverdueClaims(now int64) bool {
	return d.heldCount() > 0 && d.NextExpiry <= now && now < d.RedeemUntil || d.hasPendingPromotions(now)
}

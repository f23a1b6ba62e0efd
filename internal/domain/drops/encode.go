package drops

import (
	"time"

	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// toWireDrop adjusts the counts for the promotions and the expirations at close that are due but not yet written.
func toWireDrop(id string, drop dropRow, details *detailsRow, now int64) wire.Drop {
	if drop.hasPendingPromotions(now) {
		promotedCount := min(drop.remainingCount(), drop.Waiting)
		drop.Claimed += promotedCount
		drop.Waiting -= promotedCount
	}
	if now >= drop.RedeemUntil {
		drop.Claimed = drop.Redeemed
	}
	if now >= drop.closeTime() {
		drop.Waiting = 0
	}
	return wire.Drop{
		ID: id, Quantity: drop.Quantity, Title: details.Title, Data: validate.ToWireData(details.Data),
		OpensAt: toWireTime(drop.OpensAt), ClosesAt: toWireTime(drop.ClosesAt), RedeemUntil: toWireTime(drop.RedeemUntil),
		HoldSeconds: drop.HoldSeconds, Waitlist: drop.Waitlist, Place: drop.Place, State: drop.getState(now),
		Claimed: drop.Claimed, Redeemed: drop.Redeemed, Remaining: drop.remainingCount(), Waiting: drop.Waiting,
	}
}

// toWireClaim converts a result of evaluateClaim. The caller sets Ahead.
func toWireClaim(dropID string, position int64, claim *claimRow) *wire.Claim {
	result := &wire.Claim{
		Drop: dropID, User: claim.User, Position: position, State: stateNames[claim.State],
		CreatedAt: validate.FromMicros(claim.CreatedAt), UpdatedAt: validate.FromMicros(claim.UpdatedAt),
	}
	if claim.Secret != 0 {
		result.Code = formatCode(claim.Secret, position)
	}
	if claim.ExpiresAt != 0 {
		result.ExpiresAt = toWireTime(claim.ExpiresAt)
	}
	if claim.State == stateRedeemed {
		result.Reference = claim.Reference
	}
	return result
}

func toWireTime(micros int64) *time.Time {
	if micros == minTimestamp || micros == maxTimestamp {
		return nil
	}
	return new(validate.FromMicros(micros))
}

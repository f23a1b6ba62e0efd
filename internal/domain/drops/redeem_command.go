package drops

import (
	"cmp"
	"context"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// Redeem changes a held claim to redeemed. A retry with the same reference changes nothing.
func (d *Drops) Redeem(ctx context.Context, id string, request wire.Redemption) (*wire.Claim, error) {
	return d.executeRedemption(ctx, request, &redeemCommand{d: d, dropID: id, reference: request.Reference})
}

// Refund changes a redeemed claim back to held. It requires the redemption's reference.
func (d *Drops) Refund(ctx context.Context, id string, request wire.Redemption) (*wire.Claim, error) {
	return d.executeRedemption(ctx, request, &redeemCommand{d: d, dropID: id, reference: request.Reference, isRefund: true})
}

// redeemCommand identifies its claim by user or, if user is empty, by the secret and position of a claim code.
type redeemCommand struct {
	claimCommand
	secret, position int64
	reference        string
	isRefund         bool
}

func (d *Drops) executeRedemption(ctx context.Context, request wire.Redemption, c *redeemCommand) (_ *wire.Claim, err error) {
	switch {
	case (request.User == nil) == (request.Code == nil):
		err = problem.Invalid("exactly one of user and code is required")
	case request.User != nil:
		c.user, err = *request.User, validate.ID("user", *request.User)
	default:
		if err = validateCode(*request.Code); err == nil {
			c.secret, c.position = parseCode(*request.Code)
		}
	}
	if err = cmp.Or(err, validate.ID("reference", request.Reference)); err != nil {
		return nil, err
	}
	return d.executeWithRetry(ctx, c)
}

func (c *redeemCommand) PrefetchRows(tx *journal.Tx) {
	drop := c.d.drops.Prefetch(tx, c.dropID)
	if c.user != "" {
		c.claimCommand.PrefetchRows(tx)
	} else if drop != nil {
		c.d.claims.Prefetch(tx, claimKey{drop.Serial, c.position})
	}
}

func (c *redeemCommand) Execute(tx *journal.Tx) (*wire.Claim, error) {
	drop, err := c.d.openCurrentDrop(tx, c.dropID)
	if err != nil {
		return nil, err
	}
	var entry claimEntry
	if c.user != "" {
		entry = drop.getLatestClaim(c.user)
	} else {
		entry = drop.getClaim(c.position)
	}
	if entry.Value == nil || c.user == "" && entry.Value.Secret != c.secret {
		return nil, errClaimNotFound
	}
	// If no case matches, the request is a retry and changes nothing.
	claim, state := *entry.Value, drop.evaluateClaim(*entry.Value, drop.now).State
	switch {
	case state == stateRedeemed && claim.Reference != c.reference:
		return nil, errAlreadyRedeemed
	case c.isRefund && state == stateRedeemed:
		drop.updateClaim(entry, claim, stateHeld)
		drop.processDueClaims() // after RedeemUntil, the refunded claim expires immediately
	case c.isRefund && claim.Reference != c.reference:
		return nil, problem.Conflict("not_redeemed", "this claim is %s; only a redeemed claim can be refunded", stateNames[state])
	case !c.isRefund && state == stateHeld:
		claim.Reference = c.reference
		drop.updateClaim(entry, claim, stateRedeemed)
	case !c.isRefund && state != stateRedeemed:
		return nil, problem.Conflict("not_held", "this claim is %s; only a held claim can be redeemed", stateNames[state])
	}
	return drop.toWireClaim(drop.getClaim(entry.Key.Position)), nil
}

package operation

import (
	"context"
	"net/http"
	"time"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/drops"
	"github.com/throng/throng/wire"
)

type claimPath struct {
	dropPath
	userPath
}

func (r *registry) addClaimOperations() {
	r.add(Operation{
		ID: "claim", Pattern: "PUT /v1/drops/{drop}/claims/{user}", Tag: "Drops", Summary: "Claim a unit",
		Description: "201 is a held unit and 202 a position on the waitlist. " +
			"A user with an active claim gets 200 and that claim, even after the drop has sold out or closed.",
		Permission: auth.DropsWrite.OrToken(auth.OwnClaimant),
		Statuses:   []int{http.StatusOK, http.StatusCreated, http.StatusAccepted},
		ErrorCodes: map[int]string{404: "not_found", 409: "not_open, closed, sold_out"},
	}, func(c *Context, in *claimPath) (*wire.Claim, error) {
		result, err := r.Drops.Claim(c, in.Drop, in.User)
		c.response.Status = getClaimStatus(result)
		return result.Claim, err
	})

	r.add(Operation{
		ID: "getClaim", Pattern: "GET /v1/drops/{drop}/claims/{user}", Tag: "Drops", Summary: "Get a user's claim",
		Description: "The user's latest claim in this drop, in any state.",
		Permission:  auth.DropsRead.OrToken(auth.OwnReader), ErrorCodes: notFound,
	}, func(c *Context, in *claimPath) (*wire.Claim, error) {
		return r.Drops.GetLatestClaim(c, in.Drop, in.User)
	})

	r.add(Operation{
		ID: "releaseClaim", Pattern: "DELETE /v1/drops/{drop}/claims/{user}", Tag: "Drops", Summary: "Release a claim",
		Description: "A held unit goes to the first waiting claim, or becomes available again.",
		Permission:  auth.DropsWrite.OrToken(auth.OwnClaimant), ErrorCodes: map[int]string{409: "already_redeemed"},
	}, func(c *Context, in *struct {
		claimPath
		Position int64 `query:"position" minimum:"1" doc:"Release only a claim with this position, so a late retry cannot end a newer one."`
	}) (noContent, error) {
		return noContent{}, r.Drops.Release(c, in.Drop, in.User, in.Position)
	})

	r.addBatch(Operation{
		ID: "batchClaims", Pattern: "POST /v1/batch/claims", Tag: "Drops", Summary: "Claim and release in bulk",
		Description: "The result of a successful claim includes the claim.", Permission: auth.DropsWrite, WriteQueue: r.Drops,
	}, r.Drops.WriteClaims, func(result drops.ClaimResult, err error) wire.ClaimResult {
		return wire.ClaimResult{Result: toItemResult(getClaimStatus(result), err), Claim: result.Claim}
	})
}

func getClaimStatus(result drops.ClaimResult) int {
	switch {
	case result.Claim == nil:
		return http.StatusNoContent
	case !result.IsCreated:
		return http.StatusOK
	case result.Claim.State == wire.ClaimWaiting:
		return http.StatusAccepted
	}
	return http.StatusCreated
}

func (r *registry) addClaimListOperations() {
	r.add(Operation{
		ID: "listClaims", Pattern: "GET /v1/drops/{drop}/claims", Tag: "Drops", Summary: "List a drop's claims",
		Description: "In ascending order of position.", Permission: auth.DropsRead, ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		dropPath
		pageParameters
		State string  `query:"state" enum:"waiting,held,redeemed,released,expired" doc:"Only claims in this state."`
		Code  *string `query:"code" doc:"Only the claim with this code. Letter case and hyphens are ignored."`
	}) (wire.Page[wire.Claim], error) {
		return r.Drops.ListClaims(c, in.Drop, drops.ClaimFilter{State: in.State, Code: in.Code}, in.Cursor, in.Limit)
	})

	r.add(Operation{
		ID: "listUserClaims", Pattern: "GET /v1/users/{user}/claims", Tag: "Drops", Summary: "List a user's claims",
		Description: "In all drops, newest first.", Permission: auth.DropsRead.OrToken(auth.OwnReader),
	}, func(c *Context, in *struct {
		userPath
		pageParameters
	}) (wire.Page[wire.Claim], error) {
		return r.Drops.ListUserClaims(c, in.User, in.Cursor, in.Limit)
	})

	r.add(Operation{
		ID: "listClaimChanges", Pattern: "GET /v1/changes/claims", Tag: "Drops", Summary: "List changes to claims",
		Description: "The state of a claim after each change, oldest first. Changes are retained for 24 hours.",
		Permission:  auth.DropsRead, ErrorCodes: map[int]string{410: "expired"},
	}, func(c *Context, in *struct {
		pageParameters
		Wait float64 `query:"wait" minimum:"0" maximum:"60" doc:"The number of seconds to wait if there is no change yet."`
	}) (wire.ClaimChanges, error) {
		timeout, cancel := context.WithTimeout(r.shutdown, time.Duration(in.Wait*float64(time.Second)))
		defer cancel()
		return r.Drops.ListChanges(c, in.Cursor, in.Limit, timeout.Done())
	})
}

func (r *registry) addCheckoutOperations() {
	type checkoutInput struct {
		dropPath
		Body wire.Redemption
	}
	r.add(Operation{
		ID: "redeemClaim", Pattern: "POST /v1/drops/{drop}/redemptions", Tag: "Drops", Summary: "Redeem a claim",
		Description: "Identify a held claim by its user or its code. A retry with the same reference changes nothing.",
		Permission:  auth.DropsWrite, ErrorCodes: map[int]string{404: "not_found", 409: "already_redeemed, not_held"},
	}, func(c *Context, in *checkoutInput) (*wire.Claim, error) {
		return r.Drops.Redeem(c, in.Drop, in.Body)
	})

	r.add(Operation{
		ID: "refundClaim", Pattern: "POST /v1/drops/{drop}/refunds", Tag: "Drops", Summary: "Refund a redemption",
		Description: "Given the redemption's reference, the claim is held again with a new expiration time. A retry changes nothing.",
		Permission:  auth.DropsWrite, ErrorCodes: map[int]string{404: "not_found", 409: "already_redeemed, not_redeemed"},
	}, func(c *Context, in *checkoutInput) (*wire.Claim, error) {
		return r.Drops.Refund(c, in.Drop, in.Body)
	})
}

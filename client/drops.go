package client

import (
	"context"
	"net/http"
	"time"

	"github.com/throng/throng/wire"
)

// PutDrop creates or replaces a drop.
func (c *Client) PutDrop(ctx context.Context, id string, drop wire.NewDrop) (wire.Drop, error) {
	return c.fetchJSON[wire.Drop](ctx, newRequest(http.MethodPut, "drops", id).withBody(drop))
}

// EditDrop updates the fields that are set in patch.
func (c *Client) EditDrop(ctx context.Context, id string, patch wire.DropPatch) (wire.Drop, error) {
	return c.fetchJSON[wire.Drop](ctx, newRequest(http.MethodPatch, "drops", id).withBody(patch))
}

// Drop returns a drop with its counts.
func (c *Client) Drop(ctx context.Context, id string) (wire.Drop, error) {
	return c.fetchJSON[wire.Drop](ctx, newRequest(http.MethodGet, "drops", id))
}

// DeleteDrop deletes a drop. It returns ErrHasClaims if the drop has claims, unless force is true.
func (c *Client) DeleteDrop(ctx context.Context, id string, force bool) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "drops", id).withQuery(queryParams{}.set("force", force)), nil)
}

// Drops lists all drops.
func (c *Client) Drops() *Pager[wire.Drop] { return c.newPager[wire.Drop](nil, "drops") }

// Claim claims a unit for a user, or returns their active claim. A new claim is held or waiting.
// It can fail with ErrNotOpen, ErrClosed or ErrSoldOut.
func (c *Client) Claim(ctx context.Context, drop, user string) (wire.Claim, error) {
	return c.fetchJSON[wire.Claim](ctx, newRequest(http.MethodPut, "drops", drop, "claims", user))
}

// ClaimOf returns a user's latest claim in a drop, or ErrNotFound.
func (c *Client) ClaimOf(ctx context.Context, drop, user string) (wire.Claim, error) {
	return c.fetchJSON[wire.Claim](ctx, newRequest(http.MethodGet, "drops", drop, "claims", user))
}

// Release releases a user's claim if it has the given position. Position 0 releases any active claim; that request
// is not retried when its outcome is unknown, since the user may have claimed again.
func (c *Client) Release(ctx context.Context, drop, user string, position int64) error {
	r := newRequest(http.MethodDelete, "drops", drop, "claims", user)
	r.Repeatable = position != 0
	return c.Do(ctx, r.withQuery(queryParams{}.set("position", position)), nil)
}

// ClaimFilter filters a drop's claims. Its zero value matches all claims.
type ClaimFilter struct{ State, Code string }

// Claims lists a drop's claims by ascending position.
func (c *Client) Claims(drop string, filter ClaimFilter) *Pager[wire.Claim] {
	q := queryParams{}.set("state", filter.State).set("code", filter.Code)
	return c.newPager[wire.Claim](q, "drops", drop, "claims")
}

// UserClaims lists a user's claims in all drops, newest first.
func (c *Client) UserClaims(user string) *Pager[wire.Claim] {
	return c.newPager[wire.Claim](nil, "users", user, "claims")
}

// Redeem redeems a held claim.
func (c *Client) Redeem(ctx context.Context, drop string, redemption wire.Redemption) (wire.Claim, error) {
	return c.fetchJSON[wire.Claim](ctx, newRequest(http.MethodPost, "drops", drop, "redemptions").withBody(redemption))
}

// Refund returns a redeemed claim to the held state.
func (c *Client) Refund(ctx context.Context, drop string, redemption wire.Redemption) (wire.Claim, error) {
	return c.fetchJSON[wire.Claim](ctx, newRequest(http.MethodPost, "drops", drop, "refunds").withBody(redemption))
}

// ClaimChanges returns the claim changes after cursor ("" for the oldest retained), and long-polls for up to wait (at
// most a minute) if there are none. Save the response's Next after processing its items, and pass it to the next call.
func (c *Client) ClaimChanges(ctx context.Context, cursor string, wait time.Duration) (wire.ClaimChanges, error) {
	q := queryParams{}.set("cursor", cursor).set("wait", wait.Seconds()).set("limit", 1000)
	return c.fetchJSON[wire.ClaimChanges](ctx, newRequest(http.MethodGet, "changes", "claims").withQuery(q))
}

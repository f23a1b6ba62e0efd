package wire

import "time"

// The states of a drop.
const (
	DropScheduled = "scheduled"
	DropOpen      = "open"
	DropSoldOut   = "sold_out"
	DropClosed    = "closed"
)

// The states of a claim. The first three are active.
const (
	ClaimWaiting  = "waiting"
	ClaimHeld     = "held"
	ClaimRedeemed = "redeemed"
	ClaimReleased = "released"
	ClaimExpired  = "expired"
)

// NewDrop is the body that creates or replaces a drop.
type NewDrop struct {
	Quantity    *int64     `json:"quantity" minimum:"0" maximum:"1000000000000" doc:"The total number of units. It cannot be less than claimed." example:"100"`
	Title       string     `json:"title,omitzero" maxLength:"1000" example:"Free coffee"`
	OpensAt     *time.Time `json:"opens_at,omitempty" doc:"Claims are rejected before this time."`
	ClosesAt    *time.Time `json:"closes_at,omitempty" doc:"Claims are rejected from this time, and waiting claims expire."`
	RedeemUntil *time.Time `json:"redeem_until,omitempty" doc:"The drop closes at this time, and held claims expire."`
	HoldSeconds *int64     `json:"hold_seconds,omitzero" minimum:"1" maximum:"315360000" doc:"Seconds until a held claim expires, unless it is redeemed." example:"600"`
	Waitlist    bool       `json:"waitlist,omitzero" doc:"Whether new claims join a waitlist when no unit remains."`
	Place       *string    `json:"place,omitzero" doc:"The id of a place, for has_drop searches."`
	Data        Data       `json:"data,omitzero"`
}

// DropPatch is the body that edits a drop.
type DropPatch struct {
	Quantity    Patch[int64]     `json:"quantity,omitzero" example:"150"`
	Title       Patch[string]    `json:"title,omitzero" nullable:"true"`
	OpensAt     Patch[time.Time] `json:"opens_at,omitzero" nullable:"true"`
	ClosesAt    Patch[time.Time] `json:"closes_at,omitzero" nullable:"true"`
	RedeemUntil Patch[time.Time] `json:"redeem_until,omitzero" nullable:"true"`
	HoldSeconds Patch[int64]     `json:"hold_seconds,omitzero" nullable:"true"`
	Waitlist    Patch[bool]      `json:"waitlist,omitzero" nullable:"true"`
	Place       Patch[string]    `json:"place,omitzero" nullable:"true"`
	Data        Patch[Data]      `json:"data,omitzero" nullable:"true"`
}

// Drop is a limited number of units, allocated first come, first served.
type Drop struct {
	ID          string     `json:"id" example:"noon"`
	Quantity    int64      `json:"quantity" example:"100"`
	Title       string     `json:"title,omitzero" example:"Free coffee"`
	OpensAt     *time.Time `json:"opens_at,omitempty"`
	ClosesAt    *time.Time `json:"closes_at,omitempty"`
	RedeemUntil *time.Time `json:"redeem_until,omitempty"`
	HoldSeconds int64      `json:"hold_seconds,omitzero" example:"600"`
	Waitlist    bool       `json:"waitlist,omitzero"`
	Place       string     `json:"place,omitzero"`
	Data        Data       `json:"data,omitzero"`
	Claimed     int64      `json:"claimed" doc:"Held and redeemed claims." example:"40"`
	Redeemed    int64      `json:"redeemed" example:"25"`
	Remaining   int64      `json:"remaining" example:"60"`
	Waiting     int64      `json:"waiting"`
	State       string     `json:"state" enum:"scheduled,open,sold_out,closed" example:"open"`
}

// Claim is one user's claim on a unit of a drop.
type Claim struct {
	Drop      string     `json:"drop" example:"noon"`
	User      string     `json:"user,omitzero" doc:"Omitted after the user has been erased." example:"ada"`
	Position  int64      `json:"position" doc:"The claim's number in commit order, starting at 1." example:"1"`
	State     string     `json:"state" enum:"waiting,held,redeemed,released,expired" example:"held"`
	Code      string     `json:"code,omitzero" doc:"Assigned when the claim first becomes held." example:"7K3M-Q9TX-2H6K-3MQ9"`
	CreatedAt time.Time  `json:"created_at"`
	UpdatedAt time.Time  `json:"updated_at"`
	ExpiresAt *time.Time `json:"expires_at,omitempty" doc:"When a held claim expires, or when an expired one did."`
	Reference string     `json:"reference,omitzero" doc:"The redemption's reference."`
	Ahead     *int64     `json:"ahead,omitzero" doc:"For a waiting claim: the number of waiting claims before it."`
}

// Redemption is the body that redeems or refunds a claim. It identifies the claim by user or by code.
type Redemption struct {
	User      *string `json:"user,omitzero" example:"ada"`
	Code      *string `json:"code,omitzero" doc:"Letter case and hyphens are ignored."`
	Reference string  `json:"reference" doc:"Your id for the purchase. It is the idempotency key." example:"order-1042"`
}

// ClaimItem is an item of a batch of claims. Deleting one releases it.
type ClaimItem struct {
	Drop     string `json:"drop" example:"noon"`
	User     string `json:"user" example:"ada"`
	Delete   bool   `json:"delete,omitzero"`
	Position *int64 `json:"position,omitzero" doc:"With delete: release the claim only if it has this position."`
}

// ClaimResult is the result of one item of a batch of claims.
type ClaimResult struct {
	Result
	Claim *Claim `json:"claim,omitzero"`
}

// ClaimChanges is one page of the claim change log.
type ClaimChanges struct {
	Items []Claim `json:"items" doc:"The state of the claim after each change, in commit order."`
	Next  string  `json:"next" doc:"The cursor for subsequent changes."`
}

package drops

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

const (
	maxQuantity        = 1_000_000_000_000
	maxHoldSeconds     = 10 * 365 * 24 * 60 * 60
	maxTitleCharacters = 1000
)

// Put creates a drop, or replaces its settings and keeps its claims.
func (d *Drops) Put(ctx context.Context, id string, body wire.NewDrop) (_ wire.Drop, isCreated bool, _ error) {
	result, err := d.editDrop(ctx, &editCommand{d: d, id: id, mayCreate: true, DropPatch: wire.DropPatch{
		Quantity: toPatch(body.Quantity), Title: toPatch(&body.Title), Data: toPatch(&body.Data),
		OpensAt: toPatch(body.OpensAt), ClosesAt: toPatch(body.ClosesAt), RedeemUntil: toPatch(body.RedeemUntil),
		HoldSeconds: toPatch(body.HoldSeconds), Waitlist: toPatch(&body.Waitlist), Place: toPatch(body.Place)}})
	return result.drop, result.isCreated, err
}

func toPatch[T any](value *T) wire.Patch[T] { return wire.Patch[T]{Given: true, Value: value} }

// Patch changes the settings that patch gives.
func (d *Drops) Patch(ctx context.Context, id string, patch wire.DropPatch) (wire.Drop, error) {
	result, err := d.editDrop(ctx, &editCommand{d: d, id: id, DropPatch: patch})
	return result.drop, err
}

type editCommand struct {
	wire.DropPatch
	d           *Drops
	id          string
	mayCreate   bool
	compactData string
}

type editResult struct {
	drop      wire.Drop
	isCreated bool
}

func (d *Drops) editDrop(ctx context.Context, c *editCommand) (_ editResult, err error) {
	if c.Quantity.Given && c.Quantity.Value == nil {
		return editResult{}, problem.InvalidField("quantity", "is missing or null; set it to the number of units")
	}
	c.compactData, err = validate.CompactData("data", c.Data.Or(nil))
	err = cmp.Or(err,
		validateRange("quantity", c.Quantity.Value, 0, maxQuantity),
		validateRange("hold_seconds", c.HoldSeconds.Value, 1, maxHoldSeconds),
		validate.Text("title", c.Title.Or(""), maxTitleCharacters),
		validate.OptionalID("place", c.Place.Value),
		validateTime("opens_at", c.OpensAt), validateTime("closes_at", c.ClosesAt), validateTime("redeem_until", c.RedeemUntil))
	if err != nil {
		return editResult{}, err
	}
	return d.executeWithRetry(ctx, c)
}

func validateRange(field string, value *int64, minimum, maximum int64) error {
	if value != nil && (*value < minimum || *value > maximum) {
		return problem.InvalidField(field, "is %d; it must be from %d to %d", *value, minimum, maximum)
	}
	return nil
}

func validateTime(field string, patch wire.Patch[time.Time]) error {
	_, err := validate.ToMicros(field, patch.Or(time.Time{}))
	return err
}

func (c *editCommand) SizeBytes() int { return len(c.compactData) + len(c.Title.Or("")) }

func (c *editCommand) PrefetchRows(tx *journal.Tx) {
	c.d.details.Prefetch(tx, c.id)
	if c.d.drops.Prefetch(tx, c.id) == nil && c.mayCreate {
		c.d.counters.Get(tx, lastSerialCounter)
	}
}

func (c *editCommand) Execute(tx *journal.Tx) (editResult, error) {
	row, details := dropRow{NextExpiry: maxTimestamp}, detailsRow{}
	drop := c.d.openDrop(tx, c.id)
	switch {
	case drop == nil && !c.mayCreate:
		return editResult{}, errDropNotFound
	case drop != nil && drop.nextDueTime() <= drop.now:
		return editResult{}, errExpirationBacklog // a later deadline would reactivate claims whose expiration is unwritten
	case drop != nil:
		row, details = drop.dropRow, *c.d.details.Get(tx, c.id)
	}
	if err := c.applyPatch(&row, &details); err != nil {
		return editResult{}, err
	}
	c.d.details.Put(tx, c.id, &details)
	if drop == nil {
		row.Serial = c.d.counters.Increment(tx, lastSerialCounter)
		c.d.drops.Put(tx, c.id, &row)
		return editResult{toWireDrop(c.id, row, &details, tx.Now()), true}, nil
	}
	row.IsWaitlistClosed = row.closeTime() <= drop.now
	drop.dropRow = row
	drop.saveDrop()
	drop.processDueClaims()
	return editResult{drop: toWireDrop(c.id, drop.dropRow, &details, drop.now)}, nil
}

func (c *editCommand) applyPatch(row *dropRow, details *detailsRow) error {
	row.Quantity, row.HoldSeconds = c.Quantity.Or(row.Quantity), c.HoldSeconds.Or(row.HoldSeconds)
	row.Waitlist, row.Place = c.Waitlist.Or(row.Waitlist), c.Place.Or(row.Place)
	row.OpensAt = applyTimePatch(c.OpensAt, row.OpensAt, minTimestamp)
	row.ClosesAt = applyTimePatch(c.ClosesAt, row.ClosesAt, maxTimestamp)
	row.RedeemUntil = applyTimePatch(c.RedeemUntil, row.RedeemUntil, maxTimestamp)
	details.Title = c.Title.Or(details.Title)
	if c.Data.Given {
		details.Data = c.compactData
	}
	const notAfterOpensAt = "is not after opens_at, so the drop would never open; change or clear one of them"
	switch {
	case row.ClosesAt <= row.OpensAt:
		return problem.InvalidField("closes_at", notAfterOpensAt)
	case row.RedeemUntil <= row.OpensAt:
		return problem.InvalidField("redeem_until", notAfterOpensAt)
	case row.Quantity < row.Claimed:
		return problem.Conflict("quantity_below_claimed",
			"quantity is %d, but %d units are claimed; set at least that quantity, or release claims", row.Quantity, row.Claimed)
	}
	return nil
}

func applyTimePatch(patch wire.Patch[time.Time], current, unset int64) int64 {
	switch {
	case !patch.Given:
		return current
	case patch.Value == nil:
		return unset
	}
	return patch.Value.UnixMicro()
}

// Delete deletes a drop. A drop that has ever had a claim requires force, and runCleanup purges its claims later.
func (d *Drops) Delete(ctx context.Context, id string, force bool) error {
	return d.journal.Update(ctx, func(tx *journal.Tx) error {
		drop := d.openDrop(tx, id)
		switch {
		case drop == nil:
			return nil
		case drop.LastPosition > 0 && !force:
			return problem.Conflict("has_claims", "this drop has %d claims; add force=true to delete them with it", drop.LastPosition)
		case drop.LastPosition > 0:
			d.deletedDrops.Insert(tx, drop.Serial, &deletedDropRow{DeletedAt: tx.NextTimestamp(), LastPosition: drop.LastPosition})
		}
		d.drops.Put(tx, id, nil)
		d.details.Put(tx, id, nil)
		delete(drop.batch.drops, id)
		return nil
	})
}

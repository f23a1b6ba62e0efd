package operation

import (
	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/wire"
)

type dropPath struct {
	Drop string `path:"drop" example:"noon"`
}

func (r *registry) addDropOperations() {
	r.add(Operation{
		ID: "putDrop", Pattern: "PUT /v1/drops/{drop}", Tag: "Drops", Summary: "Create or replace a drop",
		Description: "Replacing a drop keeps its claims. Additional units go to the waitlist immediately.",
		Permission:  auth.DropsWrite, Statuses: okOrCreated, ErrorCodes: map[int]string{409: "quantity_below_claimed"},
	}, func(c *Context, in *struct {
		dropPath
		Body wire.NewDrop
	}) (wire.Drop, error) {
		return c.withCreatedStatus(r.Drops.Put(c, in.Drop, in.Body))
	})

	r.add(Operation{
		ID: "patchDrop", Pattern: "PATCH /v1/drops/{drop}", Tag: "Drops", Summary: "Edit a drop",
		Description: "Changes only the given fields; null clears a field. " +
			"A new hold_seconds applies to later holds, and a new redeem_until to all holds.",
		Permission: auth.DropsWrite, ErrorCodes: map[int]string{404: "not_found", 409: "quantity_below_claimed"},
	}, func(c *Context, in *struct {
		dropPath
		Body wire.DropPatch
	}) (wire.Drop, error) {
		return r.Drops.Patch(c, in.Drop, in.Body)
	})

	r.add(Operation{
		ID: "getDrop", Pattern: "GET /v1/drops/{drop}", Tag: "Drops", Summary: "Get a drop",
		Description: "Its settings, current counts and state.",
		Permission:  auth.DropsRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *dropPath) (wire.Drop, error) { return r.Drops.Get(c, in.Drop) })

	r.add(Operation{
		ID: "deleteDrop", Pattern: "DELETE /v1/drops/{drop}", Tag: "Drops", Summary: "Delete a drop",
		Description: "Also deletes its claims. The id can be reused immediately.",
		Permission:  auth.DropsWrite, ErrorCodes: map[int]string{409: "has_claims"},
	}, func(c *Context, in *struct {
		dropPath
		Force bool `query:"force" doc:"Delete the drop even if it has claims."`
	}) (noContent, error) {
		return noContent{}, r.Drops.Delete(c, in.Drop, in.Force)
	})

	r.add(Operation{
		ID: "listDrops", Pattern: "GET /v1/drops", Tag: "Drops", Summary: "List all drops",
		Description: "Ordered by id.", Permission: auth.DropsRead.OrToken(auth.AnyReader),
	}, func(c *Context, in *pageParameters) (wire.Page[wire.Drop], error) {
		return r.Drops.List(c, in.Cursor, in.Limit)
	})
}

package operation

import (
	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/wire"
)

type placePath struct {
	ID string `path:"id" doc:"The id of the place." example:"einstein"`
}

func (r *registry) addPlaceOperations() {
	r.add(Operation{
		ID: "getPlace", Pattern: "GET /v1/places/{id}", Tag: "Places", Summary: "Get a place",
		Description: "The response includes the place's geohash and effective time zone.",
		Permission:  auth.PlacesRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *placePath) (encoded[wire.Place], error) { return r.Places.Get(c, in.ID) })

	r.add(Operation{
		ID: "putPlace", Pattern: "PUT /v1/places/{id}", Tag: "Places", Summary: "Create or replace a place",
		Description: "Coordinates are stored with 7 decimals. The change is visible to the next search.",
		Permission:  auth.PlacesWrite, Statuses: okOrCreated,
	}, func(c *Context, in *struct {
		placePath
		Body wire.PlaceBody
	}) (encoded[wire.Place], error) {
		return c.withCreatedStatus(r.Places.Put(c, in.ID, &in.Body))
	})

	r.add(Operation{
		ID: "patchPlace", Pattern: "PATCH /v1/places/{id}", Tag: "Places", Summary: "Edit a place",
		Description: "Changes only the given fields; null clears a field. A time zone derived from the coordinates changes with them.",
		Permission:  auth.PlacesWrite, ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		placePath
		Body wire.PlacePatch
	}) (encoded[wire.Place], error) {
		return r.Places.Patch(c, in.ID, &in.Body)
	})

	r.add(Operation{
		ID: "deletePlace", Pattern: "DELETE /v1/places/{id}", Tag: "Places", Summary: "Delete a place",
		Description: "Returns 204 whether or not the place exists.", Permission: auth.PlacesWrite,
	}, func(c *Context, in *placePath) (noContent, error) { return noContent{}, r.Places.Delete(c, in.ID) })

	r.add(Operation{
		ID: "listPlaces", Pattern: "GET /v1/places", Tag: "Places", Summary: "List all places",
		Description: "In byte order of id.", Permission: auth.PlacesRead.OrToken(auth.AnyReader),
	}, func(c *Context, in *pageParameters) (encoded[wire.Page[wire.Place]], error) {
		return r.Places.List(c, in.Cursor, in.Limit)
	})

	r.addBatch(Operation{
		ID: "batchPlaces", Pattern: "POST /v1/batch/places", Tag: "Places", Summary: "Write places in bulk",
		Description: "An item is a place with its id, or an id with delete: true.",
		Permission:  auth.PlacesWrite, WriteQueue: r.Places,
	}, r.Places.WritePlaces, func(result places.WriteResult, err error) wire.Result {
		return toWriteResult(result == places.Created, result == places.Deleted, err)
	})
}

package operation

import (
	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/wire"
)

type holidaysPath struct {
	ID string `path:"id" doc:"The id of the calendar." example:"de-berlin"`
}

func (r *registry) addHolidayOperations() {
	r.add(Operation{
		ID: "putHolidays", Pattern: "PUT /v1/holidays/{id}", Tag: "Places", Summary: "Create or replace a holiday calendar",
		Description: "For the places that reference this calendar, the PH rules in hours apply on its dates.",
		Permission:  auth.PlacesWrite, Statuses: okOrCreated,
	}, func(c *Context, in *struct {
		holidaysPath
		Body wire.HolidaysBody
	}) (wire.Holidays, error) {
		return c.withCreatedStatus(r.Places.PutHolidays(c, in.ID, in.Body.Dates))
	})

	r.add(Operation{
		ID: "getHolidays", Pattern: "GET /v1/holidays/{id}", Tag: "Places", Summary: "Get a holiday calendar",
		Description: "The dates are sorted.", Permission: auth.PlacesRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *holidaysPath) (wire.Holidays, error) { return r.Places.GetHolidays(c, in.ID) })

	r.add(Operation{
		ID: "deleteHolidays", Pattern: "DELETE /v1/holidays/{id}", Tag: "Places", Summary: "Delete a holiday calendar",
		Description: "The places that reference it then have no public holidays.", Permission: auth.PlacesWrite,
	}, func(c *Context, in *holidaysPath) (noContent, error) {
		return noContent{}, r.Places.DeleteHolidays(c, in.ID)
	})
}

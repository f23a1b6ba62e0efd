package client

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/throng/throng/wire"
)

// PutPlace creates or replaces a place.
func (c *Client) PutPlace(ctx context.Context, id string, place wire.PlaceBody) (wire.Place, error) {
	return c.fetchJSON[wire.Place](ctx, newRequest(http.MethodPut, "places", id).withBody(place))
}

// EditPlace updates the fields that are set in patch.
func (c *Client) EditPlace(ctx context.Context, id string, patch wire.PlacePatch) (wire.Place, error) {
	return c.fetchJSON[wire.Place](ctx, newRequest(http.MethodPatch, "places", id).withBody(patch))
}

// Place returns a place.
func (c *Client) Place(ctx context.Context, id string) (wire.Place, error) {
	return c.fetchJSON[wire.Place](ctx, newRequest(http.MethodGet, "places", id))
}

// DeletePlace deletes a place, if there is one.
func (c *Client) DeletePlace(ctx context.Context, id string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "places", id), nil)
}

// Places lists all places by id.
func (c *Client) Places() *Pager[wire.Place] { return c.newPager[wire.Place](nil, "places") }

// Filter restricts a search. Its zero value matches every place.
type Filter struct {
	// Categories matches the places that have any of them.
	Categories []string
	OpenNow    bool
	OpenAt     time.Time
	// HasDrop matches the places that an open drop references.
	HasDrop bool
	// At is the time at which each result's Open is evaluated. It does not exclude closed places.
	At time.Time
}

func (f Filter) toQuery() queryParams {
	return queryParams{}.set("category", strings.Join(f.Categories, ",")).set("open_now", f.OpenNow).
		setTime("open_at", f.OpenAt).set("has_drop", f.HasDrop).setTime("at", f.At)
}

// Box is an area between two meridians and two parallels. If West > East, it crosses the antimeridian.
type Box struct{ West, South, East, North float64 }

func (b Box) String() string {
	return formatFloat(b.West) + "," + formatFloat(b.South) + "," + formatFloat(b.East) + "," + formatFloat(b.North)
}

// NearbyOptions bound, filter and order a nearby search.
type NearbyOptions struct {
	Filter
	// Radius is in meters. If it is nil, the distance is unlimited.
	Radius *float64
	Box    *Box
	// Ranking sorts by that ranking's score, in Period on Date, and then by distance. It requires Radius.
	Ranking, Period, Date string
}

// Nearby lists places by their distance from a point.
func (c *Client) Nearby(lat, lon float64, options NearbyOptions) *Pager[wire.FoundPlace] {
	q := options.toQuery().set("lat", formatFloat(lat)).set("lon", formatFloat(lon)).
		set("ranking", options.Ranking).set("period", options.Period).set("date", options.Date)
	if options.Radius != nil {
		q.set("radius", formatFloat(*options.Radius))
	}
	if options.Box != nil {
		q.set("bbox", options.Box.String())
	}
	return c.newPager[wire.FoundPlace](q, "nearby")
}

// WithinBox lists the places in a box.
func (c *Client) WithinBox(box Box, filter Filter) *Pager[wire.FoundPlace] {
	return c.newPager[wire.FoundPlace](filter.toQuery().set("bbox", box.String()), "within")
}

// WithinGeohash lists the places in a geohash's cell.
func (c *Client) WithinGeohash(geohash string, filter Filter) *Pager[wire.FoundPlace] {
	return c.newPager[wire.FoundPlace](filter.toQuery().set("geohash", geohash), "within")
}

// PutHolidays creates or replaces a holiday calendar. Dates are YYYY-MM-DD.
func (c *Client) PutHolidays(ctx context.Context, id string, dates []string) (wire.Holidays, error) {
	return c.fetchJSON[wire.Holidays](ctx, newRequest(http.MethodPut, "holidays", id).withBody(wire.HolidaysBody{Dates: dates}))
}

// Holidays returns a holiday calendar.
func (c *Client) Holidays(ctx context.Context, id string) (wire.Holidays, error) {
	return c.fetchJSON[wire.Holidays](ctx, newRequest(http.MethodGet, "holidays", id))
}

// DeleteHolidays deletes a holiday calendar, if there is one.
func (c *Client) DeleteHolidays(ctx context.Context, id string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "holidays", id), nil)
}

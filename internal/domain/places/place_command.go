package places

import (
	"cmp"
	"context"

	"github.com/throng/throng/internal/domain/places/timezone"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// WriteResult is the effect of a write on a place.
type WriteResult int

// Values of WriteResult.
const (
	Replaced WriteResult = iota
	Created
	Deleted
)

// Put creates or replaces a place, and returns it as JSON.
func (p *Places) Put(ctx context.Context, id string, body *wire.PlaceBody) (response []byte, created bool, err error) {
	command, err := p.newPutCommand(id, body, validHoursSet{})
	if err != nil {
		return nil, false, err
	}
	result, err := p.journal.Execute(ctx, command)
	return encodePlace(id, command.row), result == Created, err
}

// Delete deletes a place. It succeeds if the place does not exist.
func (p *Places) Delete(ctx context.Context, id string) error {
	_, err := p.journal.Execute(ctx, &putCommand{placeCommand{p, id, nil}})
	return err
}

// WritePlaces puts and deletes places, in order.
func (p *Places) WritePlaces(ctx context.Context, items []wire.PlaceItem) ([]journal.Result[WriteResult], error) {
	validHours := validHoursSet{}
	return p.journal.ExecuteEach(ctx, items, func(item *wire.PlaceItem) (journal.Command[WriteResult], error) {
		if err := validate.ID("id", item.ID); err != nil {
			return nil, err
		}
		if item.Delete {
			return &putCommand{placeCommand{p, item.ID, nil}}, nil
		}
		return p.newPutCommand(item.ID, &item.PlaceBody, validHours)
	})
}

// placeCommand is the common part of putCommand and patchCommand.
type placeCommand struct {
	places *Places
	id     string
	row    *placeRow
}

func (c *placeCommand) SizeBytes() int {
	if c.row == nil {
		return 0
	}
	return len(c.row.Name) + len(c.row.Categories) + len(c.row.Hours) + len(c.row.Data)
}

func (c *placeCommand) PrefetchRows(tx *journal.Tx) { c.places.placeTable.Prefetch(tx, c.id) }

// putCommand stores row, or deletes the place if row is nil.
type putCommand struct{ placeCommand }

func (p *Places) newPutCommand(id string, body *wire.PlaceBody, validHours validHoursSet) (*putCommand, error) {
	row, err := parseBody(body, validHours)
	if err != nil {
		return nil, err
	}
	return &putCommand{placeCommand{p, id, row}}, row.deriveTimeZone()
}

func (c *putCommand) Execute(tx *journal.Tx) (WriteResult, error) {
	table := c.places.placeTable
	if c.row == nil {
		table.Put(tx, c.id, nil)
		return Deleted, nil
	}
	before, after := table.Get(tx, c.id), *c.row
	if before == nil {
		after.Number = c.places.counters.Increment(tx, lastNumberCounter)
		table.Put(tx, c.id, &after)
		return Created, nil
	}
	after.Number = before.Number
	if after != *before {
		table.Put(tx, c.id, &after)
	}
	return Replaced, nil
}

var zeroDegrees = new(float64) // replaces a coordinate that a patch omits

// Patch updates the fields that body contains, and returns the place as JSON.
func (p *Places) Patch(ctx context.Context, id string, body *wire.PlacePatch) ([]byte, error) {
	if body.Lat.Given && body.Lat.Value == nil {
		return nil, problem.InvalidField("lat", "cannot be null; give a number, or omit it")
	}
	if body.Lon.Given && body.Lon.Value == nil {
		return nil, problem.InvalidField("lon", "cannot be null; give a number, or omit it")
	}
	values, err := parseBody(&wire.PlaceBody{
		Lat: cmp.Or(body.Lat.Value, zeroDegrees), Lon: cmp.Or(body.Lon.Value, zeroDegrees),
		Name: body.Name.Or(""), Categories: body.Categories.Or(nil), Hours: body.Hours.Or(""),
		TimeZone: body.TimeZone.Or(""), Holidays: body.Holidays.Or(""), Data: body.Data.Or(nil)}, validHoursSet{})
	if err != nil {
		return nil, err
	}
	affectsTimeZone := body.Lat.Given || body.Lon.Given || body.TimeZone.Given
	if affectsTimeZone {
		_ = values.deriveTimeZone() // loads the zone map here, so that Execute does not load it under the write lock
	}
	row, err := p.journal.Execute(ctx, &patchCommand{placeCommand{p, id, values}, body, affectsTimeZone})
	if err != nil {
		return nil, err
	}
	return encodePlace(id, row), nil
}

// patchCommand copies the fields that body contains from row to the stored place.
type patchCommand struct {
	placeCommand
	body            *wire.PlacePatch
	affectsTimeZone bool
}

func (c *patchCommand) Execute(tx *journal.Tx) (*placeRow, error) {
	before := c.places.placeTable.Get(tx, c.id)
	if before == nil {
		return nil, newPlaceNotFoundError(c.id)
	}
	after := *before
	setFieldIf(c.body.Name.Given, &after.Name, c.row.Name)
	setFieldIf(c.body.Lat.Given, &after.Lat, c.row.Lat)
	setFieldIf(c.body.Lon.Given, &after.Lon, c.row.Lon)
	setFieldIf(c.body.Categories.Given, &after.Categories, c.row.Categories)
	setFieldIf(c.body.Hours.Given, &after.Hours, c.row.Hours)
	setFieldIf(c.body.TimeZone.Given, &after.TimeZone, c.row.TimeZone)
	setFieldIf(c.body.TimeZone.Given, &after.TimeZoneGiven, c.row.TimeZoneGiven)
	setFieldIf(c.body.Holidays.Given, &after.Holidays, c.row.Holidays)
	setFieldIf(c.body.Data.Given, &after.Data, c.row.Data)
	if c.affectsTimeZone {
		if err := after.deriveTimeZone(); err != nil {
			return nil, err
		}
	}
	if after != *before {
		c.places.placeTable.Put(tx, c.id, &after)
	}
	return &after, nil
}

func setFieldIf[T any](condition bool, field *T, value T) {
	if condition {
		*field = value
	}
}

// deriveTimeZone sets TimeZone from the position, unless TimeZoneGiven.
func (r *placeRow) deriveTimeZone() (err error) {
	if !r.TimeZoneGiven {
		r.TimeZone, err = timezone.FindName(r.point().ToDegrees())
	}
	return err
}

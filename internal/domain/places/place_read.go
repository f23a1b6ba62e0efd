package places

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

func newPlaceNotFoundError(id string) error { return problem.NotFound("there is no place %q", id) }

// Get returns a place as JSON.
func (p *Places) Get(ctx context.Context, id string) ([]byte, error) {
	var row *placeRow
	err := p.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		row = p.placeTable.Read(snapshot, id)
		return nil
	})
	if err != nil || row == nil {
		return nil, cmp.Or(err, newPlaceNotFoundError(id))
	}
	return encodePlace(id, row), nil
}

// List returns the page of all places, ordered by id, that follows pageCursor, as JSON.
func (p *Places) List(ctx context.Context, pageCursor string, limit int) ([]byte, error) {
	rows, next, err := p.placeTable.ListByKey(ctx, pageCursor, limit)
	e, lastID := beginPage(make([]byte, 0, len(rows)*typicalEncodedBytes)), ""
	for _, row := range rows {
		e.BeginItem()
		writePlaceMembers(&e, row.Key, row.Value)
		e.WriteRaw("}")
		lastID = row.Key
	}
	return endPage(&e, next != nil, placeTableName, lastID), err
}

// GetHolidays returns a holiday calendar.
func (p *Places) GetHolidays(ctx context.Context, id string) (calendar wire.Holidays, err error) {
	err = p.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		dates, ok := p.indexCache.Get(snapshot, searchIndexKey{}).schedules.calendars[id]
		if !ok {
			return problem.NotFound("there is no holiday calendar %q", id)
		}
		calendar = wire.Holidays{ID: id}
		for _, date := range dates {
			calendar.Dates = append(calendar.Dates, date.ToTime().Format(time.DateOnly))
		}
		return nil
	})
	return calendar, err
}

package places

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

const maxHolidays = 10_000

// PutHolidays creates or replaces a holiday calendar.
func (p *Places) PutHolidays(ctx context.Context, id string, dates []string) (stored wire.Holidays, created bool, err error) {
	if dates == nil {
		return stored, false, problem.InvalidField("dates", `is missing; give an array such as ["2026-12-25"]`)
	}
	if len(dates) > maxHolidays {
		return stored, false, problem.InvalidField("dates", "has %d items; the maximum is %d", len(dates), maxHolidays)
	}
	for _, text := range dates {
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return stored, false, problem.InvalidField("dates", "has %.40q; each must be a valid date as YYYY-MM-DD", text)
		}
	}
	dates = slices.Compact(slices.Sorted(slices.Values(dates)))
	created, err = p.writeCalendar(ctx, id, &calendarRow{strings.Join(dates, ",")})
	return wire.Holidays{ID: id, Dates: dates}, created, err
}

// DeleteHolidays deletes a holiday calendar. The places that refer to it then have no holidays.
func (p *Places) DeleteHolidays(ctx context.Context, id string) error {
	_, err := p.writeCalendar(ctx, id, nil)
	return err
}

func (p *Places) writeCalendar(ctx context.Context, id string, row *calendarRow) (wasAbsent bool, err error) {
	return p.journal.Execute(ctx, journal.CommandFunc[bool](func(tx *journal.Tx) (bool, error) {
		before := p.calendarTable.Get(tx, id)
		p.calendarTable.Put(tx, id, row)
		return before == nil, nil
	}))
}

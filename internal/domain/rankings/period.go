package rankings

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/problem"
)

// day is a calendar date. unixEpochDay is 1970-01-01, which makes every date in the years 0 to 9999 positive.
type day = counterstore.Day

const (
	unixEpochDay  = 1 << 20
	secondsPerDay = 24 * 60 * 60
)

// toDay returns the date in zone at the Unix time micros.
func toDay(micros int64, zone *time.Location) day {
	t := time.UnixMicro(micros).In(zone)
	_, offset := t.Zone()
	return day((t.Unix() + int64(offset) + unixEpochDay*secondsPerDay) / secondsPerDay)
}

// toDate returns midnight UTC of d.
func toDate(d day) time.Time { return time.Unix(int64(d-unixEpochDay)*secondsPerDay, 0).UTC() }

// parseDay returns defaultDay if text is empty.
func parseDay(field, text string, defaultDay day) (day, error) {
	if text == "" {
		return defaultDay, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, problem.InvalidField(field, "is %.40q; it must be a date such as 2026-01-31", text)
	}
	return toDay(t.UnixMicro(), time.UTC), nil
}

// getDayStart returns the first instant of d in zone.
func getDayStart(d day, zone *time.Location) time.Time {
	year, month, date := toDate(d).Date()
	t := time.Date(year, month, date, 0, 0, 0, 0, zone)
	zoneStart, zoneEnd := t.ZoneBounds()
	if toDay(t.UnixMicro(), zone) < d {
		return zoneEnd // a transition skipped midnight
	}
	beforeTransition := zoneStart.Add(-time.Second)
	if !zoneStart.IsZero() && toDay(beforeTransition.UnixMicro(), zone) == d {
		_, offset := beforeTransition.Zone() // a transition repeated midnight
		return toDate(d).Add(-time.Duration(offset) * time.Second)
	}
	return t
}

const (
	periodDay      = "day"
	periodWeek     = "week"
	periodMonth    = "month"
	period7Days    = "7d"
	period30Days   = "30d"
	periodAll      = "all"
	periodTrending = "trending"
)

// period is an inclusive range of days. For periodAll and periodTrending, both ends are counterstore.AllTime.
type period struct {
	kind        string
	first, last day
	epoch       int64 // of the decayed counts of a periodTrending board
}

// getPeriod returns the calendar period that contains d, or the rolling period that ends on d. It returns the zero
// period for an unknown kind.
func getPeriod(kind string, d day) period {
	p := period{kind: kind, first: d, last: d}
	switch kind {
	case periodDay:
	case periodWeek:
		p.first = d - day(toDate(d).Weekday()+6)%7
		p.last = p.first + 6
	case periodMonth:
		p.first = d - day(toDate(d).Day()-1)
		p.last = toDay(toDate(p.first).AddDate(0, 1, -1).UnixMicro(), time.UTC)
	case period7Days:
		p.first = d - 6
	case period30Days:
		p.first = d - 29
	case periodAll, periodTrending:
		p.first, p.last = counterstore.AllTime, counterstore.AllTime
	default:
		return period{}
	}
	return p
}

// overlapsDays reports whether the period includes the events of any day from first to last.
func (p period) overlapsDays(first, last day) bool {
	return p.first == counterstore.AllTime || p.first <= last && first <= p.last
}

func (p period) formatName() string {
	switch p.kind {
	case periodDay:
		return toDate(p.first).Format(time.DateOnly)
	case periodWeek:
		year, week := toDate(p.first).ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	case periodMonth:
		return toDate(p.first).Format("2006-01")
	case period7Days, period30Days:
		return toDate(p.first).Format(time.DateOnly) + "/" + toDate(p.last).Format(time.DateOnly)
	}
	return p.kind
}

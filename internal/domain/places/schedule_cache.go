package places

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/domain/places/hours"
	"github.com/throng/throng/internal/domain/places/timezone"
)

// scheduleTable interns each combination of hours, time zone and holiday calendar. ID 0 is for places without hours.
type scheduleTable struct {
	ids  interner[scheduleKey]
	byID []*zonedSchedule
	// cachedStates has, by ID, the last evaluated hours.State in the low stateBits, ORed with its scheduleEvaluator.cacheKey.
	cachedStates    []atomic.Uint64
	calendars       map[string][]hours.EpochDay // sorted
	calendarVersion uint64                      // part of cacheKey, so that a calendar change invalidates cachedStates
	sizeBytes       int
}

type scheduleKey struct{ hours, timeZone, calendarID string }

type zonedSchedule struct {
	schedule   *hours.Schedule // nil if another release stored hours or a time zone that this one rejects
	location   *time.Location
	calendarID string
	sizeBytes  int
}

func newScheduleTable() scheduleTable {
	return scheduleTable{
		ids: newInterner[scheduleKey](), byID: []*zonedSchedule{{}}, cachedStates: make([]atomic.Uint64, 1),
		calendars: map[string][]hours.EpochDay{},
	}
}

func (t *scheduleTable) acquireID(row *placeRow) uint32 {
	if row.Hours == "" {
		return 0
	}
	id, isNew := t.ids.acquireID(scheduleKey{row.Hours, row.TimeZone, row.Holidays})
	if !isNew {
		return id
	}
	location, zoneErr := timezone.Load(row.TimeZone)
	schedule, hoursErr := hours.Parse(row.Hours)
	zoned := &zonedSchedule{location: location, calendarID: row.Holidays, sizeBytes: 2*internerOverheadBytes + len(row.Hours)}
	if zoneErr == nil && hoursErr == nil {
		zoned.schedule, zoned.sizeBytes = schedule, zoned.sizeBytes+schedule.SizeBytes()
	}
	if int(id) == len(t.byID) {
		t.byID, t.cachedStates = append(t.byID, nil), append(t.cachedStates, atomic.Uint64{})
	}
	t.cachedStates[id].Store(0)
	t.byID[id], t.sizeBytes = zoned, t.sizeBytes+zoned.sizeBytes
	return id
}

func (t *scheduleTable) releaseID(id uint32) {
	if id == 0 {
		return
	}
	_, wasLast := t.ids.releaseID(id)
	if wasLast {
		t.byID[id], t.sizeBytes = nil, t.sizeBytes-t.byID[id].sizeBytes
	}
}

// setCalendar deletes the calendar if row is nil.
func (t *scheduleTable) setCalendar(id string, row *calendarRow) {
	t.calendarVersion++
	t.sizeBytes -= 4 * cap(t.calendars[id])
	if row == nil {
		delete(t.calendars, id)
		return
	}
	var dates []hours.EpochDay
	for text := range strings.SplitSeq(row.Dates, ",") {
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			dates = append(dates, hours.ToEpochDay(date.Date()))
		}
	}
	t.calendars[id], t.sizeBytes = dates, t.sizeBytes+4*cap(dates)
}

// scheduleEvaluator evaluates the schedules of a table at one time.
type scheduleEvaluator struct {
	*scheduleTable
	time     time.Time
	cacheKey uint64 // calendarVersion and the Unix minute of time, or 0 to bypass cachedStates
}

const (
	stateBits  = 2
	minuteBits = 33 // enough for the year 9999
	// Since 1973 every UTC offset is a whole number of minutes, so a state is constant within a Unix minute.
	minCacheableUnixTime = 94_694_400
)

func (t *scheduleTable) newEvaluator(at time.Time) scheduleEvaluator {
	e := scheduleEvaluator{scheduleTable: t, time: at}
	if at.Unix() >= minCacheableUnixTime {
		e.cacheKey = (t.calendarVersion<<minuteBits | uint64(at.Unix()/60)) << stateBits
	}
	return e
}

// MatchesTag implements geoindex.Filter.Tags: it matches the places that are open.
func (e *scheduleEvaluator) MatchesTag(scheduleID uint32) bool {
	return e.getState(scheduleID) == hours.Open
}

func (e *scheduleEvaluator) getState(scheduleID uint32) hours.State {
	cached := e.cachedStates[scheduleID].Load() ^ e.cacheKey // only the state remains if the keys are equal
	if cached < 1<<stateBits && e.cacheKey != 0 {
		return hours.State(cached)
	}
	state, zoned := hours.Unknown, e.byID[scheduleID]
	if zoned.schedule != nil {
		state = zoned.schedule.Evaluate(e.time.In(zoned.location), e.calendars[zoned.calendarID])
	}
	e.cachedStates[scheduleID].Store(e.cacheKey | uint64(state))
	return state
}

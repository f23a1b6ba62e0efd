package hours

import (
	"slices"
	"time"
)

// EpochDay counts days from 1970-01-01.
type EpochDay int32

func splitWallClock(local time.Time) (day EpochDay, minute int) {
	_, zoneOffset := local.Zone()
	seconds := local.Unix() + int64(zoneOffset)
	secondOfDay := (seconds%secondsPerDay + secondsPerDay) % secondsPerDay // not negative before 1970
	return EpochDay((seconds - secondOfDay) / secondsPerDay), int(secondOfDay / 60)
}

// ToEpochDay normalizes its arguments as time.Date does.
func ToEpochDay(year int, month time.Month, dayOfMonth int) EpochDay {
	return EpochDay(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// ToTime returns midnight UTC of d.
func (d EpochDay) ToTime() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d EpochDay) weekday() time.Weekday { return time.Weekday(mod7(int(d) + int(time.Thursday))) }

func (d EpochDay) findOnOrAfter(w time.Weekday) EpochDay {
	return d + EpochDay(mod7(int(w-d.weekday())))
}

// mod7 is never negative, unlike n % 7.
func mod7(n int) int { return (n%7 + 7) % 7 }

// computeEaster returns Western Easter Sunday, by the Gregorian computus.
func computeEaster(year int) EpochDay {
	metonicYear, century := year%19, year/100
	fullMoon := (19*metonicYear + 15 + century - century/4 - (8*century+13)/25) % 30 // days after March 21
	if fullMoon == 29 || fullMoon == 28 && metonicYear > 10 {
		fullMoon--
	}
	return (ToEpochDay(year, time.March, 21+fullMoon) + 1).findOnOrAfter(time.Sunday)
}

// weekdaySet has bit i set for time.Weekday(i).
type weekdaySet uint8

const allWeekdays weekdaySet = 1<<7 - 1

// daySelector holds the selectors of a rule other than plain weekdays. Empty years, dates or weeks match every day.
type daySelector struct {
	years          []yearRange
	dates          []dateRange
	weeks          uint64 // bit i is set for ISO week i
	nthWeekdays    []nthWeekday
	holidayOffsets []int // days after a public holiday: 0 for "PH", -1 for "PH -1 day"
	// requiresHoliday is true for the intersection "PH Sa", and false for the union "PH,Sa".
	requiresHoliday bool
}

// matchesDay reports whether the rule applies on day. matchesWeekday is whether rule.weekdays contains day.
func (s *daySelector) matchesDay(day EpochDay, matchesWeekday bool, holidays []EpochDay) bool {
	matchesWeekday = matchesWeekday || slices.ContainsFunc(s.nthWeekdays, day.isNthWeekday)
	if s.requiresHoliday {
		return matchesWeekday && s.matchesHoliday(day, holidays) && s.matchesRanges(day)
	}
	return (matchesWeekday || s.matchesHoliday(day, holidays)) && s.matchesRanges(day)
}

func (s *daySelector) matchesHoliday(day EpochDay, holidays []EpochDay) bool {
	return slices.ContainsFunc(s.holidayOffsets, func(offset int) bool {
		_, ok := slices.BinarySearch(holidays, day-EpochDay(offset))
		return ok
	})
}

// matchesRanges reports whether day matches weeks, years and dates.
func (s *daySelector) matchesRanges(day EpochDay) bool {
	if s.weeks != 0 {
		_, week := day.ToTime().ISOWeek()
		if s.weeks>>week&1 == 0 {
			return false
		}
	}
	if s.years == nil && s.dates == nil {
		return true
	}
	year, month, dayOfMonth := day.ToTime().Date()
	containsYear := func(r yearRange) bool { return r.from <= year && year <= r.to && (year-r.from)%r.step == 0 }
	if s.years != nil && !slices.ContainsFunc(s.years, containsYear) {
		return false
	}
	for i := range s.dates {
		if s.dates[i].containsDate(year, packDate(year, month, dayOfMonth)) {
			return true
		}
	}
	return s.dates == nil
}

type yearRange struct{ from, to, step int }

// nthWeekday is a selector such as "Su[1]" or "Su[-1] +1 day". A negative n counts from the end of the month.
type nthWeekday struct {
	weekday       time.Weekday
	n, offsetDays int
}

func (d EpochDay) isNthWeekday(nth nthWeekday) bool {
	d -= EpochDay(nth.offsetDays)
	if d.weekday() != nth.weekday {
		return false
	}
	year, month, _ := d.ToTime().Date()
	return d == findNthWeekday(year, month, nth.weekday, nth.n)
}

func findNthWeekday(year int, month time.Month, weekday time.Weekday, n int) EpochDay {
	if n > 0 {
		return ToEpochDay(year, month, 7*n-6).findOnOrAfter(weekday)
	}
	return ToEpochDay(year, month+1, 7*n+1).findOnOrAfter(weekday)
}

// packedDate orders dates without calendar arithmetic. It can represent nonexistent dates, so "Feb 29" matches no
// day of 2027, and a range can end on day 31 of any month.
type packedDate int

func packDate(year int, month time.Month, dayOfMonth int) packedDate {
	return packedDate(year<<9 + int(month)<<5 + dayOfMonth)
}

// dateSpec is a date such as "Dec 24", "Mar Su[-1]" or "easter", optionally shifted to a weekday and by offsetDays.
type dateSpec struct {
	year           int16 // 0 for every year
	offsetDays     int16
	month          uint8 // 0 for Easter
	day            uint8
	nth            int8 // if not 0, the date is the nth occurrence of weekday in month
	shiftDirection int8 // toward weekday: 1 in "Dec 24 +Su", -1 in "Dec 24 -Su"
	weekday        uint8
}

func (d *dateSpec) isFixed() bool {
	return d.month != 0 && d.nth == 0 && d.shiftDirection == 0 && d.offsetDays == 0
}

func (d *dateSpec) resolveInYear(year int) packedDate {
	month, weekday := time.Month(d.month), time.Weekday(d.weekday)
	var day EpochDay
	switch {
	case d.isFixed():
		return packDate(year, month, int(d.day))
	case month == 0:
		day = computeEaster(year)
	case d.nth != 0:
		day = findNthWeekday(year, month, weekday, int(d.nth))
	default:
		day = ToEpochDay(year, month, int(d.day))
	}
	if d.shiftDirection > 0 {
		day = day.findOnOrAfter(weekday)
	} else if d.shiftDirection < 0 {
		day = (day - 6).findOnOrAfter(weekday)
	}
	return packDate((day + EpochDay(d.offsetDays)).ToTime().Date())
}

// dateRange is inclusive. If to has no year and precedes from, it is in the next year.
type dateRange struct{ from, to dateSpec }

func (r *dateRange) containsDate(year int, date packedDate) bool {
	// Only the latest start on or before date matters. An offset can move a start into the previous or next year.
	firstYear, lastYear := year-2, year
	if r.from.year != 0 {
		firstYear, lastYear = int(r.from.year), int(r.from.year)
	} else if !r.from.isFixed() {
		lastYear++
	}
	for startYear := lastYear; startYear >= firstYear; startYear-- {
		start := r.from.resolveInYear(startYear)
		if start > date {
			continue
		}
		if r.to.year != 0 {
			return date <= r.to.resolveInYear(int(r.to.year))
		}
		end := r.to.resolveInYear(startYear)
		return date <= end || end < start && date <= r.to.resolveInYear(startYear+1)
	}
	return false
}

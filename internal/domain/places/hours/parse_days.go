package hours

import (
	"cmp"
	"slices"
	"time"
)

const (
	maxYear       = 9999
	maxWeek       = 53
	maxOffsetDays = 180
	leapYear      = 2000
)

var weekdaySelectorKinds = []tokenKind{weekday, publicHoliday, schoolHoliday}

// parseDays parses the years, dates, weeks and weekdays of a rule, each of which is optional.
func (p *parser) parseDays() (weekdaySet, *daySelector) {
	var s daySelector
	for ok := p.isAtYearSelector(); ok; ok = p.acceptCommaBefore(year) {
		s.years = append(s.years, p.parseYearRange())
	}
	for ok := p.isAtAny(year, month, easterKeyword); ok; ok = p.acceptCommaBefore(year, month, easterKeyword) {
		s.dates = p.appendDateRanges(s.dates)
	}
	for ok := p.acceptToken(weekKeyword); ok; ok = p.acceptCommaBefore(number, weekKeyword) {
		p.acceptToken(weekKeyword)
		s.weeks |= p.parseWeekRange()
	}
	hasRanges := s.years != nil || s.dates != nil || s.weeks != 0
	if hasRanges {
		p.acceptToken(':')
	}
	weekdays := p.parseWeekdaysAndHolidays(&s)
	if !hasRanges && s.nthWeekdays == nil && s.holidayOffsets == nil {
		return weekdays, nil
	}
	return weekdays, new(s)
}

// isAtYearSelector distinguishes "2026 Jan,Mar", where the year applies to the whole rule, from "2026 Dec 24" and
// "2026 Nov-2027 Feb", where it is part of one date.
func (p *parser) isAtYearSelector() bool {
	if !p.isAt(year, month) {
		return p.isAt(year) && !p.isAt(year, easterKeyword)
	}
	offset := 2
	for slices.Contains([]tokenKind{month, '-', ','}, p.peekToken(offset).kind) {
		offset++
	}
	return p.peekToken(offset).kind != year && !p.isAt(year, month, number) && !p.isAt(year, month, weekday, '[')
}

func (p *parser) parseYearRange() yearRange {
	from := p.consumeToken().value
	if p.acceptToken('+') {
		return yearRange{from, maxYear, 1}
	}
	if !p.acceptToken('-') {
		return yearRange{from, from, 1}
	}
	t := p.consumeToken()
	p.checkSyntax(t.kind == year && t.value >= from, t, "a year that is not before the first")
	return yearRange{from, t.value, p.parseStep()}
}

func (p *parser) parseWeekRange() (weeks uint64) {
	from := p.expectNumber(maxWeek, "a week")
	if !p.acceptToken('-') {
		return 1 << from
	}
	length := (p.expectNumber(maxWeek, "a week") - from + maxWeek) % maxWeek
	for i, step := 0, p.parseStep(); i <= length; i += step {
		weeks |= 1 << ((from+i-1)%maxWeek + 1)
	}
	return weeks
}

func (p *parser) parseStep() int {
	if p.acceptToken('/') {
		return p.expectNumber(99, "a step")
	}
	return 1
}

// appendDateRanges parses one range and any further days of its last month, as in "Dec 24-26,31".
func (p *parser) appendDateRanges(ranges []dateRange) []dateRange {
	first := p.parseDate()
	r := p.parseDateRange(first)
	for first.day != 0 && r.to.isFixed() && p.acceptCommaBefore(number) {
		ranges = append(ranges, r)
		if r.to.year == 0 && r.from.year != 0 {
			r.to.year = r.from.year
			if r.to.month < r.from.month {
				r.to.year++
			}
		}
		r = p.parseDateRange(p.parseDayOfMonth(r.to))
	}
	return append(ranges, r)
}

func (p *parser) parseDateRange(from dateSpec) dateRange {
	to, toToken := from, p.peekToken(1)
	switch {
	case p.acceptToken('+'):
		to = dateSpec{month: uint8(time.December)}
		if from.year != 0 {
			to.year = maxYear
		}
	case from.day != 0 && p.acceptToken('-', number):
		to = p.parseDayOfMonth(from)
		p.checkSyntax(to.day >= from.day, toToken, "a later day, or a month before the day")
	case p.acceptToken('-'):
		to = p.parseDate()
		p.checkSyntax(to.year == 0 || from.year != 0, toToken, "a year on the first date too")
	}
	// A month without a day selects the whole month.
	from.day, to.day = max(from.day, 1), cmp.Or(to.day, 31)
	isOrdered := to.year == 0 || from.resolveInYear(int(from.year)) <= to.resolveInYear(int(to.year))
	p.checkSyntax(isOrdered, toToken, "a date that is not before the first")
	return dateRange{from, to}
}

func (p *parser) parseDate() (d dateSpec) {
	if p.isAt(year) {
		d.year = int16(p.consumeToken().value)
	}
	if !p.acceptToken(easterKeyword) {
		d.month = uint8(p.expectToken(month, "a month such as Jan"))
		switch {
		case p.isAt(number):
			d = p.parseDayOfMonth(d)
		case p.isAtNthWeekdayDate():
			d.weekday = uint8(p.consumeToken().value)
			p.acceptToken('[')
			d.nth = int8(p.parseNth())
			p.acceptToken(']')
		default:
			return d
		}
	}
	if d.nth == 0 && (p.isAt('+', weekday) || p.isAt('-', weekday)) {
		d.shiftDirection = int8(p.parseSign())
		d.weekday = uint8(p.consumeToken().value)
	}
	d.offsetDays = int16(p.parseDayOffset())
	return d
}

// isAtNthWeekdayDate distinguishes the dates in "Mar Su[-1]-Oct Su[-1]" from "Dec Fr[1],Sa[1]", which is a month and
// a list of weekdays. A fifth weekday is never a date, because most months have none.
func (p *parser) isAtNthWeekdayDate() bool {
	nthOffset := 2
	if p.peekToken(nthOffset).kind == '-' {
		nthOffset++
	}
	isList := p.peekToken(nthOffset+2).kind == ',' && slices.Contains(weekdaySelectorKinds, p.peekToken(nthOffset+3).kind)
	return p.isAt(weekday, '[') && p.peekToken(nthOffset).value < 5 &&
		p.peekToken(nthOffset+1).kind == ']' && !isList
}

// parseDayOfMonth parses a day in the year and month of base.
func (p *parser) parseDayOfMonth(base dateSpec) dateSpec {
	lastDay := time.Date(leapYear, time.Month(base.month)+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return dateSpec{year: base.year, month: base.month, day: uint8(p.expectNumber(lastDay, "a day of the month"))}
}

// parseDayOffset parses an optional offset such as "+2 days".
func (p *parser) parseDayOffset() int {
	if !p.isAt('+', number, dayKeyword) && !p.isAt('-', number, dayKeyword) {
		return 0
	}
	days := p.parseSign() * p.expectNumber(maxOffsetDays, "a number of days")
	p.acceptToken(dayKeyword)
	return days
}

// parseWeekdaysAndHolidays returns the plain weekdays, and adds nth weekdays and holidays to s.
func (p *parser) parseWeekdaysAndHolidays(s *daySelector) (weekdays weekdaySet) {
	if !p.isAtAny(weekdaySelectorKinds...) {
		return allWeekdays
	}
	for {
		t := p.consumeToken()
		switch {
		case t.kind != weekday:
			p.parseHoliday(t.kind, s)
			if weekdays == 0 && s.nthWeekdays == nil && p.isAt(weekday) {
				s.requiresHoliday = true
				continue
			}
		case p.acceptToken('['):
			s.nthWeekdays = append(s.nthWeekdays, p.parseNthWeekdays(time.Weekday(t.value))...)
		case p.acceptToken('-'):
			for i := range mod7(p.expectToken(weekday, "a weekday such as Fr")-t.value) + 1 {
				weekdays |= 1 << mod7(t.value+i)
			}
		default:
			weekdays |= 1 << t.value
		}
		if !p.acceptCommaBefore(weekdaySelectorKinds...) {
			return weekdays
		}
	}
}

// parseHoliday parses what follows "PH" or "SH". There is no calendar of school holidays, so "SH" selects no day.
func (p *parser) parseHoliday(kind tokenKind, s *daySelector) {
	offset := p.parseDayOffset()
	if kind == publicHoliday {
		s.holidayOffsets = append(s.holidayOffsets, offset)
	} else if s.holidayOffsets == nil {
		s.holidayOffsets = []int{} // not nil, so that parseDays keeps s
	}
}

// parseNthWeekdays parses what follows "[" in "Su[1-2,-1] +1 day".
func (p *parser) parseNthWeekdays(weekday time.Weekday) (selectors []nthWeekday) {
	for ok := true; ok; ok = p.acceptToken(',') {
		from := p.parseNth()
		to := from
		if from > 0 && p.acceptToken('-') {
			t := p.peekToken(0)
			to = p.parseNth()
			p.checkSyntax(to >= from, t, "a number that is not below the first")
		}
		for n := from; n <= to; n++ {
			selectors = append(selectors, nthWeekday{weekday: weekday, n: n})
		}
	}
	p.expectToken(']', `"]"`)
	offset := p.parseDayOffset()
	for i := range selectors {
		selectors[i].offsetDays = offset
	}
	return selectors
}

func (p *parser) parseNth() int {
	if p.acceptToken('-') {
		return -p.expectNumber(5, "a number")
	}
	return p.expectNumber(5, "a number")
}

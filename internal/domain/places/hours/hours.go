// Package hours parses OpenStreetMap's opening_hours syntax and evaluates it at a wall-clock time.
// It does no I/O and reads no clock. docs/hours.md lists the supported syntax.
package hours

import (
	"time"
	"unsafe"
)

// State is the result of evaluating a Schedule for one minute.
type State uint8

// Values of State. Unknown is for times that the text does not determine, such as the end of "18:00+".
const (
	Unknown State = iota
	Closed
	Open
)

func (s State) String() string { return [...]string{"unknown", "closed", "open"}[s] }

const (
	minutesPerHour = 60
	minutesPerDay  = 24 * minutesPerHour
	secondsPerDay  = 60 * minutesPerDay
	noon           = 12 * minutesPerHour
)

// Schedule is a parsed opening_hours value. It is immutable, so goroutines and places may share one.
type Schedule struct {
	rules        []rule
	overnightEnd int // the minute of the day by which every span of the previous day has ended
}

// The kind of a rule is the separator before it.
const (
	normalRule     tokenKind = ';'
	additionalRule tokenKind = ','
	fallbackRule             = doublePipe
)

type rule struct {
	spans     []span       // empty for the whole day
	selector  *daySelector // nil if weekdays alone selects the days, as in most rules
	kind      tokenKind
	weekdays  weekdaySet
	state     State
	overrides bool // discards the result of earlier rules on the selected days
}

// span is the minutes [from, to) after the midnight that starts its day. It may extend into the next day.
type span struct {
	from, to    uint16
	isUncertain bool // has an open end or a solar time
}

// Evaluate returns the state at the wall-clock minute of local. It does not allocate.
// holidays is the public holidays, sorted.
func (s *Schedule) Evaluate(local time.Time, holidays []EpochDay) State {
	today, minute := splitWallClock(local)
	current := s.evaluateDay(today, minute, holidays)
	if minute < s.overnightEnd {
		overnight := s.evaluateDay(today-1, minute+minutesPerDay, holidays)
		if s.prefersOvernight(overnight, current) {
			return overnight.state
		}
	}
	return current.state
}

// ruleMatch is a state and the rule that produced it.
type ruleMatch struct {
	state     State
	ruleIndex int // noRule if none covers the minute
}

const noRule = -1

// evaluateDay applies the rules that select day to minute, which counts from the start of day.
func (s *Schedule) evaluateDay(day EpochDay, minute int, holidays []EpochDay) ruleMatch {
	match, weekday := ruleMatch{Closed, noRule}, day.weekday()
	for i := range s.rules {
		r := &s.rules[i]
		if r.kind == fallbackRule && match.state != Closed {
			continue
		}
		isSelected := r.weekdays>>uint(weekday)&1 != 0
		if r.selector != nil {
			isSelected = r.selector.matchesDay(day, isSelected, holidays)
		}
		if !isSelected {
			continue
		}
		if state, ok := r.evaluateMinute(minute); ok {
			match = ruleMatch{state, i}
		} else if r.overrides {
			match = ruleMatch{Closed, noRule}
		}
	}
	return match
}

func (r *rule) evaluateMinute(minute int) (state State, isCovered bool) {
	if len(r.spans) == 0 {
		return r.state, minute < minutesPerDay
	}
	for _, s := range r.spans {
		if int(s.from) <= minute && minute < int(s.to) {
			if !s.isUncertain {
				return r.state, true
			}
			isCovered = true
		}
	}
	return Unknown, isCovered
}

// prefersOvernight reports whether the match of a span from the previous day takes precedence over that of the
// current day. The later rule has precedence, except that "Sa 10:00-02:00; Su off" is open on Sunday until 02:00.
func (s *Schedule) prefersOvernight(overnight, current ruleMatch) bool {
	if overnight.ruleIndex == noRule || current.ruleIndex == noRule {
		return current.ruleIndex == noRule
	}
	if overnight.ruleIndex > current.ruleIndex {
		return s.rules[overnight.ruleIndex].kind != fallbackRule || current.state == Closed
	}
	later := &s.rules[current.ruleIndex]
	switch {
	case later.kind == fallbackRule:
		return overnight.state != Closed
	case later.kind == additionalRule || current.state == Open || overnight.state == Closed:
		return false
	}
	// A closing rule with explicit spans, such as "Sa 02:00-03:00 off", does interrupt an overnight span.
	return current.state != Closed || len(later.spans) == 0
}

// SizeBytes estimates the memory of the schedule.
func (s *Schedule) SizeBytes() int {
	total := int(unsafe.Sizeof(*s)) + sizeOfSlice(s.rules)
	for _, r := range s.rules {
		total += sizeOfSlice(r.spans)
		if r.selector != nil {
			total += int(unsafe.Sizeof(*r.selector)) + sizeOfSlice(r.selector.years) + sizeOfSlice(r.selector.dates) +
				sizeOfSlice(r.selector.nthWeekdays) + sizeOfSlice(r.selector.holidayOffsets)
		}
	}
	return total
}

func sizeOfSlice[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

package hours

// parseSpans parses an optional list such as "09:00-12:00,18:00+".
func (p *parser) parseSpans() (spans []span) {
	hasSpan := p.isAtAny(clockTime, number, solarEvent) || p.isAt('(', solarEvent)
	for hasSpan {
		spans = p.appendSpan(spans)
		hasSpan = p.acceptCommaBefore(clockTime, number, solarEvent, '(')
	}
	return spans
}

func (p *parser) appendSpan(spans []span) []span {
	fromToken := p.peekToken(0)
	from := p.parseTime()
	p.checkSyntax(from.earliest <= minutesPerDay, fromToken, "a start no later than 24:00")
	if p.acceptToken('+') {
		return append(spans, newOpenEndedSpan(from))
	}
	p.expectToken('-', `"-" and a closing time, or "+"`)
	toToken := p.peekToken(0)
	to := p.parseTime()
	p.checkSyntax(to.latest <= 2*minutesPerDay, toToken, "an end no later than 48:00")
	// As 24-hour times, "9-5" and "1-5pm" would report a closed place as open.
	p.checkSyntax(!to.isBareHour || to.latest > max(noon, from.earliest), toToken, "a time with minutes, such as 17:00")
	p.checkSyntax(!from.isBareHour || !to.hasMeridiem, fromToken, `a time with "am" or "pm", like the closing time`)
	if to.midpoint() <= from.midpoint() {
		to.earliest, to.latest = to.earliest+minutesPerDay, to.latest+minutesPerDay
	}
	next := span{uint16(from.earliest), uint16(to.latest), from.isSolar() || to.isSolar()}
	// In "07:00+,12:00-16:00" the open-ended span ends at 16:00.
	last := len(spans) - 1
	if last >= 0 && spans[last].isUncertain && spans[last].from < next.from {
		spans[last].to = min(spans[last].to, next.to)
	}
	spans = append(spans, next)
	if p.acceptToken('+') {
		spans = append(spans, newOpenEndedSpan(to))
	}
	return spans
}

// newOpenEndedSpan returns the span after "+". The specification gives no duration, so these are those of the
// reference evaluator: until midnight, 10 hours from 17:00 or later, and 8 hours from 22:00 or later.
func newOpenEndedSpan(from timeOfDay) span {
	to := minutesPerDay
	if from.latest >= 22*minutesPerHour {
		to = from.latest + 8*minutesPerHour
	} else if from.latest >= 17*minutesPerHour {
		to = from.latest + 10*minutesPerHour
	}
	return span{uint16(from.earliest), uint16(min(to, 2*minutesPerDay)), true}
}

// timeOfDay is a range of minutes: one for a clock time, and 12 hours for a solar event, since a Schedule has no position.
type timeOfDay struct {
	earliest, latest        int
	isBareHour, hasMeridiem bool // "9"; "9am"
}

func (t timeOfDay) isSolar() bool { return t.earliest != t.latest }

func (t timeOfDay) midpoint() int { return (t.earliest + t.latest) / 2 }

func (p *parser) parseTime() timeOfDay {
	t := p.consumeToken()
	minute := t.value
	switch t.kind {
	case solarEvent:
		return timeOfDay{earliest: minute, latest: minute + noon}
	case '(':
		return p.parseSolarEventWithOffset()
	case number:
		minute *= minutesPerHour
	default:
		p.checkSyntax(t.kind == clockTime, t, "a time such as 18:00")
	}
	if p.isAt(meridiem) {
		p.checkSyntax(minutesPerHour <= minute && minute < noon+minutesPerHour, t, `an hour from 1 to 12 before "am" or "pm"`)
		minute = minute%noon + p.consumeToken().value
		return timeOfDay{earliest: minute, latest: minute, hasMeridiem: true}
	}
	return timeOfDay{earliest: minute, latest: minute, isBareHour: t.kind == number}
}

// parseSolarEventWithOffset parses what follows "(" in "(sunset-01:00)".
func (p *parser) parseSolarEventWithOffset() timeOfDay {
	minute := p.expectToken(solarEvent, "dawn, sunrise, sunset or dusk")
	sign := p.parseSign()
	t := p.consumeToken()
	p.checkSyntax(t.kind == clockTime && t.value < noon, t, "a shift under 12:00, such as 01:30")
	p.expectToken(')', `")"`)
	minute += sign * t.value
	return timeOfDay{earliest: max(minute, 0), latest: minute + noon}
}

func (p *parser) parseSign() int {
	if p.acceptToken('-') {
		return -1
	}
	p.expectToken('+', `"+" or "-"`)
	return 1
}

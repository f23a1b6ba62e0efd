package hours

import (
	"fmt"
	"slices"
)

// MaxLength is the maximum length in characters of the text for Parse. OpenStreetMap's own limit is 255.
const MaxLength = 1024

// SyntaxError is the first error in a text.
type SyntaxError struct {
	Position int // in characters, from 1
	Expected string
	Found    string // empty at the end of the text
}

func (e *SyntaxError) Error() string {
	found := "the end of the text"
	if e.Found != "" {
		found = fmt.Sprintf("%.20q", e.Found)
	}
	return fmt.Sprintf("at position %d: expected %s, found %s", e.Position, e.Expected, found)
}

// Parse parses an opening_hours value. A non-nil error is a *SyntaxError.
func Parse(text string) (*Schedule, error) {
	runes := []rune(text)
	if len(runes) > MaxLength {
		return nil, &SyntaxError{MaxLength + 1, fmt.Sprintf("at most %d characters", MaxLength), string(runes[MaxLength])}
	}
	p := parser{text: runes, tokens: tokenize(runes)}
	schedule := p.parseSchedule()
	if p.err != nil {
		return nil, p.err
	}
	return schedule, nil
}

// parser is a recursive descent parser. After its first error every token reads as endOfText, so every loop ends.
type parser struct {
	text      []rune
	tokens    []token
	nextIndex int
	err       *SyntaxError
}

func (p *parser) peekToken(offset int) token {
	if p.err != nil || p.nextIndex+offset >= len(p.tokens) {
		return p.tokens[len(p.tokens)-1]
	}
	return p.tokens[p.nextIndex+offset]
}

func (p *parser) consumeToken() token {
	p.nextIndex++
	return p.peekToken(-1)
}

// isAt reports whether the next tokens have kinds, in order.
func (p *parser) isAt(kinds ...tokenKind) bool {
	for i, kind := range kinds {
		if p.peekToken(i).kind != kind {
			return false
		}
	}
	return true
}

func (p *parser) isAtAny(kinds ...tokenKind) bool { return slices.Contains(kinds, p.peekToken(0).kind) }

// acceptToken consumes one token if isAt(kinds...). The kinds after the first are lookahead.
func (p *parser) acceptToken(kinds ...tokenKind) bool {
	ok := p.isAt(kinds...)
	if ok {
		p.nextIndex++
	}
	return ok
}

// acceptCommaBefore consumes a comma that continues a list with one of kinds, but not one that starts another rule.
func (p *parser) acceptCommaBefore(kinds ...tokenKind) bool {
	return slices.Contains(kinds, p.peekToken(1).kind) && p.acceptToken(',')
}

func (p *parser) expectToken(kind tokenKind, expected string) (value int) {
	t := p.consumeToken()
	p.checkSyntax(t.kind == kind, t, expected)
	return t.value
}

// expectNumber consumes a number from 1 to maximum. It returns 1 after an error.
func (p *parser) expectNumber(maximum int, description string) int {
	t := p.consumeToken()
	if t.kind != number || t.value < 1 || t.value > maximum {
		p.checkSyntax(false, t, fmt.Sprintf("%s from 1 to %d", description, maximum))
		return 1
	}
	return t.value
}

// checkSyntax records an error at t unless ok.
func (p *parser) checkSyntax(ok bool, t token, expected string) {
	if !ok && p.err == nil {
		p.err = &SyntaxError{t.start + 1, expected, string(p.text[t.start:t.end])}
	}
}

func (p *parser) parseSchedule() *Schedule {
	s := &Schedule{}
	kind, previousSelectsDays := normalRule, false
	for {
		r, selectsDays := p.parseRule()
		r.kind = kind
		if r.state == Closed {
			// A closing rule with spans does not affect the rest of the day.
			r.overrides = kind != fallbackRule && len(r.spans) == 0
		} else {
			// In "Mo-Fr 09:00-12:00; 14:00-18:00" the second rule adds to the first.
			r.overrides = kind == normalRule && (selectsDays || !previousSelectsDays)
		}
		for _, span := range r.spans {
			s.overnightEnd = max(s.overnightEnd, int(span.to)-minutesPerDay)
		}
		s.rules, previousSelectsDays = append(s.rules, r), selectsDays

		isSeparator := p.isAtAny(normalRule, additionalRule, fallbackRule, endOfText)
		p.checkSyntax(isSeparator, p.peekToken(0), `times such as 09:00-18:00, "off", or ";" before another rule`)
		kind = p.consumeToken().kind
		if p.isAt(endOfText) {
			return s
		}
	}
}

func (p *parser) parseRule() (r rule, selectsDays bool) {
	r.state = Open
	if p.acceptToken(comment, ':') { // a comment as the selector, such as `"in term": 09:00-12:00`
		p.consumeToken()
		r.state = Unknown
	}
	startIndex := p.nextIndex
	r.weekdays, r.selector = p.parseDays()
	selectsDays = p.nextIndex > startIndex
	if selectsDays && !p.acceptToken(':') {
		p.acceptCommaBefore(clockTime)
	}
	if !p.acceptToken(alwaysOpen) {
		r.spans = p.parseSpans()
	}
	if p.isAt(stateKeyword) {
		r.state = State(p.consumeToken().value)
		p.acceptToken(comment)
	} else if p.acceptToken(comment) {
		r.state = Unknown
	}
	p.checkSyntax(p.nextIndex > startIndex, p.peekToken(0), "a rule such as Mo-Fr 09:00-18:00")
	return r, selectsDays
}

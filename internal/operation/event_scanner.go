package operation

import (
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// scanEvents is a fast path of decodeEvents for a valid body without escapes or nulls: general JSON decoding costs
// more than counting the events. ok is false for any other body, which the caller must pass to decodeEvents.
func scanEvents(body string) (events []rankings.Event, ok bool) {
	s := eventScanner{text: body}
	if !s.acceptByte('{') || !s.acceptByte('"') || !s.acceptName(`events"`) || !s.acceptByte('[') {
		return nil, false
	}
	events = make([]rankings.Event, 0, min(strings.Count(body, "}"), wire.MaxBatchItems))
	for hasMore := true; hasMore; hasMore = s.acceptByte(',') {
		if len(events) == cap(events) {
			return nil, false
		}
		events = events[:len(events)+1]
		if !s.scanEvent(&events[len(events)-1]) {
			return nil, false
		}
	}
	ok = s.acceptByte(']') && s.acceptByte('}')
	s.skipSpace()
	return events, ok && s.offset == len(body)
}

type eventScanner struct {
	text   string
	offset int
}

func (s *eventScanner) scanEvent(e *rankings.Event) bool {
	const itemBit, kindBit, groupBit, countBit, atBit = 1, 2, 4, 8, 16
	if !s.acceptByte('{') {
		return false
	}
	e.Count, e.At = 1, rankings.NoTimestamp
	seenBits := 0
	for hasMore := true; hasMore; hasMore = s.acceptByte(',') {
		var bit int
		var ok bool
		switch {
		case !s.acceptByte('"'):
		case s.acceptName(`item"`):
			bit, ok = itemBit, s.scanID(&e.Item)
		case s.acceptName(`kind"`):
			bit, ok = kindBit, s.scanID(&e.Kind)
		case s.acceptName(`group"`):
			bit, ok = groupBit, s.scanID(&e.Group)
		case s.acceptName(`count"`):
			bit, ok = countBit, s.scanInteger(&e.Count)
		case s.acceptName(`at"`):
			bit, ok = atBit, s.scanTime(&e.At)
		}
		if !ok || seenBits&bit != 0 {
			return false
		}
		seenBits |= bit
	}
	return seenBits&(itemBit|kindBit) == itemBit|kindBit && s.acceptByte('}')
}

// acceptByte consumes c if it is the next byte after any white space.
func (s *eventScanner) acceptByte(c byte) bool {
	if s.offset < len(s.text) && s.text[s.offset] == c {
		s.offset++
		return true
	}
	return s.acceptByteAfterSpace(c)
}

func (s *eventScanner) acceptByteAfterSpace(c byte) bool {
	s.skipSpace()
	if s.offset == len(s.text) || s.text[s.offset] != c {
		return false
	}
	s.offset++
	return true
}

func (s *eventScanner) skipSpace() {
	for s.offset < len(s.text) && isSpace(s.text[s.offset]) {
		s.offset++
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// acceptName consumes name, which is a member name with its closing quote, and the colon after it.
func (s *eventScanner) acceptName(name string) bool {
	start := s.offset
	if strings.HasPrefix(s.text[start:], name) {
		s.offset += len(name)
		if s.acceptByte(':') {
			return true
		}
		s.offset = start
	}
	return false
}

// scanString consumes a string without escapes. isPrintable is true if it has only printable ASCII.
func (s *eventScanner) scanString() (text string, isPrintable, ok bool) {
	if !s.acceptByte('"') {
		return "", false, false
	}
	rest, isPrintable := s.text[s.offset:], true
	for i := range len(rest) {
		switch c := rest[i]; {
		case c == '"':
			s.offset += i + 1
			return rest[:i], isPrintable, true
		case c == '\\':
			return "", false, false
		case c < ' ' || c > '~':
			isPrintable = false
		}
	}
	return "", false, false
}

func (s *eventScanner) scanID(target *string) bool {
	text, isPrintable, ok := s.scanString()
	*target = text
	// A printable id can be invalid only if it is empty, "." or "..", or too long.
	return ok && (isPrintable && len(text) > 2 && len(text) <= 64 || validate.ID("id", text) == nil)
}

func (s *eventScanner) scanInteger(target *int64) bool {
	s.skipSpace()
	start := s.offset
	if strings.HasPrefix(s.text[s.offset:], "-") {
		s.offset++
	}
	firstDigit := s.offset
	for s.offset < len(s.text) && '0' <= s.text[s.offset] && s.text[s.offset] <= '9' {
		s.offset++
	}
	n, err := strconv.ParseInt(s.text[start:s.offset], 10, 64)
	*target = n
	return err == nil && (s.text[firstDigit] != '0' || s.offset-start == 1)
}

func (s *eventScanner) scanTime(target *int64) bool {
	text, isPrintable, ok := s.scanString()
	t, err := time.Parse(time.RFC3339, text)
	if !ok || !isPrintable || err != nil {
		return false
	}
	// Unlike the JSON decoder, time.Parse accepts a one-digit hour, a decimal comma and an offset of 24 hours or 60 minutes.
	zone := text[len(text)-len("00:00"):]
	isZoneInvalid := zone[4] != 'Z' && (zone[:2] > "23" || zone[3] > '5')
	if text[len("2006-01-02T15")] != ':' || strings.Contains(text, ",") || isZoneInvalid {
		return false
	}
	*target, err = validate.ToMicros("at", t)
	return err == nil
}

package hours

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var syntaxErrorCases = []struct {
	text     string
	position int
	expected string
}{
	{"", 1, "a rule"},
	{"whenever", 1, "a rule"},
	{"Mo;;Tu", 4, "a rule"},
	{"Mo-Xy 09:00-18:00", 4, "a weekday"},
	{"Mo 09:00", 9, "a closing time"},
	{"Mo 09:00-", 10, "a time"},
	{"Mo 09:00-18:60", 10, "a time"},
	{"Mo 25:00-26:00", 4, "no later than 24:00"},
	{"Mo 10:00-48:01", 10, "no later than 48:00"},
	{"Mo 9-5", 6, "with minutes"},
	{"Mo 1-5pm", 4, `"am" or "pm"`},
	{"Mo 9am-17pm", 8, "from 1 to 12"},
	{"Mo 10:00-16:00/01:30", 15, `";"`},
	{"Mo 09:00-12:00 Tu 10:00-12:00", 16, `";"`},
	{`Mo "no end`, 4, "times"},
	{`"영업시간"; Mo ?`, 12, "times"},
	{"Apr 31", 5, "from 1 to 30"},
	{"Dec 26-24", 8, "a later day"},
	{"Dec 20-2027 Jan 05", 8, "a year on the first"},
	{"2027 Dec 20-2027 Jan 05", 13, "not before the first"},
	{"2027-2026", 6, "not before the first"},
	{"week 54", 6, "from 1 to 53"},
	{"week 1-9/0", 10, "a step"},
	{"Su[6]", 4, "from 1 to 5"},
	{"Su[3-1]", 6, "not below"},
	{"Su[1", 5, `"]"`},
	{"easter +181 days", 9, "from 1 to 180"},
	{"(sunset+13:00)-24:00", 9, "a shift"},
	{`"` + strings.Repeat("é", MaxLength-1) + `"`, MaxLength + 1, "at most 1024 characters"},
}

func TestSyntaxErrorsReportPositionAndExpectedToken(t *testing.T) {
	for _, c := range syntaxErrorCases {
		_, err := Parse(c.text)
		syntaxErr, ok := errors.AsType[*SyntaxError](err)
		prefix := fmt.Sprintf("at position %d: ", c.position)
		if !ok || !strings.HasPrefix(err.Error(), prefix) || !strings.Contains(syntaxErr.Expected, c.expected) {
			t.Errorf("%.40s: expected an error at position %d with %q, got %v", c.text, c.position, c.expected, err)
		}
	}
}

func TestMaxLengthCountsCharactersNotBytes(t *testing.T) {
	mustParse(t, `"`+strings.Repeat("é", MaxLength-2)+`"`)
}

func TestSizeBytesApproximatesHeapUsage(t *testing.T) {
	measureHeap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	schedules := make([]*Schedule, 5000)
	before := measureHeap()
	for i := range schedules {
		schedules[i] = mustParse(t, "Mo-Fr 08:00-12:00,13:00-18:00; Sa[1],PH 10:00+; Dec 24-26,31 off")
	}
	measured, estimated := (measureHeap()-before)/len(schedules), schedules[0].SizeBytes()
	if estimated < measured*8/10 || estimated > measured*12/10 {
		t.Errorf("SizeBytes: expected %d ± 20%%, got %d", measured, estimated)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range syntaxErrorCases {
		f.Add(c.text, int64(0))
	}
	for _, c := range stateCases {
		f.Add(c.text, parseWallTime(f, "Su 01:00").Unix())
	}
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		s, err := Parse(text)
		length := utf8.RuneCountInString(text)
		if err != nil {
			syntaxErr, ok := errors.AsType[*SyntaxError](err)
			if !ok || syntaxErr.Position < 1 || syntaxErr.Position > length+1 || len(err.Error()) > 400 {
				t.Fatalf("expected a SyntaxError of at most 400 bytes at a position from 1 to %d, got %v", length+1, err)
			}
			return
		}
		if s.SizeBytes() > 200*(length+1) {
			t.Fatalf("SizeBytes: expected at most %d, got %d", 200*(length+1), s.SizeBytes())
		}
		at := time.Unix(seconds%(1<<38), 0).UTC()
		expected, actual := s.Evaluate(at.Truncate(time.Minute), testHolidays), s.Evaluate(at, testHolidays)
		if actual != expected {
			t.Fatalf("at %v: expected %v as at the start of the minute, got %v", at, expected, actual)
		}
		// A final rule that covers every minute overrides all earlier rules.
		if extended, err := Parse(text + "; Mo-Su 00:00-24:00 off"); err == nil && extended.Evaluate(at, testHolidays) != Closed {
			t.Fatalf("at %v with a final closing rule: expected closed, got %v", at, extended.Evaluate(at, testHolidays))
		}
	})
}

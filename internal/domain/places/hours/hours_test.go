package hours

import (
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
)

func mustParse(t testing.TB, text string) *Schedule {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatalf("Parse(%q): expected no error, got %v", text, err)
	}
	return s
}

// testHolidays is a Thursday and a Monday.
var testHolidays = []EpochDay{ToEpochDay(2026, time.January, 1), ToEpochDay(2026, time.April, 6)}

// parseWallTime parses "2026-12-24 10:00", or "Mo 10:00" in the week that starts on January 5, 2026.
func parseWallTime(t testing.TB, text string) time.Time {
	t.Helper()
	weekdayOffset := strings.Index("MoTuWeThFrSaSu", text[:2])
	if weekdayOffset >= 0 {
		text = time.Date(2026, 1, 5+weekdayOffset/2, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + text[2:]
	}
	at, err := time.Parse("2006-01-02 15:04", text)
	testkit.RequireNoError(t, err)
	return at
}

// stateCases has, for each text, comma-separated times at which each state is expected.
var stateCases = []struct{ text, open, closed, unknown string }{
	{"24/7", "Mo 00:00,Su 23:59,1969-12-31 23:59", "", ""},
	{"Mo-Su 00:00-24:00", "Mo 00:00,We 23:59", "", ""},
	{"off", "", "Mo 12:00", ""},
	{
		"Mo-Fr 09:00-12:00,13:00-18:00",
		"Mo 09:00,Fr 17:59,1969-12-31 09:00", "Mo 08:59,Mo 12:00,Fr 18:00,Sa 10:00,1969-12-28 10:00", "",
	},
	{"Fr-Mo,We", "Fr 00:00,Su 12:00,Mo 23:59,We 12:00", "Tu 00:00,Th 12:00", ""},

	// Combinations of rules.
	{"Mo-Fr 09:00-18:00; We 14:00-20:00", "Tu 10:00,We 19:00", "We 10:00", ""},
	{"Mo-Fr 09:00-18:00, We 14:00-20:00", "We 10:00,We 19:00", "Tu 19:00", ""},
	{"Mo-Fr 09:00-18:00; We 12:00-13:00 off", "We 11:59,We 13:00", "We 12:00", ""},
	{"Mo-Fr 09:00-12:00; 14:00-18:00", "Mo 10:00,Su 15:00", "Su 10:00", ""},
	{"09:00-12:00; 14:00-18:00", "Mo 15:00", "Mo 10:00", ""},
	{`Mo 09:00-12:00 || "ring"`, "Mo 10:00", "", "Mo 12:00,Tu 10:00"},
	{`Mo 09:00-12:00 "ring"; Tu 09:00-12:00 open "a; b"; We unknown`, "Tu 10:00", "Mo 12:00", "Mo 10:00,We 03:00"},
	{`"in term": 09:00-12:00`, "", "Mo 12:00", "Mo 10:00"},

	// Overnight spans.
	{"Su 22:00-02:00", "Su 22:00,Mo 01:00", "Mo 02:00,Su 01:00", ""},
	{"Su 22:00-26:00", "Mo 01:59", "Mo 02:00", ""},
	{"Mo 10:00-10:00", "Mo 10:00,Tu 09:59", "Mo 09:59,Tu 10:00", ""},
	{"Mo-Sa 10:00-02:00; Su off", "Su 01:00", "Su 12:00,Mo 01:00", ""},
	{"Fr 20:00-04:00; Sa 10:00-12:00", "Sa 03:00", "Sa 04:00", ""},
	{`Fr 20:00-04:00; Sa "ring"`, "Sa 03:00", "", "Sa 04:00"},
	{"10:00-02:00; Su off", "Su 01:00,Tu 01:00", "Mo 01:00", ""},
	{"10:00-02:00; Su 10:00-20:00", "Su 01:00", "Mo 01:00", ""},
	{"Fr 20:00-04:00, Sa off", "Fr 23:59", "Sa 01:00", ""},
	{"Fr 20:00-04:00; Sa 02:00-03:00 off", "Sa 01:00,Sa 03:00", "Sa 02:00", ""},
	{"24/7; Fr 22:00-02:00 off", "Fr 21:59,Sa 02:00", "Fr 22:00,Sa 01:00", ""},
	{"Fr 22:00-02:00 off; Sa 00:00-12:00", "Sa 01:00", "", ""},
	{`Fr 20:00-04:00 || "ring"`, "Sa 03:00", "", "Sa 04:00"},
	{"Sa 01:00-02:00 || Fr 20:00-04:00 unknown", "Sa 01:00", "Sa 04:00", "Sa 02:00"},
	{"Dec 31 20:00-03:00", "2027-01-01 02:00", "2026-12-31 02:00", ""},

	// Open ends and solar events.
	{"Mo 10:00+", "", "Mo 09:59,Tu 00:00", "Mo 10:00,Mo 23:59"},
	{"Mo 18:00+", "", "Mo 17:59,Tu 04:00", "Mo 18:00,Tu 03:59"},
	{"Mo 18:00-23:00+", "Mo 22:59", "Tu 07:00", "Mo 23:00,Tu 06:59"},
	{"Mo 07:00+,12:00-16:00", "Mo 12:00", "Mo 06:00,Mo 16:00", "Mo 08:00"},
	{"Mo 10:00-sunset", "", "Mo 09:59,Tu 00:00", "Mo 10:00,Mo 23:00"},
	{"Mo (sunset+01:00)-sunrise", "", "Mo 12:59,Tu 12:00", "Mo 20:00,Tu 05:00"},
	{"Mo sunrise-02:00", "", "Tu 02:00", "Mo 15:00,Tu 01:00"},

	// Holidays.
	{"Mo-Fr 09:00-18:00; PH off", "2026-01-02 10:00", "2026-01-01 10:00", ""},
	{"Su,PH 20:00-02:00", "Su 21:00,2026-01-02 01:00", "2026-01-01 01:00", ""},
	{"PH Mo,Tu", "2026-04-06 10:00", "2026-01-01 10:00,Mo 10:00", ""},
	{"PH -1 day", "2025-12-31 10:00", "2026-01-01 10:00,2026-01-02 10:00", ""},
	{"Mo-Fr; SH off; SH Sa", "Mo 10:00", "Sa 10:00", ""},

	// Dates.
	{"Nov-Feb: Sa", "2026-02-28 10:00,2026-11-07 10:00", "2026-03-07 10:00,2026-11-06 10:00", ""},
	{"Dec 24-26,31", "2026-12-26 10:00,2026-12-31 10:00", "2026-12-27 10:00,2026-11-24 10:00", ""},
	{"Dec 20-Jan 7", "2026-12-20 00:00,2026-01-07 23:59", "2026-12-19 23:59,2026-01-08 00:00", ""},
	{"Feb 29", "2028-02-29 10:00", "2027-02-28 10:00,2027-03-01 10:00", ""},
	{"2025 Dec 20-2026 Jan 14", "2026-01-14 10:00", "2026-12-21 10:00,2025-01-10 10:00", ""},
	{"2025 Dec 30-Jan 02,05", "2026-01-02 10:00,2026-01-05 10:00", "2025-01-05 10:00,2027-01-02 10:00", ""},
	{"2026 Nov-2027 Feb", "2027-02-28 10:00", "2026-02-10 10:00,2027-11-10 10:00", ""},
	{"2026 Jan-Mar,2027 Jun-Aug", "2026-03-31 10:00,2027-06-01 10:00", "2027-03-10 10:00,2026-06-10 10:00", ""},
	{"2027 easter", "2027-03-28 10:00", "2026-04-05 10:00,2028-03-28 10:00", ""},
	{"2026 Jan,Mar", "2026-03-10 10:00", "2027-03-10 10:00", ""},
	{"2026 Jun 15+", "2026-06-15 10:00,2030-01-01 10:00", "2026-06-14 10:00", ""},
	{"2020-2026/2,2031+", "2024-05-05 10:00,2040-05-05 10:00", "2025-05-05 10:00,2028-05-05 10:00", ""},
	{"week 02-10/2,52-01", "Mo 10:00,2026-01-19 10:00,2027-01-03 10:00", "2026-01-12 10:00,2026-03-16 10:00", ""},
	{"Su[1,3],Mo[-1]", "2026-01-04 10:00,2026-01-18 10:00,2026-01-26 10:00", "2026-01-11 10:00,2026-01-19 10:00", ""},
	{"Su[5]", "2026-03-29 10:00", "2026-02-22 10:00,2026-03-01 10:00", ""},
	{"Sa[-1] +1 day", "2026-02-01 10:00", "2026-01-25 10:00", ""},
	{"Dec Fr[1],Sa[1]", "2026-12-04 10:00,2026-12-05 10:00", "2026-11-07 10:00", ""},
	{"Mar Su[-1]-Oct Su[-1] -1 day", "2026-03-29 10:00,2026-10-24 10:00", "2026-03-28 10:00,2026-10-25 10:00", ""},
	{"Dec 24 -Su", "2026-12-20 10:00", "2026-12-24 10:00,2026-12-27 10:00", ""},
	{"Jan 01 -2 days,Dec 31 +3 days", "2026-12-30 10:00,2026-01-03 10:00", "2026-01-01 10:00", ""},
	{"easter -2 days-easter +1 day", "2026-04-03 10:00,2026-04-06 10:00", "2026-04-02 10:00,2026-04-07 10:00", ""},
	// The earliest and latest Easters, and the two exceptions of the computus.
	{"easter", "2285-03-22 10:00,2038-04-25 10:00,1981-04-19 10:00,1954-04-18 10:00", "1981-04-26 10:00,1954-04-25 10:00", ""},

	// Nonstandard syntax that the parser accepts.
	{" mon – FRIDAY: 9:00 to 17.30 ;\nSa,So10-14;", "Fr 17:29,Su 10:00", "Fr 17:30,Sa 14:00", ""},
	{"Mo 12am-12:30pm; Tu 9pm-1am", "Mo 00:00,Mo 12:29,We 00:59", "Mo 12:30,Tu 09:00", ""},
	{"Mo-Fr, 11:00-22:00", "Mo 11:00", "Mo 10:00,Sa 12:00", ""},
}

func TestEvaluateReturnsExpectedStates(t *testing.T) {
	for _, c := range stateCases {
		s := mustParse(t, c.text)
		for expected, times := range map[State]string{Open: c.open, Closed: c.closed, Unknown: c.unknown} {
			for _, wallTime := range strings.FieldsFunc(times, func(r rune) bool { return r == ',' }) {
				for _, offset := range []time.Duration{0, time.Minute - 1} {
					actual := s.Evaluate(parseWallTime(t, wallTime).Add(offset), testHolidays)
					if actual != expected {
						t.Errorf("%s at %s + %v: expected %v, got %v", c.text, wallTime, offset, expected, actual)
					}
				}
			}
		}
	}
}

func TestHolidayRulesDoNotApplyWithoutCalendar(t *testing.T) {
	newYear := parseWallTime(t, "2026-01-01 10:00")
	for text, expected := range map[string]State{"24/7; PH off": Open, "PH": Closed, "PH Th": Closed, "PH,Th": Open} {
		actual := mustParse(t, text).Evaluate(newYear, nil)
		if actual != expected {
			t.Errorf("%s: expected %v, got %v", text, expected, actual)
		}
	}
}

func TestEvaluateUsesLocalWallClock(t *testing.T) {
	for _, c := range []struct {
		zone, text, instant string
		expected            State
	}{
		{"Europe/Berlin", "09:00-18:00", "2026-10-25T07:30:00Z", Closed},
		{"Europe/Berlin", "09:00-18:00", "2026-03-29T07:30:00Z", Open},
		{"Europe/Berlin", "Sa 20:00-03:00", "2026-10-25T01:59:00Z", Open}, // the second 02:59 of that night
		{"Asia/Seoul", "Mo-Fr 09:00-18:00", "2026-01-05T01:00:00Z", Open},
		{"Pacific/Honolulu", "Su", "2026-01-05T01:00:00Z", Open},
	} {
		zone, err := time.LoadLocation(c.zone)
		testkit.RequireNoError(t, err)
		instant, err := time.Parse(time.RFC3339, c.instant)
		testkit.RequireNoError(t, err)
		actual := mustParse(t, c.text).Evaluate(instant.In(zone), nil)
		if actual != c.expected {
			t.Errorf("%s in %s at %s: expected %v, got %v", c.text, c.zone, c.instant, c.expected, actual)
		}
	}
}

func TestEvaluateDoesNotAllocate(t *testing.T) {
	s := mustParse(t, "2026 Jan-Mar week 1-9 Mo[1],PH 20:00-04:00; easter-Oct Su[-1] 10:00+")
	at := parseWallTime(t, "Mo 01:00")
	allocations := testing.AllocsPerRun(10, func() { s.Evaluate(at, testHolidays) })
	if allocations != 0 {
		t.Errorf("allocations: expected 0, got %v", allocations)
	}
}

func BenchmarkEvaluate(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"weekly", "Mo-Fr 08:00-18:00; Sa 09:00-14:00; Su off"},
		{"overnight", "Su-Th 18:00-02:00; Fr,Sa 18:00-05:00"},
		{"holidays", "Mo-Fr 08:00-18:00; Sa,Su,PH 10:00-16:00"},
		{"seasons", "Apr-Sep 08:00-22:00; Oct-Mar 10:00-18:00; Dec 24-26 off"},
		{"easter", "easter-Oct Su[-1] 10:00-18:00"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, at := mustParse(b, c.text), parseWallTime(b, "Mo 00:00").Unix()
			b.ReportAllocs()
			for b.Loop() {
				at = at%(1<<31) + 61*60
				s.Evaluate(time.Unix(at, 0).UTC(), testHolidays)
			}
		})
	}
}

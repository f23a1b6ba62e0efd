package cell

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestNormalizeNumberAcceptsLocaleFormats(t *testing.T) {
	for _, c := range []struct {
		text     string
		mark     DecimalMark
		expected string // "" if an error is expected
	}{
		{"12", 0, "12"}, {"+012.50", 0, "12.5"}, {"12,5", 0, "12.5"}, {"−3.0", 0, "-3"}, {".5", 0, "0.5"}, {"０.５", 0, "0.5"},
		{"1,234.5", Comma, "1234.5"}, {"1.234,5", Point, "1234.5"}, {"1\u00a0234,5", 0, "1234.5"}, {"1'234'567", 0, "1234567"},
		{"1,234,567", 0, "1234567"}, {"0.125", Comma, "0.125"}, {"1234.567", Comma, "1234.567"}, {"1.25E+2", 0, "125"},
		{"1.200", Point, "1.2"}, {"1.200", Comma, "1200"}, {"1,200", Point, "1200"}, {"1.200", 0, ""},
		{"12345678901234567891", 0, "12345678901234567891"},
		{"", 0, ""}, {"NaN", 0, ""}, {"Inf", 0, ""}, {"1e999", 0, ""}, {"0x1e5", 0, ""}, {"1.2.3", 0, ""}, {"12 34", 0, ""},
		{"(4)", 0, ""}, {"4-", 0, ""}, {"--4", 0, ""}, {"$4", 0, ""}, {"1,23.4", 0, ""},
	} {
		if actual, err := NormalizeNumber(c.text, c.mark); actual != c.expected || (err == nil) != (c.expected != "") {
			t.Errorf("NormalizeNumber(%q, %q): expected %q, got %q, %v", c.text, c.mark, c.expected, actual, err)
		}
	}
}

// A decimal point takes the fast path, and a decimal comma the general path.
func TestParseDegreesAcceptsEitherDecimalMark(t *testing.T) {
	for text, expected := range map[string]float64{
		"13.405": 13.405, "-033.4488897": -33.4488897, ".5": 0.5, "180": 180, "1.5°": 1.5, "1.5e1": 15,
		"1.": 0, "1.2.3": 0, "1.5_0": 0, "-.": 0,
	} {
		for _, text := range []string{text, strings.Replace(text, ".", ",", 1)} {
			if actual, err := ParseDegrees(text); actual != expected || (err == nil) != (expected != 0) {
				t.Errorf("ParseDegrees(%q): expected %v, got %v, %v", text, expected, actual, err)
			}
		}
	}
}

func loadTimeZone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestParseTimeRoundTripsGoLayouts(t *testing.T) {
	seoul, random := loadTimeZone(t, "Asia/Seoul"), rand.New(rand.NewPCG(1, 2))
	for layout, order := range map[string]DateOrder{
		time.RFC3339: "", time.DateTime: "", time.RFC1123Z: "", time.RubyDate: "", time.ANSIC: "",
		"2006-01-02T15:04:05": "", "2006-01-02 15:04:05-0700": "", "2006-01-02 15:04:05-07": "", "2006/1/2 15:04:05": "",
		"2006. 1. 2. 15:04:05": "", "2006년 1월 2일 15:04:05": "", "20060102150405": "", "January 2, 2006 at 3:04:05 PM": "",
		"2-Jan-06 3:04:05pm": "", "02.01.2006, 15:04:05": DayFirst, "2/1/2006 15:04:05": DayFirst,
		"1/2/06 3:04:05 PM": MonthFirst, "06/01/02 15:04:05": YearFirst, "Mon Jan 2 2006 15:04:05 GMT-0700": "",
	} {
		for range 200 {
			expected := time.Unix(1e9+random.Int64N(1e9), 0).In(seoul)
			if actual, err := ParseTime(expected.Format(layout), order, seoul); err != nil || !actual.Equal(expected) {
				t.Fatalf("ParseTime(%q): expected %v, got %v, %v", expected.Format(layout), expected, actual, err)
			}
		}
	}
}

func TestParseTimeEdgeCases(t *testing.T) {
	for text, expected := range map[string]string{
		"2026-09-06":                    "2026-09-06T04:00:00Z", // Santiago has no midnight that day
		"2026-09-06 00:30:00":           "2026-09-06T04:30:00Z",
		"2025-07-01 10:15:50.520":       "2025-07-01T14:15:50.52Z",
		"2025-07-01 10:15:50 +0000 UTC": "2025-07-01T10:15:50Z",
		"Tue, 01 Jul 2025 10:15:50 GMT": "2025-07-01T10:15:50Z",
		"2025. 7. 1. 오전 12:05":          "2025-07-01T04:05:00Z",
		"1st July 2025 12:05 p.m.":      "2025-07-01T16:05:00Z",
		"1700000000":                    "2023-11-14T22:13:20Z",
		"1700000000123":                 "2023-11-14T22:13:20.123Z",
		"1700000000.5":                  "2023-11-14T22:13:20.5Z",
		"999999999":                     "2001-09-09T01:46:39Z",
		"2025-02-30":                    "", "2025-07-01 25:00": "", "2025-07-01 10:15 CST": "", "45355": "", "10:15": "", "soon": "",
	} {
		actual, err := ParseTime(text, "", loadTimeZone(t, "America/Santiago"))
		if (err != nil) != (expected == "") || err == nil && actual.UTC().Format(time.RFC3339Nano) != expected {
			t.Errorf("ParseTime(%q): expected %q, got %v, %v", text, expected, actual.UTC(), err)
		}
	}
	if _, err := ParseTime("03/04/2025", "", time.UTC); !errors.Is(err, errAmbiguousOrder) {
		t.Errorf("03/04/2025 without an order: expected errAmbiguousOrder, got %v", err)
	}
}

func TestDateOrderDetectorRejectsAmbiguousDates(t *testing.T) {
	for dates, expected := range map[string]DateOrder{
		"03/04/2025 25/04/2025": DayFirst, "03/04/2025 4/25/2025": MonthFirst, "03.04.2025": DayFirst, "03/03/2025": DayFirst,
		"03/04/2025": "error", "25/04/2025 04/25/2025": "error", "25/04/25": "error", "03-04-2025": "error", "2025-03-04 52.5": "",
	} {
		var detector DateOrderDetector
		for date := range strings.FieldsSeq(dates) {
			detector.Observe(date, func() string { return "line 1" })
		}
		actual, err := detector.Detect()
		if err != nil {
			actual = "error"
		}
		if actual != expected {
			t.Errorf("%s: expected %q, got %q", dates, expected, actual)
		}
	}
}

func TestEscapePreventsFormulasAndRoundTrips(t *testing.T) {
	pieces, random := []string{"=", "+", "-", "@", "'", `"`, " ", "\t", "\r", "\n", "\u00a0", `\`, "a"}, rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		escaped := Escape(text)
		if strings.ContainsAny(escaped[:1], "=+-@\t\r\n ") || strings.Contains(escaped, "\r") {
			t.Fatalf("Escape(%q): expected no formula prefix, padding or CR, got %q", text, escaped)
		}
		actual := Unescape(strings.TrimSpace(escaped))
		if actual != text {
			t.Fatalf("round trip: expected %q, got %q", text, actual)
		}
	}
}

package hours

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
)

// realPlaceCount is the number of places with hours in the Berlin and Copenhagen files.
const realPlaceCount = 5637 + 1384

// loadRealTexts returns the number of places in Berlin and Copenhagen that have each text.
func loadRealTexts(t *testing.T) map[string]int {
	placeCounts := map[string]int{}
	content, err := os.ReadFile(testkit.FindDataFile(t, "osm_berlin_venues.csv"))
	testkit.RequireNoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	testkit.RequireNoError(t, err)
	column := slices.Index(rows[0], "opening_hours")
	for _, row := range rows[1:] {
		placeCounts[row[column]]++
	}

	content, err = os.ReadFile(testkit.FindDataFile(t, "osm_copenhagen_pois.geojson"))
	testkit.RequireNoError(t, err)
	var copenhagen struct {
		Features []struct {
			Properties struct {
				Hours string `json:"opening_hours"`
			} `json:"properties"`
		} `json:"features"`
	}
	testkit.RequireNoError(t, json.Unmarshal(content, &copenhagen))
	for _, feature := range copenhagen.Features {
		placeCounts[feature.Properties.Hours]++
	}
	delete(placeCounts, "")
	return placeCounts
}

func TestParsesRealTexts(t *testing.T) {
	var totalCount, parsedCount, parsedTextCount, sizeBytes int
	placeCounts := loadRealTexts(t)
	for text, placeCount := range placeCounts {
		totalCount += placeCount
		s, err := Parse(text)
		if err != nil {
			t.Logf("%q: %v", text, err)
			continue
		}
		parsedCount += placeCount
		parsedTextCount++
		sizeBytes += placeCount * s.SizeBytes()
	}
	t.Logf("parsed %d of %d places (%.2f%%) and %d of %d distinct texts; %d bytes per place",
		parsedCount, totalCount, toPercent(parsedCount, totalCount),
		parsedTextCount, len(placeCounts), sizeBytes/max(parsedCount, 1))
	if totalCount != realPlaceCount || toPercent(parsedCount, totalCount) < 98 {
		t.Errorf("parsed places: expected at least 98%% of %d, got %d of %d", realPlaceCount, parsedCount, totalCount)
	}
}

func toPercent(part, total int) float64 { return 100 * float64(part) / float64(total) }

// runReference returns, for each text, the first letter of the state at each time, or "" if the reference rejects it.
func runReference(t *testing.T, texts []string, times []time.Time) map[string]string {
	t.Helper()
	directory := filepath.Join("testdata", "reference")
	if _, err := os.Stat(filepath.Join(directory, "node_modules")); err != nil {
		testkit.SkipMissingDependency(t,
			"the reference evaluator is not installed; run `npm ci` in internal/domain/places/hours/testdata/reference")
	}
	unixTimes := make([]int64, len(times))
	for i, at := range times {
		unixTimes[i] = at.Unix()
	}
	input, err := json.Marshal(map[string]any{"texts": texts, "times": unixTimes})
	testkit.RequireNoError(t, err)
	command := exec.Command(testkit.FindProgram(t, "node", "nodejs"), filepath.Join(directory, "evaluate.js"))
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	testkit.RequireNoError(t, err)
	var results []string
	testkit.RequireNoError(t, json.Unmarshal(output, &results))
	statesByText := map[string]string{}
	for i, text := range texts {
		statesByText[text] = results[i]
	}
	return statesByText
}

// loadReferenceHolidays returns the calendar of the reference evaluator, from 2025 to 2028.
func loadReferenceHolidays(t *testing.T) (holidays []EpochDay) {
	firstDay := ToEpochDay(2025, time.January, 1)
	var days []time.Time
	for day := firstDay; day < ToEpochDay(2029, time.January, 1); day++ {
		days = append(days, day.ToTime())
	}
	for i, state := range runReference(t, []string{"PH"}, days)["PH"] {
		if state == 'o' {
			holidays = append(holidays, firstDay+EpochDay(i))
		}
	}
	return holidays
}

// generateSampleTimes returns every half hour of one week, where most states change, and random minutes of two years
// and of the 10 days from December 24, which have the most exceptions.
func generateSampleTimes() (times []time.Time) {
	for i := range 7 * 48 {
		times = append(times, time.Date(2026, time.June, 8, 0, 30*i, 0, 0, time.UTC))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		times = append(times, time.Date(2026, time.January, 1, 0, random.IntN(730*minutesPerDay), 0, 0, time.UTC))
	}
	for range 164 {
		times = append(times, time.Date(2026, time.December, 24, 0, random.IntN(10*minutesPerDay), 0, 0, time.UTC))
	}
	return times
}

// listRulePrefixes returns each prefix of text that ends before a semicolon.
func listRulePrefixes(text string) (prefixes []string) {
	for i, r := range text {
		if r == ';' {
			prefixes = append(prefixes, text[:i])
		}
	}
	return prefixes
}

// openEndAfterSpanPattern matches "15:00-23:00+". The reference's getStateString gives that open end one minute,
// which contradicts its own list of intervals.
var openEndAfterSpanPattern = regexp.MustCompile(`-\d?\d:\d\d\+`)

func TestMatchesReferenceOnRealTexts(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	placeCounts, times, holidays := loadRealTexts(t), generateSampleTimes(), loadReferenceHolidays(t)
	texts := slices.Sorted(maps.Keys(placeCounts))
	referenceTexts := slices.Clone(texts)
	for _, text := range texts {
		if s, err := Parse(text); err == nil && s.overnightEnd > 0 {
			referenceTexts = append(referenceTexts, listRulePrefixes(text)...)
		}
	}
	slices.Sort(referenceTexts)
	reference := runReference(t, slices.Compact(referenceTexts), times)

	var comparedCount, matchCount, overnightCount, mismatchCount, openEndCount int
	for _, text := range texts {
		s, err := Parse(text)
		if err != nil || reference[text] == "" {
			continue
		}
		comparedCount += placeCounts[text]
		isLogged := false
		for i, at := range times {
			actual := s.Evaluate(at, holidays)
			today, minute := splitWallClock(at)
			matchesReference := func(text string) bool { return reference[text] != "" && reference[text][i] == actual.String()[0] }
			switch {
			case matchesReference(text):
				matchCount += placeCounts[text]
			// The intended difference of prefersOvernight: a span from the previous day is still in effect, and the
			// reference agrees if the later ";" rules are removed.
			case actual != Closed && s.evaluateDay(today-1, minute+minutesPerDay, holidays).state == actual &&
				slices.ContainsFunc(listRulePrefixes(text), matchesReference):
				overnightCount += placeCounts[text]
			default:
				mismatchCount += placeCounts[text]
				if openEndAfterSpanPattern.MatchString(text) {
					openEndCount += placeCounts[text]
				}
				if !isLogged {
					t.Logf("%q on %s: expected %c, got %v", text, at.Format("Mon 2006-01-02 15:04"), reference[text][i], actual)
				}
				isLogged = true
			}
		}
	}
	matchPercent := toPercent(matchCount, matchCount+mismatchCount)
	t.Logf("%d places at %d times: %d matches, %d intended overnight differences, %d mismatches (%d in texts like 15:00-23:00+)",
		comparedCount, len(times), matchCount, overnightCount, mismatchCount, openEndCount)
	t.Logf("%.3f%% match, or %.3f%% including the overnight differences",
		matchPercent, toPercent(matchCount, matchCount+overnightCount+mismatchCount))
	if toPercent(comparedCount, realPlaceCount) < 98 {
		t.Errorf("compared places: expected at least 98%% of %d, got %d", realPlaceCount, comparedCount)
	}
	if matchPercent < 99.5 {
		t.Errorf("matching states: expected at least 99.5%%, got %.3f%%", matchPercent)
	}
}

// Real texts rarely use the complex selectors, so the match percentage would hide an error in one. Forms that the
// reference rejects or evaluates incorrectly, such as a range that ends at Easter, are in stateCases.
func TestDaySelectorsMatchReference(t *testing.T) {
	texts := []string{
		"Sa-Tu", "Mo[1]", "Tu[2-4]", "We[5]", "Th[-1]", "Fr[-2]", "Su[1,3,-1]", "Sa[-1] +2 days", "Mo[1] -3 days",
		"PH", "PH,Su", "Su,PH", "PH Mo-We", "PH +1 day", "PH -1 day", "Mo-Fr; PH off",
		"Feb", "Nov-Feb", "Jan,Mar-May,Dec Sa", "Dec 24", "Dec 24-26,31", "Dec 20-Jan 07", "Mar 01-Apr 15,Oct",
		"2026", "2026-2027", "2027+", "2026-2030/2", "2026 Jan,Mar", "2026 Nov-Feb", "2026 Dec 24,Dec 31",
		"2026 Dec 20-2027 Jan 14",
		"week 01", "week 53", "week 10-20,30", "week 01-53/2 Fr", "week 02-52/3",
		"easter", "easter +49 days", "easter-Oct 03",
		"Mar Su[-1]-Oct Su[-1] -1 day", "Oct Su[-1]-Mar Su[-1]", "Nov Th[4]", "Dec Fr[1],Sa[2]", "Apr Fr[1]-Oct Su[1] Fr-Su",
	}
	var noons []time.Time
	for day := ToEpochDay(2026, time.January, 1); day < ToEpochDay(2028, time.December, 1); day++ {
		noons = append(noons, day.ToTime().Add(12*time.Hour))
	}
	holidays, reference := loadReferenceHolidays(t), runReference(t, texts, noons)
	for _, text := range texts {
		if reference[text] == "" {
			t.Errorf("%s: expected states from the reference, got a parse error", text)
			continue
		}
		s := mustParse(t, text)
		for i, at := range noons {
			actual := s.Evaluate(at, holidays)
			if actual.String()[0] != reference[text][i] {
				t.Errorf("%s on %s: expected %c, got %v", text, at.Format(time.DateOnly), reference[text][i], actual)
				break
			}
		}
	}
}

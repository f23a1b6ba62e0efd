package rankings

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/wire"
)

// model stores every event, and computes each result by brute force.
type model struct {
	weights  map[string]int64
	zone     *time.Location
	halfLife time.Duration
	events   []Event
}

func (m *model) settings() wire.RankingSettings {
	return wire.RankingSettings{Weights: m.weights, TimeZone: new(m.zone.String()), HalfLifeHours: new(m.halfLife.Hours())}
}

func (m *model) addEvents(now time.Time, events []Event) {
	for _, e := range events {
		if e.At == NoTimestamp {
			e.At = now.UnixMicro()
		}
		m.events = append(m.events, e)
	}
}

// toLocalDate returns midnight UTC of the local date.
func (m *model) toLocalDate(micros int64) time.Time {
	year, month, date := time.UnixMicro(micros).In(m.zone).Date()
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
}

func formatModelPeriod(kind string, date time.Time) string {
	year, week := date.ISOWeek()
	text := date.Format(time.DateOnly)
	switch kind {
	case "day":
		return text
	case "week":
		return fmt.Sprintf("%d-W%02d", year, week)
	case "month":
		return text[:7]
	case "7d":
		return date.AddDate(0, 0, -6).Format(time.DateOnly) + "/" + text
	case "30d":
		return date.AddDate(0, 0, -29).Format(time.DateOnly) + "/" + text
	}
	return kind
}

func (m *model) computeTop(query BoardQuery, now time.Time) wire.Top {
	date := m.toLocalDate(now.UnixMicro())
	if query.Date != "" {
		date, _ = time.Parse(time.DateOnly, query.Date)
	}
	top := wire.Top{Period: formatModelPeriod(query.Period, date)}
	// Refunds cancel as integers, before any decay.
	type eventKey struct {
		item, kind string
		at         int64
	}
	netCounts := map[eventKey]int64{}
	for _, e := range m.events {
		eventDate := m.toLocalDate(e.At)
		inPeriod := formatModelPeriod(query.Period, eventDate) == top.Period
		if first, last, ok := strings.Cut(top.Period, "/"); ok {
			inPeriod = first <= eventDate.Format(time.DateOnly) && eventDate.Format(time.DateOnly) <= last
		}
		if inPeriod && (query.Group == "" || query.Group == e.Group) {
			netCounts[eventKey{e.Item, e.Kind, e.At}] += e.Count
		}
	}
	counts := map[string]map[string]float64{}
	for e, count := range netCounts {
		decayFactor := 1.0
		if query.Period == "trending" {
			decayFactor = math.Pow(2, -float64(now.UnixMicro()-e.at)/float64(m.halfLife.Microseconds()))
		}
		if counts[e.item] == nil {
			counts[e.item] = map[string]float64{}
		}
		counts[e.item][e.kind] += float64(count) * decayFactor
	}
	for item, byKind := range counts {
		maps.DeleteFunc(byKind, func(_ string, count float64) bool { return count == 0 })
		e := wire.RankedItem{Item: item, Counts: byKind}
		for kind, count := range byKind {
			e.Score += count * float64(m.weights[kind])
		}
		if len(byKind) > 0 {
			top.Items = append(top.Items, e)
		}
	}
	slices.SortFunc(top.Items, func(a, b wire.RankedItem) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.Item, b.Item))
	})
	for i := range top.Items {
		top.Items[i].Rank = i + 1
		if i > 0 && top.Items[i].Score == top.Items[i-1].Score {
			top.Items[i].Rank = top.Items[i-1].Rank
		}
	}
	return top
}

func (m *model) computeHistory(h HistoryQuery) (periods []wire.PeriodScore) {
	from, _ := time.Parse(time.DateOnly, cmp.Or(h.From, "1000-01-01"))
	to, _ := time.Parse(time.DateOnly, cmp.Or(h.To, "9000-01-01"))
	byName := map[string]map[string]int64{}
	for _, e := range m.events {
		name := formatModelPeriod(h.Period, m.toLocalDate(e.At))
		isInRange := formatModelPeriod(h.Period, from) <= name && name <= formatModelPeriod(h.Period, to)
		if e.Item == h.Item && (h.Group == "" || h.Group == e.Group) && isInRange {
			if byName[name] == nil {
				byName[name] = map[string]int64{}
			}
			byName[name][e.Kind] += e.Count
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		p := wire.PeriodScore{Period: name, Counts: byName[name]}
		maps.DeleteFunc(p.Counts, func(_ string, count int64) bool { return count == 0 })
		for kind, count := range p.Counts {
			p.Score += count * m.weights[kind]
		}
		if len(p.Counts) > 0 {
			periods = append(periods, p)
		}
	}
	return periods
}

func expectEqualItems[T any](t *testing.T, label any, actual, expected []T) {
	t.Helper()
	for i := range max(len(actual), len(expected)) {
		if i == len(actual) || i == len(expected) {
			t.Fatalf("%+v: expected %d items, got %d", label, len(expected), len(actual))
		}
		if fmt.Sprintf("%+v", actual[i]) != fmt.Sprintf("%+v", expected[i]) {
			t.Fatalf("%+v: item %d: expected\n%+v, got\n%+v", label, i, expected[i], actual[i])
		}
	}
}

// expectTrendingItems tolerates rounding errors, and the presence or absence of counts that have decayed to about 0.
func expectTrendingItems(t *testing.T, actual, expected []wire.RankedItem) {
	t.Helper()
	numbers := map[string][2]float64{}
	for side, items := range [][]wire.RankedItem{actual, expected} {
		for i, e := range items {
			if i > 0 && e.Score > items[i-1].Score {
				t.Fatalf("trending: expected descending scores, got %v after %v", e, items[i-1])
			}
			for kind, count := range e.Counts {
				pair := numbers[e.Item+" "+kind]
				pair[side] = count
				numbers[e.Item+" "+kind] = pair
			}
			pair := numbers[e.Item]
			pair[side] = e.Score
			numbers[e.Item] = pair
		}
	}
	for name, pair := range numbers {
		if math.Abs(pair[0]-pair[1]) > 1e-9*math.Abs(pair[1])+1e-11 {
			t.Fatalf("trending %s: expected %v, got %v", name, pair[1], pair[0])
		}
	}
}

package places

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// model is the reference implementation: a map of places, searched by brute force.
type model struct {
	t      *testing.T
	random *rand.Rand
	places map[string]wire.PlaceBody
	scores map[string]float64
	subset IDSet
}

const modelIDCount = 1200

func newModel(t *testing.T, seed uint64) *model {
	t.Log("seed", seed)
	return &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), places: map[string]wire.PlaceBody{}}
}

func (m *model) pickOne[T any](choices ...T) T { return choices[m.random.IntN(len(choices))] }

// pickID returns an id that needs escaping in JSON.
func (m *model) pickID() string { return fmt.Sprintf(`"é\%d`, m.random.IntN(modelIDCount)) }

func (m *model) pickCategory() string {
	return m.pickOne("cafe", "CAFE", "bar", fmt.Sprint("rare", m.random.IntN(300)))
}

// pickPosition clusters positions at the North Pole, on the antimeridian and at the antipode of that cluster.
func (m *model) pickPosition() (lat, lon float64) {
	mean := m.pickOne([2]float64{90, 0}, [2]float64{-16.8, 180}, [2]float64{16.8, 0})
	deviation := m.pickOne(0, 0.001, 0.2, 0.2, 100)
	lat, lon = mean[0]+m.random.NormFloat64()*deviation, mean[1]+m.random.NormFloat64()*deviation
	lat, lon = math.Asin(math.Sin(lat*math.Pi/180))*180/math.Pi, math.Remainder(lon, 360)
	return math.Round(lat*1e7) / 1e7, math.Round(lon*1e7) / 1e7
}

// writeRandomPlaces applies the same count puts and deletes to the model and to p.
func (m *model) writeRandomPlaces(p *Places, count int) {
	var items []wire.PlaceItem
	for range count {
		lat, lon := m.pickPosition()
		item := wire.PlaceItem{ID: m.pickID(), Delete: m.random.IntN(5) == 0, PlaceBody: wire.PlaceBody{
			Name: fmt.Sprint("name ", m.random.Int()), Lat: &lat, Lon: &lon, TimeZone: m.pickOne("UTC", "Asia/Seoul"),
			Hours: m.pickOne("", "00:00-12:00", "00:00-12:00; PH off"), Holidays: m.pickOne("", "closed"),
		}}
		for range m.random.IntN(3) {
			item.Categories = append(item.Categories, m.pickCategory())
		}
		if before, ok := m.places[item.ID]; ok && m.random.IntN(3) == 0 {
			item.Lat, item.Lon = before.Lat, before.Lon
		}
		items = append(items, item)
		m.places[item.ID] = item.PlaceBody
		if item.Delete {
			delete(m.places, item.ID)
		}
	}
	results, err := p.WritePlaces(m.t.Context(), items)
	testkit.RequireNoError(m.t, err)
	for _, result := range results {
		testkit.RequireNoError(m.t, result.Err)
	}
}

func (m *model) randomizeScoresAndSubset() {
	m.scores, m.subset = map[string]float64{}, IDSet{}
	scoreRange, minScore := m.pickOne(1, 3, 1000), m.pickOne(1, 0, -2, -1000)
	for range m.pickOne(0, 30, 5*modelIDCount) {
		m.scores[m.pickID()] = float64(minScore + m.random.IntN(scoreRange))
	}
	for range 200 {
		m.subset[m.pickID()] = struct{}{}
	}
}

// modelHoliday is the only date of the calendar "closed".
var modelHoliday = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// getExpectedOpen returns the value of wire.FoundPlace.Open for a place from writeRandomPlaces.
func getExpectedOpen(place wire.PlaceBody, at time.Time) *bool {
	if place.Hours == "" {
		return nil
	}
	if place.TimeZone == "Asia/Seoul" {
		at = at.Add(9 * time.Hour)
	}
	isClosedForHoliday := at.Day() == modelHoliday.Day() && place.Holidays != "" && strings.Contains(place.Hours, "PH")
	return new(at.Hour() < 12 && !isClosedForHoliday)
}

// computeMeters uses unit vectors, so that it shares no formula with geoindex.
func computeMeters(lat, lon float64, place wire.PlaceBody) float64 {
	var differenceNorm, sumNorm float64
	toVector := func(lat, lon float64) [3]float64 {
		lat, lon = lat*math.Pi/180, lon*math.Pi/180
		return [3]float64{math.Cos(lat) * math.Cos(lon), math.Cos(lat) * math.Sin(lon), math.Sin(lat)}
	}
	a, b := toVector(lat, lon), toVector(*place.Lat, *place.Lon)
	for i := range a {
		differenceNorm, sumNorm = math.Hypot(differenceNorm, a[i]-b[i]), math.Hypot(sumNorm, a[i]+b[i])
	}
	return 2 * 6_371_008.8 * math.Atan2(differenceNorm, sumNorm)
}

func (m *model) pickQuery() (query NearbyQuery, matches func(id string, place wire.PlaceBody) bool) {
	query.Lat, query.Lon = m.pickPosition()
	query.At = new(modelHoliday.Add(time.Duration(m.random.IntN(48*60)) * time.Minute))
	query.OpenOnly = m.random.IntN(4) == 0
	query.Limit = m.pickOne(3, 20, 300)
	query.Radius = m.pickOne(nil, new(150.0), new(20_000.0), new(50_000.0))
	query.Among = m.pickOne(nil, nil, m.subset)
	query.Category = m.pickOne(nil, nil, new(m.pickCategory()), new(m.pickCategory()+","+m.pickCategory()))
	south := m.pickOne(-90, -90, query.Lat)
	if south > -90 {
		query.Box, _ = ParseBox(fmt.Sprintf("-180,%v,180,90", south))
	}
	return query, func(id string, place wire.PlaceBody) bool {
		open := getExpectedOpen(place, *query.At)
		return *place.Lat >= south && (query.Among == nil || query.Among.containsID(id)) &&
			(!query.OpenOnly || open != nil && *open) &&
			(query.Radius == nil || computeMeters(query.Lat, query.Lon, place) < *query.Radius+0.005) &&
			(query.Category == nil || slices.ContainsFunc(place.Categories, func(category string) bool {
				return slices.Contains(strings.Split(strings.ToLower(*query.Category), ","), strings.ToLower(category))
			}))
	}
}

func (m *model) readAllPages(query *NearbyQuery, readPage func() ([]byte, error)) (found []wire.FoundPlace) {
	for {
		encoded, err := readPage()
		testkit.RequireNoError(m.t, err)
		var page wire.Page[wire.FoundPlace]
		testkit.RequireNoError(m.t, json.Unmarshal(encoded, &page, json.RejectUnknownMembers(true)))
		if page.Next != nil && len(page.Items) != query.Limit || query.Cursor != "" && len(page.Items) == 0 ||
			len(found) > modelIDCount {
			m.t.Fatalf("after %d places: expected %d more or a nonempty last page, got %d", len(found), query.Limit, len(page.Items))
		}
		found = append(found, page.Items...)
		if page.Next == nil {
			return found
		}
		query.Cursor = *page.Next
	}
}

// checkRandomSearch compares all pages of one search of p with the model.
func (m *model) checkRandomSearch(p *Places) {
	query, matches := m.pickQuery()
	isRanked := query.Radius != nil && m.random.IntN(3) > 0
	isWithin := query.Radius == nil && query.Box != nil
	found := m.readAllPages(&query, func() ([]byte, error) {
		switch {
		case isRanked:
			return p.AppendRanked(m.t.Context(), nil, &query, &modelRanking{scores: m.scores})
		case isWithin:
			return p.AppendWithin(m.t.Context(), nil, &query.Filter)
		}
		return p.AppendNearest(m.t.Context(), nil, &query)
	})

	remaining := maps.Clone(m.places)
	maps.DeleteFunc(remaining, func(id string, place wire.PlaceBody) bool { return !matches(id, place) })
	previousScore, previousMeters := math.Inf(1), 0.0
	for _, actual := range found {
		expected, ok := remaining[actual.ID]
		if !ok {
			m.t.Fatalf("expected only distinct matches, got %+v", actual)
		}
		delete(remaining, actual.ID)
		if actual.Name != expected.Name || actual.Lat != *expected.Lat || actual.Lon != *expected.Lon ||
			!slices.Equal(actual.Categories, expected.Categories) {
			m.t.Fatalf("expected %+v, got %+v", expected, actual)
		}
		expectedOpen, actualOpen := formatOpen(getExpectedOpen(expected, *query.At)), formatOpen(actual.Open)
		if actualOpen != expectedOpen {
			m.t.Fatalf("open of %+v at %v: expected %s, got %s", actual, query.At, expectedOpen, actualOpen)
		}
		if isWithin {
			continue
		}
		score, meters := 0.0, computeMeters(query.Lat, query.Lon, expected)
		if isRanked {
			score = m.scores[actual.ID]
		}
		if math.Abs(*actual.Distance-meters) > 0.005001 {
			m.t.Fatalf("distance of %s: expected %v, got %v", actual.ID, meters, *actual.Distance)
		}
		if isRanked && *actual.Score != score {
			m.t.Fatalf("score of %s: expected %v, got %v", actual.ID, score, *actual.Score)
		}
		if score > previousScore || score == previousScore && meters < previousMeters-1e-6 {
			m.t.Fatalf("expected a place that sorts after score %v at %v m, got %s with score %v at %v m",
				previousScore, previousMeters, actual.ID, score, meters)
		}
		previousScore, previousMeters = score, meters
	}
	if len(remaining) > 0 {
		m.t.Fatalf("%+v (ranked: %v): expected %d places, got %d", query, isRanked, len(found)+len(remaining), len(found))
	}
}

func formatOpen(open *bool) string {
	if open == nil {
		return "null"
	}
	return fmt.Sprint(*open)
}

type modelRanking struct {
	scores       map[string]float64
	remainingIDs []string
	lookupCount  int
}

func (r *modelRanking) Start(_ int64, ceiling float64) {
	for id, score := range r.scores {
		if score <= ceiling {
			r.remainingIDs = append(r.remainingIDs, id)
		}
	}
	slices.SortFunc(r.remainingIDs, func(a, b string) int {
		return cmp.Or(cmp.Compare(r.scores[b], r.scores[a]), cmp.Compare(a, b))
	})
}

func (r *modelRanking) Next(ctx context.Context, count int) (ids []string, scores []float64, err error) {
	count = min(count, len(r.remainingIDs))
	ids, r.remainingIDs = r.remainingIDs[:count], r.remainingIDs[count:]
	scores, err = r.Scores(ctx, ids)
	return ids, scores, err
}

func (r *modelRanking) Scores(_ context.Context, ids []string) (scores []float64, _ error) {
	r.lookupCount += len(ids)
	for _, id := range ids {
		scores = append(scores, r.scores[id])
	}
	return scores, nil
}

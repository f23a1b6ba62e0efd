package places

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func openPlaces(t testing.TB, config storage.Config) (p *Places, closePlaces func()) {
	t.Helper()
	p, err := Open(t.Context(), config)
	testkit.RequireNoError(t, err)
	closePlaces = sync.OnceFunc(func() { testkit.RequireNoError(t, p.Close()) })
	t.Cleanup(closePlaces)
	return p, closePlaces
}

func inspectIndex(t *testing.T, p *Places, inspect func(*searchIndex)) {
	t.Helper()
	testkit.RequireNoError(t, p.journal.ReadSnapshot(t.Context(), func(snapshot *journal.Snapshot) error {
		inspect(p.indexCache.Get(snapshot, searchIndexKey{}))
		return nil
	}))
}

func countDirectMapped(t *testing.T, p *Places) (count int) {
	inspectIndex(t, p, func(index *searchIndex) {
		for slot := range int64(index.directMapped.SizeBytes() / 8) {
			if index.directMapped.Load(slot) != nil {
				count++
			}
		}
	})
	return count
}

// putPlacesAlongMeridian stores the places "0", "1" and so on, 1 m apart, northward from (0, 0).
func putPlacesAlongMeridian(t *testing.T, p *Places, count int) {
	items := make([]wire.PlaceItem, count)
	for i := range items {
		body := wire.PlaceBody{Lat: new(float64(i) / 111_195), Lon: new(0.0), TimeZone: "UTC"}
		items[i] = wire.PlaceItem{ID: fmt.Sprint(i), PlaceBody: body}
	}
	_, err := p.WritePlaces(t.Context(), items)
	testkit.RequireNoError(t, err)
}

func TestSearchesMatchModelThroughWritesEvictionsAndRestarts(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		m := newModel(t, uint64(len(t.Name())))
		for restartCount, budgetBytes := range []int64{1 << 30, 64 << 10, 1 << 30} {
			config.Budget = cache.NewBudget(budgetBytes)
			writer, closeWriter := openPlaces(t, config)
			reader := writer
			if config.Database.URL != "" {
				reader, _ = openPlaces(t, config)
			}
			if restartCount == 0 {
				_, _, err := writer.PutHolidays(t.Context(), "closed", []string{"2026-03-01"})
				testkit.RequireNoError(t, err)
				m.writeRandomPlaces(writer, 2*modelIDCount)
			}
			for range 8 {
				m.randomizeScoresAndSubset()
				for range 10 {
					m.checkRandomSearch(reader)
					m.writeRandomPlaces(writer, 1+m.random.IntN(40))
				}
			}
			closeWriter()
		}
	})
}

func TestWritesDuringIndexLoadAreNotLost(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		m := newModel(t, 1)
		for range 5 {
			p, closePlaces := openPlaces(t, config)
			_, _, err := p.PutHolidays(t.Context(), "closed", []string{"2026-03-01"})
			testkit.RequireNoError(t, err)
			m.writeRandomPlaces(p, modelIDCount)
			loaded := make(chan error, 1)
			go func() { loaded <- p.WaitUntilLoaded(t.Context()) }()
			for len(loaded) == 0 {
				m.writeRandomPlaces(p, 3)
			}
			testkit.RequireNoError(t, <-loaded)
			for range 5 {
				m.checkRandomSearch(p)
			}
			closePlaces()
		}
	})
}

func TestDeletingAllPlacesReleasesAllIndexMemory(t *testing.T) {
	p, _ := openPlaces(t, testkit.NewSQLiteConfig(t))
	testkit.RequireNoError(t, p.WaitUntilLoaded(t.Context()))
	m := newModel(t, 2)
	for range 3 {
		m.writeRandomPlaces(p, modelIDCount)
	}
	var items []wire.PlaceItem
	for id := range m.places {
		items = append(items, wire.PlaceItem{ID: id, Delete: true})
	}
	_, err := p.WritePlaces(t.Context(), items)
	testkit.RequireNoError(t, err)
	directMappedCount := countDirectMapped(t, p)
	inspectIndex(t, p, func(index *searchIndex) {
		for name, count := range map[string]int{
			"entries": index.primary.Len(), "direct-mapped slots": directMappedCount,
			"categories": len(index.categoryIDs.ids), "label sets": len(index.labelSetIDs.ids), "label bytes": index.labelBytes,
			"schedules": len(index.schedules.ids.ids), "schedule bytes": index.schedules.sizeBytes,
		} {
			if count != 0 {
				t.Errorf("%s: expected 0, got %d", name, count)
			}
		}
	})
}

func TestEncodedPlacesAreEvictedAndAreWarmedOnlyWithinBudget(t *testing.T) {
	const placeCount = 3000
	config := testkit.NewSQLiteConfig(t)
	config.Budget = cache.NewBudget(256 << 10)
	p, closePlaces := openPlaces(t, config)
	testkit.RequireNoError(t, p.WaitUntilLoaded(t.Context()))
	putPlacesAlongMeridian(t, p, placeCount)
	testkit.WaitUntil(t, "eviction empties half of the slots", func() bool { return countDirectMapped(t, p) < placeCount/2 })
	closePlaces()

	for budgetBytes, expected := range map[int64]int{256 << 10: 0, 64 << 20: placeCount} {
		config.Budget = cache.NewBudget(budgetBytes)
		p, closePlaces := openPlaces(t, config)
		testkit.RequireNoError(t, p.WaitUntilLoaded(t.Context()))
		testkit.RequireNoError(t, p.warmEncodedCache(t.Context()))
		testkit.WaitUntil(t, "the cache is warm", func() bool { return countDirectMapped(t, p) == expected })
		closePlaces()
	}
}

func TestColdReadLoadsAllEncodedPlacesTogether(t *testing.T) {
	const placeCount = 50
	config := testkit.NewSQLiteConfig(t)
	p, closePlaces := openPlaces(t, config)
	putPlacesAlongMeridian(t, p, placeCount)
	closePlaces()

	p, _ = openPlaces(t, config)
	inspectIndex(t, p, func(index *searchIndex) { index.hasStartedWarming.Store(true) })
	hits, err := p.listNumbers(t.Context(), 0, placeCount)
	testkit.RequireNoError(t, err)
	attemptCount := 0
	testkit.RequireNoError(t, p.journal.ReadSnapshot(t.Context(), func(snapshot *journal.Snapshot) error {
		attemptCount++
		for i, encoded := range p.getEncodedPlaces(snapshot, p.indexCache.Get(snapshot, searchIndexKey{}), hits, nil) {
			if encoded == nil || encoded.placeID != fmt.Sprint(i) {
				t.Errorf("attempt %d: expected place %d, got %v", attemptCount, i, encoded)
			}
		}
		return nil
	}))
	if attemptCount > 2 {
		t.Errorf("attempts: expected at most 2, got %d", attemptCount)
	}
}

func TestListReturnsEachPlaceOnceInIDOrder(t *testing.T) {
	p, _ := openPlaces(t, testkit.NewSQLiteConfig(t))
	putPlacesAlongMeridian(t, p, 5)
	var actual []string
	for next := new(""); next != nil; {
		encoded, err := p.List(t.Context(), *next, 2)
		testkit.RequireNoError(t, err)
		var page wire.Page[wire.Place]
		testkit.RequireNoError(t, json.Unmarshal(encoded, &page, json.RejectUnknownMembers(true)))
		for _, place := range page.Items {
			actual = append(actual, place.ID)
		}
		next = page.Next
	}
	expected := []string{"0", "1", "2", "3", "4"}
	if !slices.Equal(actual, expected) {
		t.Errorf("expected %v, got %v", expected, actual)
	}
}

func TestRankedSearchExaminesFewPlaces(t *testing.T) {
	const placeCount = 5000
	p, _ := openPlaces(t, testkit.NewSQLiteConfig(t))
	putPlacesAlongMeridian(t, p, placeCount)
	for _, c := range []struct {
		name            string
		radius          float64
		getScore        func(i int) float64
		expectedFirstID string
	}{
		{"scores increase with distance", 50_000, func(i int) float64 { return float64(i) }, "4999"},
		{"small radius", 50, func(i int) float64 { return float64(i) }, "50"},
		{"equal scores", 50_000, func(int) float64 { return 1 }, "0"},
		{"few ranked places", 50_000, func(i int) float64 { return math.Max(float64(i-4996), 0) }, "4999"},
	} {
		ranking := &modelRanking{scores: map[string]float64{}}
		for i := range placeCount {
			if c.getScore(i) != 0 {
				ranking.scores[fmt.Sprint(i)] = c.getScore(i)
			}
		}
		page, err := p.AppendRanked(t.Context(), nil, &NearbyQuery{Radius: &c.radius, Filter: Filter{Limit: 20}}, ranking)
		testkit.RequireNoError(t, err)
		if !strings.HasPrefix(string(page), `{"items":[{"id":"`+c.expectedFirstID+`"`) {
			t.Errorf("%s: expected first id %s, got %.40s", c.name, c.expectedFirstID, page)
		}
		if ranking.lookupCount > 200 {
			t.Errorf("%s: expected at most 200 score lookups, got %d", c.name, ranking.lookupCount)
		}
	}
}

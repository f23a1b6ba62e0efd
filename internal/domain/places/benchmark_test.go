package places

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func newCityPosition(random *rand.Rand) (lat, lon float64) {
	return 37.4 + random.Float64()*0.3, 126.8 + random.Float64()*0.4
}

// newCityPlace returns a place that has one of 100 categories, and is open at noon with probability 1/3.
func newCityPlace(random *rand.Rand, number int) wire.PlaceItem {
	lat, lon := newCityPosition(random)
	body := wire.PlaceBody{
		Name: fmt.Sprint("Place number ", number), Lat: &lat, Lon: &lon,
		Categories: []string{fmt.Sprint("kind-", random.IntN(100))},
	}
	openingHour, minute := random.IntN(34), random.IntN(40)
	if openingHour < 24 {
		body.Hours = fmt.Sprintf("Mo-Su %02d:%02d-%02d:00", openingHour, minute, (openingHour+12)%24)
	}
	return wire.PlaceItem{ID: fmt.Sprint("p", number), PlaceBody: body}
}

func openLoadedPlaces(b *testing.B) *Places {
	config := testkit.NewSQLiteConfig(b)
	config.Budget, config.Database.CacheBytes = cache.NewBudget(1<<30), 64<<20
	p, _ := openPlaces(b, config)
	testkit.RequireNoError(b, p.WaitUntilLoaded(b.Context()))
	return p
}

func BenchmarkNearest(b *testing.B) {
	p, random := openLoadedPlaces(b), rand.New(rand.NewPCG(1, 2))
	validHours := validHoursSet{}
	for i := range 1_000_000 { // bypasses the database, which a warm search does not read
		item := newCityPlace(random, i)
		item.TimeZone = "UTC"
		row, err := parseBody(&item.PlaceBody, validHours)
		testkit.RequireNoError(b, err)
		row.Number = int64(i + 1)
		p.applyPlaceChange(item.ID, nil, row)
	}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	runtime.GC()
	for name, filter := range map[string]Filter{
		"all": {}, "open": {OpenOnly: true, At: &noon},
		"open and rare":          {Category: new("kind-7"), OpenOnly: true, At: &noon},
		"open and either of two": {Category: new("kind-7,kind-8"), OpenOnly: true, At: &noon},
	} {
		b.Run(name, func(b *testing.B) {
			query, page := NearbyQuery{Filter: filter, Radius: new(5000.0)}, []byte(nil)
			query.Limit = 20
			for b.Loop() {
				query.Lat, query.Lon = newCityPosition(random)
				page, _ = p.AppendNearest(b.Context(), page[:0], &query)
			}
		})
	}
}

func BenchmarkCreate(b *testing.B) {
	p, random := openLoadedPlaces(b), rand.New(rand.NewPCG(1, 2))
	items := make([]wire.PlaceItem, b.N)
	for i := range items {
		items[i] = newCityPlace(random, i)
	}
	testkit.RequireNoError(b, new(placeRow).deriveTimeZone()) // loads the zone map
	b.ResetTimer()
	for batch := range slices.Chunk(items, 5000) {
		_, err := p.WritePlaces(b.Context(), batch)
		testkit.RequireNoError(b, err)
	}
}

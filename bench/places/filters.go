package places

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	editsPerSecond = 1000
	editors        = 50
	rankedPlaces   = 10_000
)

func measureFiltersAndEdits(r *rig.Rig) {
	throng, centers := r.StartThrong(), sampleCenters(r, sampleOneCity)
	loadPlaces(r, throng, sampleOneCity, million)
	for i := range pageSize {
		throng.Request("PUT", fmt.Sprint("/v1/places/far", i), wire.PlaceBody{Lat: new(-33.9), Lon: new(18.4 + float64(i)/100), Categories: []string{"lighthouse"}})
	}
	var events []map[string]any
	for i := range rankedPlaces {
		events = append(events, map[string]any{"item": formatPlaceID(i), "kind": "order", "count": 1 + rankedPlaces/(i+1)})
	}
	throng.Request("PUT", "/v1/rankings/orders", []byte(`{"weights": {"order": 1}}`))
	throng.Request("POST", "/v1/rankings/orders/events", map[string]any{"events": events})

	side := func(name, query string, expectedCount int) rig.Side {
		if actual := len(fetchDistances(throng, centers[0], query)); actual != expectedCount {
			rig.Failf("%s: got %d places, expected %d", query, actual, expectedCount)
		}
		script := newSearchScript(r, centers, query)
		return rig.Side{Name: name, Run: func() rig.Measurement { return script.RunWrk(throng, connections) }}
	}
	plain := side("No filter", "radius=5000", pageSize)
	r.Compare("Filters and edits: the nearest 20 of 1,000,000 places in one city",
		side("Open now, in a category that 1% have", "radius=5000&open_now=true&category="+rareCategory, pageSize),
		side("A category that only another continent has, no radius", "category=lighthouse", pageSize),
		side("A category that nothing has, no radius", "category=unicorn", 0),
		side("By a ranking of 10,000, within 500 m", "radius=500&ranking=orders&period=all", pageSize),
		side("By a ranking of 10,000, within 50 km", "radius=50000&ranking=orders&period=all", pageSize),
		rig.Side{Name: "No filter, with 1,000 moves a second", Run: func() rig.Measurement { return measureDuringEdits(r, throng, plain.Run) }},
		plain,
	)
}

// measureDuringEdits moves places across the city, each by a PATCH of its own, while runLoad runs.
func measureDuringEdits(r *rig.Rig, throng *rig.Process, runLoad func() rig.Measurement) (m rig.Measurement) {
	var done atomic.Bool
	edits, start := make([]int, editors), time.Now()
	runConcurrently(editors+1, func(worker int) {
		if worker == editors {
			defer done.Store(true)
			m = runLoad()
			return
		}
		random := r.NewRandom(uint64(start.UnixNano()) + uint64(worker))
		for turn := worker; !done.Load(); turn += editors {
			time.Sleep(time.Until(start.Add(time.Duration(turn) * time.Second / editsPerSecond)))
			to := sampleOneCity(random)
			throng.Request("PATCH", "/v1/places/"+formatPlaceID(random.IntN(million)), wire.PlacePatch{Lat: wire.Set(to.lat), Lon: wire.Set(to.lon)})
			edits[worker]++
		}
	})
	if rate := float64(slices.Min(edits)*editors) / time.Since(start).Seconds(); rate < 0.9*editsPerSecond {
		rig.Failf("expected about 1,000 edits a second, got %.0f", rate)
	}
	return m
}

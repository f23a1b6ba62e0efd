// Package places measures nearby searches beside Valkey's GEOSEARCH and PostGIS.
package places

import (
	"fmt"
	"math"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	million     = 1_000_000
	pageSize    = 20
	connections = 32
	centerCount = 100_000
)

// Suite is the places benchmark.
var Suite = rig.Suite{
	Cases: []rig.Case{
		{Name: "city", Run: func(r *rig.Rig) { compareWithPeers(r, "one city", sampleOneCity) }},
		{Name: "clustered", Run: func(r *rig.Rig) { compareWithPeers(r, "200 cities", newManyCities(r)) }},
		{Name: "filters", Run: measureFiltersAndEdits},
		{Name: "ten-million", Run: measureTenMillion, IsOptIn: true},
		{Name: "index", Run: measureIndex, IsOptIn: true},
		{Name: "baseline", Run: compareBinaries, IsOptIn: true},
	},
	Peers: map[string]func([]string) fasthttp.RequestHandler{"valkey": newValkeyHandler},
}

func compareWithPeers(r *rig.Rig, title string, distribution spatialDistribution) {
	file, directory := writeCSV(r, distribution, million), r.TempDir()
	throng := r.StartThrong("--data", directory)
	imported := rig.MeasureDuration(func() {
		rig.RunCommand(r.NewThrongCommand(rig.LoadCore, "import", "places", file, "--url", "http://"+throng.Address))
	})
	sphere, plane := loadPostGIS(r, file)
	geo := loadValkey(r, distribution)
	httpPeer := r.StartPeer("valkey", geo.server.Address)

	centers := sampleCenters(r, distribution)
	for _, radius := range []float64{500, 1000, 2000, 5000} {
		query := fmt.Sprint("radius=", radius)
		for _, c := range centers[:5] {
			expected := fetchDistances(throng, c, query)
			expectSameDistances("Valkey", expected, geo.findNearest(c, radius, true))
			expectSameDistances("Valkey behind HTTP", expected, fetchDistances(httpPeer, c, query))
			expectSameDistances("PostGIS on the sphere", expected, sphere.findNearest(0, c, radius))
			expectSameDistances("PostGIS on a plane", expected, plane.findNearest(0, c, radius))
		}
		script := newSearchScript(r, centers, query)
		queued := int(connections * 500 / radius) // keeps Valkey busy, yet lets it respond within a run
		r.Compare(fmt.Sprintf("Nearest 20 within %.0f m: 1,000,000 places in %s", radius, title),
			rig.Side{Name: "Throng", Run: func() rig.Measurement { return script.RunWrk(throng, connections) }},
			rig.Side{Name: "Valkey and details behind Go HTTP", Run: func() rig.Measurement {
				defer fetchDistances(httpPeer, centers[0], query) // waits for the searches still queued when wrk exits
				return script.RunWrk(httpPeer, queued)
			}},
			rig.Side{Name: "Valkey alone, ids only", IsReference: true, Run: func() rig.Measurement {
				return runClosedLoop(r, queued, func(_, i int) { geo.findNearest(centers[i%len(centers)], radius, false) })
			}},
			sphere.newSide(r, centers, radius), plane.newSide(r, centers, radius),
		)
	}

	throng.Stop()
	started := rig.MeasureDuration(func() { r.StartThrong("--data", directory) })
	rig.PrintTable("Loading 1,000,000 places in "+title, []string{"Step", "Time"},
		[]string{"Throng: import from CSV", rig.FormatSeconds(imported)},
		[]string{"Throng: start-up to ready", rig.FormatSeconds(started)},
		[]string{sphere.name + ": COPY and indexes", rig.FormatSeconds(sphere.loadDuration)},
		[]string{plane.name + ": COPY and indexes", rig.FormatSeconds(plane.loadDuration)})
}

func compareBinaries(r *rig.Rig) {
	script := newSearchScript(r, sampleCenters(r, sampleOneCity), "radius=1000")
	r.CompareBinaries(func() []rig.Side {
		throng := r.StartThrong()
		loadPlaces(r, throng, sampleOneCity, million)
		return []rig.Side{{Name: "Nearest 20", Run: func() rig.Measurement { return script.RunWrk(throng, connections) }}}
	})
}

func formatNearbyPath(c position, query string) string {
	return fmt.Sprintf("/v1/nearby?lat=%.6f&lon=%.6f&%s", c.lat, c.lon, query)
}

func newSearchScript(r *rig.Rig, centers []position, query string) rig.Script {
	return r.NewScript(len(centers), func(i int) []byte { return rig.FormatRequest("GET", formatNearbyPath(centers[i], query), nil) })
}

func fetchDistances(server *rig.Process, c position, query string) (meters []float64) {
	for _, p := range rig.Decode[wire.Page[wire.FoundPlace]](server.Request("GET", formatNearbyPath(c, query), nil)).Items {
		meters = append(meters, *p.Distance)
	}
	return meters
}

// expectSameDistances compares distances, not ids: Valkey keeps positions to 0.6 m and a plane stretches, so both may
// swap neighbors, or differ on a place at the very edge.
func expectSameDistances(peer string, expected, actual []float64) {
	same := max(len(expected), len(actual))-min(len(expected), len(actual)) <= 1
	for i := range min(len(expected), len(actual)) {
		same = same && math.Abs(actual[i]-expected[i]) < 1+expected[i]/500
	}
	if !same {
		rig.Failf("%s found places at %v, and Throng at %v", peer, actual, expected)
	}
}

// loadPlaces stores count places through the batch route.
func loadPlaces(r *rig.Rig, throng *rig.Process, distribution spatialDistribution, count int) {
	var batch []wire.PlaceItem
	for item := range generatePlaces(r, distribution, count) {
		if batch = append(batch, item); len(batch) == wire.MaxBatchItems {
			rig.SendBatches(throng, "places", batch)
			batch = batch[:0]
		}
	}
	rig.SendBatches(throng, "places", batch)
}

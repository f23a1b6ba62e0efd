package places

import (
	"encoding/csv"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	metersPerDegree = 111_195
	// rareCategory is the category of 1% of places.
	rareCategory = "bakery"
)

type position struct{ lat, lon float64 }

// spatialDistribution draws a position. Places and search centers use the same distribution.
type spatialDistribution func(*rand.Rand) position

// sampleOneCity is an even spread over 33 by 35 km, the size of Seoul.
func sampleOneCity(r *rand.Rand) position {
	return position{37.4 + r.Float64()*0.3, 126.8 + r.Float64()*0.4}
}

// newManyCities is 200 cities whose sizes follow Zipf's law. Each has 40 districts, of varying density.
func newManyCities(r *rig.Rig) spatialDistribution {
	type district struct {
		position
		meters float64
	}
	var cities [200][40]district
	layout := r.NewRandom(0)
	for i := range cities {
		middle := position{layout.Float64()*100 - 40, layout.Float64()*350 - 175}
		for j := range cities[i] {
			cities[i][j] = district{middle.addRandomOffset(layout, 12_000/math.Pow(float64(i+1), 0.3)), 300 * math.Pow(10, layout.Float64())}
		}
	}
	return func(r *rand.Rand) position {
		d := cities[sampleZipf(r, len(cities))][r.IntN(len(cities[0]))]
		return d.addRandomOffset(r, d.meters)
	}
}

func (p position) addRandomOffset(r *rand.Rand, meters float64) position {
	degrees := meters / metersPerDegree
	return position{p.lat + r.NormFloat64()*degrees, p.lon + r.NormFloat64()*degrees/math.Cos(p.lat*math.Pi/180)}
}

// sampleZipf draws from 0 to n-1, each about as often as the inverse of its rank.
func sampleZipf(r *rand.Rand, n int) int { return int(math.Pow(float64(n+1), r.Float64())) - 1 }

func (p position) roundTo(decimals int) position {
	scale := math.Pow10(decimals)
	return position{math.Round(p.lat*scale) / scale, math.Round(p.lon*scale) / scale}
}

func sampleCenters(r *rig.Rig, distribution spatialDistribution) []position {
	random, centers := r.NewRandom(2), make([]position, centerCount)
	for i := range centers {
		centers[i] = distribution(random).roundTo(6)
	}
	return centers
}

func formatPlaceID(i int) string { return fmt.Sprint("p", i) }

// generatePlaces gives each place one of 200 categories, and seven in ten one of about 1,000 schedules. These
// start at all hours, so that about a third of places are open whenever the benchmark is run.
func generatePlaces(r *rig.Rig, distribution spatialDistribution, count int) iter.Seq[wire.PlaceItem] {
	return func(yield func(wire.PlaceItem) bool) {
		random := r.NewRandom(1)
		for i := range count {
			at := distribution(random).roundTo(7)
			body := wire.PlaceBody{Name: fmt.Sprint("Place number ", i), Lat: &at.lat, Lon: &at.lon, Categories: []string{rareCategory}}
			if random.IntN(100) > 0 {
				body.Categories[0] = fmt.Sprint("kind-", sampleZipf(random, 199))
			}
			if random.IntN(10) < 7 {
				opens := random.IntN(96) * 15
				closes := (opens + 570 + 30*random.IntN(11)) % 1440
				body.Hours = fmt.Sprintf("Mo-Su %02d:%02d-%02d:%02d", opens/60, opens%60, closes/60, closes%60)
			}
			if !yield(wire.PlaceItem{ID: formatPlaceID(i), PlaceBody: body}) {
				return
			}
		}
	}
}

func writeCSV(r *rig.Rig, distribution spatialDistribution, count int) string {
	file := rig.Must(os.Create(filepath.Join(r.TempDir(), "places.csv")))
	defer file.Close()
	w := csv.NewWriter(file)
	rig.RequireNoError(w.Write([]string{"id", "name", "lat", "lon", "category", "hours"}))
	for p := range generatePlaces(r, distribution, count) {
		rig.RequireNoError(w.Write([]string{p.ID, p.Name, fmt.Sprintf("%.7f", *p.Lat), fmt.Sprintf("%.7f", *p.Lon), p.Categories[0], p.Hours}))
	}
	w.Flush()
	rig.RequireNoError(w.Error())
	return file.Name()
}

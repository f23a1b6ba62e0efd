package timezone

import (
	"math/rand/v2"
	"testing"

	"github.com/ringsaturn/tzf"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/testkit"
)

func TestFindNameMatchesDefaultFinder(t *testing.T) {
	reference, err := tzf.NewDefaultFinder()
	testkit.RequireNoError(t, err)
	zones, err := getZoneMap()
	testkit.RequireNoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		p := zones.polygons[random.IntN(len(zones.polygons))] // samples small islands as often as oceans
		lat, lon := p.south+random.Float64()*(p.north-p.south), p.west+random.Float64()*(p.east-p.west)
		actual, err := FindName(lat, lon)
		testkit.RequireNoError(t, err)
		expected := reference.GetTimezoneName(lon, lat)
		if expected != "" && actual != expected {
			t.Fatalf("zone at (%v, %v): expected %s, got %s", lat, lon, expected, actual)
		}
	}
}

func TestLoadCachesValidZonesAndRejectsOthers(t *testing.T) {
	first, err := Load("Asia/Seoul")
	testkit.RequireNoError(t, err)
	second, err := Load("Asia/Seoul")
	testkit.RequireNoError(t, err)
	if first != second {
		t.Errorf("second load: expected the cached location %p, got %p", first, second)
	}
	for range 2 {
		if _, err := Load("Asia/Nowhere"); problem.FieldOf(err) != "time_zone" {
			t.Errorf("expected an error for the field time_zone, got %v", err)
		}
	}
}

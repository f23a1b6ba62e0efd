package geoindex

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// encodeByBisection is the reference implementation of a geohash.
func encodeByBisection(p Point) (hash string) {
	value := [2]float64{float64(p.Lon), float64(p.Lat)}
	low, high := [2]float64{-degrees180, -degrees90}, [2]float64{degrees180, degrees90}
	digit := 0
	for bit := range 60 {
		axis := bit % 2
		middle := (low[axis] + high[axis]) / 2
		if value[axis] >= middle {
			digit, low[axis] = digit<<1|1, middle
		} else {
			digit, high[axis] = digit<<1, middle
		}
		if bit%5 == 4 {
			hash, digit = hash+geohashAlphabet[digit:digit+1], 0
		}
	}
	return hash
}

func TestGeohashMatchesPublishedExample(t *testing.T) {
	const expected = "u4pruydqqvj"
	actual := string(Point{DegreesToUnits(57.64911), DegreesToUnits(10.40744)}.AppendGeohash(nil))
	if !strings.HasPrefix(actual, expected) {
		t.Fatalf("expected prefix %s, got %s", expected, actual)
	}
}

func TestGeohashCellContainsExactlyThePointsWithItsPrefix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	for range 20_000 {
		p := newRandomPoint(random)
		expectedHash, actualHash := encodeByBisection(p), string(p.AppendGeohash(nil))
		if actualHash != expectedHash {
			t.Fatalf("geohash of %v: expected %s, got %s", p, expectedHash, actualHash)
		}
		prefix := expectedHash[:1+random.IntN(12)]
		box, _ := DecodeGeohash(strings.ToUpper(prefix))
		cell := box[0]
		for _, probe := range []Point{
			p, {cell.south, cell.west}, {cell.north, cell.east},
			{max(cell.south-1, -degrees90), p.Lon}, {min(cell.north+1, degrees90), p.Lon},
			{p.Lat, max(cell.west-1, -degrees180)}, {p.Lat, min(cell.east+1, degrees180)},
		} {
			expected, actual := strings.HasPrefix(encodeByBisection(probe), prefix), box.intersects(probe.toRect())
			if actual != expected {
				t.Fatalf("cell %s (%v) contains %v: expected %v, got %v", prefix, cell, probe, expected, actual)
			}
		}
	}
}

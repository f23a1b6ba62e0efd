package demo

import (
	"cmp"
	"math"

	"github.com/throng/throng/wire"
)

// The town is a warped grid of blocks. Integer x and y coordinates are the center lines of its streets.
const (
	timeZone             = "Europe/Berlin"
	centerLat, centerLon = 52.5, 13.42
	blockMeters          = 125
	townRadiusBlocks     = 13 // from the center to the edge
	riverRow             = -3
	halfStreetWidth      = 0.06 // in blocks
)

type gridRect struct {
	name                     string
	west, south, east, north int
}

var parks = []gridRect{
	{"Linden Green", -4, 1, -2, 3}, {"Foundry Park", 3, -1, 6, 1}, {"Ferry Meadow", -2, -6, 2, -4},
	{"", 1, 4, 2, 5}, {"", -8, -2, -6, -1},
}

func toLatLon(x, y float64) (lat, lon float64) {
	const metersPerDegree, angle = 111_195, 0.3
	x, y = x+0.45*math.Sin(y/3), y+0.7*math.Sin(x/3.5)
	east, north := x*math.Cos(angle)-y*math.Sin(angle), x*math.Sin(angle)+y*math.Cos(angle)
	lat = centerLat + north*blockMeters/metersPerDegree
	lon = centerLon + east*blockMeters/metersPerDegree/math.Cos(centerLat*math.Pi/180)
	return math.Round(lat*1e6) / 1e6, math.Round(lon*1e6) / 1e6
}

func hasBuildings(x, y int) bool {
	for _, p := range parks {
		if p.west <= x && x < p.east && p.south <= y && y < p.north {
			return false
		}
	}
	return y != riverRow && math.Hypot(float64(x)+0.5, float64(y)+0.5) < townRadiusBlocks
}

// BuildMapOutlines returns the town's blocks, parks and river as GeoJSON, for a map without tiles.
func BuildMapOutlines() wire.Data {
	river := gridRect{"", -townRadiusBlocks - 2, riverRow, townRadiusBlocks + 2, riverRow + 1}
	features := []object{newPolygonFeature("water", river)}
	for _, p := range parks {
		features = append(features, newPolygonFeature("park", p))
	}
	for x := -townRadiusBlocks; x < townRadiusBlocks; x++ {
		for y := -townRadiusBlocks; y < townRadiusBlocks; y++ {
			if hasBuildings(x, y) {
				features = append(features, newPolygonFeature("block", gridRect{"", x, y, x + 1, y + 1}))
			}
		}
	}
	return encodeData(object{"type": "FeatureCollection", "features": features})
}

func newPolygonFeature(kind string, p gridRect) object {
	toVertex := func(x, y int) [2]float64 {
		inset := func(v, low, high int) float64 {
			return min(max(float64(v), float64(low)+halfStreetWidth), float64(high)-halfStreetWidth)
		}
		lat, lon := toLatLon(inset(x, p.west, p.east), inset(y, p.south, p.north))
		return [2]float64{lon, lat}
	}
	x, y := p.west, p.south
	ring := [][2]float64{toVertex(x, y)}
	for _, corner := range []struct{ x, y int }{{p.east, p.south}, {p.east, p.north}, {p.west, p.north}, {p.west, p.south}} {
		for x != corner.x || y != corner.y { // a vertex at every intersection makes a long edge follow the warped street
			x, y = x+cmp.Compare(corner.x, x), y+cmp.Compare(corner.y, y)
			ring = append(ring, toVertex(x, y))
		}
	}
	return object{
		"type": "Feature", "properties": object{"kind": kind, "name": p.name},
		"geometry": object{"type": "Polygon", "coordinates": [][][2]float64{ring}},
	}
}

// pickStreetPosition returns a random position next to a street, normally distributed around the center.
func (s *Simulation) pickStreetPosition() (lat, lon float64) {
	for {
		x, y := int(math.Floor(s.random.NormFloat64()*4)), int(math.Floor(s.random.NormFloat64()*3.5))
		if !hasBuildings(x, y) {
			continue
		}
		along, across := 0.15+0.7*s.random.Float64(), s.pickUniform([]float64{0.15, 0.85})
		if s.randomBool(0.5) {
			along, across = across, along
		}
		return toLatLon(float64(x)+along, float64(y)+across)
	}
}

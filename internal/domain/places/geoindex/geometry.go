package geoindex

import (
	"math"
	"slices"
)

// UnitsPerDegree is the fixed-point scale of a coordinate: 7 decimals, about 1 cm.
const UnitsPerDegree = 10_000_000

const (
	degrees90  = 90 * UnitsPerDegree
	degrees180 = 180 * UnitsPerDegree
	degrees360 = 360 * UnitsPerDegree
)

// Point is a position in units of 1/UnitsPerDegree of a degree.
type Point struct{ Lat, Lon int32 }

// ToDegrees returns the coordinates in degrees.
func (p Point) ToDegrees() (lat, lon float64) {
	return float64(p.Lat) / UnitsPerDegree, float64(p.Lon) / UnitsPerDegree
}

// DegreesToUnits rounds a coordinate to the nearest unit.
func DegreesToUnits(degrees float64) int32 { return int32(math.Round(degrees * UnitsPerDegree)) }

// toFractionalUnits keeps fractions of a unit, but removes the binary representation error of a 7-decimal value.
func toFractionalUnits(degrees float64) float64 {
	units := degrees * UnitsPerDegree
	rounded := math.Round(units)
	if math.Abs(units-rounded) < 1e-5 {
		return rounded
	}
	return units
}

// rect includes its edges and does not cross the antimeridian.
type rect struct{ south, north, west, east int32 }

var emptyRect = rect{south: math.MaxInt32, north: math.MinInt32, west: math.MaxInt32, east: math.MinInt32}

func (p Point) toRect() rect { return rect{p.Lat, p.Lat, p.Lon, p.Lon} }

func (r rect) union(other rect) rect {
	return rect{min(r.south, other.south), max(r.north, other.north), min(r.west, other.west), max(r.east, other.east)}
}

func (r rect) intersects(other rect) bool {
	return max(r.south, other.south) <= min(r.north, other.north) && max(r.west, other.west) <= min(r.east, other.east)
}

// Box is an area between two parallels and two meridians, stored as a union of rectangles.
type Box []rect

// NewBox returns the box that extends eastward from west to east, edges included. Longitudes wrap around.
func NewBox(west, south, east, north float64) Box {
	from, to := toFractionalUnits(math.Mod(west, 360)), toFractionalUnits(math.Mod(east, 360))
	width := math.Mod(to-from+2*degrees360, degrees360)
	if east-west >= 360 || to == from && east-west > 180 {
		width = degrees360
	}
	// Normalize from to (-180°, 180°]. A box that starts at 180° then covers -180° with its second rectangle.
	for from <= -degrees180 {
		from += degrees360
	}
	if from > degrees180 {
		from -= degrees360
	}
	end := math.Floor(from + width + 1e-5)
	r := rect{
		south: int32(math.Ceil(toFractionalUnits(south))), north: int32(math.Floor(toFractionalUnits(north))),
		west: int32(math.Ceil(from)), east: int32(min(end, degrees180)),
	}
	box := Box{r}
	if end >= degrees180 {
		box = append(box, rect{r.south, r.north, -degrees180, int32(end - degrees360)})
	}
	// All meridians meet at a pole, so a box that reaches it contains a point there at any longitude.
	for _, pole := range []int32{-degrees90, degrees90} {
		if r.south <= pole && pole <= r.north {
			box = append(box, rect{pole, pole, -degrees180, degrees180})
		}
	}
	return box
}

func (b Box) intersects(r rect) bool { return slices.ContainsFunc(b, r.intersects) }

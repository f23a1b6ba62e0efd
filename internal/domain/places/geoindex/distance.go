package geoindex

import "math"

const (
	earthRadiusMeters  = 6_371_008.8
	radiansPerUnit     = math.Pi / degrees180
	halfRadiansPerUnit = radiansPerUnit / 2 // the haversine takes the sine of half an angle
	smallAngleRadians  = 1e-3               // below it, taylorSin is accurate to 14 digits
	boundMargin        = 1e-9               // relative; far above the rounding error of a distance
)

// DistanceKey is a monotonic function of the great-circle distance from a center, and is much cheaper to compute.
//
// In the center's hemisphere it is the haversine of the angle, h, from 0 to 1/2. Near the antipode h is too close to
// 1 to resolve centimeters, so in the other hemisphere it is 1/(4h′), where h′ is the haversine from the antipode.
type DistanceKey float64

// Meters returns the great-circle distance.
func (k DistanceKey) Meters() float64 {
	switch {
	case k < smallAngleRadians*smallAngleRadians:
		return 2 * earthRadiusMeters * math.Sqrt(float64(k)) * (1 + float64(k)*(1.0/6))
	case k <= 0.5:
		return 2 * earthRadiusMeters * math.Asin(math.Sqrt(float64(k)))
	}
	return earthRadiusMeters * (math.Pi - 2*math.Asin(math.Sqrt(0.25/float64(k))))
}

// ToDistanceKey is the inverse of DistanceKey.Meters. It returns +Inf for half the circumference or more.
func ToDistanceKey(meters float64) DistanceKey {
	halfAngle := meters / (2 * earthRadiusMeters)
	if halfAngle <= math.Pi/4 {
		return DistanceKey(square(fastSin(halfAngle)))
	}
	return DistanceKey(0.25 / square(fastSin(max(math.Pi/2-halfAngle, 0))))
}

// Center is the origin of distances. Unlike a Point it is not rounded to whole units.
type Center struct {
	lat, lon       float64 // in units
	sinLat, cosLat float64
}

// NewCenter returns the center at lat and lon, in degrees.
func NewCenter(lat, lon float64) Center {
	lat = toFractionalUnits(lat)
	return Center{lat: lat, lon: toFractionalUnits(lon), sinLat: math.Sin(lat * radiansPerUnit), cosLat: cosUnits(lat)}
}

func (c *Center) antipode() *Center {
	return &Center{lat: -c.lat, lon: c.lon - math.Copysign(degrees180, c.lon), sinLat: -c.sinLat, cosLat: c.cosLat}
}

// DistanceTo returns the distance from c to p.
func (c *Center) DistanceTo(p Point) DistanceKey {
	h := c.haversineTo(p)
	if h <= 0.5 {
		return DistanceKey(h)
	}
	return DistanceKey(0.25 / c.antipode().haversineTo(p))
}

func (c *Center) haversineTo(p Point) float64 {
	lonDelta := math.Abs(float64(p.Lon) - c.lon)
	if lonDelta > degrees180 {
		lonDelta = degrees360 - lonDelta
	}
	north, east := (float64(p.Lat)-c.lat)*halfRadiansPerUnit, lonDelta*halfRadiansPerUnit
	if north*north < smallAngleRadians*smallAngleRadians && east < smallAngleRadians {
		h := square(taylorSin(north))
		cosLat := c.cosLat*(1-2*h) - c.sinLat*taylorSin(2*north) // of p, by the angle addition formula
		return h + c.cosLat*cosLat*square(taylorSin(east))
	}
	return square(math.Sin(north)) + c.cosLat*cosUnits(float64(p.Lat))*square(math.Sin(east))
}

// extent is the bounding rectangle of a subtree.
type extent struct {
	rect
	minCosLat float32 // a lower bound of the cosine of every latitude in rect
}

func newExtent(r rect) extent {
	return extent{r, float32(cosUnits(float64(max(r.north, -r.south))) * (1 - 1e-7))}
}

// estimateRadius returns the radius of a circle with approximately the area of e.
func (e *extent) estimateRadius() DistanceKey {
	height, width := float64(e.north)-float64(e.south), float64(e.east)-float64(e.west)
	return DistanceKey(height * width * float64(e.minCosLat) * (radiansPerUnit * radiansPerUnit / (4 * math.Pi)))
}

// getMinDeltas returns lower bounds, in units, of the latitude and longitude differences between c and r.
// It computes in integers because their min and max compile without branches.
func (c *Center) getMinDeltas(r *rect) (latDelta, lonDelta float64) {
	direct := max(int64(r.west)-int64(c.lon), int64(c.lon)-int64(r.east))
	wrapped := degrees360 - (int64(r.east) - int64(r.west)) - direct
	vertical := max(int64(r.south)-int64(c.lat), int64(c.lat)-int64(r.north))
	return float64(max(vertical-1, 0)), float64(max(min(direct, wrapped)-1, 0))
}

// getPlanarWeights returns weights such that latWeight*Δlat² + lonWeight*Δlon² is a lower bound of the DistanceKey
// of any point in e. The bound follows from sin²x ≥ x²(1 − x²/3), and is tight near c.
func (c *Center) getPlanarWeights(e *extent) (latWeight, lonWeight float64) {
	maxDelta := max(c.lat-float64(e.south), float64(e.north)-c.lat, c.lon-float64(e.west), float64(e.east)-c.lon)
	weight := square(halfRadiansPerUnit) * (1 - square(maxDelta*halfRadiansPerUnit)/3) * (1 - boundMargin)
	return weight, weight * c.cosLat * float64(e.minCosLat)
}

// estimateLowerBound is a fast lower bound of the distance to a point that is at least latDelta and lonDelta units
// away. cosProduct is the product of the two latitudes' cosines. The bound is tight within a few kilometers.
func estimateLowerBound(latDelta, lonDelta, cosProduct float64) DistanceKey {
	h := square(taylorSin(latDelta*halfRadiansPerUnit)) + cosProduct*square(taylorSin(lonDelta*halfRadiansPerUnit))
	return DistanceKey(h * (1 - boundMargin))
}

// getLowerBound bounds the distance to the points of e. Unlike estimateLowerBound it is tight at any distance.
func (c *Center) getLowerBound(e *extent) DistanceKey {
	h := c.getMinHaversine(e)
	if h > 0.5 {
		h = max(h, 0.25/c.antipode().getMaxHaversine(e))
	}
	return DistanceKey(h)
}

func (c *Center) getUpperBound(e *extent) DistanceKey {
	h := c.getMaxHaversine(e)
	if h > 0.5 {
		h = max(0.5, 0.25/c.antipode().getMinHaversine(e))
	}
	return DistanceKey(h)
}

func (c *Center) getMinHaversine(e *extent) float64 {
	latDelta, lonDelta := c.getMinDeltas(&e.rect)
	return c.computeHaversine(latDelta, lonDelta, float64(e.minCosLat)) * (1 - boundMargin)
}

func (c *Center) getMaxHaversine(e *extent) float64 {
	latDelta := max(c.lat-float64(e.south), float64(e.north)-c.lat)
	_, antipodeLonDelta := c.antipode().getMinDeltas(&e.rect)
	maxCosLat := cosUnits(float64(max(e.south, -e.north, 0)))
	return c.computeHaversine(latDelta, degrees180-antipodeLonDelta, maxCosLat) * (1 + boundMargin)
}

func (c *Center) computeHaversine(latDelta, lonDelta, cosLat float64) float64 {
	return square(fastSin(latDelta*halfRadiansPerUnit)) + c.cosLat*cosLat*square(fastSin(lonDelta*halfRadiansPerUnit))
}

// cosUnits is the cosine of a latitude in units. The sine of the colatitude keeps its precision near the poles.
func cosUnits(lat float64) float64 { return math.Sin((degrees90 - math.Abs(lat)) * radiansPerUnit) }

// fastSin is math.Sin for x ≥ 0.
func fastSin(x float64) float64 {
	if x < smallAngleRadians {
		return taylorSin(x)
	}
	return math.Sin(x)
}

// taylorSin is two terms of the sine's Taylor series. Its magnitude does not exceed the sine's for |x| ≤ π/2.
func taylorSin(x float64) float64 { return x - x*x*x*(1.0/6) }

func square(x float64) float64 { return x * x }

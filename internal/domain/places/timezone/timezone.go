// Package timezone finds the IANA time zone at a position, and caches loaded zones by name.
package timezone

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/ringsaturn/tzf"
	zonedata "github.com/ringsaturn/tzf-rel-lite"
	pb "github.com/ringsaturn/tzf/gen/go/tzf/v1"
	"github.com/ringsaturn/tzf/reduce"
	"google.golang.org/protobuf/proto"

	"github.com/throng/throng/internal/validate"
)

var locationsByName sync.Map

// Load is validate.LoadTimeZone for the field time_zone. It caches the result, because each load reads a file.
func Load(name string) (*time.Location, error) {
	if location, ok := locationsByName.Load(name); ok {
		return location.(*time.Location), nil
	}
	location, err := validate.LoadTimeZone("time_zone", name)
	if err == nil {
		locationsByName.Store(name, location)
	}
	return location, err
}

// zoneMap returns the same zones as tzf.NewDefaultFinder, which decompresses all polygons at once into over 200 MB.
// It decompresses a polygon on the first lookup inside its bounding box.
type zoneMap struct {
	tiles    tzf.F // the map tiles that lie entirely in one zone
	polygons []polygon
}

type polygon struct {
	south, north, west, east float64
	getFinder                func() (tzf.F, error)
}

// getZoneMap is lazy, because places that specify time_zone do not need the map.
var getZoneMap = sync.OnceValues(func() (m zoneMap, err error) {
	var tiles pb.PreindexTimezones
	var zones pb.CompressedTimezones
	err = cmp.Or(proto.Unmarshal(zonedata.PreindexData, &tiles), proto.Unmarshal(zonedata.LiteCompressData, &zones))
	if err != nil {
		return m, err
	}
	for _, zone := range zones.Timezones {
		for _, compressed := range zone.Data {
			m.polygons = append(m.polygons, newPolygon(zone.Name, compressed))
		}
	}
	m.tiles, err = tzf.NewFuzzyFinderFromPB(&tiles)
	return m, err
})

func newPolygon(zoneName string, compressed *pb.CompressedPolygon) polygon {
	p := polygon{south: 90, north: -90, west: 180, east: -180}
	for _, vertex := range reduce.DecompressedPolylineBytesToPoints(compressed.Points) {
		lat, lon := float64(vertex.Lat), float64(vertex.Lng)
		p.south, p.north, p.west, p.east = min(p.south, lat), max(p.north, lat), min(p.west, lon), max(p.east, lon)
	}
	p.getFinder = sync.OnceValues(func() (tzf.F, error) {
		return tzf.NewFinderFromCompressed(&pb.CompressedTimezones{
			Method:    pb.CompressMethod_COMPRESS_METHOD_POLYLINE,
			Timezones: []*pb.CompressedTimezone{{Name: zoneName, Data: []*pb.CompressedPolygon{compressed}}},
		}, tzf.SetDropPBTZ)
	})
	return p
}

// probeOffsets are added to lat and lon, in order, because the simplified polygons leave narrow gaps between zones.
var probeOffsets = [][2]float64{
	{0, 0}, {-.02, -.02}, {0, -.02}, {.02, -.02}, {-.02, 0}, {.02, 0}, {-.02, .02}, {0, .02}, {.02, .02},
}

// FindName returns the name of the zone at lat and lon, in degrees. The first call loads the map.
func FindName(lat, lon float64) (name string, err error) {
	zones, err := getZoneMap()
	for i := 0; i < len(probeOffsets) && name == "" && err == nil; i++ {
		name, err = zones.findExactName(lat+probeOffsets[i][0], lon+probeOffsets[i][1])
	}
	if name != "" || err != nil {
		return name, err
	}
	return fmt.Sprintf("Etc/GMT%+d", -int(math.Round(lon/15))), nil // the nautical zone; Etc names invert the sign
}

// findExactName returns "" if no tile or polygon contains the position.
func (m *zoneMap) findExactName(lat, lon float64) (string, error) {
	name := m.tiles.GetTimezoneName(lon, lat)
	for i := 0; name == "" && i < len(m.polygons); i++ {
		p := &m.polygons[i]
		if p.south <= lat && lat <= p.north && p.west <= lon && lon <= p.east {
			finder, err := p.getFinder()
			if err != nil {
				return "", err
			}
			name = finder.GetTimezoneName(lon, lat)
		}
	}
	return name, nil
}

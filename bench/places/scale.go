package places

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/internal/domain/places/geoindex"
)

func measureTenMillion(r *rig.Rig) {
	script := newSearchScript(r, sampleCenters(r, sampleOneCity), "radius=500")
	var sides []rig.Side
	var servers []*rig.Process
	for _, count := range []int{10 * million, million} {
		throng := r.StartThrong("--memory", "16GiB")
		loadPlaces(r, throng, sampleOneCity, count)
		servers = append(servers, throng)
		sides = append(sides, rig.Side{Name: rig.FormatCount(float64(count)) + " places", Run: func() rig.Measurement { return script.RunWrk(throng, connections) }})
	}
	r.Compare("Nearest 20 within 500 m in one city, by size", sides...)
	fmt.Printf("\nResident memory with every detail cached: %s and %s.\n", rig.FormatBytes(servers[0].ReadStatusBytes("VmRSS")), rig.FormatBytes(servers[1].ReadStatusBytes("VmRSS")))
}

// measureIndex runs in this process, with no HTTP and no details.
func measureIndex(r *rig.Rig) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(6 << 30))
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var sets geoindex.LabelSets
	for category := range uint32(200) {
		sets.Define(category, []uint32{category})
	}
	distribution := newManyCities(r)
	centers := sampleCenters(r, distribution)
	var rows [][]string
	for _, count := range []int{million, 10 * million, 200 * million} {
		before, random := liveHeap(), r.NewRandom(1)
		var index *geoindex.Index
		built := rig.MeasureDuration(func() {
			builder := geoindex.NewBuilder(&sets)
			for i := range count {
				at := distribution(random)
				point := geoindex.Point{Lat: geoindex.DegreesToUnits(at.lat), Lon: geoindex.DegreesToUnits(at.lon)}
				builder.Add(geoindex.Entry{Point: point, Labels: uint32(sampleZipf(random, 200)), Number: int64(i)})
			}
			index = builder.Build()
		})
		used := liveHeap() - before
		search, hits := geoindex.Search{Radius: geoindex.ToDistanceKey(5000), Limit: pageSize + 1}, []geoindex.Hit(nil)
		m := rig.MeasureSequential(3*len(centers), func(i int) {
			c := centers[i%len(centers)]
			search.Center = geoindex.NewCenter(c.lat, c.lon)
			hits = index.Nearest(&search, hits)
		})
		rows = append(rows, []string{
			rig.FormatCount(float64(count)), rig.FormatBytes(used), fmt.Sprintf("%.1f", float64(used)/float64(count)),
			rig.FormatBytes((&rig.Process{PID: os.Getpid()}).ReadStatusBytes("VmHWM")), rig.FormatSeconds(built), rig.FormatCount(m.Rate),
		})
	}
	rig.PrintTable("The index alone, in 200 cities", []string{"Places", "Memory", "Bytes a place", "Peak of the process", "Generate and build", "Nearest 20 a second"}, rows...)
}

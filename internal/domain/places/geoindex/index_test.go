package geoindex

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

const testLabelCount = 200

// newTestLabelSets gives set n the labels n and n/10, so that some labels are common and some are rare.
func newTestLabelSets() *LabelSets {
	labelSets := &LabelSets{}
	for setID := range uint32(testLabelCount) {
		labelSets.Define(setID, []uint32{setID, setID / 10})
	}
	return labelSets
}

// computeVincentyMeters is independent of the haversine formula, and is well conditioned at every distance.
func computeVincentyMeters(lat, lon float64, p Point) float64 {
	otherLat, otherLon := p.ToDegrees()
	sin1, cos1 := math.Sincos(lat * math.Pi / 180)
	sin2, cos2 := math.Sincos(otherLat * math.Pi / 180)
	sinDelta, cosDelta := math.Sincos((otherLon - lon) * math.Pi / 180)
	y, x := math.Hypot(cos2*sinDelta, cos1*sin2-sin1*cos2*cosDelta), sin1*sin2+cos1*cos2*cosDelta
	return earthRadiusMeters * math.Atan2(y, x)
}

// newRandomPoint clusters points at the poles, on the antimeridian and at pairs of antipodes, at scales from 1 cm up.
func newRandomPoint(random *rand.Rand) Point {
	means := [][2]float64{{90, 0}, {-90, 0}, {-16.8, 180}, {16.8, 0}, {0, -180}, {0, 0}, {52.5, 13.4}, {-52.5, -166.6}}
	mean, deviation := means[random.IntN(len(means))], math.Pow(10, random.Float64()*11-8)
	lat, lon := mean[0]+random.NormFloat64()*deviation, mean[1]+random.NormFloat64()*deviation
	if math.Abs(lat) > 90 {
		lat, lon = math.Asin(math.Sin(lat*math.Pi/180))*180/math.Pi, random.Float64()*360
	}
	return Point{DegreesToUnits(lat), DegreesToUnits(math.Remainder(lon, 360))}
}

type evenTags struct{}

func (evenTags) MatchesTag(tag uint32) bool { return tag%2 == 0 }

// newRandomFilter returns a filter and an equivalent predicate that does not use the index.
func newRandomFilter(random *rand.Rand) (f Filter, matches func(Entry) bool) {
	isInBox := func(Point) bool { return true }
	if random.IntN(3) == 0 {
		a, b := newRandomPoint(random), newRandomPoint(random)
		a.Lat, b.Lat = min(a.Lat, b.Lat), max(a.Lat, b.Lat)
		south, west := a.ToDegrees()
		north, east := b.ToDegrees()
		lonOffset := float64(random.IntN(5)-2) * 360
		f.Box = NewBox(west+lonOffset, south, east+lonOffset, north)
		isInLonRange := func(lon int32) bool {
			return a.Lon <= lon && lon <= b.Lon || a.Lon > b.Lon && (a.Lon <= lon || lon <= b.Lon)
		}
		isInBox = func(p Point) bool {
			isPole, isOnAntimeridian := max(p.Lat, -p.Lat) == degrees90, max(p.Lon, -p.Lon) == degrees180
			return a.Lat <= p.Lat && p.Lat <= b.Lat && (isPole || isInLonRange(p.Lon) || isOnAntimeridian && isInLonRange(-p.Lon))
		}
	}
	for range random.IntN(3) {
		f.AnyLabels = append(f.AnyLabels, random.Uint32N(1+random.Uint32N(testLabelCount+20)))
	}
	if random.IntN(3) == 0 {
		f.Tags = evenTags{}
	}
	return f, func(e Entry) bool {
		hasLabel := f.AnyLabels == nil || slices.Contains(f.AnyLabels, e.Labels) || slices.Contains(f.AnyLabels, e.Labels/10)
		return hasLabel && isInBox(e.Point) && (f.Tags == nil || e.Tag%2 == 0)
	}
}

func TestSearchesMatchBruteForceThroughInsertsAndRemovals(t *testing.T) {
	for seed, initialCount := range []int{0, 1, 70, 3000, 70_000} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, builder := rand.New(rand.NewPCG(uint64(seed), 1)), NewBuilder(newTestLabelSets())
			var entries []Entry
			number := int64(math.MaxUint32 - 1000) // exercises numberHighWord
			addEntry := func() Entry {
				number++
				entries = append(entries, Entry{newRandomPoint(random), random.Uint32N(testLabelCount), random.Uint32(), number})
				return entries[len(entries)-1]
			}
			for i := range initialCount {
				builder.Add(addEntry())
				if i%20_000 == 19_999 {
					builder.flushRun()
				}
			}
			index := builder.Build()
			for _, targetCount := range []int{initialCount, initialCount + 3000, initialCount / 2, 100, 0, 2500} {
				for writeCount := 0; len(entries) != targetCount || writeCount < 500 && targetCount > 0; writeCount++ {
					if len(entries) < targetCount {
						index.Insert(addEntry())
						continue
					}
					i := random.IntN(len(entries))
					checkRemove(t, index, entries[i])
					entries[i], entries = entries[len(entries)-1], entries[:len(entries)-1]
				}
				if index.Len() != len(entries) {
					t.Fatalf("Len: expected %d, got %d", len(entries), index.Len())
				}
				checkExtentsAndPostings(t, index, index.root)
				for range 10 + 100_000/(len(entries)+500) {
					checkNearest(t, random, index, entries)
					checkScan(t, random, index, entries)
				}
			}
		})
	}
}

func checkRemove(t *testing.T, index *Index, e Entry) {
	if actual, ok := index.Find(e.Point, e.Number); !ok || actual != e {
		t.Fatalf("Find: expected %v, got %v (ok: %v)", e, actual, ok)
	}
	index.Remove(e)
	if actual, ok := index.Find(e.Point, e.Number); ok {
		t.Fatalf("Find after Remove: expected no entry, got %v", actual)
	}
}

// checkExtentsAndPostings detects bounds that are too wide, which slow a search without changing its results.
func checkExtentsAndPostings(t *testing.T, index *Index, n *node) {
	var expected postings
	for i := range n.count {
		c := &n.children[i]
		if c.node != nil {
			checkExtentsAndPostings(t, index, c.node)
		}
		for _, label := range index.collectLabels(c) {
			expected.addChild(label, i)
		}
		if n.extents[i].rect != c.computeBounds() {
			t.Fatalf("extent of child %d: expected %v, got %v", i, c.computeBounds(), n.extents[i].rect)
		}
	}
	if !slices.Equal(n.postings, expected) {
		t.Fatalf("postings: expected %v, got %v", expected, n.postings)
	}
}

func checkNearest(t *testing.T, random *rand.Rand, index *Index, entries []Entry) {
	lat, lon := newRandomPoint(random).ToDegrees()
	if random.IntN(2) == 0 { // a center between whole units
		lat, lon = lat*(1-random.Float64()*1e-9), lon*(1-random.Float64()*1e-9)
	}
	filter, matches := newRandomFilter(random)
	radius := ToDistanceKey(math.Pow(10, random.Float64()*14-2))
	s := Search{Center: NewCenter(lat, lon), Radius: radius, Filter: filter, Limit: 1 + random.IntN(60)}
	var remaining []Hit
	for _, e := range entries {
		distance := s.Center.DistanceTo(e.Point)
		if distance <= s.Radius && matches(e) {
			remaining = append(remaining, Hit{distance, e})
		}
	}
	slices.SortFunc(remaining, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.Number, b.Number))
	})
	for range 4 { // the first page, then pages after random hits
		expected, actual := remaining[:min(s.Limit, len(remaining))], index.Nearest(&s, nil)
		if !slices.Equal(actual, expected) {
			t.Fatalf("center (%v, %v), %+v:\nexpected %v\ngot %v", lat, lon, s, expected, actual)
		}
		if len(remaining) > 0 {
			i := random.IntN(len(remaining))
			s.After, remaining = &remaining[i], remaining[i+1:]
		}
	}
}

func checkScan(t *testing.T, random *rand.Rand, index *Index, entries []Entry) {
	filter, matches := newRandomFilter(random)
	expected := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !matches(e) })
	var actual []Entry
	var after *Entry
	pageSize := 1 + random.IntN(200)
	for hasMore := true; hasMore; {
		hasMore = false
		for e := range index.Scan(&filter, after) {
			actual = append(actual, e)
			if len(actual)%pageSize == 0 {
				after, hasMore = &e, true
				break
			}
		}
	}
	compareNumbers := func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) }
	slices.SortFunc(actual, compareNumbers)
	slices.SortFunc(expected, compareNumbers)
	if !slices.Equal(actual, expected) {
		t.Fatalf("box %v, labels %v: expected %d entries, got %d", filter.Box, filter.AnyLabels, len(expected), len(actual))
	}
}

func TestDistanceErrorIsBelowOneMicrometer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		lat, lon := newRandomPoint(random).ToDegrees()
		center, p := NewCenter(lat, lon), newRandomPoint(random)
		expected, actual := computeVincentyMeters(lat, lon, p), center.DistanceTo(p).Meters()
		if !(math.Abs(actual-expected) < 1e-6) { // negated so that NaN fails
			t.Fatalf("from (%v, %v) to %v: expected %v m, got %v", lat, lon, p, expected, actual)
		}
		roundTrip := ToDistanceKey(expected).Meters()
		if !(math.Abs(roundTrip-expected) < 1e-6) {
			t.Fatalf("round trip through DistanceKey: expected %v m, got %v", expected, roundTrip)
		}
	}
}

func TestConsecutiveHilbertIndexesAreAdjacentPoints(t *testing.T) {
	var grid []Point
	for i := range int32(64 * 64) {
		grid = append(grid, Point{Lat: i/64 + 1<<30 - degrees90, Lon: i%64 + 1<<30 - degrees180})
	}
	slices.SortFunc(grid, func(a, b Point) int { return cmp.Compare(a.toHilbertIndex(), b.toHilbertIndex()) })
	for i, p := range grid[1:] {
		latDelta, lonDelta := p.Lat-grid[i].Lat, p.Lon-grid[i].Lon
		if latDelta*latDelta+lonDelta*lonDelta != 1 {
			t.Fatalf("expected a point adjacent to %v, got %v", grid[i], p)
		}
	}
}

func newCityEntry(random *rand.Rand, number int) Entry {
	point := Point{DegreesToUnits(37.4 + random.Float64()*0.3), DegreesToUnits(126.8 + random.Float64()*0.4)}
	return Entry{point, random.Uint32N(100), 0, int64(number)}
}

func TestEntryUsesAtMost32Bytes(t *testing.T) {
	const entryCount = 200_000
	measureHeap := func() int {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, insertCount := range []int{0, entryCount} {
		before, random, builder := measureHeap(), rand.New(rand.NewPCG(1, 3)), NewBuilder(newTestLabelSets())
		for i := insertCount; i < entryCount; i++ {
			builder.Add(newCityEntry(random, i))
		}
		index := builder.Build()
		for i := range insertCount {
			index.Insert(newCityEntry(random, i))
		}
		measured, estimated := float64(measureHeap()-before)/entryCount, float64(index.SizeBytes())/entryCount
		if measured > 32 {
			t.Errorf("%d inserts: expected at most 32 bytes per entry, got %.1f", insertCount, measured)
		}
		if math.Abs(estimated-measured) > 0.05*measured {
			t.Errorf("%d inserts: expected SizeBytes within 5%% of %.1f per entry, got %.1f", insertCount, measured, estimated)
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	random, index := rand.New(rand.NewPCG(1, 4)), NewBuilder(newTestLabelSets()).Build()
	for i := range 1_000_000 {
		index.Insert(newCityEntry(random, i))
	}
	for name, filter := range map[string]Filter{
		"all": {}, "one in a hundred": {AnyLabels: []uint32{50}}, "one in ten": {AnyLabels: []uint32{5}},
	} {
		b.Run(name, func(b *testing.B) {
			s, hits := Search{Radius: ToDistanceKey(5000), Filter: filter, Limit: 21}, []Hit(nil)
			for b.Loop() {
				s.Center = NewCenter(newCityEntry(random, 0).ToDegrees())
				hits = index.Nearest(&s, hits)
			}
			b.ReportMetric(float64(index.SizeBytes())/float64(index.Len()), "B/entry")
		})
	}
}

func TestBuilderMergesRunsInKeyOrder(t *testing.T) {
	random, builder := rand.New(rand.NewPCG(1, 2)), NewBuilder(newTestLabelSets())
	var expected []Entry
	for _, runLength := range []int{entriesPerChunk + 1, 1, 3 * entriesPerChunk, 70, entriesPerChunk} {
		for range runLength {
			e := Entry{Point: newRandomPoint(random), Number: int64(len(expected))}
			expected = append(expected, e)
			builder.Add(e)
		}
		builder.flushRun()
	}
	slices.SortFunc(expected, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.toHilbertIndex(), b.toHilbertIndex()), cmp.Compare(a.Number, b.Number))
	})
	actual := slices.Collect(builder.Build().Scan(&Filter{}, nil))
	if !slices.Equal(actual, expected) {
		t.Fatalf("expected %d entries in key order, got %d that differ", len(expected), len(actual))
	}
}

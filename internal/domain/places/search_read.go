package places

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/prefetch"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	nearbyCursorKind = "nearby"
	withinCursorKind = "within"

	unknownCategoryLabel = math.MaxUint32 // matches no entry
	maxPrefetchBytes     = 256            // of each encodedPlace; the hardware prefetcher loads the rest
)

var openPlaceLabels = []uint32{hasHoursLabel}

// Filter holds the parameters that all searches share.
type Filter struct {
	Box      geoindex.Box
	Category *string    // comma-separated; a place must have one of them
	At       *time.Time // the time at which hours are evaluated; nil for now
	OpenOnly bool
	Among    IDSet // nil for all places
	Cursor   string
	Limit    int
}

// NearbyQuery is a search by distance from Lat and Lon.
type NearbyQuery struct {
	Filter
	Lat, Lon float64
	Radius   *float64 // in meters; nil for no limit
}

// getMaxDistance widens Radius to include every place whose distance, rounded to centimeters, is at most Radius.
func (q *NearbyQuery) getMaxDistance() geoindex.DistanceKey {
	if q.Radius == nil {
		return geoindex.DistanceKey(math.Inf(1))
	}
	return geoindex.ToDistanceKey(max(*q.Radius, (math.Floor(*q.Radius*100+1e-6)+0.5)/100))
}

// search is the state of one request. It is pooled, so that a search does not allocate.
type search struct {
	geoindex.Search
	places     *Places
	params     Filter
	categories []string
	time       time.Time

	// These are valid only inside the function that readSnapshot calls.
	snapshot  *journal.Snapshot
	index     *searchIndex
	spatial   *geoindex.Index // the smallest index that contains every match
	evaluator scheduleEvaluator

	hits    []geoindex.Hit
	encoded []*encodedPlace
}

var searchPool = sync.Pool{New: func() any { return new(search) }}

// acquireSearch validates query and decodes its cursor, whose leading numbers it stores in cursorPrefix.
func (p *Places) acquireSearch(query *NearbyQuery, cursorKind string, cursorPrefix ...*int64) (*search, error) {
	center := geoindex.NewCenter(query.Lat, query.Lon)
	categories, categoryErr := query.parseCategories()
	after, cursorErr := decodeCursor(query.Cursor, cursorKind, &center, cursorPrefix)
	if err := cmp.Or(validatePosition(query.Lat, query.Lon), categoryErr, cursorErr); err != nil {
		return nil, err
	}
	s := searchPool.Get().(*search)
	s.Search = geoindex.Search{Center: center, Radius: query.getMaxDistance(), After: after, Limit: query.Limit + 1}
	s.places, s.params, s.categories = p, query.Filter, categories
	s.time = *cmp.Or(query.At, new(time.UnixMicro(p.store.Clock.NowMicros())))
	return s, nil
}

func (s *search) release() {
	*s = search{hits: s.hits[:0], encoded: s.encoded[:0]}
	searchPool.Put(s)
}

// readSnapshot resolves params in a snapshot and calls read. After a cache miss, both are repeated.
func (s *search) readSnapshot(ctx context.Context, read func()) error {
	return s.places.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		index := s.places.indexCache.Get(snapshot, searchIndexKey{})
		s.snapshot, s.index, s.spatial, s.evaluator = snapshot, index, index.primary, index.schedules.newEvaluator(s.time)
		s.Filter = geoindex.Filter{Box: s.params.Box}
		for _, name := range s.categories {
			s.Filter.AnyLabels = append(s.Filter.AnyLabels, cmp.Or(index.categoryIDs.ids[name], unknownCategoryLabel))
		}
		if s.params.OpenOnly {
			s.Filter.Tags, s.Filter.TagLabels = &s.evaluator, openPlaceLabels
		}
		if s.params.Among != nil {
			s.spatial = s.places.getSubsetIndex(snapshot, index, s.params.Among)
		} else if len(s.Filter.AnyLabels) == 1 && s.Filter.AnyLabels[0] != unknownCategoryLabel {
			s.spatial = cmp.Or(index.getCategoryIndex(s.Filter.AnyLabels[0]), index.primary)
		}
		read()
		return nil
	})
}

// AppendNearest appends to dst a page of places in order of distance, as JSON.
func (p *Places) AppendNearest(ctx context.Context, dst []byte, query *NearbyQuery) (page []byte, err error) {
	s, err := p.acquireSearch(query, nearbyCursorKind)
	if err != nil {
		return nil, err
	}
	defer s.release()
	err = s.readSnapshot(ctx, func() {
		s.hits = s.spatial.Nearest(&s.Search, s.hits)
		page = s.appendPage(dst, nearbyCursorKind)
	})
	return page, err
}

// AppendWithin appends to dst a page of the places in params.Box, as JSON.
func (p *Places) AppendWithin(ctx context.Context, dst []byte, params *Filter) (page []byte, err error) {
	s, err := p.acquireSearch(&NearbyQuery{Filter: *params}, withinCursorKind)
	if err != nil {
		return nil, err
	}
	defer s.release()
	var after *geoindex.Entry
	if s.After != nil {
		after = &s.After.Entry
	}
	err = s.readSnapshot(ctx, func() {
		s.hits = s.hits[:0]
		for entry := range s.spatial.Scan(&s.Filter, after) {
			s.hits = append(s.hits, geoindex.Hit{Entry: entry})
			if len(s.hits) == s.Limit {
				break
			}
		}
		page = s.appendPage(dst, withinCursorKind)
	})
	return page, err
}

// decodeCursor returns the last hit of the previous page, or nil for the first page. A cursor holds the point and not
// the distance, which another CPU architecture might round differently.
func decodeCursor(text, kind string, center *geoindex.Center, prefix []*int64) (*geoindex.Hit, error) {
	if text == "" {
		return nil, nil
	}
	var lat, lon, number int64
	if _, err := cursor.Decode(text, kind, append(prefix, &lat, &lon, &number)...); err != nil {
		return nil, err
	}
	if validatePosition(float64(lat)/geoindex.UnitsPerDegree, float64(lon)/geoindex.UnitsPerDegree) != nil {
		return nil, cursor.ErrInvalid
	}
	point := geoindex.Point{Lat: int32(lat), Lon: int32(lon)}
	return &geoindex.Hit{Distance: center.DistanceTo(point), Entry: geoindex.Entry{Point: point, Number: number}}, nil
}

// appendPage encodes hits. A hit beyond params.Limit indicates that there is another page.
func (s *search) appendPage(dst []byte, cursorKind string) []byte {
	hits := s.hits[:min(len(s.hits), s.params.Limit)]
	s.encoded = s.places.getEncodedPlaces(s.snapshot, s.index, hits, s.encoded)
	for _, encoded := range s.encoded {
		json := encoded.members
		prefetch.Slice(json[:min(len(json), maxPrefetchBytes)])
	}
	e := beginPage(dst)
	var last geoindex.Hit
	for i, encoded := range s.encoded {
		last = hits[i]
		e.BeginItem()
		e.WriteRawBytes(encoded.members)
		if cursorKind == nearbyCursorKind {
			writeDistance(&e, last.Distance)
		}
		e.WriteRaw(foundPlaceSuffixes[s.evaluator.getState(last.Tag)])
	}
	return endPage(&e, len(hits) < len(s.hits), cursorKind, "", int64(last.Lat), int64(last.Lon), last.Number)
}

package operation

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

type searchParameters struct {
	BBox     *string    `query:"bbox" doc:"west,south,east,north, inclusive. West > east crosses 180°." example:"13.3,52.4,13.5,52.6"`
	Category *string    `query:"category" doc:"Comma-separated alternatives. Letter case is ignored." example:"cafe,bakery"`
	OpenNow  bool       `query:"open_now" doc:"Only places that are known to be open."`
	OpenAt   *time.Time `query:"open_at" doc:"Only places that are known to be open at this time."`
	At       *time.Time `query:"at" doc:"The time to which open refers. The default is now."`
	HasDrop  bool       `query:"has_drop" doc:"Only places that have an open drop."`
	pageParameters
}

type nearbyInput struct {
	Lat    float64  `query:"lat" required:"true" doc:"The latitude of the center, from -90 to 90." example:"52.52"`
	Lon    float64  `query:"lon" required:"true" doc:"The longitude of the center, from -180 to 180." example:"13.405"`
	Radius *float64 `query:"radius" minimum:"0" doc:"In meters, inclusive. The default is unlimited." example:"500"`
	searchParameters
	Ranking string `query:"ranking" format:"id" doc:"Sort by score in this ranking, then by distance. Needs a radius of at most 50 km."`
	Period  string `query:"period" enum:"day,week,month,7d,30d,all,trending" doc:"The period of ranking. The default is day."`
	Date    string `query:"date" format:"date" doc:"A date in the period of ranking. The default is today."`
	Group   string `query:"group" format:"id" doc:"With ranking: only the events of this group."`
}

func (r *registry) addSearchOperations() {
	r.add(Operation{
		ID: "findNearby", Pattern: "GET /v1/nearby", Tag: "Places", Summary: "Find the nearest places",
		Description: "Nearest first unless ranking is given, with the distance in meters. Filters apply before the limit.",
		Permission:  auth.PlacesRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *nearbyInput) (encoded[wire.Page[wire.FoundPlace]], error) {
		filter, err := r.buildFilter(c, &in.searchParameters)
		if err != nil {
			return nil, err
		}
		query := &places.NearbyQuery{Filter: filter, Lat: in.Lat, Lon: in.Lon, Radius: in.Radius}
		board := rankings.BoardQuery{Ranking: in.Ranking, Period: in.Period, Date: in.Date, Group: in.Group}
		switch {
		case in.Ranking != "":
			return r.Places.AppendRanked(c, c.borrowBuffer(), query, &boardScanner{rankings: r.Rankings, board: board})
		case board != rankings.BoardQuery{}:
			return nil, problem.Invalid("period, date and group apply to a ranking; add ranking, or omit them")
		}
		return r.Places.AppendNearest(c, c.borrowBuffer(), query)
	})

	r.add(Operation{
		ID: "findWithin", Pattern: "GET /v1/within", Tag: "Places", Summary: "Find the places in a box or a geohash cell",
		Description: "Give either bbox or geohash. The order is stable. Filters apply before the limit.",
		Permission:  auth.PlacesRead.OrToken(auth.AnyReader),
	}, func(c *Context, in *struct {
		Geohash *string `query:"geohash" doc:"A cell to search, instead of bbox."`
		searchParameters
	}) (encoded[wire.Page[wire.FoundPlace]], error) {
		if (in.BBox == nil) == (in.Geohash == nil) {
			return nil, problem.Invalid("give either bbox=west,south,east,north or geohash, and not both")
		}
		filter, err := r.buildFilter(c, &in.searchParameters)
		if err == nil && in.Geohash != nil {
			filter.Box, err = places.ParseGeohash(*in.Geohash)
		}
		if err != nil {
			return nil, err
		}
		return r.Places.AppendWithin(c, c.borrowBuffer(), &filter)
	})
}

func (r *registry) buildFilter(c *Context, in *searchParameters) (filter places.Filter, err error) {
	filter = places.Filter{
		Category: in.Category, At: cmp.Or(in.OpenAt, in.At), OpenOnly: in.OpenNow || in.OpenAt != nil,
		Cursor: in.Cursor, Limit: in.Limit,
	}
	if in.BBox != nil {
		filter.Box, err = places.ParseBox(*in.BBox)
	}
	if err == nil && in.HasDrop {
		filter.Among, err = r.Drops.GetOpenPlaces(c)
		if filter.Among == nil { // nil would disable the filter
			filter.Among = places.IDSet{}
		}
	}
	return filter, err
}

// boardScanner implements places.Ranking on a board, so that neither domain imports the other.
type boardScanner struct {
	rankings *rankings.Rankings
	board    rankings.BoardQuery
	position rankings.Position
}

func (s *boardScanner) Start(at int64, maxScore float64) {
	s.board.At, s.position = at, rankings.PositionAtScore(maxScore)
}

func (s *boardScanner) Next(ctx context.Context, count int) (ids []string, scores []float64, err error) {
	page, err := s.rankings.ListScores(ctx, s.board, s.position, count)
	s.position = page.Next
	return page.Items, page.Scores, err
}

func (s *boardScanner) Scores(ctx context.Context, ids []string) ([]float64, error) {
	return s.rankings.GetScores(ctx, s.board, ids)
}

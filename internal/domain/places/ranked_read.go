package places

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/domain/places/hours"
	"github.com/throng/throng/internal/problem"
)

const (
	rankedCursorKind      = "nearby by score"
	maxRankedRadiusMeters = 50_000
	maxRankedBatchSize    = 512
)

// Ranking provides the scores of places, by id.
type Ranking interface {
	// Start begins a scan at the highest score that is at most ceiling. Time-dependent scores are evaluated at the
	// Unix time at, in microseconds, so that they are the same for every page.
	Start(at int64, ceiling float64)
	// Next continues the scan in descending order of score. It returns fewer than count ids only at the end.
	Next(ctx context.Context, count int) (ids []string, scores []float64, err error)
	// Scores returns the score of each id, which is 0 if it is unranked.
	Scores(ctx context.Context, ids []string) ([]float64, error)
}

// rankedHit is a result of a ranked search.
type rankedHit struct {
	geoindex.Hit
	score   float64
	encoded *encodedPlace
	state   hours.State
}

// isBefore orders by descending score, then by distance.
func (h *rankedHit) isBefore(other *rankedHit) bool {
	return h.score > other.score || h.score == other.score && h.Before(&other.Hit)
}

// rankedSearch is a threshold algorithm: it alternates between scanByDistance and scanByScore until no unseen place
// can precede its results. Its cost is that of the shorter scan, so it is fast both for a small radius with a large
// ranking and for a large radius that contains high scores.
type rankedSearch struct {
	*search
	ranking   Ranking
	cursorHit *rankedHit  // the last hit of the previous page, or nil
	results   []rankedHit // sorted; at most params.Limit + 1

	scoreCeiling     float64 // an upper bound for every unseen place
	lastScannedScore float64 // an upper bound for every unseen place that is ranked
	// isScanningTies is true while scanByDistance continues from cursorHit to find the other places with its score.
	isScanningTies bool
	hasSeenAll     bool
}

// AppendRanked appends to dst a page of the places within query.Radius, by score and then by distance, as JSON.
func (p *Places) AppendRanked(ctx context.Context, dst []byte, query *NearbyQuery, ranking Ranking) ([]byte, error) {
	if query.Radius == nil || *query.Radius > maxRankedRadiusMeters {
		return nil, problem.InvalidField("radius", "is required with ranking; the maximum is %d meters", maxRankedRadiusMeters)
	}
	scoreTime, scoreBits := p.store.Clock.NowMicros(), int64(math.Float64bits(math.Inf(1)))
	nearby, err := p.acquireSearch(query, rankedCursorKind, &scoreTime, &scoreBits)
	if err != nil {
		return nil, err
	}
	defer nearby.release()
	s := rankedSearch{search: nearby, ranking: ranking, scoreCeiling: math.Float64frombits(uint64(scoreBits))}
	s.lastScannedScore = math.Inf(1)
	if math.IsNaN(s.scoreCeiling) {
		return nil, cursor.ErrInvalid
	}
	if s.After != nil {
		s.cursorHit, s.isScanningTies = &rankedHit{Hit: *s.After, score: s.scoreCeiling}, true
	}
	ranking.Start(scoreTime, s.scoreCeiling)
	for batchSize := query.Limit + 1; ; batchSize = min(2*batchSize, maxRankedBatchSize) {
		if err := s.scanByDistance(ctx, batchSize); err != nil {
			return nil, err
		}
		if err := s.scanByScore(ctx, batchSize); err != nil {
			return nil, err
		}
		if s.isScanningTies && s.getMaxUnseenScore() < s.cursorHit.score {
			s.isScanningTies, s.After = false, nil // places with lower scores can be nearer than cursorHit
		}
		if s.isComplete() {
			return s.appendRankedPage(dst, scoreTime), nil
		}
	}
}

func (s *rankedSearch) getMaxUnseenScore() float64 {
	if s.scoreCeiling >= 0 {
		return min(s.scoreCeiling, max(s.lastScannedScore, 0)) // scanByScore never sees unranked places, which score 0
	}
	return min(s.scoreCeiling, s.lastScannedScore)
}

func (s *rankedSearch) isComplete() bool {
	threshold := rankedHit{Hit: geoindex.Hit{Distance: -1}, score: s.getMaxUnseenScore()}
	if s.After != nil {
		threshold.Hit = *s.After
	}
	return s.hasSeenAll || math.IsInf(threshold.score, -1) || !s.isWithinLimit(&threshold)
}

// isWithinLimit reports whether results has capacity for hit, or ends with a later hit.
func (s *rankedSearch) isWithinLimit(hit *rankedHit) bool {
	return len(s.results) <= s.params.Limit || hit.isBefore(&s.results[s.params.Limit])
}

// scanByDistance examines the next count places in order of distance.
func (s *rankedSearch) scanByDistance(ctx context.Context, count int) error {
	var candidates []rankedHit
	s.Limit = count
	err := s.readSnapshot(ctx, func() {
		s.hits = s.spatial.Nearest(&s.Search, s.hits)
		candidates = s.resolveHits()
	})
	if err != nil {
		return err
	}
	ids := make([]string, len(candidates))
	for i := range candidates {
		ids[i] = candidates[i].encoded.placeID
	}
	scores, err := s.ranking.Scores(ctx, ids)
	if err != nil {
		return err
	}
	s.insertResults(candidates, scores)
	switch {
	case len(candidates) == count:
		s.After = &candidates[count-1].Hit
	case s.isScanningTies:
		s.scoreCeiling = math.Nextafter(s.scoreCeiling, math.Inf(-1))
	default:
		s.hasSeenAll = true
	}
	return nil
}

// scanByScore examines the next count ids of the ranking.
func (s *rankedSearch) scanByScore(ctx context.Context, count int) error {
	if s.hasSeenAll || s.getMaxUnseenScore() == 0 { // only scanByDistance finds unranked places
		return nil
	}
	ids, scores, err := s.ranking.Next(ctx, count)
	if err != nil {
		return err
	}
	s.lastScannedScore = math.Inf(-1)
	if len(ids) == count {
		s.lastScannedScore = scores[count-1]
	}
	var candidates []rankedHit
	candidateScores := make([]float64, 0, len(ids))
	err = s.readSnapshot(ctx, func() {
		s.hits, candidateScores = s.hits[:0], candidateScores[:0]
		for i, id := range ids {
			row := s.places.placeTable.Lookup(s.snapshot, id)
			if row.IsMiss() {
				continue // request all missing rows in one load
			}
			entry, ok := s.index.findEntry(row.Value())
			hit := geoindex.Hit{Distance: s.Center.DistanceTo(entry.Point), Entry: entry}
			isMatch := ok && hit.Distance <= s.Radius && s.spatial.Matches(&s.Filter, entry)
			if isMatch && (s.params.Among == nil || s.params.Among.containsID(id)) {
				s.hits, candidateScores = append(s.hits, hit), append(candidateScores, scores[i])
			}
		}
		candidates = s.resolveHits()
	})
	if err == nil {
		s.insertResults(candidates, candidateScores)
	}
	return err
}

// resolveHits returns hits with the values that are available only inside the snapshot.
func (s *rankedSearch) resolveHits() []rankedHit {
	s.encoded = s.places.getEncodedPlaces(s.snapshot, s.index, s.hits, s.encoded)
	resolved := make([]rankedHit, len(s.hits))
	for i, hit := range s.hits {
		resolved[i] = rankedHit{Hit: hit, encoded: s.encoded[i], state: s.evaluator.getState(hit.Tag)}
	}
	return resolved
}

// insertResults adds the candidates that belong on the page or directly after it, unless the other scan added them.
func (s *rankedSearch) insertResults(candidates []rankedHit, scores []float64) {
	for i, hit := range candidates {
		hit.score = scores[i]
		if s.cursorHit != nil && !s.cursorHit.isBefore(&hit) || !s.isWithinLimit(&hit) ||
			slices.ContainsFunc(s.results, func(result rankedHit) bool { return result.Number == hit.Number }) {
			continue
		}
		s.results = s.results[:min(len(s.results), s.params.Limit)]
		index := sort.Search(len(s.results), func(j int) bool { return !s.results[j].isBefore(&hit) })
		s.results = slices.Insert(s.results, index, hit)
	}
}

func (s *rankedSearch) appendRankedPage(dst []byte, scoreTime int64) []byte {
	e := beginPage(dst)
	var last rankedHit
	for _, last = range s.results[:min(len(s.results), s.params.Limit)] {
		e.BeginItem()
		e.WriteRawBytes(last.encoded.members)
		writeDistance(&e, last.Distance)
		writeScore(&e, last.score)
		e.WriteRaw(foundPlaceSuffixes[last.state])
	}
	return endPage(&e, len(s.results) > s.params.Limit, rankedCursorKind, "",
		scoreTime, int64(math.Float64bits(last.score)), int64(last.Lat), int64(last.Lon), last.Number)
}

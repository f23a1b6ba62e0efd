package rankings

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// simulation drives nodes and the model with the same random operations.
type simulation struct {
	*rand.Rand
	t      *testing.T
	config storage.Config
	clock  *fakeClock
	nodes  []testNode
	model  model
}

func pickOne[T any](s *simulation, from ...T) T { return from[s.IntN(len(from))] }

func (s *simulation) openNode() testNode {
	n := openNode(s.t, s.config)
	// With these limits, a few events produce many pages, and rounds of many steps.
	n.counters.Limits = counterstore.Limits{
		BacklogBytes: n.counters.Limits.BacklogBytes, PageBytes: 120, TopLevelPages: 1,
		StepPageKeys: 40, StepPages: 25, StepCounters: 150, CompactionPages: 3,
	}
	return n
}

func (s *simulation) pickNode() testNode { return pickOne(s, s.nodes...) }

func (s *simulation) pickItem() string {
	return pickOne(s, "a", "ab", "é/") + fmt.Sprint(s.IntN(1+s.IntN(40)))
}

func (s *simulation) pickPastTime() time.Time {
	maxAge := pickOne(s, time.Hour, 72*time.Hour, 1000*time.Hour, 15000*time.Hour)
	return s.clock.now().Add(-time.Duration(s.Int64N(int64(maxAge))))
}

func (s *simulation) pickDate() string { return s.pickPastTime().Format(time.DateOnly) }

func (s *simulation) generateEvents() (events []Event) {
	for range pickOne(s, 1, 5, 60) {
		e := Event{Item: s.pickItem(), Kind: pickOne(s, "view", "order", "like"), Group: pickOne(s, testGroups...), Count: s.Int64N(6) - 1}
		e.At = pickOne(s, NoTimestamp, s.pickPastTime().UnixMicro(), s.clock.now().Add(4*time.Minute).UnixMicro())
		if len(s.model.events) > 0 && s.IntN(5) == 0 {
			e = pickOne(s, s.model.events...)
			e.Count = -e.Count
		}
		if _, ok := s.model.weights[e.Kind]; ok {
			events = append(events, e)
		}
	}
	return events
}

func (s *simulation) applyRandomChange() {
	t, ctx, m := s.t, s.t.Context(), &s.model
	n := s.IntN(100)
	switch {
	case n < 45: // concurrently, so that requests share a commit
		var requests sync.WaitGroup
		for range 3 {
			events, node := s.generateEvents(), s.pickNode()
			m.addEvents(s.clock.now(), events)
			requests.Go(func() {
				if err := node.RecordEvents(ctx, "r", events, ""); err != nil {
					t.Error(err)
				}
			})
		}
		requests.Wait()
	case n < 55:
		item := s.pickItem()
		testkit.RequireNoError(t, s.pickNode().DeleteItem(ctx, "r", item))
		m.events = slices.DeleteFunc(m.events, func(e Event) bool { return e.Item == item })
	case n < 59:
		m.weights = map[string]int64{"view": s.Int64N(3), pickOne(s, "order", "like"): s.Int64N(9)}
		s.pickNode().putRanking("r", m.settings())
	case n < 80:
		s.pickNode().executeOneFlushStep()
	case n < 87:
		testkit.RequireNoError(t, s.pickNode().WriteBack(ctx))
	case n < 91:
		i := s.IntN(len(s.nodes))
		s.nodes[i].close()
		s.nodes[i] = s.openNode()
	default:
		s.clock.advance(pickOne(s, time.Minute, 7*time.Hour, 200*time.Hour))
	}
}

func (s *simulation) compareBoard(n testNode, query BoardQuery) {
	t, ctx := s.t, s.t.Context()
	actual, expected := n.getFullTop(query, pickOne(s, 7, 1000)), s.model.computeTop(query, s.clock.now())
	if actual.Period != expected.Period {
		t.Fatalf("%+v: expected period %s, got %s", query, expected.Period, actual.Period)
	}
	if query.Period == "trending" {
		expectTrendingItems(t, actual.Items, expected.Items)
	} else {
		expectEqualItems(t, query, actual.Items, expected.Items)
	}

	item, around := s.pickItem(), s.IntN(4)
	i := slices.IndexFunc(actual.Items, func(e wire.RankedItem) bool { return e.Item == item })
	text, err := n.AppendItemRank(ctx, nil, query, item, &around)
	expectedScore := 0.0
	if i >= 0 {
		var itemRank wire.Standing
		testkit.RequireNoError(t, json.Unmarshal(text, &itemRank))
		neighbors := actual.Items[max(i-around, 0):min(i+around+1, len(actual.Items))]
		expectEqualItems(t, query, append(itemRank.Around, itemRank.RankedItem), slices.Concat(neighbors, actual.Items[i:i+1]))
		expectedScore = actual.Items[i].Score
	} else if problem.CodeOf(err) != "not_found" {
		t.Fatalf("%+v: expected not_found for %s, got %s, %v", query, item, text, err)
	}
	scores, err := n.GetScores(ctx, query, []string{"unknown", item})
	testkit.RequireNoError(t, err)
	expectEqualItems(t, query, scores, []float64{0, expectedScore})

	var listed []scoredItem
	for _, e := range actual.Items {
		listed = append(listed, scoredItem{e.Item, e.Score})
	}
	expectEqualItems(t, query, n.listAllScores(query, Position{}), listed)

	query.At = n.store.Clock.NowMicros()
	s.clock.advance(time.Second)
	listed = slices.DeleteFunc(listed, func(e scoredItem) bool { return e.score > expectedScore })
	expectEqualItems(t, query, n.listAllScores(query, PositionAtScore(expectedScore)), listed)
}

type scoredItem struct {
	item  string
	score float64
}

func (n testNode) listAllScores(query BoardQuery, after Position) (all []scoredItem) {
	for {
		page, err := n.ListScores(n.t.Context(), query, after, 9)
		testkit.RequireNoError(n.t, err)
		for i, item := range page.Items {
			all = append(all, scoredItem{item, page.Scores[i]})
		}
		after = page.Next
		if len(page.Items) < 9 {
			return all
		}
	}
}

func (s *simulation) compareHistory() {
	h := HistoryQuery{Ranking: "r", Item: s.pickItem(), Group: pickOne(s, testGroups...), Period: pickOne(s, "day", "week", "month")}
	dates := []string{s.pickDate(), s.pickDate()}
	if s.IntN(2) == 0 {
		h.From, h.To = slices.Min(dates), slices.Max(dates)
	}
	n, limit := s.pickNode(), pickOne(s, 3, 1000)
	actual := listAllPages(s.t, func(cursor string) (wire.Page[wire.PeriodScore], error) {
		return n.ListHistory(s.t.Context(), h, cursor, limit)
	})
	expectEqualItems(s.t, h, actual, s.model.computeHistory(h))
}

// compareCopy sends the daily counts to an empty ranking, whose boards must then match the model.
func (s *simulation) compareCopy() {
	n := s.pickNode()
	counts := listAllPages(s.t, func(cursor string) (wire.Page[wire.Event], error) {
		return n.ListDailyCounts(s.t.Context(), "r", cursor, 97)
	})
	events, err := ValidateEvents(counts)
	testkit.RequireNoError(s.t, err)
	allKinds := s.model.settings()
	allKinds.Weights = map[string]int64{"view": 1, "order": 1, "like": 1}
	n.putRanking("copy", allKinds)
	n.recordEvents("copy", events...)
	n.putRanking("copy", s.model.settings())
	for _, period := range allPeriods[:6] {
		for _, group := range testGroups[1:] {
			s.compareBoard(n, BoardQuery{Ranking: "copy", Period: period, Date: s.pickDate(), Group: group})
		}
	}
	testkit.RequireNoError(s.t, n.Delete(s.t.Context(), "copy"))
}

func TestReadsMatchBruteForceModel(t *testing.T) { runSimulations(t, 40) }

func TestReadsMatchBruteForceModelInLongRun(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	runSimulations(t, 200)
}

func runSimulations(t *testing.T, stepCount int) {
	for seed, zoneName := range []string{"Asia/Seoul", "America/Santiago"} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
				zone, err := time.LoadLocation(zoneName)
				testkit.RequireNoError(t, err)
				s := &simulation{Rand: rand.New(rand.NewPCG(uint64(seed), 5)), t: t, clock: useFakeClock(&config, newYear)}
				s.model = model{weights: map[string]int64{"view": 1, "order": 5}, zone: zone, halfLife: 6 * time.Hour}
				if seed == 1 {
					config.Budget = cache.NewBudget(40 << 10) // forces constant eviction of boards
				}
				s.config = config
				s.nodes = []testNode{s.openNode()}
				if config.Database.URL != "" {
					s.nodes = append(s.nodes, s.openNode())
				}
				s.pickNode().putRanking("r", s.model.settings())
				for step := range stepCount {
					s.applyRandomChange()
					s.compareBoard(s.pickNode(), BoardQuery{
						Ranking: "r", Period: pickOne(s, "all", "week", "trending"), Group: pickOne(s, "", "s"),
					})
					s.compareBoard(s.pickNode(), BoardQuery{
						Ranking: "r", Period: pickOne(s, allPeriods...), Date: pickOne(s, "", s.pickDate()),
						Group: pickOne(s, testGroups...),
					})
					s.compareHistory()
					if step%67 == 65 || step == stepCount-1 {
						s.compareCopy()
					}
				}
			})
		})
	}
}

func TestCompactionThroughEveryLevelPreservesCounts(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		s := &simulation{Rand: rand.New(rand.NewPCG(1, 6)), t: t, clock: useFakeClock(&config, newYear)}
		s.config = config
		s.model = model{weights: map[string]int64{"view": 1}, zone: time.UTC, halfLife: 6 * time.Hour}
		s.nodes = []testNode{s.openNode()}
		n := s.nodes[0]
		n.putRanking("r", s.model.settings())
		const levelCount = 4
		pageCounts := map[int64]int64{}
		for round := 0; len(pageCounts) < levelCount; round++ {
			if round == 1000 {
				t.Fatalf("expected pages in each of %d levels, got %v", levelCount, pageCounts)
			}
			var events []Event
			for range pickOne(s, 2, 8) {
				events = append(events, Event{Item: s.pickItem(), Kind: "view", Count: s.Int64N(6) - 1, At: s.pickPastTime().UnixMicro()})
			}
			s.model.addEvents(s.clock.now(), events)
			n.recordEvents("r", events...)
			testkit.RequireNoError(t, n.WriteBack(t.Context()))
			s.clock.advance(time.Hour)

			clear(pageCounts)
			testkit.RequireNoError(t, n.journal.Query(t.Context(), database.Statement{
				SQL:  "SELECT tier, count(*) FROM rankings_pages GROUP BY tier",
				Scan: func(row database.Row) { pageCounts[row.Int(0)] = row.Int(1) },
			}))
			for level, pageCount := range pageCounts {
				maxPages := int64(1)<<(3*(levelCount-1-level)) + 8 // the last round can exceed the limit by up to 8
				if level > 0 && pageCount > maxPages {
					t.Fatalf("level %d: expected at most %d pages, got %d", level, maxPages, pageCount)
				}
			}
		}
		for _, period := range allPeriods {
			s.compareBoard(n, BoardQuery{Ranking: "r", Period: period})
			s.compareHistory()
		}
		s.compareCopy()
	})
}

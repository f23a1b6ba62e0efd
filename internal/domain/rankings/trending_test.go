package rankings

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestEqualEventsTieInTrendingInAnyOrderAndAcrossRestarts(t *testing.T) {
	config, random := testkit.NewSQLiteConfig(t), rand.New(rand.NewPCG(1, 5))
	useFakeClock(&config, newYear)
	n := openNode(t, config)
	n.putRanking("r", viewsOnly)
	var expected, actual []string
	for item := range 8 {
		var events []Event
		for _, i := range random.Perm(40) {
			at := newYear.Add(-time.Duration(i) * 37 * time.Minute).UnixMicro()
			events = append(events, Event{Item: fmt.Sprint(item), Kind: "view", Count: 1, At: at})
		}
		n.recordEvents("r", events...)
		expected = append(expected, fmt.Sprint("1:", item))
	}
	for next := new(""); next != nil && len(actual) <= len(expected); {
		text, err := n.AppendTop(t.Context(), nil, BoardQuery{Ranking: "r", Period: "trending"}, *next, 2)
		testkit.RequireNoError(t, err)
		var page wire.Top
		testkit.RequireNoError(t, json.Unmarshal(text, &page))
		for _, e := range page.Items {
			actual = append(actual, fmt.Sprint(e.Rank, ":", e.Item))
		}
		next = page.Next
		testkit.RequireNoError(t, n.WriteBack(t.Context()))
		n.close()
		n = openNode(t, config)
	}
	expectEqualItems(t, "trending", actual, expected)
}

func TestTrendingMatchesModelAfterYears(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	clock, m := useFakeClock(&config, newYear), model{weights: map[string]int64{"view": 3}, zone: time.UTC, halfLife: 6 * time.Hour}
	n, trending := openNode(t, config), BoardQuery{Ranking: "r", Period: "trending"}
	n.putRanking("r", m.settings())
	for step := range 400 { // five years and 7,000 half-lives: a fixed epoch overflows after 1,024
		events := []Event{newViewEvent("steady", 10), newViewEvent(fmt.Sprint("season", step/50), 7)}
		n.recordEvents("r", events...)
		m.addEvents(clock.now(), events)
		if step%3 == 0 {
			testkit.RequireNoError(t, n.WriteBack(t.Context()))
		}
		for _, delay := range []time.Duration{5 * time.Hour, 105 * time.Hour} {
			clock.advance(delay)
			expectTrendingItems(t, n.getFullTop(trending, 2).Items, m.computeTop(trending, clock.now()).Items)
		}
	}
	boardCount := len(n.subscriptions[n.getRankingNumber("r")][""])
	if boardCount > 2 {
		t.Errorf("expected at most 2 cached trending boards, got %d", boardCount)
	}

	clock.advance(20 * 365 * 24 * time.Hour)
	at := clock.now().Add(-12 * time.Hour).UnixMicro()
	n.recordEvents("r", Event{Item: "a", Kind: "view", Count: 8, At: at}, Event{Item: "refunded", Kind: "view", Count: 3, At: at})
	for range 3 {
		testkit.RequireNoError(t, n.WriteBack(t.Context()))
		n.recordEvents("r", Event{Item: "refunded", Kind: "view", Count: -1, At: at})
	}
	actual := n.getFullTop(trending, 10).Items
	expectTrendingItems(t, actual, []wire.RankedItem{{Item: "a", Score: 6, Counts: map[string]float64{"view": 2}}})
	if len(actual) != 1 {
		t.Fatalf("expected no fully decayed or refunded item, got %v", actual)
	}
}

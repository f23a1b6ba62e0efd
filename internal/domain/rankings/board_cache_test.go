package rankings

import (
	"fmt"
	"testing"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestTopOmitsUncachedItemDataDuringOutage(t *testing.T) {
	config, db := injectFaults(testkit.NewPostgresConfig(t))
	n, all := openNode(t, config), BoardQuery{Ranking: "r", Period: "all"}
	n.putRanking("r", viewsOnly)
	n.getFullTop(all, 10)
	_, _, err := n.PutItem(t.Context(), "r", "latte", wire.Data(`{"price":4500}`))
	testkit.RequireNoError(t, err)
	n.recordEvents("r", newViewEvent("latte", 2), newViewEvent("tea", 1))

	db.failReads.Store(true)
	items := n.getFullTop(all, 10).Items
	if len(items) != 2 || string(items[0].Data) != `{"price":4500}` || items[1].Item != "tea" {
		t.Fatalf("expected latte with its data, then tea, got %+v", items)
	}
}

func TestFailedBoardLoadLeavesNoSubscription(t *testing.T) {
	config, db := injectFaults(testkit.NewSQLiteConfig(t))
	n := openNode(t, config)
	n.putRanking("r", viewsOnly)
	n.recordEvents("r", newViewEvent("a", 1))
	n.expectScore("r", "a", 1)
	db.failReads.Store(true)
	for group := range 5 {
		_, err := n.GetScores(t.Context(), BoardQuery{Ranking: "r", Group: fmt.Sprint(group)}, nil)
		if problem.CodeOf(err) != "unavailable" {
			t.Fatalf("expected unavailable, got %v", err)
		}
	}
	db.failReads.Store(false)
	groupCount := len(n.subscriptions[n.getRankingNumber("r")])
	if groupCount != 1 {
		t.Fatalf("subscribed groups: expected 1, got %d", groupCount)
	}
}

package rankings

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/testkit"
)

func formatItemID(i int) string { return fmt.Sprint("item-", i) }

// openPopulatedNode records and writes back one view of each item, spread over dayCount days.
func openPopulatedNode(b *testing.B, itemCount, dayCount int) testNode {
	config := testkit.NewSQLiteConfig(b)
	config.Budget, config.Database.CacheBytes = cache.NewBudget(1<<30), 32<<20
	n := openNode(b, config)
	n.putRanking("r", viewsOnly)
	events := make([]Event, itemCount)
	for i := range events {
		events[i] = newViewEvent(formatItemID(i), 1)
		events[i].At = time.Now().AddDate(0, 0, -i%dayCount).UnixMicro()
	}
	for part := range slices.Chunk(events, 100_000) {
		n.recordEvents("r", part...)
		testkit.RequireNoError(b, n.WriteBack(b.Context()))
	}
	return n
}

func generateViewEvents(r *rand.Rand, count, itemCount int) []Event {
	events := make([]Event, count)
	for i := range events {
		events[i] = newViewEvent(formatItemID(r.IntN(itemCount)), 1)
	}
	return events
}

func BenchmarkHistory(b *testing.B) {
	n, r := openPopulatedNode(b, 100_000, 60), rand.New(rand.NewPCG(1, 2))
	for _, backlog := range []int{0, 50_000} {
		n.recordEvents("r", generateViewEvents(r, backlog, 100_000)...)
		b.Run(fmt.Sprint(backlog, " events pending"), func(b *testing.B) {
			for b.Loop() {
				query := HistoryQuery{Ranking: "r", Item: formatItemID(r.IntN(100_000)), Period: "day"}
				_, err := n.ListHistory(b.Context(), query, "", 20)
				testkit.RequireNoError(b, err)
			}
		})
	}
}

func BenchmarkWriteBack(b *testing.B) {
	for _, items := range []int{1000, 200_000} {
		b.Run(fmt.Sprint("1000 of ", items), func(b *testing.B) {
			n, r := openPopulatedNode(b, items, 1), rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				b.StopTimer()
				n.recordEvents("r", generateViewEvents(r, 1000, items)...)
				b.StartTimer()
				testkit.RequireNoError(b, n.WriteBack(b.Context()))
			}
		})
	}
}

// BenchmarkRecordEvents measures 160,000 events on four boards of a million items, and their write-back.
func BenchmarkRecordEvents(b *testing.B) {
	const items = 1_000_000
	n, r := openPopulatedNode(b, items, 1), rand.New(rand.NewPCG(1, 2))
	for _, period := range []string{"day", "week", "month", "all"} {
		_, err := n.GetScores(b.Context(), BoardQuery{Ranking: "r", Period: period}, nil)
		testkit.RequireNoError(b, err)
	}
	for b.Loop() {
		for range 10 {
			n.recordEvents("r", generateViewEvents(r, 16_000, items)...)
		}
		testkit.RequireNoError(b, n.WriteBack(b.Context()))
	}
}

package rankings

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
)

// The tree grows to three levels and shrinks to empty, twice, so every kind of node splits and merges.
func TestLargeBoardMatchesSortedOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b, scores := &board{kinds: []eventKind{{Name: "view", Weight: 1}}}, map[string]int64{}
	addScore := func(item string, delta int64) {
		scores[item] += delta
		if scores[item] == 0 {
			delete(scores, item)
		}
	}
	pickItem := func() string { return fmt.Sprint(random.IntN(20_000)) }
	for range 2400 { // a root with a nearly empty last child
		item := fmt.Sprint(1000 + len(scores)*7%9000) // in byte order at first
		b.addCount(b.internItem([]byte(item)), 0, counterstore.Amount{Count: 3})
		addScore(item, 3)
	}
	b.buildTree()
	for phase := range 12 {
		if phase%6 < 3 {
			for range 30_000 {
				item, delta := pickItem(), random.Int64N(9)-2
				b.updateItem(b.internItem([]byte(item)), 0, counterstore.Amount{Count: delta})
				addScore(item, delta)
			}
		} else {
			for _, item := range slices.Sorted(maps.Keys(scores)) {
				if phase%6 == 5 || random.IntN(10) > 0 {
					b.deleteItem([]byte(item))
					delete(scores, item)
				}
			}
		}

		expected := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
			return cmp.Or(cmp.Compare(scores[b], scores[a]), strings.Compare(a, b))
		})
		const nodeBytes, minEntriesPerNode = 64 + 64*16, 14
		nodeCount, maxNodeCount := b.tree.SizeBytes()/nodeBytes, len(expected)/minEntriesPerNode+3
		if b.tree.Len() != len(expected) || nodeCount > maxNodeCount {
			t.Fatalf("phase %d: expected %d entries in at most %d nodes, got %d in %d",
				phase, len(expected), maxNodeCount, b.tree.Len(), nodeCount)
		}
		rank := 1
		for i, item := range expected {
			if i > 0 && scores[item] != scores[expected[i-1]] {
				rank = i + 1
			}
			actual := b.tree.AppendRange(nil, i, 2)
			if len(actual) != min(2, len(expected)-i) || string(b.names.Get(actual[0].Item)) != item ||
				b.tree.GetRank(actual[0].Score) != rank || b.tree.FindIndex(actual[0]) != i {
				t.Fatalf("phase %d, index %d: expected %s with rank %d, got %v", phase, i, item, rank, actual)
			}
		}
	}
}

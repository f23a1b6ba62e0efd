package feed

import (
	"fmt"
	"slices"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestBlockRuleAgreesInMemoryInSQLAndInCommands(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n := openNode(t, config, Push)
		n.setRelation(Block, "a", "b", true)
		n.setRelation(Block, "b", "c", true)
		n.setRelation(Block, "c", "b", true)
		n.setRelation(Mute, "d", "a", true)
		for _, viewerID := range []string{"a", "b", "c", "d", "unknown", ""} {
			for _, otherID := range []string{"a", "b", "c", "d"} {
				var inMemory, inSQL, inCommand bool
				var args []any
				testkit.RequireNoError(t, n.journal.ReadSnapshot(t.Context(), func(s *journal.Snapshot) error {
					viewer, other := n.getViewer(s, viewerID), n.names.Read(s, otherID).Number
					inMemory, args = viewer.canSeeUser(other), []any{int64(viewer.number), int64(other)}
					return nil
				}))
				testkit.RequireNoError(t, n.journal.Query(t.Context(), database.Statement{
					SQL: "SELECT 1 WHERE " + buildCanSeeUserSQL("$1", "$2"), Args: args,
					Scan: func(database.Row) { inSQL = true },
				}))
				testkit.RequireNoError(t, n.journal.Update(t.Context(), func(tx *journal.Tx) error {
					inCommand = n.checkInteraction(tx, n.findAccount(tx, viewerID), n.findAccount(tx, otherID)) == nil
					return nil
				}))
				expected := !slices.Contains([]string{"ab", "ba", "bc", "cb"}, viewerID+otherID)
				expectEqual(t, fmt.Sprintf("whether %q can see %q", viewerID, otherID),
					[]bool{inMemory, inSQL, inCommand}, []bool{expected, expected, expected})
			}
		}
	})
}

func TestStoryExpiryAgreesInMemoryAndInSQL(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		clock := newFakeClock()
		config.Clock = clock.now
		n := openNode(t, config, Push)
		n.createPosts(wire.NewPost{Author: "a", Story: true})
		createdAt := clock.now().UnixMicro()
		for _, ageMicros := range []int64{dayMicros - 1, dayMicros, dayMicros + 1} {
			now := createdAt + ageMicros
			var liveCount, loadedCount, expiredCount int64
			args := []any{int64(1), getStoryCutoff(now)} // "a" has the user number 1
			testkit.RequireNoError(t, n.journal.Query(t.Context(),
				database.Statement{SQL: selectLiveStoryCount, Args: args, Scan: func(r database.Row) { liveCount = r.Int(0) }},
				database.Statement{SQL: selectLiveStories, Args: args, Scan: func(database.Row) { loadedCount++ }},
				n.posts.SelectStatement(whereExpiredLimit, []any{getStoryCutoff(now), int64(1)},
					func(int64, *post) { expiredCount++ })))
			expectEqual(t, fmt.Sprint("whether a story has expired at age ", ageMicros),
				[]bool{isExpired(kindStory, createdAt, now), liveCount == 0, loadedCount == 0, expiredCount == 1},
				slices.Repeat([]bool{ageMicros >= dayMicros}, 4))
		}
	})
}

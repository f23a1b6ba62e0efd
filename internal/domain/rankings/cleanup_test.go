package rankings

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestKeyReusedInCommitThatDeletesItCountsOnce(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		clock, ctx, events := useFakeClock(&config, newYear), t.Context(), []Event{newViewEvent("a", 1)}
		n := openNode(t, config)
		n.putRanking("r", viewsOnly)
		testkit.RequireNoError(t, n.RecordEvents(ctx, "r", events, "daily"))
		clock.advance(idempotencyKeyTTL)
		_, err := n.journal.ExecuteAll(ctx, []journal.Command[struct{}]{
			journal.CommandFunc[struct{}](func(tx *journal.Tx) (struct{}, error) {
				n.idempotencyRecords.DeleteChunk(tx, journal.ChunkRowCount, whereExpired, tx.Now())
				return struct{}{}, nil
			}),
			&recordEventsCommand{r: n.Rankings, id: "r", events: events, key: "daily", digest: computeDigest(events)},
		})
		testkit.RequireNoError(t, err)
		n.expectScore("r", "a", 2)
		testkit.RequireNoError(t, n.RecordEvents(ctx, "r", events, "daily"))
		n.expectScore("r", "a", 2)
	})
}

func TestCleanupDeletesExpiredKeysAndRowsOfDeletedRankings(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		clock, ctx := useFakeClock(&config, newYear), t.Context()
		n := openNode(t, config)
		n.putRanking("r", viewsOnly)
		for _, step := range []struct {
			delay    time.Duration
			expected float64
		}{{0, 1}, {24*time.Hour - time.Second, 1}, {time.Second, 2}, {time.Hour, 2}} {
			testkit.RequireNoError(t, n.runCleanup(ctx))
			clock.advance(step.delay)
			testkit.RequireNoError(t, n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "key"))
			n.expectScore("r", "a", step.expected)
		}
		clock.advance(24 * time.Hour)
		testkit.RequireNoError(t, n.runCleanup(ctx))
		n.expectEmptyTable("rankings_receipts")

		testkit.RequireNoError(t, n.WriteBack(ctx))
		testkit.RequireNoError(t, n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "key"))
		_, _, err := n.PutItem(ctx, "r", "a", wire.Data(`{}`))
		testkit.RequireNoError(t, err)
		testkit.RequireNoError(t, n.Delete(ctx, "r"))
		testkit.RequireNoError(t, n.runCleanup(ctx))
		for _, table := range []string{"ledgers", "pending", "pages", "days", "items", "receipts"} {
			n.expectEmptyTable("rankings_" + table)
		}
	})
}

func TestCleanupJournalsNoValuesOfDeletedRows(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		n, ctx := openNode(t, config), t.Context()
		n.putRanking("r", viewsOnly)
		var events []Event
		for i := range 500 {
			events = append(events, newViewEvent(strconv.Itoa(i), 1))
		}
		n.recordEvents("r", events...)
		_, _, err := n.PutItem(ctx, "r", "a", wire.Data(`{"text":"`+strings.Repeat("x", 4000)+`"}`))
		testkit.RequireNoError(t, err)
		testkit.RequireNoError(t, n.Delete(ctx, "r"))
		queryInteger := func(sql string, args ...any) (value int64) {
			testkit.RequireNoError(t, n.journal.Query(ctx, database.Statement{
				SQL: sql, Args: args, Scan: func(r database.Row) { value = r.Int(0) },
			}))
			return value
		}
		head := queryInteger("SELECT max(seq) FROM rankings_journal")
		testkit.RequireNoError(t, n.runCleanup(ctx))
		entryBytes := queryInteger("SELECT max(length(changes)) FROM rankings_journal WHERE seq > $1", head)
		if entryBytes > 200 {
			t.Fatalf("largest journal entry: expected at most 200 bytes, got %d", entryBytes)
		}
	})
}

package rankings

import (
	"context"
	"encoding/json/v2"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

var (
	newYear    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	viewsOnly  = wire.RankingSettings{Weights: map[string]int64{"view": 1}}
	allPeriods = []string{"day", "week", "month", "7d", "30d", "all", "trending"}
	testGroups = []string{"", "", "s", "s1", "서울"}
)

func newViewEvent(item string, count int64) Event {
	return Event{Item: item, Kind: "view", Count: count, At: NoTimestamp}
}

func TestMain(m *testing.M) { testkit.Main(m) }

// testNode is the domain without background tasks, so that a test controls when each one runs.
type testNode struct {
	*Rankings
	t     testing.TB
	close func()
}

func openNode(t testing.TB, config storage.Config) testNode {
	t.Helper()
	r, err := OpenWithoutBackgroundTasks(t.Context(), config)
	testkit.RequireNoError(t, err)
	n := testNode{r, t, sync.OnceFunc(func() { testkit.RequireNoError(t, r.Close()) })}
	t.Cleanup(n.close)
	return n
}

type fakeClock struct{ micros atomic.Int64 }

func useFakeClock(config *storage.Config, start time.Time) *fakeClock {
	c := &fakeClock{}
	c.micros.Store(start.UnixMicro())
	config.Clock = c.now
	return c
}

func (c *fakeClock) now() time.Time          { return time.UnixMicro(c.micros.Load()) }
func (c *fakeClock) advance(d time.Duration) { c.micros.Add(d.Microseconds()) }

func (n testNode) putRanking(id string, settings wire.RankingSettings) {
	n.t.Helper()
	_, _, err := n.Put(n.t.Context(), id, settings)
	testkit.RequireNoError(n.t, err)
}

func (n testNode) recordEvents(id string, events ...Event) {
	n.t.Helper()
	testkit.RequireNoError(n.t, n.RecordEvents(n.t.Context(), id, events, ""))
}

// planRounds returns the next flush round of each ranking that has pending rows.
func (n testNode) planRounds() (rounds []*counterstore.Round) {
	n.t.Helper()
	unflushed, err := n.counters.ListUnflushed(n.t.Context())
	testkit.RequireNoError(n.t, err)
	for _, row := range unflushed {
		round, err := n.counters.PlanRound(n.t.Context(), row.Key, row.Value)
		testkit.RequireNoError(n.t, err)
		rounds = append(rounds, round)
	}
	return rounds
}

func (n testNode) executeStep(round *counterstore.Round) {
	n.t.Helper()
	testkit.RequireNoError(n.t, n.journal.Update(n.t.Context(), func(tx *journal.Tx) error {
		round.ExecuteStep(tx)
		return nil
	}))
}

// executeOneFlushStep abandons each round after one step, as a crash would.
func (n testNode) executeOneFlushStep() {
	n.t.Helper()
	for _, round := range n.planRounds() {
		n.executeStep(round)
	}
}

func (n testNode) getFullTop(query BoardQuery, limit int) (all wire.Top) {
	n.t.Helper()
	for all.Next = new(""); all.Next != nil; {
		text, err := n.AppendTop(n.t.Context(), nil, query, *all.Next, limit)
		testkit.RequireNoError(n.t, err)
		var page wire.Top
		testkit.RequireNoError(n.t, json.Unmarshal(text, &page))
		if len(page.Items) == 0 && len(all.Items) > 0 {
			n.t.Fatal("expected items after a cursor, got an empty page")
		}
		all = wire.Top{Period: page.Period, Items: append(all.Items, page.Items...), Next: page.Next}
	}
	return all
}

func listAllPages[T any](t *testing.T, page func(cursor string) (wire.Page[T], error)) (items []T) {
	t.Helper()
	for next := new(""); next != nil; {
		p, err := page(*next)
		testkit.RequireNoError(t, err)
		items, next = append(items, p.Items...), p.Next
	}
	return items
}

func (n testNode) getRankingNumber(id string) int64 {
	row, err := n.findRanking(n.t.Context(), id)
	testkit.RequireNoError(n.t, err)
	return row.Number
}

func (n testNode) expectEmptyTable(table string) {
	n.t.Helper()
	var rowCount int64
	testkit.RequireNoError(n.t, n.journal.Query(n.t.Context(), database.Statement{
		SQL: "SELECT count(*) FROM " + table, Scan: func(r database.Row) { rowCount = r.Int(0) },
	}))
	if rowCount != 0 {
		n.t.Fatalf("%s: expected 0 rows, got %d", table, rowCount)
	}
}

func (n testNode) expectScore(id, item string, expected float64) {
	n.t.Helper()
	actual, err := n.GetScores(n.t.Context(), BoardQuery{Ranking: id, Period: "all"}, []string{item})
	if err != nil || actual[0] != expected {
		n.t.Fatalf("score of %s: expected %v, got %v (error %v)", item, expected, actual, err)
	}
}

// faultyDB injects failures into commits and reads.
type faultyDB struct {
	database.DB
	fault     atomic.Pointer[func(commit func() error) error]
	failReads atomic.Bool
}

func injectFaults(config storage.Config) (storage.Config, *faultyDB) {
	f := &faultyDB{}
	config.Connect = func(ctx context.Context, c database.Config) (_ database.DB, err error) {
		f.DB, err = storage.Connect(ctx, c)
		return f, err
	}
	return config, f
}

func (f *faultyDB) Begin(ctx context.Context) (database.Tx, error) {
	tx, err := f.DB.Begin(ctx)
	return faultyTx{tx, f}, err
}

func (f *faultyDB) Read(ctx context.Context, from database.Source, fn func(database.Querier) error) error {
	if f.failReads.Load() {
		return errors.New("injected connection failure")
	}
	return f.DB.Read(ctx, from, fn)
}

func (f *faultyDB) Poll(ctx context.Context, statements ...database.Statement) error {
	if f.failReads.Load() {
		return errors.New("injected connection failure")
	}
	return f.DB.Poll(ctx, statements...)
}

type faultyTx struct {
	database.Tx
	db *faultyDB
}

func (tx faultyTx) Commit(last ...database.Statement) error {
	commit := func() error { return tx.Tx.Commit(last...) }
	fault := tx.db.fault.Load()
	if fault != nil {
		return (*fault)(commit)
	}
	return commit()
}

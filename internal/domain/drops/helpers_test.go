package drops

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// node wraps Drops with helpers that fail the test on an error.
type node struct {
	*Drops
	t    *testing.T
	stop func()
}

func openNode(t *testing.T, config storage.Config) node {
	t.Helper()
	d, err := Open(t.Context(), config)
	testkit.RequireNoError(t, err)
	n := node{Drops: d, t: t, stop: sync.OnceFunc(func() { testkit.RequireNoError(t, d.Close()) })}
	t.Cleanup(n.stop)
	return n
}

// fakeClock changes only through advance.
type fakeClock struct{ micros atomic.Int64 }

func useFakeClock(config *storage.Config) *fakeClock {
	c := &fakeClock{}
	c.micros.Store(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).UnixMicro())
	config.Clock = c.now
	return c
}

func (c *fakeClock) now() time.Time                       { return time.UnixMicro(c.micros.Load()).UTC() }
func (c *fakeClock) timeAfter(d time.Duration) *time.Time { return new(c.now().Add(d)) }
func (c *fakeClock) advance(d time.Duration)              { c.micros.Add(d.Microseconds()) }

func int64Pointer(n int64) *int64 { return &n }

func (n node) putDrop(id string, body wire.NewDrop) {
	n.t.Helper()
	_, _, err := n.Put(n.t.Context(), id, body)
	testkit.RequireNoError(n.t, err)
}

// claimUserRange claims for the users u<from> to u<to-1>, in order.
func (n node) claimUserRange(id string, from, to int) []journal.Result[ClaimResult] {
	n.t.Helper()
	var items []wire.ClaimItem
	for i := from; i < to; i++ {
		items = append(items, wire.ClaimItem{Drop: id, User: fmt.Sprint("u", i)})
	}
	results, err := n.WriteClaims(n.t.Context(), items)
	testkit.RequireNoError(n.t, err)
	return results
}

func (n node) claimUnit(id, user string) string {
	return summarizeResult(n.Claim(n.t.Context(), id, user))
}
func (n node) getDrop(id string) string { return summarizeDrop(n.Get(n.t.Context(), id)) }

func (n node) expectEqual(actual, expected string) {
	n.t.Helper()
	if actual != expected {
		n.t.Fatalf("expected %s\ngot      %s", expected, actual)
	}
}

func (n node) countRows(from string) (count int64) {
	n.t.Helper()
	testkit.RequireNoError(n.t, n.journal.Query(n.t.Context(), newIntQuery(&count, "SELECT count(*) FROM "+from)))
	return count
}

func readAllPages[T any](t *testing.T, list func(cursor string) (wire.Page[T], error)) (all []T) {
	t.Helper()
	for cursor := ""; ; {
		page, err := list(cursor)
		testkit.RequireNoError(t, err)
		if cursor != "" && len(page.Items) == 0 {
			t.Fatal("expected a nil Next on the last page, got a cursor to an empty page")
		}
		all = append(all, page.Items...)
		if page.Next == nil {
			return all
		}
		cursor = *page.Next
	}
}

// readChangesAfter reads the change log to its end.
func (n node) readChangesAfter(cursor string, limit int) (all []wire.Claim, next string) {
	n.t.Helper()
	for {
		page, err := n.ListChanges(n.t.Context(), cursor, limit, newClosedChannel())
		testkit.RequireNoError(n.t, err)
		if len(page.Items) > limit {
			n.t.Fatalf("expected at most %d changes in a page, got %d", limit, len(page.Items))
		}
		all, cursor = append(all, page.Items...), page.Next
		if len(page.Items) == 0 {
			return all, cursor
		}
	}
}

func newClosedChannel() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

func summarizeError(err error) string {
	switch {
	case err == nil:
		return "ok"
	case problem.CodeOf(err) == "":
		return err.Error()
	}
	return problem.CodeOf(err)
}

func summarizeClaim(c *wire.Claim, err error) string {
	if c == nil || err != nil {
		return summarizeError(err)
	}
	summary := fmt.Sprintf("%s#%d %s %s", c.Drop, c.Position, c.User, c.State)
	if c.Ahead != nil {
		summary += fmt.Sprint(" ahead=", *c.Ahead)
	}
	if c.Reference != "" {
		summary += " for " + c.Reference
	}
	if c.State == wire.ClaimHeld && c.ExpiresAt != nil {
		summary += " until " + c.ExpiresAt.Format("15:04:05.000") // timestamps lead a stopped clock by a few microseconds
	}
	return summary
}

func summarizeResult(result ClaimResult, err error) string {
	if result.IsCreated {
		return "new " + summarizeClaim(result.Claim, err)
	}
	return summarizeClaim(result.Claim, err)
}

func summarizeDrop(d wire.Drop, err error) string {
	if err != nil {
		return summarizeError(err)
	}
	return fmt.Sprintf("%s: %d claimed, %d redeemed, %d remaining, %d waiting", d.State, d.Claimed, d.Redeemed, d.Remaining, d.Waiting)
}

// databaseSpy counts transactions and reads, excluding journal head queries.
type databaseSpy struct {
	database.DB
	callCount atomic.Int64
	onBegin   atomic.Pointer[func()]
}

func spyOnDatabase(config *storage.Config) *databaseSpy {
	s := &databaseSpy{}
	config.Connect = func(ctx context.Context, c database.Config) (_ database.DB, err error) {
		s.DB, err = storage.Connect(ctx, c)
		return s, err
	}
	return s
}

func (s *databaseSpy) Begin(ctx context.Context) (database.Tx, error) {
	s.callCount.Add(1)
	onBegin := s.onBegin.Load()
	if onBegin != nil {
		(*onBegin)()
	}
	return s.DB.Begin(ctx)
}

func (s *databaseSpy) Read(ctx context.Context, from database.Source, fn func(database.Querier) error) error {
	s.callCount.Add(1)
	return s.DB.Read(ctx, from, fn)
}

package journal_test

import (
	"context"
	"io/fs"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// bank is a minimal domain: a table, and a cache of sums that is wrong if a change is applied twice or not at all.
type bank struct {
	*journal.Journal
	store    *storage.Store
	accounts *journal.Table[accountKey, account]
	totals   *journal.Cache[string, int64]
	close    func()
}

type accountKey struct {
	Branch string `db:"branch"`
	Number int    `db:"number"`
}

type account struct {
	Balance int64   `db:"balance"`
	Owner   string  `db:"owner"`
	Rate    float64 `db:"rate"`
	Open    bool    `db:"open"`
	Note    []byte  `db:"note"`
}

var bankSchema = fstest.MapFS{"migrations/1.sql": {Data: []byte(`
CREATE TABLE accounts (
	branch TEXT NOT NULL, number INTEGER NOT NULL, balance INTEGER NOT NULL CHECK (balance < 1000000000),
	owner TEXT NOT NULL, rate REAL NOT NULL, open INTEGER NOT NULL, note BLOB NOT NULL,
	PRIMARY KEY (branch, number)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX one_open_account ON accounts (owner) WHERE open = 1;
`)}}

func openBank(t *testing.T, config storage.Config) *bank {
	t.Helper()
	b := openEmptyBank(t, config, bankSchema)
	b.declareAccounts()
	b.Start()
	return b
}

// openEmptyBank returns a bank that has no declared tables and is not started.
func openEmptyBank(t *testing.T, config storage.Config, migrations fs.FS) *bank {
	t.Helper()
	store, err := storage.Open(t.Context(), "bank", migrations, config)
	testkit.RequireNoError(t, err)
	b := &bank{Journal: store.Journal, store: store}
	b.close = sync.OnceFunc(func() { testkit.RequireNoError(t, store.Close()) })
	t.Cleanup(b.close)
	return b
}

func (b *bank) declareAccounts() {
	spec := journal.TableSpec{Name: "accounts", CachePolicy: journal.CacheOnReadWrite}
	b.accounts = journal.NewTable[accountKey, account](b.Journal, spec)
	b.totals = journal.NewCache(b.Journal, journal.CacheSpec[string, int64]{
		Name:  "totals",
		Weigh: func(string, *int64) int { return 8 },
		Load: func(q database.Querier, branches []string) ([]*int64, error) {
			totals := make([]*int64, len(branches))
			return totals, q.Run(database.Statement{
				SQL:  "SELECT CAST(sum(balance) AS BIGINT) FROM accounts WHERE branch = $1",
				Each: []database.Column{branches},
				Scan: func(r database.Row) { totals[r.InputIndex()] = new(r.Int(0)) },
			})
		},
	})
	b.accounts.OnApply(func(k accountKey, before, after *account) {
		change := getBalance(after) - getBalance(before)
		b.totals.Update(k.Branch, func(total *int64) *int64 { *total += change; return total })
	})
}

func getBalance(a *account) int64 {
	if a == nil {
		return 0
	}
	return a.Balance
}

// depositCommand returns the new balance, and rejects an overdraft.
type depositCommand struct {
	b      *bank
	to     accountKey
	amount int64
}

func (d depositCommand) PrefetchRows(tx *journal.Tx) { d.b.accounts.Prefetch(tx, d.to) }

func (d depositCommand) Execute(tx *journal.Tx) (int64, error) {
	after := getBalance(d.b.accounts.Get(tx, d.to)) + d.amount
	if after < 0 {
		return 0, problem.Conflict("overdrawn", "overdrawn")
	}
	d.b.accounts.Put(tx, d.to, &account{Balance: after})
	return after, nil
}

func (b *bank) deposit(branch string, amount int64) error {
	_, err := b.Execute(context.Background(), depositCommand{b, accountKey{branch, 1}, amount})
	return err
}

func (b *bank) executeWrite(fn func(*journal.Tx)) error {
	return b.Update(context.Background(), func(tx *journal.Tx) error {
		fn(tx)
		return nil
	})
}

func (b *bank) readTotal(ctx context.Context, branches ...string) (sum int64, err error) {
	err = b.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		sum = 0
		for _, branch := range branches {
			total := b.totals.Lookup(s, branch)
			if !total.IsMiss() {
				sum += *total.Value()
			}
		}
		return nil
	})
	return sum, err
}

func (b *bank) expectTotal(t *testing.T, branch string, expected int64) {
	t.Helper()
	actual, err := b.readTotal(t.Context(), branch)
	if err != nil || actual != expected {
		t.Fatalf("total of %s: expected %d, got %d with error %v", branch, expected, actual, err)
	}
}

func expectEqual[T comparable](t *testing.T, name string, expected, actual T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("%s: expected %v, got %v", name, expected, actual)
	}
}

func expectErrorCode(t *testing.T, expected string, err error) {
	t.Helper()
	if problem.CodeOf(err) != expected {
		t.Fatalf("expected error code %s, got %v", expected, err)
	}
}

// sumMetric returns the sum of a gauge or counter over all of its labels.
func sumMetric(t *testing.T, registry *prometheus.Registry, name string) (sum float64) {
	t.Helper()
	families, err := registry.Gather()
	testkit.RequireNoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == name {
				sum += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// hookedDB lets a test intercept the journal's use of its database.
type hookedDB struct {
	database.DB
	commit      func(commit func() error) error
	read        func() error
	afterRead   func()
	poll        func() error
	beforeClose func()
	// nextReadQuerier, if set, replaces the database snapshot of one Read.
	nextReadQuerier database.Querier
}

func (h *hookedDB) installHooks(config storage.Config) storage.Config {
	config.Connect = func(ctx context.Context, c database.Config) (db database.DB, err error) {
		h.DB, err = storage.Connect(ctx, c)
		return h, err
	}
	return config
}

func (h *hookedDB) Read(ctx context.Context, from database.Source, fn func(database.Querier) error) error {
	if h.read != nil {
		return h.read()
	}
	if h.nextReadQuerier != nil {
		defer func() { h.nextReadQuerier = nil }()
		return fn(h.nextReadQuerier)
	}
	err := h.DB.Read(ctx, from, fn)
	if h.afterRead != nil {
		h.afterRead()
	}
	return err
}

func (h *hookedDB) Poll(ctx context.Context, statements ...database.Statement) error {
	if h.poll != nil {
		if err := h.poll(); err != nil {
			return err
		}
	}
	return h.DB.Poll(ctx, statements...)
}

func (h *hookedDB) Close() error {
	if h.beforeClose != nil {
		h.beforeClose()
	}
	return h.DB.Close()
}

func (h *hookedDB) Begin(ctx context.Context) (database.Tx, error) {
	tx, err := h.DB.Begin(ctx)
	return hookedTx{tx, h}, err
}

type hookedTx struct {
	database.Tx
	db *hookedDB
}

func (tx hookedTx) Commit(last ...database.Statement) error {
	if tx.db.commit == nil {
		return tx.Tx.Commit(last...)
	}
	return tx.db.commit(func() error { return tx.Tx.Commit(last...) })
}

package journal_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/testkit"
)

const createNotes = "CREATE TABLE notes (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;\n"

type note struct {
	Body string `db:"body"`
}

// addMigration returns bankSchema with a second migration.
func addMigration(sql string) fstest.MapFS {
	migrations := maps.Clone(bankSchema)
	migrations["migrations/2.sql"] = &fstest.MapFile{Data: []byte(sql)}
	return migrations
}

func (b *bank) declareNotes(policy journal.CachePolicy) *journal.Table[string, note] {
	return journal.NewTable[string, note](b.Journal, journal.TableSpec{Name: "notes", Key: "id", CachePolicy: policy})
}

// openUpgradedBank starts a node of the next release, which declares its new table before the existing one.
func openUpgradedBank(t *testing.T, config storage.Config, migration string) (*bank, *journal.Table[string, note]) {
	b := openEmptyBank(t, config, addMigration(createNotes+migration))
	notes := b.declareNotes(journal.CacheOnReadWrite)
	b.declareAccounts()
	b.Start()
	return b, notes
}

// countResets makes the node that is opened with the returned config report how often it has reloaded its caches.
func countResets(t *testing.T, config storage.Config) (_ storage.Config, getResetCount func() int) {
	registry := prometheus.NewRegistry()
	config.Metrics = registry
	return config, func() int { return int(sumMetric(t, registry, "throng_journal_resets_total")) }
}

func (b *bank) queryInteger(t *testing.T, sql string) (value int64) {
	t.Helper()
	statement := database.Statement{SQL: sql, Scan: func(r database.Row) { value = r.Int(0) }}
	testkit.RequireNoError(t, b.Query(t.Context(), statement))
	return value
}

func expectFenced(t *testing.T, err error) {
	t.Helper()
	expectErrorCode(t, "unavailable", err)
	for _, expected := range []string{"bank schema version 2", "only version 1", "upgrade this node"} {
		if !strings.Contains(err.Error(), expected) {
			t.Fatalf("expected a detail that contains %q, got %q", expected, err)
		}
	}
}

func TestEachNodeAppliesTablesInItsOwnDeclarationOrder(t *testing.T) {
	config, migrations := testkit.NewPostgresConfig(t), addMigration(createNotes)
	followerConfig, getResetCount := countResets(t, config)
	writer, follower := openEmptyBank(t, config, migrations), openEmptyBank(t, followerConfig, migrations)
	writer.declareAccounts()
	notes := writer.declareNotes(journal.CacheOnRead)
	writer.Start()
	var applied string
	follower.declareNotes(journal.CacheNone).OnApply(func(_ string, _, after *note) { applied += after.Body + ", " })
	follower.declareAccounts()
	follower.accounts.OnApply(func(k accountKey, _, _ *account) { applied += k.Branch })
	follower.Start()

	follower.expectTotal(t, "account", 0)
	testkit.RequireNoError(t, writer.executeWrite(func(tx *journal.Tx) {
		writer.accounts.Put(tx, accountKey{"account", 1}, &account{Balance: 5})
		notes.Put(tx, "id", &note{"note"})
	}))
	follower.expectTotal(t, "account", 5)
	expectEqual(t, "applied changes", "note, account", applied)
	expectEqual(t, "reset count", 0, getResetCount())
}

func TestOldNodeReloadsOnceAfterMigrationAndThenAppliesNewerEntries(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	oldConfig, getResetCount := countResets(t, config)
	old := openBank(t, oldConfig)
	testkit.RequireNoError(t, old.deposit("a", 1))
	old.expectTotal(t, "a", 1)

	upgraded, notes := openUpgradedBank(t, config, "UPDATE accounts SET balance = balance * 100;")
	old.expectTotal(t, "a", 100)
	for i := range int64(3) {
		testkit.RequireNoError(t, upgraded.executeWrite(func(tx *journal.Tx) {
			notes.Put(tx, "id", &note{"the old node has no such table"})
			_, _ = depositCommand{upgraded, accountKey{"a", 1}, 1}.Execute(tx)
		}))
		old.expectTotal(t, "a", 101+i)
	}
	expectEqual(t, "reset count", 1, getResetCount())
}

// writeAccount starts a node whose accounts table has the row type V, and writes row to account 1 of branch "a".
func writeAccount[V any](t *testing.T, b *bank, policy journal.CachePolicy, row V) {
	accounts := journal.NewTable[accountKey, V](b.Journal, journal.TableSpec{Name: "accounts", CachePolicy: policy})
	b.Start()
	testkit.RequireNoError(t, b.executeWrite(func(tx *journal.Tx) { accounts.Put(tx, accountKey{"a", 1}, &row) }))
}

func TestOldNodeReloadsAfterEntryThatItCannotApplyExactly(t *testing.T) {
	type accountWithAddedColumn struct {
		account
		Limit int64 `db:"credit_limit"`
	}
	// It has the same column count and encoded length as account, so only the column checksum differs.
	type accountWithSwappedColumns struct {
		Open    bool    `db:"open"`
		Owner   string  `db:"owner"`
		Rate    float64 `db:"rate"`
		Balance int64   `db:"balance"`
		Note    []byte  `db:"note"`
	}
	for name, write := range map[string]func(*testing.T, *bank){
		"added column": func(t *testing.T, b *bank) {
			writeAccount(t, b, journal.CacheOnRead, accountWithAddedColumn{account{Balance: 7}, 1})
		},
		"swapped columns": func(t *testing.T, b *bank) {
			writeAccount(t, b, journal.CacheOnRead, accountWithSwappedColumns{Balance: 7})
		},
		"table that the writer does not observe": func(t *testing.T, b *bank) {
			writeAccount(t, b, journal.CacheNone, account{Balance: 7})
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := testkit.NewPostgresConfig(t)
			oldConfig, getResetCount := countResets(t, config)
			old := openBank(t, oldConfig)
			migrations := addMigration("ALTER TABLE accounts ADD COLUMN credit_limit INTEGER NOT NULL DEFAULT 0;")
			upgraded := openEmptyBank(t, config, migrations)
			old.expectTotal(t, "a", 0)
			write(t, upgraded)
			old.expectTotal(t, "a", 7)
			expectEqual(t, "reset count", 2, getResetCount())
		})
	}
}

func TestNodeReloadsAfterUndecodableOrOlderEntry(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	b, _ := openUpgradedBank(t, h.installHooks(config), "")
	testkit.RequireNoError(t, b.deposit("a", 1))
	for _, changes := range []string{
		"",
		"\x01",              // format 1
		"\x02",              // no schema version
		"\x02\x02",          // schema version 1
		"\x02\x04\x10accou", // truncated table name
		"\x02\x04\x0eunknown\x09\x00\x00\x00\x00\x00\x00\x00", // truncated body
	} {
		total, err := b.readTotal(t.Context(), "a")
		testkit.RequireNoError(t, err)
		testkit.RequireNoError(t, h.DB.Poll(t.Context(),
			database.Statement{SQL: "UPDATE accounts SET balance = balance + 1"},
			database.Statement{SQL: "INSERT INTO bank_journal SELECT max(seq) + 1, 1, max(stamp), $1 FROM bank_journal",
				Args: []any{[]byte(changes)}}))
		b.expectTotal(t, "a", total+1)
	}
}

// logBuffer is an io.Writer that a test can read while a node logs.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) countOccurrences(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

func TestOldWriterIsFencedAndLogsOnce(t *testing.T) {
	config, log := testkit.NewPostgresConfig(t), &logBuffer{}
	oldConfig := config
	oldConfig.Log = slog.New(slog.NewTextHandler(log, nil))
	old := openBank(t, oldConfig)
	testkit.RequireNoError(t, old.deposit("a", 1))
	upgraded, _ := openUpgradedBank(t, config, "")

	var taskRunCount atomic.Int64
	old.store.Scheduler.SchedulePeriodicTask(time.Millisecond, "deposit", func(context.Context) error {
		defer taskRunCount.Add(1)
		return old.deposit("a", 100)
	})
	for range 3 {
		expectFenced(t, old.deposit("a", 100))
	}
	testkit.WaitUntil(t, "the task has run 3 times", func() bool { return taskRunCount.Load() >= 3 })
	expectEqual(t, "journal head", 1, upgraded.queryInteger(t, "SELECT max(seq) FROM bank_journal"))

	testkit.RequireNoError(t, upgraded.deposit("a", 1))
	old.expectTotal(t, "a", 2)
	upgraded.expectTotal(t, "a", 2)
	expectEqual(t, "log lines about the fence", 1, log.countOccurrences("rejects writes until it is upgraded"))
	expectEqual(t, "log lines, including one about the reload", 2, log.countOccurrences("\n"))
}

func TestWriterThatWaitsForLockDuringMigrationIsFenced(t *testing.T) {
	config, oldHooks, migrationHooks := testkit.NewPostgresConfig(t), &hookedDB{}, &hookedDB{}
	// The old node's follower is blocked, so only its writer can detect the migration.
	pollReleased := make(chan struct{})
	oldHooks.poll = func() error {
		<-pollReleased
		return nil
	}
	old := openBank(t, oldHooks.installHooks(config))
	defer close(pollReleased)
	testkit.RequireNoError(t, old.deposit("a", 1))

	result := make(chan error, 1)
	startBlockedWrite := sync.OnceFunc(func() {
		go func() { result <- old.deposit("a", 100) }()
		testkit.WaitUntil(t, "the old writer waits for the write lock", func() bool {
			return old.queryInteger(t, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted") > 0
		})
	})
	migrationHooks.commit = func(commit func() error) error {
		startBlockedWrite()
		return commit()
	}
	upgraded, _ := openUpgradedBank(t, migrationHooks.installHooks(config), "")
	expectFenced(t, <-result)
	upgraded.expectTotal(t, "a", 1)
}

func TestInDoubtCommitOfFencedWriterReturnsOutcomeUnknown(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	old := openBank(t, h.installHooks(config))
	h.commit = func(commit func() error) error {
		commitErr := commit()
		migrationErr := database.Migrate(t.Context(), h.DB, "bank", addMigration(createNotes))
		return errors.Join(commitErr, migrationErr, database.ErrOutcomeUnknown)
	}
	expectErrorCode(t, "outcome_unknown", old.deposit("a", 1))
	old.expectTotal(t, "a", 1)
	expectEqual(t, "journal head", 1, old.queryInteger(t, "SELECT max(seq) FROM bank_journal"))
}

// A lagging replica can have the journal head without the migration that followed it.
func TestLoadFromSnapshotBeforeMigrationIsRejected(t *testing.T) {
	config, h := testkit.NewPostgresConfig(t), &hookedDB{}
	old := openBank(t, h.installHooks(config))
	testkit.RequireNoError(t, old.deposit("a", 1))
	testkit.RequireNoError(t, h.DB.Read(t.Context(), database.Primary, func(beforeMigration database.Querier) error {
		testkit.RequireNoError(t, beforeMigration.Run(database.Statement{SQL: "SELECT 1"})) // takes the snapshot
		openUpgradedBank(t, config, "UPDATE accounts SET balance = 100;")
		h.nextReadQuerier = beforeMigration
		old.expectTotal(t, "a", 100)
		return nil
	}))
}

package database_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/database/sqlite"
	"github.com/throng/throng/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	words    = &database.Table{Name: "words", Key: []string{"word"}, Values: []string{"n"}}
	version1 = fstest.MapFS{"migrations/1.sql": {Data: []byte(
		"-- A comment; with a semicolon.\nCREATE TABLE words (word TEXT PRIMARY KEY, n INTEGER NOT NULL) STRICT;\n")}}
	version2 = fstest.MapFS{
		"migrations/1.sql": version1["migrations/1.sql"],
		"migrations/2.sql": {Data: []byte("UPDATE words SET n = n + 1;")},
	}
)

func openDatabase(t *testing.T, config storage.Config) database.DB {
	t.Helper()
	config.Database.Name = "test"
	db, err := storage.Connect(t.Context(), config.Database)
	testkit.RequireNoError(t, err)
	t.Cleanup(func() { testkit.RequireNoError(t, db.Close()) })
	testkit.RequireNoError(t, database.Migrate(t.Context(), db, "test", version1))
	return db
}

func commitStatements(t *testing.T, db database.DB, statements ...database.Statement) error {
	t.Helper()
	tx, err := db.Begin(t.Context())
	testkit.RequireNoError(t, err)
	return tx.Commit(statements...)
}

func insertWords(db database.DB, keys ...string) database.Statement {
	return db.ChangeStatement(database.Insert, words, []database.Column{keys, make([]int64, len(keys))})
}

func queryTexts(t *testing.T, db database.DB, sql string) (texts []string) {
	t.Helper()
	statement := database.Statement{SQL: sql, Scan: func(r database.Row) { texts = append(texts, r.Text(0)) }}
	testkit.RequireNoError(t, commitStatements(t, db, statement))
	return texts
}

func expectTexts(t *testing.T, db database.DB, sql string, expected ...string) {
	t.Helper()
	actual := queryTexts(t, db, sql)
	if !slices.Equal(actual, expected) {
		t.Fatalf("%s: expected %.40q, got %.40q", sql, expected, actual)
	}
}

func TestTextRoundTripsAndSortsByBytes(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		db, keys := openDatabase(t, config), []string{"b", "A", "a", "B", "é", "z", "0012", "12", "_", ""}
		testkit.RequireNoError(t, commitStatements(t, db, insertWords(db, keys...)))
		slices.Sort(keys)
		expectTexts(t, db, "SELECT word FROM words ORDER BY word", keys...)
	})
}

func TestInsertAcceptsAnyRowCountAndLength(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		db := openDatabase(t, config)
		testkit.RequireNoError(t, commitStatements(t, db, database.Statement{SQL: "CREATE TABLE notes (n BIGINT, note TEXT)"}))
		var expected []string
		for _, count := range []int{1, 31, 32, 33, 100} {
			var numbers []int64
			for i := range count {
				numbers = append(numbers, int64(len(expected)))
				expected = append(expected, strings.Repeat(fmt.Sprint(len(expected)), i*i*i/10))
			}
			notes := &database.Table{Name: "notes", Key: []string{"n"}, Values: []string{"note"}}
			columns := []database.Column{numbers, expected[len(expected)-count:]}
			testkit.RequireNoError(t, commitStatements(t, db, db.ChangeStatement(database.Insert, notes, columns)))
		}
		expectTexts(t, db, "SELECT note FROM notes ORDER BY n", expected...)
	})
}

func TestInputIndexIdentifiesResultsOfEachInput(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		db, actual := openDatabase(t, config), make([]string, 3)
		testkit.RequireNoError(t, commitStatements(t, db, insertWords(db, "a", "b", "c", "d"), database.Statement{
			SQL:  "SELECT word FROM words WHERE word >= $1 ORDER BY word LIMIT $2",
			Each: []database.Column{[]string{"c", "x", "a"}}, Args: []any{int64(2)},
			Scan: func(r database.Row) { actual[r.InputIndex()] += r.Text(0) },
		}))
		expected := []string{"cd", "", "ab"}
		if !slices.Equal(actual, expected) {
			t.Fatalf("expected %q, got %q", expected, actual)
		}
	})
}

func TestRejectedStatementRollsBackTransaction(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		db := openDatabase(t, config)
		if err := commitStatements(t, db, insertWords(db, "a"), insertWords(db, "a")); !errors.Is(err, database.ErrRejected) {
			t.Fatalf("expected ErrRejected, got %v", err)
		}
		expectTexts(t, db, "SELECT word FROM words")
	})
}

func TestMigrationsRunOnceAndNewerSchemaVersionIsRejected(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		db := openDatabase(t, config)
		testkit.RequireNoError(t, commitStatements(t, db, insertWords(db, "a")))
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				if err := database.Migrate(t.Context(), db, "test", version2); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		expectTexts(t, db, "SELECT CAST(n AS TEXT) FROM words", "1") // each run of the migration adds 1
		err := database.Migrate(t.Context(), db, "test", version1)
		if err == nil || !strings.Contains(err.Error(), "newer release") {
			t.Fatalf("expected an error about a newer release, got %v", err)
		}
	})
}

func TestCommitsAreSynchronousRegardlessOfServerDefaults(t *testing.T) {
	expectTexts(t, openDatabase(t, testkit.NewSQLiteConfig(t)), "SELECT CAST(synchronous AS TEXT) FROM pragma_synchronous", "2")
	config := testkit.NewPostgresConfig(t)
	config.Database.URL += "&synchronous_commit=off&default_transaction_isolation=serializable"
	expectTexts(t, openDatabase(t, config),
		"SELECT current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')", "on, read committed")
}

func TestSecondProcessCannotOpenSQLiteDirectory(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	openDatabase(t, config)
	config.Database.Name = "test"
	if _, err := storage.Connect(t.Context(), config.Database); err == nil || !strings.Contains(err.Error(), "another Throng") {
		t.Fatalf("expected an error about another process, got %v", err)
	}
}

func TestOverlappingReadersDoNotPreventWALTruncation(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	db := openDatabase(t, config)
	var isDone atomic.Bool
	var wg sync.WaitGroup
	defer wg.Wait()
	defer isDone.Store(true)
	for range 3 {
		wg.Go(func() {
			for !isDone.Load() {
				_ = db.Read(t.Context(), database.Primary, func(q database.Querier) error {
					err := q.Run(database.Statement{SQL: "SELECT max(version) FROM test_schema"})
					time.Sleep(10 * time.Millisecond) // so that some read is always in progress
					return err
				})
			}
		})
	}
	testkit.RequireNoError(t, commitStatements(t, db, database.Statement{SQL: "CREATE TABLE filler (b BLOB)"}))
	for i := range 70 {
		insertBlob := database.Statement{SQL: "INSERT INTO filler VALUES (zeroblob(2000000))"}
		testkit.RequireNoError(t, commitStatements(t, db, insertBlob, insertWords(db, fmt.Sprint(i))))
		info, err := os.Stat(sqlite.GetFilePath(config.Database.Directory, "test") + "-wal")
		testkit.RequireNoError(t, err)
		if info.Size() > 120<<20 {
			t.Fatalf("WAL size: expected at most 120 MiB, got %d MiB", info.Size()>>20)
		} else if info.Size() > 100<<20 {
			time.Sleep(3 * time.Second) // a timeout has postponed the truncation by 2.5 s
		}
	}
}

// Package testkit provides shared test fixtures: databases, server processes and an HTTP client.
package testkit

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit/postgres"
)

var cleanups struct {
	sync.Mutex
	list []func()
}

func registerExitCleanup(fn func()) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.list = append(cleanups.list, fn)
}

// Main is the TestMain of a package that uses PostgreSQL or real processes.
func Main(m *testing.M) {
	m.Run()
	for _, fn := range cleanups.list {
		fn()
	}
}

// RequireNoError fails the test immediately if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// SkipMissingDependency skips a test that lacks a program or a file. With CI=true it fails the test instead.
func SkipMissingDependency(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// FindProgram returns the path of a program that the test needs.
func FindProgram(t testing.TB, name, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		SkipMissingDependency(t, "%s is not installed (Debian: apt-get install %s)", name, debianPackage)
	}
	return path
}

// RepositoryRoot returns the root directory of the repository.
func RepositoryRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// FindDataFile returns the path of a public data set. These are not in the repository; CONTRIBUTING.md lists them.
func FindDataFile(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("THRONG_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(RepositoryRoot(), "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		SkipMissingDependency(t, "%s is missing; set THRONG_TEST_DATA to a directory that contains it", name)
	}
	return path
}

func newStorageConfig(databaseConfig database.Config) storage.Config {
	// The timeout is long because the race detector on a loaded machine is far slower than a production server.
	return storage.Config{Database: databaseConfig, Log: slog.New(slog.DiscardHandler), DatabaseTimeout: time.Minute}
}

// NewSQLiteConfig returns a storage configuration with an empty data directory.
func NewSQLiteConfig(t testing.TB) storage.Config {
	return newStorageConfig(database.Config{Directory: t.TempDir()})
}

var getSharedPostgres = sync.OnceValues(func() (*postgres.Server, error) {
	server, err := postgres.Start("fsync=off")
	if err == nil {
		registerExitCleanup(func() { _ = server.Remove() })
	}
	return server, err
})

// NewPostgresConfig returns a storage configuration with an empty database. Opening it twice simulates two nodes.
func NewPostgresConfig(t testing.TB) storage.Config {
	t.Helper()
	server, err := getSharedPostgres()
	if errors.Is(err, postgres.ErrNotInstalled) {
		SkipMissingDependency(t, "%v", err)
	}
	RequireNoError(t, err)
	url, err := server.CreateDatabase()
	RequireNoError(t, err)
	return newStorageConfig(database.Config{URL: url})
}

// ForEachDatabase runs a test on SQLite and on PostgreSQL.
func ForEachDatabase(t *testing.T, test func(*testing.T, storage.Config)) {
	t.Run("sqlite", func(t *testing.T) { test(t, NewSQLiteConfig(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, NewPostgresConfig(t)) })
}

// WaitUntil polls condition every 10 ms, and fails the test if it is still false after a minute.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	const timeout = time.Minute
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timeout after %v waiting until %s", timeout, description)
		}
	}
}

// Package maintenance backs up, restores and copies a data directory: one SQLite file for each domain, and the admin
// key. It reads the tables from the SQLite schema, so it needs no change when a domain's tables change.
package maintenance

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the database/sql driver

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage/database/sqlite"
)

const (
	adminKeyFile      = "admin.key"
	restoreMarkerFile = "restore-unfinished"
)

// checkDataDirectory requires every domain's file, so that a mistyped path is not treated as an empty database.
func checkDataDirectory(dir string) error {
	if err := CheckRestoreFinished(dir); err != nil {
		return err
	}
	for _, domain := range server.DomainNames {
		if _, err := os.Stat(sqlite.GetFilePath(dir, domain)); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s has no %s.db, so it is not a data directory; specify one with --data", dir, domain)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// CheckRestoreFinished returns an error if a restore into dir was interrupted after it began to move files.
func CheckRestoreFinished(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, restoreMarkerFile)); err == nil {
		return fmt.Errorf("a restore into %s did not finish; run `throng restore` again, with --replace", dir)
	}
	return nil
}

// syncDirectory makes renames in dir durable. It ignores errors, because Windows cannot sync a directory.
func syncDirectory(dir string) {
	if file, err := os.Open(dir); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}

// withSQLiteFile opens an existing SQLite file without taking the server's lock file, so a server may be using it.
func withSQLiteFile(path string, fn func(*sql.DB) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	db, err := sql.Open("sqlite", uri.String()+"?mode=rw&_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	return errors.Join(fn(db), db.Close())
}

// migrateDatabases upgrades the databases of config to this release's schema. It fails if one has a newer schema.
func migrateDatabases(ctx context.Context, config server.Config) error {
	config.MemoryBytes, config.Storage.Log = 256<<20, slog.New(slog.DiscardHandler)
	n, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	return n.Close()
}

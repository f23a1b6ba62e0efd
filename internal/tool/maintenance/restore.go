package maintenance

import (
	"archive/zip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage/database/sqlite"
)

// Restore verifies the backup at path and extracts it into dir, which no server may be using. If replace is true,
// dir may have data, which is moved to the subdirectory replacedDir.
func Restore(ctx context.Context, path, dir string, replace bool) (replacedDir string, err error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return "", fmt.Errorf("%s is not a complete backup from `throng backup`: %w", path, err)
	}
	defer func() { _ = archive.Close() }()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		defer func() { _ = os.Remove(dir) }() // fails, as intended, unless dir is still empty
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if len(listDataFiles(dir)) > 0 && !replace {
		return "", fmt.Errorf("%s already has data; specify an empty directory with --data, or add --replace", dir)
	}
	staging, err := os.MkdirTemp(dir, ".throng-restore-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := extractAndVerify(ctx, archive, staging); err != nil {
		return "", fmt.Errorf("%s cannot be restored, and nothing was changed: %w", path, err)
	}
	return replaceDataFiles(staging, dir)
}

func extractAndVerify(ctx context.Context, archive fs.FS, dir string) error {
	for _, domain := range server.DomainNames {
		path := sqlite.GetFilePath(dir, domain)
		err := extractFile(archive, path)
		if err == nil {
			err = withSQLiteFile(path, func(db *sql.DB) error { return checkIntegrity(ctx, db, domain) })
		}
		if err != nil {
			return fmt.Errorf("%s.db is missing or corrupt: %w", domain, err)
		}
	}
	if err := extractFile(archive, filepath.Join(dir, adminKeyFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is corrupt: %w", adminKeyFile, err)
	}
	var config server.Config
	config.Storage.Database.Directory = dir
	return migrateDatabases(ctx, config)
}

// extractFile writes the archive entry with the base name of path to path. Reading it to EOF verifies its checksum.
func extractFile(archive fs.FS, path string) error {
	entry, err := archive.Open(filepath.Base(path))
	if err != nil {
		return err
	}
	defer func() { _ = entry.Close() }()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, entry)
	return errors.Join(err, file.Sync(), file.Close())
}

func checkIntegrity(ctx context.Context, db *sql.DB, domain string) error {
	// An empty file passes the integrity check, so the query also requires a row in the domain's journal table.
	var result string
	query := "SELECT integrity_check FROM pragma_integrity_check WHERE EXISTS (SELECT 1 FROM " + domain + "_journal)"
	err := db.QueryRowContext(ctx, query).Scan(&result)
	if err == nil && result != "ok" {
		err = errors.New(result)
	}
	return err
}

// listDataFiles returns the database files in dir with their write-ahead logs. SQLite would replay a leftover log
// into the restored file.
func listDataFiles(dir string) (paths []string) {
	for _, domain := range server.DomainNames {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			paths = append(paths, sqlite.GetFilePath(dir, domain)+suffix)
		}
	}
	return slices.DeleteFunc(paths, isMissing)
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func replaceDataFiles(staging, dir string) (replacedDir string, err error) {
	for _, domain := range server.DomainNames {
		lock := flock.New(sqlite.GetFilePath(dir, domain) + "-lock")
		if locked, err := lock.TryLock(); err != nil {
			return "", err
		} else if !locked {
			return "", fmt.Errorf("a server is using %s; stop it first", dir)
		}
		defer func() { _ = lock.Unlock() }()
	}
	old, restored := listDataFiles(dir), listDataFiles(staging)
	// An existing admin key is kept, because it may have been rotated since the backup.
	if isMissing(filepath.Join(dir, adminKeyFile)) && !isMissing(filepath.Join(staging, adminKeyFile)) {
		restored = append(restored, filepath.Join(staging, adminKeyFile))
	}
	// The files move one at a time, and a server would create an empty database for a missing one. The marker blocks it.
	marker := filepath.Join(dir, restoreMarkerFile)
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return "", err
	}
	syncDirectory(dir)
	if len(old) > 0 {
		if replacedDir, err = os.MkdirTemp(dir, time.Now().UTC().Format("replaced-2006-01-02-")); err != nil {
			return "", err
		}
		if err := moveFiles(replacedDir, old); err != nil {
			return replacedDir, err
		}
	}
	if err := moveFiles(dir, restored); err != nil {
		return replacedDir, err
	}
	defer syncDirectory(dir)
	return replacedDir, os.Remove(marker)
}

func moveFiles(dir string, paths []string) error {
	defer syncDirectory(dir)
	for _, path := range paths {
		if err := os.Rename(path, filepath.Join(dir, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}

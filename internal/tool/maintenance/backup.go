package maintenance

import (
	"archive/zip"
	"compress/flate"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage/database/sqlite"
)

// Backup writes the data directory dir to a new zip file at path, even while a server is using it. Each domain is
// one snapshot that has every write acknowledged before the call.
func Backup(ctx context.Context, dir, path string) error {
	if err := checkDataDirectory(dir); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; specify a new file", path)
	}
	// The file is renamed to path last, so that a failure cannot leave an incomplete backup there.
	staging, err := os.MkdirTemp(filepath.Dir(path), ".throng-backup-")
	if err != nil {
		return fmt.Errorf("cannot create a temporary directory next to %s: %w", path, err)
	}
	defer func() { _ = os.RemoveAll(staging) }()
	file, err := os.OpenFile(filepath.Join(staging, "zip"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(writeArchive(ctx, file, dir, staging), file.Sync(), file.Close()); err != nil {
		return err
	}
	defer syncDirectory(filepath.Dir(path))
	return os.Rename(file.Name(), path)
}

func writeArchive(ctx context.Context, w io.Writer, dir, staging string) error {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	for _, domain := range server.DomainNames {
		snapshot := sqlite.GetFilePath(staging, domain)
		err := withSQLiteFile(sqlite.GetFilePath(dir, domain), func(db *sql.DB) error {
			target, err := filepath.Abs(snapshot)
			if err == nil {
				_, err = db.ExecContext(ctx, "VACUUM INTO $1", target)
			}
			return err
		})
		if err == nil {
			err = errors.Join(addFile(archive, snapshot), os.Remove(snapshot))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", domain, err)
		}
	}
	if err := addFile(archive, filepath.Join(dir, adminKeyFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return archive.Close()
}

func addFile(archive *zip.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: info.Name(), Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(0o600)
	w, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, file)
	}
	return err
}

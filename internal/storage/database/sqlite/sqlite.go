// Package sqlite implements database.DB on one SQLite file, for one process.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/throng/throng/internal/storage/database"
)

const (
	readerCount   = 4
	maxWALBytes   = 64 << 20
	maxReaderWait = 250 * time.Millisecond
	// An INSERT of multiRowCount rows opens its table and indexes only once.
	multiRowCount = 32
)

type sqliteDB struct {
	path     string
	fileLock *flock.Flock // the caches of a second process would miss this one's writes
	writeMu  sync.Mutex
	writer   *connection
	readers  chan *connection
	// nextTruncation delays the retry of a WAL truncation that a long read has prevented.
	nextTruncation time.Time
}

// GetFilePath returns the file that holds a domain's data.
func GetFilePath(directory, domain string) string { return filepath.Join(directory, domain+".db") }

// Open opens or creates the file of config.Name in config.Directory, and locks it against other processes.
func Open(config database.Config) (_ database.DB, err error) {
	if err := os.MkdirAll(config.Directory, 0o700); err != nil {
		return nil, err
	}
	db := &sqliteDB{path: GetFilePath(config.Directory, config.Name), readers: make(chan *connection, readerCount)}
	db.fileLock = flock.New(db.path + "-lock")
	isLocked, err := db.fileLock.TryLock()
	if err != nil {
		return nil, err
	}
	if !isLocked {
		return nil, fmt.Errorf("another Throng process is using %s; stop it, or use PostgreSQL for several nodes",
			config.Directory)
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("open %s: %w", db.path, err), db.Close())
		}
	}()

	db.writer, err = openConnection(db.path, "journal_mode = WAL", "synchronous = FULL", "fullfsync = ON",
		"wal_autocheckpoint = 8000", fmt.Sprintf("cache_size = -%d", max(config.CacheBytes>>10, 2000)))
	if err != nil {
		return nil, err
	}
	// SQLite ignores an unsupported setting, and synchronous below FULL (2) loses commits on power loss.
	var mode string
	var synchronous int64
	err = db.writer.Run(database.Statement{
		SQL:  "SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous",
		Scan: func(r database.Row) { mode, synchronous = r.Text(0), r.Int(1) }})
	if err != nil {
		return nil, err
	}
	if mode != "wal" || synchronous != 2 {
		return nil, fmt.Errorf("expected journal_mode wal and synchronous 2, got %s and %d; "+
			"put the data directory on a local disk", mode, synchronous)
	}
	for range readerCount {
		reader, err := openConnection(db.path, "query_only = ON")
		if err != nil {
			return nil, err
		}
		db.readers <- reader
	}
	return db, nil
}

func (db *sqliteDB) IsMultiProcess() bool                 { return false }
func (db *sqliteDB) HasReplicas() bool                    { return false }
func (db *sqliteDB) ClockSQL() string                     { return "0" }
func (db *sqliteDB) TranslateSchema(schema string) string { return schema }

func (db *sqliteDB) ChangeStatement(kind database.ChangeKind, t *database.Table, columns []database.Column) database.Statement {
	s := database.Statement{Each: columns}
	switch kind {
	case database.Delete:
		s.SQL = fmt.Sprintf("DELETE FROM %s WHERE %s", t.Name, t.KeyMatch())
	case database.Update:
		set := database.JoinFormatted(t.Values, ", ", func(i int, name string) string {
			return fmt.Sprintf("%s = $%d", name, len(t.Key)+i+1)
		})
		s.SQL = fmt.Sprintf("UPDATE %s SET %s WHERE %s", t.Name, set, t.KeyMatch())
	case database.Insert:
		// OR FAIL avoids the statement journal. It is safe because any error rolls back the whole transaction.
		values := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
		s.SQL = fmt.Sprintf("INSERT OR FAIL INTO %s (%s) VALUES %s", t.Name, t.Columns(), values)
		if countRows(columns) >= multiRowCount {
			s.MultiRowSQL = s.SQL + strings.Repeat(", "+values, multiRowCount-1)
		}
	}
	return s
}

func (db *sqliteDB) Read(ctx context.Context, _ database.Source, fn func(database.Querier) error) error {
	conn, err := database.AcquireWithTimeout(ctx, db.readers)
	if err != nil {
		return err
	}
	defer func() { db.readers <- conn }()
	if err := conn.Run(database.Statement{SQL: "BEGIN"}); err != nil {
		return err
	}
	defer conn.rollback()
	return fn(conn)
}

func (db *sqliteDB) Poll(ctx context.Context, statements ...database.Statement) error {
	return db.Read(ctx, database.Primary, func(q database.Querier) error { return q.Run(statements...) })
}

func (db *sqliteDB) Begin(context.Context) (database.Tx, error) {
	db.writeMu.Lock()
	db.truncateLargeWAL()
	if err := db.writer.Run(database.Statement{SQL: "BEGIN IMMEDIATE"}); err != nil {
		db.writeMu.Unlock()
		return nil, err
	}
	return &transaction{connection: db.writer, db: db}, nil
}

// truncateLargeWAL pauses reads for a checkpoint once the WAL reaches maxWALBytes. Overlapping reads, however short,
// would otherwise prevent SQLite from ever resetting it.
func (db *sqliteDB) truncateLargeWAL() {
	info, err := os.Stat(db.path + "-wal")
	if err == nil && info.Size() >= maxWALBytes && time.Now().After(db.nextTruncation) && !db.tryTruncateWAL() {
		db.nextTruncation = time.Now().Add(10 * maxReaderWait)
	}
}

func (db *sqliteDB) tryTruncateWAL() (isTruncated bool) {
	deadline := time.After(maxReaderWait)
	for range readerCount {
		select {
		case conn := <-db.readers:
			defer func() { db.readers <- conn }()
		case <-deadline:
			return false
		}
	}
	scan := func(r database.Row) { isTruncated = r.Int(0) == 0 } // column 0 is the busy flag
	err := db.writer.Run(database.Statement{SQL: "PRAGMA wal_checkpoint(TRUNCATE)", Scan: scan})
	return err == nil && isTruncated
}

func (db *sqliteDB) Close() error {
	var errs []error
	for len(db.readers) > 0 {
		errs = append(errs, (<-db.readers).close())
	}
	if db.writer != nil {
		errs = append(errs, db.writer.close())
	}
	return errors.Join(append(errs, db.fileLock.Unlock())...)
}

type transaction struct {
	*connection
	db      *sqliteDB
	isEnded bool
}

func (tx *transaction) Commit(last ...database.Statement) error {
	defer tx.Rollback()
	if err := tx.Run(last...); err != nil {
		return err
	}
	if err := tx.Run(database.Statement{SQL: "COMMIT"}); errors.Is(err, database.ErrDiskFull) {
		return err
	} else if err != nil {
		// After a failed sync the commit may be in the WAL, and be recovered at the next start.
		return fmt.Errorf("%w: %w", database.ErrOutcomeUnknown, err)
	}
	tx.isEnded = true
	tx.db.writeMu.Unlock()
	return nil
}

func (tx *transaction) Rollback() {
	if !tx.isEnded {
		tx.isEnded = true
		tx.rollback()
		tx.db.writeMu.Unlock()
	}
}

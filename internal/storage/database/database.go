// Package database is the interface through which the same SQL runs on SQLite and on PostgreSQL. The drivers in its
// subpackages implement what differs: the write lock, the clock, column types, and multi-row statements.
//
// Parameters are $1, $2 and so on. Values are integers, floats, text and bytes; no column is NULL.
package database

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

var (
	// ErrRejected wraps the error of a statement for which a retry cannot succeed.
	ErrRejected = errors.New("the database rejected a statement")
	// ErrOutcomeUnknown wraps the error of a commit that may or may not have succeeded.
	ErrOutcomeUnknown = errors.New("the commit was not confirmed")
	// ErrLockTimeout means that another node holds the write lock. The transaction can be retried.
	ErrLockTimeout = errors.New("timeout waiting for the write lock")
	// ErrBusy means that no read connection became free within acquireTimeout.
	ErrBusy = errors.New("all read connections are busy")
	// ErrDiskFull wraps the error of a write that failed for lack of disk space.
	ErrDiskFull = errors.New("the database's disk is full")
)

// Config locates one domain's database.
type Config struct {
	Name       string   // the domain, which determines the SQLite file and the PostgreSQL lock
	Directory  string   // the SQLite data directory, used if URL is empty
	URL        string   // the PostgreSQL primary
	Replicas   []string // PostgreSQL standbys for loads
	CacheBytes int64    // SQLite's page cache for the writer
	// AllowAsyncFailover accepts a URL with several hosts even if the primary has no synchronous standby.
	AllowAsyncFailover bool
	TimelineTracker    *TimelineTracker // shared by a node's domains; if nil, the driver creates one
	Log                *slog.Logger
}

// DB is one domain's database.
type DB interface {
	// Begin starts a transaction whose statements run under the domain's write lock.
	Begin(ctx context.Context) (Tx, error)
	// Read runs fn on one snapshot. The number of concurrent reads is limited; see ErrBusy.
	Read(ctx context.Context, from Source, fn func(Querier) error) error
	// Poll runs statements on the primary, without a shared snapshot. On PostgreSQL it does not wait for Read calls.
	Poll(ctx context.Context, statements ...Statement) error
	// ChangeStatement returns the statement that inserts, updates or deletes rows, in the order given.
	// The columns are the table's key and, unless deleting, its values.
	ChangeStatement(kind ChangeKind, table *Table, columns []Column) Statement
	// ClockSQL returns an SQL expression for the time in Unix microseconds, or "0" unless IsMultiProcess is true.
	ClockSQL() string
	// IsMultiProcess reports whether other processes may write to this database.
	IsMultiProcess() bool
	// HasReplicas reports whether any replica is currently reachable and has an acceptable lag.
	HasReplicas() bool
	// TranslateSchema converts DDL written for SQLite to this database's dialect.
	TranslateSchema(schema string) string
	Close() error
}

// Source selects the server for a read.
type Source int

// The sources of a read.
const (
	Primary Source = iota
	Replica
)

// Querier runs statements in order, in one round trip.
type Querier interface {
	Run(statements ...Statement) error
}

// Tx is a write transaction. End it with Commit or Rollback.
type Tx interface {
	Querier
	// Commit runs the statements in last and commits. If the context of Begin ends first, the server may still commit,
	// so the error is ErrOutcomeUnknown.
	Commit(last ...Statement) error
	// Rollback does nothing after Commit.
	Rollback()
}

// acquireTimeout bounds the wait for a read connection, so that overload is rejected and does not accumulate.
const acquireTimeout = 3 * time.Second

// AcquireWithTimeout receives from semaphore, which holds a driver's free read connections. It returns ErrBusy after
// acquireTimeout (3 s).
func AcquireWithTimeout[T any](ctx context.Context, semaphore chan T) (acquired T, err error) {
	select {
	case acquired = <-semaphore:
		return acquired, nil
	case <-ctx.Done():
		return acquired, ctx.Err()
	case <-time.After(acquireTimeout):
		return acquired, ErrBusy
	}
}

// RunWithWriteLock runs fn in a transaction, which fn commits. It retries for as long as another node holds the lock.
func RunWithWriteLock(ctx context.Context, db DB, fn func(Tx) error) error {
	for {
		tx, err := db.Begin(ctx)
		if err == nil {
			err = fn(tx)
			tx.Rollback()
		}
		if !errors.Is(err, ErrLockTimeout) {
			return err
		}
	}
}

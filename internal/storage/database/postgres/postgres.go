// Package postgres implements database.DB on PostgreSQL, for any number of nodes.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/throng/throng/internal/storage/database"
)

const lockClass = 0x74687267 // "thrg": separates Throng's advisory locks from an application's

var errAsyncFailover = errors.New("the URL has several hosts, but the primary has no synchronous standby, " +
	"so a failover would lose acknowledged writes; set synchronous_standby_names = 'ANY 1 (*)' on every server, " +
	"or accept the risk with --allow-async-failover")

type postgresDB struct {
	primary        *connectionPool
	replicas       []*replica
	replicaCounter atomic.Uint32
	lockID         int64
	log            *slog.Logger

	monitors     sync.WaitGroup
	stopMonitors context.CancelFunc
}

// Open connects to the primary at config.URL, and starts to monitor config.Replicas.
func Open(ctx context.Context, config database.Config) (_ database.DB, err error) {
	db := &postgresDB{
		lockID: int64(crc32.ChecksumIEEE([]byte(config.Name)) >> 1),
		log:    cmp.Or(config.Log, slog.New(slog.DiscardHandler)).With("domain", config.Name),
	}
	db.primary, err = openPool(ctx, config.URL, database.Primary, cmp.Or(config.TimelineTracker, database.NewTimelineTracker()))
	if err != nil {
		return nil, err
	}
	monitorCtx, stop := context.WithCancel(context.Background())
	db.stopMonitors = stop
	if err := db.checkPrimary(ctx, config.AllowAsyncFailover); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	for _, url := range config.Replicas {
		pool, err := openPool(ctx, url, database.Replica, nil)
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
		r := &replica{connectionPool: pool}
		db.replicas = append(db.replicas, r)
		db.monitors.Go(func() { db.monitorReplica(monitorCtx, r) })
	}
	return db, nil
}

func (db *postgresDB) checkPrimary(ctx context.Context, allowAsyncFailover bool) error {
	var standbys, encoding string
	err := db.Poll(ctx, database.Statement{
		SQL:  "SELECT current_setting('synchronous_standby_names'), current_setting('server_encoding')",
		Scan: func(r database.Row) { standbys, encoding = r.Text(0), r.Text(1) }})
	switch {
	case err != nil:
		return err
	case encoding != "UTF8" && encoding != "SQL_ASCII": // SQL_ASCII stores bytes without conversion
		return fmt.Errorf("the database's encoding is %s, which cannot store all text; create it with ENCODING 'UTF8'", encoding)
	case standbys == "" && countHosts(db.primary.Config().ConnConfig) > 1 && !allowAsyncFailover:
		return errAsyncFailover
	}
	return nil
}

func (db *postgresDB) IsMultiProcess() bool { return true }

const acquireWriteLock = `
	SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock($1::int, $2::int)`

func (db *postgresDB) Begin(ctx context.Context) (database.Tx, error) {
	// The lock is a separate statement so that, under READ COMMITTED, the next statement sees the previous holder's
	// commit.
	s, err := startSession(ctx, db.primary, "BEGIN ISOLATION LEVEL READ COMMITTED",
		database.Statement{SQL: acquireWriteLock, Args: []any{int64(lockClass), db.lockID}})
	if err != nil {
		return nil, err
	}
	return &transaction{session: s, db: db}, nil
}

func (db *postgresDB) Read(ctx context.Context, from database.Source, fn func(database.Querier) error) error {
	if from == database.Replica {
		return db.readFromReplica(ctx, fn)
	}
	return db.primary.read(ctx, fn)
}

func (db *postgresDB) Poll(ctx context.Context, statements ...database.Statement) error {
	return db.primary.poll(ctx, statements...)
}

func (db *postgresDB) Close() error {
	db.stopMonitors()
	db.monitors.Wait()
	db.primary.Close()
	for _, r := range db.replicas {
		r.Close()
	}
	return nil
}

type transaction struct {
	*session
	db *postgresDB
}

// terminateStalledLockHolder terminates a lock holder whose client has sent nothing for 1.5 s. No server timeout covers
// a node that is suspended in the middle of a pipeline. A holder that waits for a standby does not match.
const terminateStalledLockHolder = `
	SELECT pg_terminate_backend(a.pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
	WHERE l.locktype = 'advisory' AND l.granted AND l.classid::bigint = $1 AND l.objid::bigint = $2
	  AND a.datname = current_database() AND a.wait_event_type = 'Client'
	  AND a.state_change < clock_timestamp() - interval '1.5 seconds'`

func (tx *transaction) Run(statements ...database.Statement) error {
	err := tx.session.Run(statements...)
	if errors.Is(err, database.ErrLockTimeout) {
		tx.Rollback()
		_ = tx.db.Poll(tx.ctx, database.Statement{SQL: terminateStalledLockHolder, Args: []any{int64(lockClass), tx.db.lockID}})
	}
	return err
}

func (tx *transaction) Commit(last ...database.Statement) error {
	defer tx.Rollback()
	connectionData := tx.conn.Conn().PgConn().CustomData()
	delete(connectionData, warningKey)
	err := tx.Run(append(last, database.Statement{SQL: "COMMIT"})...)
	if err == nil && connectionData[warningKey] != nil {
		// If the wait for the synchronous standby is canceled, the server reports success with a warning.
		err = fmt.Errorf("the server warned: %s", connectionData[warningKey])
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && pgErr.SeverityUnlocalized == "ERROR" {
		return err
	}
	return fmt.Errorf("%w: %w", database.ErrOutcomeUnknown, err)
}

package postgres

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/storage/database"
)

const (
	// A replica is used while it has replayed all the WAL that the primary had this long ago.
	maxReplicaLag = 250 * time.Millisecond

	// selectWALPosition returns a server's WAL position in bytes. A replica may have been promoted.
	selectWALPosition = `SELECT CAST(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
		ELSE pg_current_wal_flush_lsn() END - '0/0' AS BIGINT)`
)

var errReplicaLag = errors.New("the replica lag exceeds " + maxReplicaLag.String())

// replica is a standby. It is monitored in the background, so that no load waits for an unreachable or lagging one.
type replica struct {
	*connectionPool
	isUsable atomic.Bool
}

// readFromReplica selects a usable replica by round robin, or the primary if there is none.
func (db *postgresDB) readFromReplica(ctx context.Context, fn func(database.Querier) error) error {
	for range db.replicas {
		r := db.replicas[db.replicaCounter.Add(1)%uint32(len(db.replicas))]
		if r.isUsable.Load() {
			err := r.read(ctx, fn)
			if err != nil {
				r.isUsable.Store(false) // until monitorReplica next succeeds
			}
			return err
		}
	}
	return db.primary.read(ctx, fn)
}

func (db *postgresDB) HasReplicas() bool {
	return slices.ContainsFunc(db.replicas, func(r *replica) bool { return r.isUsable.Load() })
}

func (p *connectionPool) getWALPosition(ctx context.Context) (position int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err = p.poll(ctx, database.Statement{SQL: selectWALPosition, Scan: func(r database.Row) { position = r.Int(0) }})
	return position, err
}

func (db *postgresDB) monitorReplica(ctx context.Context, r *replica) {
	config := r.Config().ConnConfig
	log := db.log.With("host", config.Host, "port", config.Port)
	for isFailureLogged := false; ; {
		primaryPosition, primaryErr := db.primary.getWALPosition(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(maxReplicaLag):
		}
		if primaryErr != nil {
			continue
		}
		replicaPosition, err := r.getWALPosition(ctx)
		if err == nil && replicaPosition < primaryPosition {
			err = errReplicaLag
		}
		r.isUsable.Store(err == nil)
		switch {
		case err != nil && !isFailureLogged && ctx.Err() == nil:
			log.Warn("a replica is not being used", "error", err)
		case err == nil && isFailureLogged:
			log.Info("a replica is being used again")
		}
		isFailureLogged = err != nil
	}
}

package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng/throng/internal/storage/database"
)

// The timeline is the first eight hex digits of a WAL file name. pg_control has it only after a checkpoint.
const selectTimelineID = `
	SELECT system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM pg_control_system()`

var errProbeFinished = errors.New("timeline probe finished; closing the connection")

// requireLatestTimeline restricts a pool to the most recently promoted primary. It first probes every host, because
// the first host that accepts writes may be a former primary.
func requireLatestTimeline(ctx context.Context, config *pgxpool.Config, tracker *database.TimelineTracker) {
	if tracker.MarkProbed(config.ConnString()) {
		probe := config.ConnConfig.Config.Copy()
		probe.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
			return errors.Join(validatePrimary(ctx, conn, tracker), errProbeFinished)
		}
		_, _ = pgconn.ConnectConfig(ctx, probe) // the pool's first connection reports any error
	}
	config.ConnConfig.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return validatePrimary(ctx, conn, tracker)
	}
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) {
		return tracker.RecordTimeline(conn.PgConn().CustomData()[timelineKey].(database.TimelineID)) == nil, nil
	}
}

// validatePrimary rejects a server that is read-only or whose timeline is older than one that tracker has recorded.
func validatePrimary(ctx context.Context, conn *pgconn.PgConn, tracker *database.TimelineTracker) error {
	if err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn); err != nil {
		return err
	}
	results, err := conn.Exec(ctx, selectTimelineID).ReadAll()
	if err != nil {
		return err
	}
	row := results[0].Rows[0]
	id := database.TimelineID{System: string(row[0]), Timeline: string(row[1])}
	conn.CustomData()[timelineKey] = id
	return tracker.RecordTimeline(id)
}

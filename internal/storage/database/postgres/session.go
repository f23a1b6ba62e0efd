package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng/throng/internal/storage/database"
)

var localSettings = database.Statement{SQL: buildSettingsQuery(true)}

// session is a connection acquired from the pool. Each Run is one pipelined round trip.
type session struct {
	ctx        context.Context
	pool       *connectionPool
	conn       *pgxpool.Conn
	usesPooler bool
	prefix     []database.Statement // sent with the first Run, to save a round trip
}

func startSession(ctx context.Context, pool *connectionPool, begin string, first ...database.Statement) (*session, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		pool.primaryAddress.Store(nil)
		return nil, err
	}
	s := &session{ctx: ctx, pool: pool, conn: conn, usesPooler: conn.Conn().PgConn().CustomData()[usesPoolerKey] != nil}
	if begin != "" {
		s.prefix = append(s.prefix, database.Statement{SQL: begin})
	}
	if s.usesPooler {
		s.prefix = append(s.prefix, localSettings)
	}
	s.prefix = append(s.prefix, first...)
	return s, nil
}

func (s *session) Run(statements ...database.Statement) error {
	statements, s.prefix = slices.Concat(s.prefix, statements), nil
	err := s.runPipeline(statements)
	if err != nil && s.conn.Conn().IsClosed() {
		s.pool.Reset() // the pool's other connections are probably broken too
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case pgErr.Code == "55P03": // lock_not_available
		return fmt.Errorf("%w: %w", database.ErrLockTimeout, err)
	case pgErr.Code == "53100": // disk_full
		return fmt.Errorf("%w: %w", database.ErrDiskFull, err)
	case pgErr.Code == "25006": // read_only_sql_transaction: this server is no longer the primary
		s.pool.Reset()
	case slices.Contains([]string{"21", "22", "23", "42", "54"}, pgErr.Code[:2]): // data, constraint, syntax, limit
		return fmt.Errorf("%w: %w", database.ErrRejected, err)
	}
	return err
}

var binaryFormat = []int16{pgx.BinaryFormatCode}

func (s *session) runPipeline(statements []database.Statement) error {
	conn := s.conn.Conn()
	var batch pgconn.Batch
	for _, statement := range statements {
		sql, args := statement.SQL, statement.Args
		if statement.Each != nil {
			sql, args = toLateralQuery(sql, statement.Each), slices.Concat(statement.Each, args)
		}
		types, values, err := encodeArgs(conn, args)
		if err != nil {
			return err
		}
		if s.usesPooler {
			batch.ExecParams(sql, values, types, binaryFormat, binaryFormat)
			continue
		}
		name, err := s.prepare(sql, types)
		if err != nil {
			return err
		}
		batch.ExecPrepared(name, values, binaryFormat, binaryFormat)
	}
	results := conn.PgConn().ExecBatch(s.ctx, &batch)
	for i := 0; results.NextResult(); i++ {
		rows, row := results.ResultReader(), &binaryRow{}
		for statements[i].Scan != nil && rows.NextRow() {
			row.values = rows.Values()
			statements[i].Scan(row)
		}
		_, _ = rows.Close() // results.Close reports its error
	}
	return results.Close()
}

// prepare returns the name under which this connection has prepared sql.
func (s *session) prepare(sql string, types []uint32) (string, error) {
	conn := s.conn.Conn().PgConn()
	namesBySQL := conn.CustomData()
	if name, ok := namesBySQL[sql].(string); ok {
		return name, nil
	}
	name := fmt.Sprint("throng", len(namesBySQL))
	if _, err := conn.Prepare(s.ctx, name, sql, types); err != nil {
		return "", err
	}
	namesBySQL[sql] = name
	return name, nil
}

// Rollback ends the session's transaction, if it has one, and returns the connection.
func (s *session) Rollback() {
	if s.conn == nil {
		return
	}
	conn := s.conn.Conn().PgConn()
	if !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = conn.Exec(ctx, "ROLLBACK").Close() // the pool discards a connection that is still in a transaction
	}
	s.conn.Release()
	s.conn = nil
}

// binaryRow reads values in PostgreSQL's binary format.
type binaryRow struct{ values [][]byte }

func (r *binaryRow) InputIndex() int     { return int(r.Int(len(r.values)-1)) - 1 }
func (r *binaryRow) Float(i int) float64 { return math.Float64frombits(uint64(r.Int(i))) }
func (r *binaryRow) Text(i int) string   { return string(r.values[i]) }
func (r *binaryRow) Bytes(i int) []byte  { return bytes.Clone(r.values[i]) }

func (r *binaryRow) Int(i int) int64 {
	v := r.values[i]
	switch len(v) {
	case 0:
		return 0
	case 1:
		return int64(v[0])
	case 4:
		return int64(int32(binary.BigEndian.Uint32(v)))
	default:
		return int64(binary.BigEndian.Uint64(v))
	}
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// CloneWithBaseBackup takes a base backup into a new server, which is not yet running. flags are pg_basebackup's.
func (s *Server) CloneWithBaseBackup(flags ...string) (*Server, error) {
	clone, err := New()
	if err != nil {
		return nil, err
	}
	flags = append(flags, "--no-sync", "--checkpoint=fast", "--host=127.0.0.1", "--port="+strconv.Itoa(s.Port),
		"--username=postgres", "--pgdata="+clone.DataDirectory())
	if err := clone.RunTool("pg_basebackup", flags...); err != nil {
		return nil, errors.Join(err, clone.Remove())
	}
	return clone, nil
}

// StartStandby starts a server that streams from this one.
func (s *Server) StartStandby(settings ...string) (*Server, error) {
	standby, err := s.CloneWithBaseBackup("--write-recovery-conf")
	if err != nil {
		return nil, err
	}
	if err := standby.Run(settings...); err != nil {
		return nil, errors.Join(err, standby.Remove())
	}
	return standby, nil
}

// Follow points a standby at another primary.
func (s *Server) Follow(primary *Server) error {
	err := s.Exec("postgres", fmt.Sprintf("ALTER SYSTEM SET primary_conninfo = 'host=127.0.0.1 port=%d user=postgres'", primary.Port))
	return errors.Join(err, s.Exec("postgres", "SELECT pg_reload_conf()"))
}

// QueryInt runs a query that returns one integer.
func (s *Server) QueryInt(sql string) (n int64, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return 0, err
	}
	err = conn.QueryRow(ctx, sql, pgx.QueryExecModeSimpleProtocol).Scan(&n)
	return n, errors.Join(err, conn.Close(ctx))
}

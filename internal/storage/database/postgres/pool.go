package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng/throng/internal/storage/database"
)

const (
	maxReaderCount = 4
	connectTimeout = 2 * time.Second // for each host

	// Keys of a connection's CustomData.
	usesPoolerKey = "pooled"
	timelineKey   = "timeline"
	warningKey    = "warned"
)

var (
	errNoCancel     = errors.New("cancel requests are not sent")
	errOtherAddress = errors.New("skipped: the primary's last known address is different")

	keepAlive = net.KeepAliveConfig{Enable: true, Idle: 2 * time.Second, Interval: time.Second, Count: 3}
	dialer    = net.Dialer{KeepAliveConfig: keepAlive}
)

// connectionPool is the connections to one URL.
type connectionPool struct {
	*pgxpool.Pool
	role          database.Source
	readSemaphore chan struct{} // reserves one connection for the writer and one for the journal head query
	// primaryAddress is the last known address of the primary. Until a connection to it fails, the URL's other hosts
	// are skipped, because an unreachable one would delay every new connection.
	primaryAddress atomic.Pointer[string]

	mu                 sync.Mutex
	primaryStartMicros int64 // start time of the current primary, which distinguishes it from the previous one
	sockets            map[*pgx.Conn]net.Conn
}

func openPool(
	ctx context.Context, url string, role database.Source, tracker *database.TimelineTracker,
) (*connectionPool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	p := &connectionPool{role: role, readSemaphore: make(chan struct{}, maxReaderCount), sockets: map[*pgx.Conn]net.Conn{}}
	for range maxReaderCount {
		p.readSemaphore <- struct{}{}
	}
	config.MaxConns, config.MaxConnIdleTime, config.PingTimeout = maxReaderCount+2, time.Minute, connectTimeout
	config.BeforeConnect, config.AfterConnect, config.BeforeClose = p.beforeConnect, p.afterConnect, p.beforeClose

	conn := config.ConnConfig
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "throng")
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	if role == database.Primary && countHosts(conn) > 1 {
		requireLatestTimeline(ctx, config, tracker)
	} else if role == database.Primary { // not every managed service exposes its timeline, and one host needs no selection
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	conn.OnNotice = func(c *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.SeverityUnlocalized == "WARNING" {
			c.CustomData()[warningKey] = notice.Message
		}
	}
	p.Pool, err = pgxpool.NewWithConfig(ctx, config)
	return p, err
}

func countHosts(config *pgx.ConnConfig) int {
	hosts := map[string]bool{fmt.Sprint(config.Host, ":", config.Port): true}
	for _, other := range config.Fallbacks { // sslmode=prefer lists each host twice
		hosts[fmt.Sprint(other.Host, ":", other.Port)] = true
	}
	return len(hosts)
}

// beforeConnect gives each connection its own dialer. When pgx abandons a connection, it dials again to send a cancel
// request. That would end a COMMIT's wait for the standby and expose a write that a failover can lose, so the dialer
// closes the socket instead.
func (p *connectionPool) beforeConnect(_ context.Context, config *pgx.ConnConfig) error {
	var socket net.Conn
	var dialedAddress string
	var isConnected bool
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if isConnected {
			return nil, errors.Join(errNoCancel, socket.Close())
		}
		known := p.primaryAddress.Load()
		if known != nil && *known != address {
			return nil, errOtherAddress
		}
		socket, err = dialer.DialContext(ctx, network, address)
		dialedAddress = address
		return socket, err
	}
	config.AfterConnect = func(context.Context, *pgconn.PgConn) error {
		isConnected = true
		if p.role == database.Primary {
			p.primaryAddress.Store(&dialedAddress)
		}
		return nil
	}
	return nil
}

// afterConnect detects a pooler such as PgBouncer, which reports a process id other than the backend's. Behind a
// pooler, settings and prepared statements must not outlive a transaction.
func (p *connectionPool) afterConnect(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	var backendPID uint32
	var startMicros int64
	const sql = "SELECT pg_backend_pid(), CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000000 AS BIGINT)"
	if err := conn.QueryRow(ctx, sql, pgx.QueryExecModeSimpleProtocol).Scan(&backendPID, &startMicros); err != nil {
		return err
	}
	if backendPID != conn.PgConn().PID() {
		conn.PgConn().CustomData()[usesPoolerKey] = true
	} else if _, err := conn.Exec(ctx, buildSettingsQuery(false), pgx.QueryExecModeSimpleProtocol); err != nil {
		return err
	}
	if p.role == database.Primary {
		p.registerConnection(conn, startMicros)
	}
	return nil
}

// registerConnection records the socket of a connection to the primary. If the primary has changed, it closes the
// sockets to the previous one, because a suspended server never responds and a resident load has no timeout.
func (p *connectionPool) registerConnection(conn *pgx.Conn, startMicros int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if startMicros != p.primaryStartMicros {
		for _, socket := range p.sockets {
			go socket.Close() // with TLS, Close can block while it sends close_notify
		}
		clear(p.sockets)
	}
	p.primaryStartMicros, p.sockets[conn] = startMicros, conn.PgConn().Conn()
}

func (p *connectionPool) beforeClose(conn *pgx.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sockets, conn)
}

// buildSettingsQuery overrides the server's defaults. Every query uses an index, and without these settings a plan that
// was cached while a table was small would keep scanning the table as it grows.
func buildSettingsQuery(isLocal bool) string {
	return "SELECT " + database.JoinFormatted([][2]string{
		{"synchronous_commit", "on"},
		{"lock_timeout", "2s"},
		{"idle_in_transaction_session_timeout", "10min"}, // a suspended node's snapshot would block vacuum
		{"client_min_messages", "warning"},
		{"enable_seqscan", "off"},
		{"enable_bitmapscan", "off"},
		{"enable_hashjoin", "off"},
		{"enable_mergejoin", "off"},
		{"jit", "off"},
		{"plan_cache_mode", "force_generic_plan"},
	}, ", ", func(_ int, s [2]string) string { return fmt.Sprintf("set_config('%s', '%s', %t)", s[0], s[1], isLocal) })
}

func (p *connectionPool) read(ctx context.Context, fn func(database.Querier) error) error {
	permit, err := database.AcquireWithTimeout(ctx, p.readSemaphore)
	if err != nil {
		return err
	}
	defer func() { p.readSemaphore <- permit }()
	s, err := startSession(ctx, p, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	if err != nil {
		return err
	}
	defer s.Rollback()
	return fn(s)
}

func (p *connectionPool) poll(ctx context.Context, statements ...database.Statement) error {
	s, err := startSession(ctx, p, "")
	if err != nil {
		return err
	}
	defer s.Rollback()
	return s.Run(statements...)
}

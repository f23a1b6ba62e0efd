// Package postgres runs a temporary PostgreSQL server from the installed binaries, for tests and benchmarks.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled is returned if the PostgreSQL programs or the postgres user are missing.
var ErrNotInstalled = errors.New("the PostgreSQL server is not installed (Debian: apt-get install postgresql)")

// Server is a PostgreSQL server on loopback that trusts every connection.
type Server struct {
	Dir           string // holds data/ and log
	Port          int
	process       *exec.Cmd
	exited        chan struct{}
	databaseCount atomic.Int64
}

// Start creates and runs a server. Settings have the form "fsync=off".
func Start(settings ...string) (*Server, error) {
	s, err := New()
	if err != nil {
		return nil, err
	}
	err = s.RunTool("initdb", "--no-sync", "--auth=trust", "--username=postgres",
		"--encoding=UTF8", "--locale=C", "--pgdata="+s.DataDirectory())
	if err == nil {
		err = s.Run(settings...)
	}
	if err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// New allocates a directory and a port for a server whose data the caller will supply.
func New() (*Server, error) {
	port, err := FindFreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "throng-postgres-")
	if err != nil {
		return nil, err
	}
	credential, err := LookupCredential()
	if err == nil && credential != nil {
		err = os.Chown(dir, int(credential.Uid), int(credential.Gid))
	}
	return &Server{Dir: dir, Port: port}, err
}

var allocatedPorts sync.Map

// FindFreePort returns a loopback port that nothing is listening on, and that it has not returned before.
func FindFreePort() (int, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		err = listener.Close()
		if _, ok := allocatedPorts.LoadOrStore(port, true); !ok || err != nil {
			return port, err
		}
	}
}

// LookupCredential returns the postgres user if this process is root, because PostgreSQL does not run as root.
// Otherwise it returns nil.
func LookupCredential() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, ErrNotInstalled
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

// DataDirectory returns the server's PGDATA.
func (s *Server) DataDirectory() string { return filepath.Join(s.Dir, "data") }

// PID returns the process id of the running postmaster.
func (s *Server) PID() int { return s.process.Process.Pid }

// URL returns the address of a database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.Port, database)
}

func (s *Server) newCommand(tool string, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(tool)
	debianPaths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + tool)
	if len(debianPaths) > 0 {
		path = debianPaths[len(debianPaths)-1]
	} else if err != nil {
		return nil, ErrNotInstalled
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = s.Dir, SignalOnParentExit(syscall.SIGQUIT)
	cmd.SysProcAttr.Credential, err = LookupCredential()
	return cmd, err
}

// RunTool runs one of PostgreSQL's programs as the server's owner.
func (s *Server) RunTool(tool string, args ...string) error {
	cmd, err := s.newCommand(tool, args...)
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	return nil
}

// Run starts the server on its data directory and waits until it accepts queries.
func (s *Server) Run(settings ...string) (err error) {
	args := []string{"-D", s.DataDirectory(), "-p", strconv.Itoa(s.Port), "-h", "127.0.0.1", "-k", "", "-c", "max_connections=400"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	cmd, err := s.newCommand("postgres", args...)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(time.Minute); s.Exec("postgres", "SELECT 1") != nil; {
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("PostgreSQL did not start: %s", text)
		}
	}
	return nil
}

// Exec runs SQL in a database.
func (s *Server) Exec(database, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL(database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// CreateDatabase creates an empty database and returns its URL. It uses a locale collation, as most in production do.
func (s *Server) CreateDatabase() (string, error) {
	name := fmt.Sprint("throng", s.databaseCount.Add(1))
	return s.URL(name), s.Exec("postgres", "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
}

// Crash stops the server immediately, with no checkpoint. Run starts it again.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		<-s.exited
		s.process = nil
	}
}

// Remove stops the server and deletes its data.
func (s *Server) Remove() error {
	s.Crash()
	return os.RemoveAll(s.Dir)
}

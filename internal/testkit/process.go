package testkit

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit/postgres"
)

var buildBinaryOnce = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "throng-binary-")
	if err != nil {
		return "", err
	}
	registerExitCleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "throng")
	build := exec.Command("go", "build", "-pgo=off", "-ldflags=-w", "-o", path, "./cmd/throng")
	build.Dir = RepositoryRoot()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w: %s", err, output)
	}
	return path, nil
})

// BuildBinary returns the path of the throng command, built from this tree.
func BuildBinary(t testing.TB) string {
	t.Helper()
	path, err := buildBinaryOnce()
	RequireNoError(t, err)
	return path
}

// Process is `throng serve` as a real process. It keeps its address across restarts.
type Process struct {
	API
	args    []string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// StartServer starts a server on the database of config and waits until it is ready. Test cleanup kills it.
func StartServer(t testing.TB, config storage.Config, flags ...string) *Process {
	t.Helper()
	port, err := postgres.FindFreePort()
	RequireNoError(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	databaseFlag := "--data=" + config.Database.Directory
	if config.Database.URL != "" {
		databaseFlag = "--database=" + config.Database.URL
	}
	p := &Process{
		API:     API{T: t, URL: "http://" + address, Key: AdminKey},
		args:    slices.Concat([]string{"serve", "--listen=" + address, databaseFlag}, flags),
		logPath: filepath.Join(t.TempDir(), "log"),
	}
	t.Cleanup(p.Kill)
	p.Start()
	return p
}

// Start restarts a process that has exited, and waits until it is ready.
func (p *Process) Start() {
	p.T.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	RequireNoError(p.T, err)
	defer log.Close()
	cmd, exited := exec.Command(BuildBinary(p.T), p.args...), make(chan struct{})
	cmd.Env = append(os.Environ(), "THRONG_ADMIN_KEY="+AdminKey)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, postgres.SignalOnParentExit(syscall.SIGKILL)
	RequireNoError(p.T, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	WaitUntil(p.T, "the server is ready", func() bool {
		select {
		case <-exited:
			p.T.Fatalf("the server exited during startup: %s", p.ReadLog())
		default:
		}
		response, err := p.TryRequest("GET", "/readyz", nil)
		return err == nil && response.Status == http.StatusOK
	})
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit status once the process has exited.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		p.Wait()
	}
}

// ReadLog returns the standard output and standard error of every run of the server.
func (p *Process) ReadLog() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

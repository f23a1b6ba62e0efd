package rig

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/testkit/postgres"
)

// Process is a server on the server core.
type Process struct {
	Address string // host:port
	PID     int
	Stop    func()
}

// NewPinnedCommand returns a command that runs on the given cores and ends with this process.
func NewPinnedCommand(cores, name string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		Failf("%s is not installed; docs/benchmarks.md lists what is needed", name)
	}
	cmd := exec.Command("taskset", append([]string{"-c", cores, name}, args...)...)
	cmd.SysProcAttr = postgres.SignalOnParentExit(syscall.SIGKILL)
	return cmd
}

// RunCommand runs cmd and returns its combined output.
func RunCommand(cmd *exec.Cmd) string {
	output, err := cmd.CombinedOutput()
	if err != nil {
		Failf("%s: %v: %s", cmd, err, output)
	}
	return string(output)
}

// FindFreeAddress returns a loopback host:port that nothing is listening on.
func FindFreeAddress() string { return fmt.Sprint("127.0.0.1:", Must(postgres.FindFreePort())) }

// StartProcess runs a server until the case ends, and returns once ready reports true.
func (r *Rig) StartProcess(cmd *exec.Cmd, address string, ready func() bool) *Process {
	log := Must(os.Create(filepath.Join(r.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	RequireNoError(cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	p := &Process{Address: address, PID: cmd.Process.Pid, Stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-exited
	})}
	r.Cleanup(p.Stop)
	for deadline := time.Now().Add(30 * time.Minute); !ready(); {
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			Failf("%s did not start: %s", cmd, Must(os.ReadFile(log.Name())))
		}
	}
	return p
}

// NewListenCheck returns a function that reports whether address accepts connections.
func NewListenCheck(address string) func() bool {
	return func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
}

// ReadStatusBytes returns a size from /proc, such as VmRSS or VmHWM (the peak), in bytes.
func (p *Process) ReadStatusBytes(field string) int64 {
	status := Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID)))
	return Must(strconv.ParseInt(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 10, 64)) << 10
}

// ReadCPUTime returns the CPU time that the process has used.
func (p *Process) ReadCPUTime() time.Duration {
	_, stat, _ := bytes.Cut(Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID))), []byte(") "))
	fields := strings.Fields(string(stat))
	return time.Duration(Must(strconv.Atoi(fields[11]))+Must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
}

// StartValkey starts Valkey with no persistence unless the arguments, such as "--appendonly", "yes", ask for it.
func (r *Rig) StartValkey(args ...string) *Process {
	address := FindFreeAddress()
	_, port, _ := strings.Cut(address, ":")
	args = append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", r.TempDir(), "--save", "", "--maxclients", "15000"}, args...)
	return r.StartProcess(NewPinnedCommand(ServerCore, "valkey-server", args...), address, NewListenCheck(address))
}

// StartPostgres starts PostgreSQL on the server core, with memory to hold the data. It syncs every commit.
func (r *Rig) StartPostgres(settings ...string) *postgres.Server {
	server := Must(postgres.Start(append([]string{"shared_buffers=2GB", "max_wal_size=8GB", "maintenance_work_mem=512MB", "jit=off"}, settings...)...))
	r.Cleanup(func() { _ = server.Remove() })
	pid := strconv.Itoa(server.PID())
	RunCommand(exec.Command("taskset", "-pc", ServerCore, pid))
	for _, child := range strings.Fields(RunCommand(exec.Command("pgrep", "-P", pid))) {
		_ = exec.Command("taskset", "-pc", ServerCore, child).Run() // the child may have exited
	}
	return server
}

// PeerCommand is the first argument when this program is started again as a peer's HTTP server.
const PeerCommand = "serve-peer"

// StartPeer starts one of the suite's Peers on the server core.
func (r *Rig) StartPeer(name string, args ...string) *Process {
	address := FindFreeAddress()
	args = append([]string{PeerCommand, r.suite, name, address}, args...)
	return r.StartProcess(NewPinnedCommand(ServerCore, Must(os.Executable()), args...), address, NewListenCheck(address))
}

// ServePeer is the main function of a peer's process. Peers get bare fasthttp: no router, auth or metrics.
func ServePeer(suite Suite, args []string) error {
	server := fasthttp.Server{Handler: suite.Peers[args[0]](args[2:]), WriteBufferSize: 16 << 10, MaxRequestBodySize: 16 << 20}
	return server.ListenAndServe(args[1])
}

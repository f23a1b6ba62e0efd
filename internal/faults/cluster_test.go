//go:build linux

// Package faults contains the fault-injection tests. They run server processes behind deploy/nginx.conf on real
// PostgreSQL servers, keep all four domains under load, inject a fault, and then compare the stored data with the
// response to every write. Without the slow tag, only the tests that take a second or two run.
//
//	go test -tags slow ./internal/faults                     # default seed, short outages
//	go test -tags slow ./internal/faults -seed 7 -long -v    # another seed, more writes, outages of a minute
package faults

import (
	"errors"
	"flag"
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
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
)

var (
	seed = flag.Uint64("seed", 1, "seed of the suite's random choices")
	long = flag.Bool("long", false, "write more between faults, and extend database outages to a minute")
)

func TestMain(marker *testing.M) { testkit.Main(marker) }

// Only processes are killed here, never the machine, so fsync would not affect the results.
var serverSettings = []string{"fsync=off", "wal_keep_size=256MB", "wal_retrieve_retry_interval=100ms"}

// synchronousSettings configure a synchronous standby, with a synchronous_commit default that Throng must override.
var synchronousSettings = append([]string{"synchronous_standby_names=ANY 1 (*)", "synchronous_commit=local"}, serverSettings...)

// removeOnCleanup returns a function that removes a new server when the test ends.
func removeOnCleanup(t *testing.T) func(*postgres.Server, error) *postgres.Server {
	return func(server *postgres.Server, err error) *postgres.Server {
		t.Helper()
		if errors.Is(err, postgres.ErrNotInstalled) {
			testkit.SkipMissingDependency(t, "%v", err)
		}
		testkit.RequireNoError(t, err)
		t.Cleanup(func() { _ = server.Remove() })
		return server
	}
}

func startPrimary(t *testing.T) *postgres.Server {
	return removeOnCleanup(t)(postgres.Start(serverSettings...))
}

func startProxy(t *testing.T, server *postgres.Server) *postgres.Proxy {
	proxy, err := server.StartProxy(0)
	testkit.RequireNoError(t, err)
	t.Cleanup(func() { _ = proxy.Close() })
	return proxy
}

func queryInt(t *testing.T, server *postgres.Server, sql string) int64 {
	t.Helper()
	n, err := server.QueryInt(sql)
	testkit.RequireNoError(t, err)
	return n
}

// buildDatabaseURL returns a multi-host URL of the database "postgres" on the given loopback ports.
func buildDatabaseURL(ports ...int) string {
	var hosts []string
	for _, port := range ports {
		hosts = append(hosts, fmt.Sprint("127.0.0.1:", port))
	}
	return "postgres://postgres@" + strings.Join(hosts, ",") + "/postgres?sslmode=disable"
}

// cluster is three nodes behind nginx.
type cluster struct {
	t            *testing.T
	url          string
	flags        []string
	nodes        []*testkit.Process
	loadBalancer testkit.API
}

// startCluster starts the nodes concurrently, so that their migrations race.
func startCluster(t *testing.T, url string, flags ...string) *cluster {
	c := &cluster{t: t, url: url, flags: flags, nodes: make([]*testkit.Process, 3)}
	testkit.BuildBinary(t)
	var startups sync.WaitGroup
	for i := range c.nodes {
		startups.Go(func() { c.nodes[i] = c.startNode(fmt.Sprint("node", i)) })
	}
	startups.Wait()
	if t.Failed() {
		t.FailNow()
	}
	c.loadBalancer = startNginx(t, c.listAPIs())
	return c
}

func (c *cluster) startNode(name string) *testkit.Process {
	config := storage.Config{Database: database.Config{URL: c.url + "&application_name=" + name}}
	node := testkit.StartServer(c.t, config, c.flags...)
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the log of %s:\n%s", name, node.ReadLog())
		}
	})
	return node
}

func (c *cluster) listAPIs() (apis []testkit.API) {
	for _, node := range c.nodes {
		apis = append(apis, node.API)
	}
	return apis
}

// startLoad writes through nginx, and reads from each node.
func (c *cluster) startLoad() *loadGenerator { return startLoad(c.t, c.loadBalancer, c.listAPIs()...) }

// stopAndVerify stops the load and verifies every node, plus a new node whose caches are empty.
func (c *cluster) stopAndVerify(load *loadGenerator) {
	c.t.Helper()
	load.stopClients()
	for _, node := range c.nodes {
		for _, w := range workloads { // after an outage, writes may resume before a node's next freshness check
			testkit.WaitUntil(c.t, w.cachedPath+" is fresh", func() bool {
				return node.Request("GET", w.cachedPath, nil).Header.Get("Throng-Stale") == ""
			})
		}
	}
	load.verifyStoredWrites(append(c.listAPIs(), c.startNode("new-node").API)...)
}

func findFreeAddress(t *testing.T) string {
	port, err := postgres.FindFreePort()
	testkit.RequireNoError(t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

// startDaemon runs a server until the test ends, and waits until it listens.
func startDaemon(t *testing.T, cmd *exec.Cmd, address string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.RequireNoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	testkit.RequireNoError(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		text, _ := os.ReadFile(log.Name())
		if t.Failed() {
			t.Logf("the log of %s:\n%.3000s", cmd.Path, text)
		}
	})
	testkit.WaitUntil(t, cmd.Path+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// startNginx runs deploy/nginx.conf, with only its addresses and paths changed.
func startNginx(t *testing.T, nodes []testkit.API) testkit.API {
	dir, address := t.TempDir(), findFreeAddress(t)
	template := readDeployFile(t, "nginx.conf")
	paths := "http {"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		paths += fmt.Sprintf(" %s_temp_path %s;", kind, filepath.Join(dir, kind))
	}
	replacements := []string{"listen 8080", "listen " + address, "/var/log/nginx", dir, "http {", paths}
	for i, node := range nodes {
		replacements = append(replacements, fmt.Sprintf("throng%d:7070", i+1), strings.TrimPrefix(node.URL, "http://"))
	}
	config := filepath.Join(dir, "nginx.conf")
	testkit.RequireNoError(t, os.WriteFile(config, []byte(strings.NewReplacer(replacements...).Replace(template)), 0o600))

	cmd := exec.Command(findSystemProgram(t, "nginx"), "-e", "stderr", "-c", config,
		"-g", "daemon off; master_process off; error_log stderr; pid "+filepath.Join(dir, "pid")+";")
	cmd.SysProcAttr = postgres.SignalOnParentExit(syscall.SIGKILL)
	startDaemon(t, cmd, address)
	return testkit.API{T: t, URL: "http://" + address, Key: testkit.AdminKey}
}

// startPgBouncer returns the port of a pooler in transaction mode, with fewer server connections than it has clients.
func startPgBouncer(t *testing.T, server *postgres.Server) int {
	port, err := postgres.FindFreePort()
	testkit.RequireNoError(t, err)
	config := filepath.Join(server.Dir, "pgbouncer.ini")
	testkit.RequireNoError(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%d user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 16
max_client_conn = 200
server_round_robin = 1
log_connections = 0
`, server.Port, port), 0o644))
	cmd := exec.Command(findSystemProgram(t, "pgbouncer"), config)
	cmd.SysProcAttr = postgres.SignalOnParentExit(syscall.SIGKILL)
	cmd.SysProcAttr.Credential, err = postgres.LookupCredential()
	testkit.RequireNoError(t, err)
	startDaemon(t, cmd, fmt.Sprint("127.0.0.1:", port))
	return port
}

// findSystemProgram also searches /usr/sbin, which is not on most users' PATH.
func findSystemProgram(t *testing.T, name string) string {
	if path, err := exec.LookPath("/usr/sbin/" + name); err == nil {
		return path
	}
	return testkit.FindProgram(t, name, name)
}

// sumMetric sums the series of that name on the given nodes.
func sumMetric(name string, nodes ...*testkit.Process) (sum float64) {
	series := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`)
	for _, node := range nodes {
		for _, match := range series.FindAllSubmatch(node.Request("GET", "/metrics", nil).ExpectStatus(200).Body, -1) {
			value, _ := strconv.ParseFloat(string(match[1]), 64)
			sum += value
		}
	}
	return sum
}

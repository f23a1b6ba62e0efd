// Package cluster measures what running on PostgreSQL costs: the check that keeps reads fresh, several
// nodes sharing one lock, and distance to the database. The nodes and the database all share the server
// core, so it shows the cost of coordination and not the gain from more machines.
package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/internal/testkit/postgres"
)

const (
	connections  = 510 // in total, divided among the nodes
	networkDelay = time.Millisecond
)

// Suite is the cluster benchmark.
var Suite = rig.Suite{Cases: []rig.Case{
	{Name: "reads", Run: measureReads},
	{Name: "writes", Run: measureWrites},
	{Name: "costs", Run: measurePostCosts},
	{Name: "overload", Run: measureOverload},
}}

// deployment is a populated database, reachable directly and through a proxy that adds networkDelay.
type deployment struct {
	*rig.Rig
	server              *postgres.Server
	directURL, proxyURL string
}

func newDeployment(r *rig.Rig) *deployment {
	// The proxy runs in this process, and simulates network latency.
	rig.RunCommand(exec.Command("taskset", "-apc", rig.LoadCore, strconv.Itoa(os.Getpid())))
	r.Cleanup(func() {
		_ = exec.Command("taskset", "-apc", rig.ServerCore+","+rig.LoadCore, strconv.Itoa(os.Getpid())).Run()
	})
	s := &deployment{Rig: r, server: r.StartPostgres()}
	proxy := rig.Must(s.server.StartProxy(networkDelay))
	r.Cleanup(func() { _ = proxy.Close() })
	s.directURL, s.proxyURL = s.server.URL("postgres"), (&postgres.Server{Port: proxy.Port}).URL("postgres")
	loader := s.startNodes(1, s.directURL)
	loadData(r, loader[0])
	loader.stop()
	rig.RequireNoError(s.server.Exec("postgres", "VACUUM ANALYZE"))
	return s
}

type nodes []*rig.Process

func (s *deployment) startNodes(count int, url string, flags ...string) (started nodes) {
	for range count {
		started = append(started, s.StartThrong(append(flags, "--database", url, "--drain-delay=0s", "--memory=2GiB")...))
	}
	return started
}

func (n nodes) stop() {
	var stopping sync.WaitGroup
	for _, node := range n {
		stopping.Go(node.Stop)
	}
	stopping.Wait()
}

// runLoad sends count requests repeatedly, the ith to node i modulo their number, and sums the rates.
// The latencies are the slowest node's.
func (n nodes) runLoad(r *rig.Rig, count int, request func(i int) []byte) (sum rig.Measurement) {
	scripts, measurements, failures := make([]rig.Script, len(n)), make([]rig.Measurement, len(n)), make([]any, len(n))
	for k := range n {
		scripts[k] = r.NewScript(count/len(n), func(i int) []byte { return request(i*len(n) + k) })
	}
	var running sync.WaitGroup
	for k, node := range n {
		running.Go(func() {
			defer func() { failures[k] = recover() }()
			measurements[k] = scripts[k].RunWrk(node, connections/len(n))
		})
	}
	running.Wait()
	for k, m := range measurements {
		if failures[k] != nil {
			panic(failures[k])
		}
		sum = rig.Measurement{Rate: sum.Rate + m.Rate, P50: max(sum.P50, m.P50), P99: max(sum.P99, m.P99)}
	}
	return sum
}

// topology is a node count and whether the database is behind the proxy.
type topology struct {
	nodeCount int
	hasDelay  bool
}

func (l topology) String() string {
	name := "1 node"
	if l.nodeCount > 1 {
		name = fmt.Sprint(l.nodeCount, " nodes")
	}
	if l.hasDelay {
		name += ", 1 ms away"
	}
	return name
}

// startWarmNodes starts nodes, each with the inboxes of its share of the readers, as behind deploy/nginx.conf.
func (s *deployment) startWarmNodes(l topology, flags ...string) nodes {
	url := s.directURL
	if l.hasDelay {
		url = s.proxyURL
	}
	started := s.startNodes(l.nodeCount, url, flags...)
	var warming sync.WaitGroup
	const workers = 12
	for first := range workers {
		warming.Go(func() {
			for i := first; i < userCount; i += workers {
				started[i%l.nodeCount].Request("GET", formatTimelinePath(i), nil)
			}
		})
	}
	warming.Wait()
	return started
}

//go:build linux

package faults

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

const (
	writersPerWorkload = 3
	// maxLatency is the documented bound on every response, and on the time until writes resume after a node is suspended.
	maxLatency = 5 * time.Second
)

// writeOutcome is the result of a write as its client observed it.
type writeOutcome int

const (
	outcomeUnknown writeOutcome = iota
	outcomeAcknowledged
	outcomeRejected
)

// loadGenerator runs every workload continuously and records the outcome of each write.
type loadGenerator struct {
	t           *testing.T
	entryPoint  testkit.API
	nodes       []testkit.API
	stopClients func()

	mu                 sync.Mutex
	outcomes           map[string][]writeOutcome // by workload name, then by write index
	acknowledgedCounts map[string]int
	stats              loadStats
}

// loadStats records failures and degraded responses. Each test decides which of them its fault permits.
type loadStats struct {
	failedWrites, failedCachedReads []string
	failedReadsAfterWrite           []string
	staleReadCount                  int
	maxDuration                     time.Duration
}

func startLoad(t *testing.T, entryPoint testkit.API, nodes ...testkit.API) *loadGenerator {
	prepareWorkloads(entryPoint)
	maxSchedulerStall.Store(0)
	load := &loadGenerator{
		t: t, entryPoint: entryPoint, nodes: nodes,
		outcomes: map[string][]writeOutcome{}, acknowledgedCounts: map[string]int{},
	}
	load.startClients()
	return load
}

// startClients starts the client goroutines, and returns when every workload has made progress.
func (load *loadGenerator) startClients() {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	load.stopClients = func() {
		cancel()
		clients.Wait()
	}
	load.t.Cleanup(load.stopClients)
	clientCount := uint64(0)
	startClient := func(call func(node testkit.API)) {
		clientCount++
		random := rand.New(rand.NewPCG(*seed, clientCount))
		clients.Go(func() {
			for ctx.Err() == nil {
				call(load.nodes[random.IntN(len(load.nodes))])
				time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond)))) // limits the request rate
			}
		})
	}
	for _, w := range workloads {
		for range writersPerWorkload {
			startClient(func(node testkit.API) {
				if n, ok := load.sendWrite(w, load.entryPoint); ok {
					load.verifyReadAfterWrite(w, n, node)
				}
			})
		}
		startClient(func(node testkit.API) { load.sendCachedRead(w, node) })
	}
	load.waitForMoreWrites()
}

// waitForMoreWrites waits until every workload has 60 more acknowledged writes, or 600 with -long.
func (load *loadGenerator) waitForMoreWrites() {
	load.t.Helper()
	writeCount := 60
	if *long {
		writeCount = 600
	}
	count := func(w workload) int {
		load.mu.Lock()
		defer load.mu.Unlock()
		return load.acknowledgedCounts[w.name]
	}
	var targetCounts []int
	for _, w := range workloads {
		targetCounts = append(targetCounts, count(w)+writeCount)
	}
	for i, w := range workloads {
		testkit.WaitUntil(load.t, w.name+" are being written", func() bool { return count(w) >= targetCounts[i] })
	}
}

func (load *loadGenerator) sendWrite(w workload, api testkit.API) (n int, ok bool) {
	load.mu.Lock()
	n = len(load.outcomes[w.name])
	load.outcomes[w.name] = append(load.outcomes[w.name], outcomeUnknown)
	load.mu.Unlock()

	response, err := w.sendWrite(api, n)
	load.mu.Lock()
	defer load.mu.Unlock()
	load.stats.maxDuration = max(load.stats.maxDuration, response.Duration)
	var problem wire.Problem
	_ = json.Unmarshal(response.Body, &problem)
	switch {
	case err == nil && response.Status < 300:
		load.outcomes[w.name][n] = outcomeAcknowledged
		load.acknowledgedCounts[w.name]++
		return n, true
	case problem.Code == "sold_out":
		load.outcomes[w.name][n] = outcomeRejected
		return n, false
	case problem.Code == "unavailable" || problem.Code == "overloaded":
		load.outcomes[w.name][n] = outcomeRejected
	case err == nil && problem.Code != "outcome_unknown":
		load.t.Errorf("%s %s: unexpected response %d %s", w.name, formatMarker(n), response.Status, response.Body)
	}
	load.stats.failedWrites = append(load.stats.failedWrites,
		fmt.Sprintf("%s %s: %s %v", w.name, formatMarker(n), response.Body, err))
	return n, false
}

func (load *loadGenerator) sendRead(node testkit.API, path string) (response testkit.Response, stale bool, err error) {
	response, err = node.TryRequest("GET", path, nil)
	load.mu.Lock()
	defer load.mu.Unlock()
	load.stats.maxDuration = max(load.stats.maxDuration, response.Duration)
	stale = response.Header.Get("Throng-Stale") != ""
	if stale {
		load.stats.staleReadCount++
	}
	return response, stale, err
}

// verifyReadAfterWrite reads write n immediately. Under any fault, a response without Throng-Stale must include it.
func (load *loadGenerator) verifyReadAfterWrite(w workload, n int, node testkit.API) {
	path, text := w.getReadBack(n)
	response, stale, err := load.sendRead(node, path)
	load.mu.Lock()
	defer load.mu.Unlock()
	isBeyondFirstPage := w.name == "posts" && len(load.outcomes[w.name])-n > 95 // only the newest 100 are read
	if err != nil || response.Status == 503 {
		load.stats.failedReadsAfterWrite = append(load.stats.failedReadsAfterWrite,
			fmt.Sprintf("%s: %s %v", path, response.Body, err))
	} else if !stale && !isBeyondFirstPage && !bytes.Contains(response.Body, []byte(text)) {
		load.t.Errorf("%s %s was acknowledged, but a later GET %s returned %d %.300s",
			w.name, formatMarker(n), path, response.Status, response.Body)
	}
}

func (load *loadGenerator) sendCachedRead(w workload, node testkit.API) {
	if response, _, err := load.sendRead(node, w.cachedPath); err != nil || response.Status != 200 {
		load.mu.Lock()
		defer load.mu.Unlock()
		load.stats.failedCachedReads = append(load.stats.failedCachedReads,
			fmt.Sprintf("%s: %s %v", w.cachedPath, response.Body, err))
	}
}

// takeStats returns the statistics since the previous call, and resets them.
func (load *loadGenerator) takeStats() (stats loadStats) {
	load.mu.Lock()
	defer load.mu.Unlock()
	stats, load.stats = load.stats, loadStats{}
	load.t.Logf("%d writes and %d cached reads failed, %d reads were stale, and the slowest request took %v",
		len(stats.failedWrites), len(stats.failedCachedReads), stats.staleReadCount, stats.maxDuration.Round(time.Millisecond))
	return stats
}

func expectNoFailures(t *testing.T, failures []string) {
	t.Helper()
	if len(failures) > 0 {
		t.Errorf("expected no failed request, got %d; first %s, last %s", len(failures), failures[0], failures[len(failures)-1])
	}
}

// maxSchedulerStall is the longest observed pause of the whole machine, which is added to maxLatency.
var maxSchedulerStall atomic.Int64

func init() {
	go func() {
		for {
			sleepStart := time.Now()
			time.Sleep(10 * time.Millisecond)
			maxSchedulerStall.Store(max(maxSchedulerStall.Load(), int64(time.Since(sleepStart))))
		}
	}()
}

func expectWithinMaxLatency(t *testing.T, description string, elapsed time.Duration) {
	t.Helper()
	if elapsed > maxLatency+time.Duration(maxSchedulerStall.Load()) {
		t.Errorf("%s: expected at most %v, got %v", description, maxLatency, elapsed)
	}
}

// verifyStoredWrites checks that all nodes return the same lists, and that these contain each acknowledged write once,
// no rejected write, and a write of unknown outcome at most once. The clients must be stopped.
func (load *loadGenerator) verifyStoredWrites(nodes ...testkit.API) {
	t, total := load.t, 0
	t.Helper()
	for _, w := range workloads {
		outcomes := load.outcomes[w.name]
		markers := w.listStoredMarkers(t, nodes[0], len(outcomes))
		for i, node := range nodes[1:] {
			other := w.listStoredMarkers(t, node, len(outcomes))
			if !slices.Equal(other, markers) {
				t.Errorf("%s: expected the %d markers of node 0 on node %d, got a different list of %d",
					w.name, len(markers), i+1, len(other))
			}
		}
		copyCounts := map[string]int{}
		for _, marker := range markers {
			copyCounts[marker]++
		}
		for n, outcome := range outcomes {
			actual := copyCounts[formatMarker(n)]
			if actual > 1 || outcome == outcomeAcknowledged && actual == 0 || outcome == outcomeRejected && actual == 1 {
				t.Errorf("%s %s is stored %d times; its outcome was %s (seed %d)",
					w.name, formatMarker(n), actual, [...]string{"unknown", "acknowledged", "rejected"}[outcome], *seed)
			}
			delete(copyCounts, formatMarker(n))
		}
		if len(copyCounts) > 0 {
			t.Errorf("%s: stored markers that were never written: %v", w.name, copyCounts)
		}
		total += len(outcomes)
	}
	t.Logf("checked %d writes on %d nodes", total, len(nodes))
}

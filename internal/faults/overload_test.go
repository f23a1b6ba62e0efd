//go:build linux

package faults

import (
	"bufio"
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

const memoryLimit = 384 << 20

// memoryLimitedNode is a node that runs with --memory=memoryLimit under the standard load.
type memoryLimitedNode struct {
	*testkit.Process
	t    *testing.T
	load *loadGenerator
}

func startMemoryLimitedNode(t *testing.T, flags ...string) memoryLimitedNode {
	node := testkit.StartServer(t, testkit.NewSQLiteConfig(t), append(flags, fmt.Sprint("--memory=", memoryLimit))...)
	return memoryLimitedNode{node, t, startLoad(t, node.API, node.API)}
}

// stopAndVerify waits until the node rejects no requests, then verifies its peak memory and the stored writes.
func (n memoryLimitedNode) stopAndVerify() {
	expectWithinMaxLatency(n.t, "the slowest request", n.load.takeStats().maxDuration)
	testkit.WaitUntil(n.t, "no request is rejected", func() bool {
		n.load.waitForMoreWrites()
		stats := n.load.takeStats()
		return len(stats.failedWrites)+len(stats.failedCachedReads) == 0
	})
	n.load.stopClients()
	n.load.verifyStoredWrites(n.API)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	testkit.RequireNoError(n.t, err)
	peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	n.t.Logf("peak memory: %d MiB of %d", peak>>10, memoryLimit>>20)
	if peak<<10 > memoryLimit {
		n.t.Error("peak memory exceeds --memory")
	}
}

func formatRequestHeader(method, path string, length int) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
		method, path, testkit.AdminKey, length)
}

// openConnection opens a connection and writes start, the beginning of a request. Test cleanup closes it.
func (n memoryLimitedNode) openConnection(start string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	testkit.RequireNoError(n.t, err)
	n.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, start)
	return conn
}

// responseStats aggregates the responses of concurrent clients.
type responseStats struct {
	mu           sync.Mutex
	statusCounts map[int]int
	maxDuration  time.Duration
}

// sendRequest records the response's status, and its latency from when the write of body completed or failed.
func (a *responseStats) sendRequest(n memoryLimitedNode, method, path string, body []byte) {
	conn := n.openConnection(formatRequestHeader(method, path, len(body)))
	defer conn.Close()
	_, _ = conn.Write(body)
	sent, status := time.Now(), 0
	if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		status, _ = response.StatusCode, response.Body.Close()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.statusCounts == nil {
		a.statusCounts = map[int]int{}
	}
	a.statusCounts[status]++
	a.maxDuration = max(a.maxDuration, time.Since(sent))
}

func (a *responseStats) expectOnly200And503(t *testing.T) {
	t.Helper()
	t.Logf("responses by status: %v; the slowest took %v", a.statusCounts, a.maxDuration.Round(time.Millisecond))
	if len(a.statusCounts) != 2 || a.statusCounts[200] == 0 || a.statusCounts[503] == 0 {
		t.Error("expected both 200 and 503 responses, and no other status")
	}
	expectWithinMaxLatency(t, "the slowest request", a.maxDuration)
}

func encodeBatch(count int, item func(i int) object) []byte {
	var batch wire.Batch[object]
	for i := range count {
		batch.Items = append(batch.Items, item(i))
	}
	body, _ := json.Marshal(batch)
	return body
}

func TestTenfoldOverloadIsRejectedWithinMaxLatency(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	n := startMemoryLimitedNode(t)
	posts := encodeBatch(500, func(i int) object { return object{"author": fmt.Sprint("bulk", i), "text": "hello"} })
	send := func(a *responseStats) { a.sendRequest(n, "POST", "/v1/batch/posts", posts) }
	var served responseStats
	var clients sync.WaitGroup
	started := time.Now()
	for range 4 {
		clients.Go(func() {
			for time.Since(started) < 1500*time.Millisecond {
				send(&served)
			}
		})
	}
	clients.Wait()
	capacity := float64(served.statusCounts[200]) / time.Since(started).Seconds()

	var overloadStats responseStats
	for started, i := time.Now(), 0.0; i < 6*10*capacity; i++ {
		time.Sleep(time.Until(started.Add(time.Duration(i / (10 * capacity) * float64(time.Second)))))
		clients.Go(func() { send(&overloadStats) })
	}
	clients.Wait()
	overloadStats.expectOnly200And503(t)
	n.stopAndVerify()
}

func TestConcurrentMaximumSizeBodiesStayWithinMemoryLimit(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	n := startMemoryLimitedNode(t)
	data := object{"filler": strings.Repeat("x", 16_000)}
	body := encodeBatch(1040, func(int) object { return object{"author": "bulk", "data": data} })
	body = append(body, bytes.Repeat([]byte(" "), wire.MaxBatchBytes-len(body))...)
	var stats responseStats
	var clients sync.WaitGroup
	for range 32 {
		clients.Go(func() {
			for range 4 {
				stats.sendRequest(n, "POST", "/v1/batch/posts", body)
			}
		})
	}
	clients.Wait()
	stats.expectOnly200And503(t)
	n.stopAndVerify()
}

func TestSlowClientsDoNotBlockOtherClients(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel() // mostly idle
	n := startMemoryLimitedNode(t)
	data := object{"filler": strings.Repeat("x", 16_000)}
	large := encodeBatch(500, func(int) object { return object{"author": "bulk", "data": data} })
	n.Request("POST", "/v1/batch/posts", string(large)).ExpectStatus(200)

	upload := formatRequestHeader("POST", "/v1/batch/posts", wire.MaxBatchBytes)
	var stalled []net.Conn
	for range 200 {
		stalled = append(stalled, n.openConnection(upload[:20]), n.openConnection(upload+"{"))
	}
	n.Request("POST", "/v1/batch/posts", string(large)).ExpectStatus(200)
	stalled = append(stalled, n.openConnection(upload+strings.Repeat(" ", 100_000)))
	for range 100 { // 800 MB of responses, never read
		_, _ = n.openConnection(formatRequestHeader("GET", "/v1/users/bulk/posts?limit=500", 0)).Read(make([]byte, 1))
	}
	for _, conn := range stalled {
		if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
			t.Fatal("a stalled request is still open")
		}
	}
	n.Request("POST", "/v1/batch/posts", string(large)).ExpectStatus(200)
	stats := n.load.takeStats()
	expectNoFailures(t, append(stats.failedWrites, stats.failedCachedReads...))
	testkit.WaitUntil(t, "clients that do not read are dropped", func() bool {
		return n.Request("GET", "/v1/users/bulk/posts?limit=500", nil).Status == 200
	})
	n.stopAndVerify()
}

func TestConnectionsAboveLimitReceive503(t *testing.T) {
	n := memoryLimitedNode{Process: testkit.StartServer(t, testkit.NewSQLiteConfig(t), "--max-connections=10"), t: t}
	testkit.CloseIdleConnections()
	var connections []net.Conn
	var rejectedCount int
	for range 30 {
		conn := n.openConnection(formatRequestHeader("GET", "/v1/users/ada", 0))
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testkit.RequireNoError(t, err)
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode == 503 && response.Header.Get("Retry-After") != "" && bytes.Contains(body, []byte(`"overloaded"`)) {
			rejectedCount++
		}
		connections = append(connections, conn)
	}
	if rejectedCount != 20 {
		t.Errorf("expected 20 of 30 connections to be rejected, got %d", rejectedCount)
	}
	n.Request("GET", "/healthz", nil).ExpectStatus(200)
	metrics := n.Request("GET", "/metrics", nil).ExpectStatus(200).Body
	if !bytes.Contains(metrics, []byte(`throng_errors_total{code="internal"} 0`)) {
		t.Error(`expected throng_errors_total{code="internal"} to start at 0, so that an alert detects the first error`)
	}
	_ = connections[0].Close()
	testkit.WaitUntil(t, "a new connection is accepted", func() bool { return n.Request("GET", "/v1/users/ada", nil).Status == 200 })
}

//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
)

func (c *cluster) expectNoErrorsUnderLoad() {
	c.t.Helper()
	load := c.startLoad()
	load.waitForMoreWrites()
	c.stopAndVerify(load)
	stats := load.takeStats()
	expectNoFailures(c.t, slices.Concat(stats.failedWrites, stats.failedCachedReads, stats.failedReadsAfterWrite))
	if stats.staleReadCount > 0 {
		c.t.Errorf("expected no stale read while the database is reachable, got %d", stats.staleReadCount)
	}
}

func TestWriteIsImmediatelyVisibleOnEveryNode(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	startCluster(t, buildDatabaseURL(startPrimary(t).Port)).expectNoErrorsUnderLoad()
}

func TestPgBouncerConnectionsKeepNoSessionState(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary := startPrimary(t)
	pooler := &postgres.Server{Port: startPgBouncer(t, primary)}
	startCluster(t, buildDatabaseURL(pooler.Port)).expectNoErrorsUnderLoad()
	for range 20 {
		leakedCount := queryInt(t, pooler, `SELECT (SELECT count(*) FROM pg_prepared_statements) +
			(SELECT count(*) FROM pg_settings WHERE source = 'session' AND name IN ('enable_seqscan', 'lock_timeout'))`)
		if leakedCount > 0 {
			t.Fatalf("expected no prepared statement or session setting on a pooled connection, got %d", leakedCount)
		}
	}
}

func TestDomainCanUseSeparateDatabase(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary, other := startPrimary(t), startPrimary(t)
	startCluster(t, buildDatabaseURL(primary.Port), "--drops-database="+buildDatabaseURL(other.Port)).expectNoErrorsUnderLoad()
	const tables = "SELECT count(*) FROM pg_tables WHERE tablename "
	if queryInt(t, primary, tables+"LIKE 'drops%'") > 0 || queryInt(t, other, tables+"LIKE 'feed%'") > 0 ||
		queryInt(t, other, "SELECT count(*) FROM drops_claims") == 0 {
		t.Error("expected the drops tables, and no others, in --drops-database")
	}
}

func TestLocalReadsAreEventuallyConsistent(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	c := startCluster(t, buildDatabaseURL(startPrimary(t).Port), "--reads=local")
	const path = "/v1/users/ada/timeline"
	c.nodes[1].Request("GET", path, nil).ExpectStatus(200)
	c.nodes[0].Request("POST", "/v1/posts", object{"author": "ada", "text": "hello"}).ExpectStatus(201)
	hasPost := func(node *testkit.Process) bool {
		return strings.Contains(string(node.Request("GET", path, nil).Body), "hello")
	}
	if !hasPost(c.nodes[0]) {
		t.Error("expected the post on the node that wrote it")
	}
	testkit.WaitUntil(t, "the other node returns the post", func() bool { return hasPost(c.nodes[1]) })
}

func TestKilledNodesLoseNoAcknowledgedWrite(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	c := startCluster(t, buildDatabaseURL(startPrimary(t).Port))
	load := c.startLoad()
	for _, node := range c.nodes {
		node.Kill()
		load.waitForMoreWrites()
		node.Start()
	}
	load.waitForMoreWrites()
	c.stopAndVerify(load)
	load.takeStats()
}

func TestRollingRestartFailsNoRequest(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel() // mostly idle
	c := startCluster(t, buildDatabaseURL(startPrimary(t).Port))
	load := startLoad(t, c.loadBalancer, c.loadBalancer)
	for _, node := range c.nodes {
		node.Signal(syscall.SIGTERM)
		testkit.WaitUntil(t, "/readyz returns 503", func() bool { return node.Request("GET", "/readyz", nil).Status == 503 })
		status := node.Wait()
		if status != 0 {
			t.Errorf("exit status: expected 0, got %d", status)
		}
		node.Start()
	}
	load.waitForMoreWrites()
	c.stopAndVerify(load)
	stats := load.takeStats()
	expectNoFailures(t, append(stats.failedWrites, stats.failedCachedReads...))
}

func TestNodeSuspendedWhileHoldingLockIsEvictedAndRecovers(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary := startPrimary(t)
	c := startCluster(t, buildDatabaseURL(primary.Port))
	load := c.startLoad()
	var suspendedAt time.Time
	testkit.WaitUntil(t, "node 0 is suspended while it holds a lock", func() bool {
		c.nodes[0].Signal(syscall.SIGSTOP)
		suspendedAt = time.Now()
		holdsLock := queryInt(t, primary, `SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND granted AND application_name = 'node0' AND state = 'idle in transaction'`) > 0
		if !holdsLock {
			c.nodes[0].Signal(syscall.SIGCONT)
		}
		return holdsLock
	})
	var writers sync.WaitGroup
	for i, w := range workloads {
		writers.Go(func() {
			for written := false; !written && time.Since(suspendedAt) < 2*maxLatency; {
				_, written = load.sendWrite(w, c.nodes[1+i%2].API)
			}
		})
	}
	writers.Wait()
	t.Logf("every domain was written to %v after the suspension", time.Since(suspendedAt).Round(time.Millisecond))
	expectWithinMaxLatency(t, "time until writes resume", time.Since(suspendedAt))

	c.nodes[0].Signal(syscall.SIGCONT)
	load.waitForMoreWrites()
	load.stopClients()
	load.entryPoint = c.nodes[0].API
	load.startClients()
	c.stopAndVerify(load)
}

func TestNodeLaggingBeyondJournalRetentionReloads(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary := startPrimary(t)
	c := startCluster(t, buildDatabaseURL(primary.Port), "--journal-retention=1s")
	load := c.startLoad() // fills the caches of the node that will lag
	load.stopClients()

	c.nodes[0].Signal(syscall.SIGSTOP)
	load.entryPoint, load.nodes = c.nodes[1].API, c.listAPIs()[1:]
	heads := map[string]int64{}
	for _, domain := range []string{"feed", "places", "drops", "rankings"} {
		heads[domain] = queryInt(t, primary, fmt.Sprintf("SELECT max(seq) FROM %s_journal", domain))
	}
	load.startClients()
	for domain, head := range heads {
		testkit.WaitUntil(t, "the journal is pruned", func() bool {
			return queryInt(t, primary, fmt.Sprintf("SELECT min(seq) FROM %s_journal", domain)) > head+1
		})
	}
	c.nodes[0].Signal(syscall.SIGCONT)
	load.waitForMoreWrites()
	c.stopAndVerify(load)
	resets := sumMetric("throng_journal_resets_total", c.nodes[0])
	if resets < 4 {
		t.Errorf("expected at least 4 journal resets, got %v", resets)
	}
}

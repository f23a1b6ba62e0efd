//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
)

func TestDisconnectDuringCommitNeverDuplicatesWrite(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	proxy := startProxy(t, startPrimary(t))
	c := startCluster(t, buildDatabaseURL(proxy.Port))
	load := c.startLoad()

	var mu sync.Mutex
	var before, after int
	random := rand.New(rand.NewPCG(*seed, 0))
	proxy.Cut.Store(new(func(data []byte, fromServer bool) bool {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case fromServer && bytes.Contains(data, []byte("COMMIT\x00")) && random.IntN(10) == 0:
			after++ // the server has committed, but the node does not receive the confirmation
		case !fromServer && isJournalAppend(data) && random.IntN(10) == 0:
			before++
		default:
			return false
		}
		return true
	}))
	testkit.WaitUntil(t, "20 commit requests and 20 commit responses are lost", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return before >= 20 && after >= 20
	})
	load.waitForMoreWrites()
	proxy.Cut.Store(nil)
	load.waitForMoreWrites()
	c.stopAndVerify(load)
	load.takeStats()
}

// isJournalAppend reports whether a node's message appends a journal entry, which is sent with its COMMIT. The statement
// is prepared, so it is identified by its Bind message: four parameters, the first three of eight bytes.
func isJournalAppend(data []byte) bool {
	_, rest, found := bytes.Cut(data, []byte("\x00\x01\x00\x01\x00\x04\x00\x00\x00\x08\x00\x00\x00\x00"))
	lengthOf8 := []byte{0, 0, 0, 8}
	return found && len(rest) > 20 && bytes.HasPrefix(rest[4:], lengthOf8) && bytes.HasPrefix(rest[16:], lengthOf8)
}

// outageKinds maps each kind of outage to the value of Proxy.Silent: connections are reset, or packets are dropped.
var outageKinds = map[string]bool{"crash": false, "partition": true}

func TestFailoverLosesNoWriteAndFailsNoCachedRead(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	for name, isSilent := range outageKinds {
		t.Run(name, func(t *testing.T) {
			primary := removeOnCleanup(t)(postgres.Start(synchronousSettings...))
			next := removeOnCleanup(t)(primary.StartStandby(synchronousSettings...))
			last := removeOnCleanup(t)(primary.StartStandby(synchronousSettings...))
			proxy := startProxy(t, primary)
			c := startCluster(t, buildDatabaseURL(proxy.Port, next.Port, last.Port),
				"--replica="+buildDatabaseURL(next.Port), "--replica="+buildDatabaseURL(last.Port))
			load := c.startLoad()
			load.takeStats()

			proxy.Silent.Store(isSilent)
			primary.Crash()
			// Either standby may have confirmed a commit, so the one that has received more WAL is promoted.
			const received = "SELECT CAST(pg_last_wal_receive_lsn() - '0/0' AS BIGINT)"
			for _, standby := range []*postgres.Server{next, last} {
				testkit.WaitUntil(t, "the standby has stopped streaming", func() bool {
					return queryInt(t, standby, "SELECT count(*) FROM pg_stat_wal_receiver WHERE status = 'streaming'") == 0
				})
			}
			if queryInt(t, last, received) > queryInt(t, next, received) {
				next, last = last, next
			}
			testkit.RequireNoError(t, next.Exec("postgres", "SELECT pg_promote()"))
			testkit.RequireNoError(t, last.Follow(next))
			promoted := time.Now()
			for _, w := range workloads {
				testkit.WaitUntil(t, "writes resume", func() bool { _, ok := load.sendWrite(w, c.loadBalancer); return ok })
			}
			t.Logf("every domain was written to %v after the promotion", time.Since(promoted).Round(time.Millisecond))

			load.waitForMoreWrites()
			c.stopAndVerify(load)
			stats := load.takeStats()
			expectNoFailures(t, stats.failedCachedReads)
			expectWithinMaxLatency(t, "the slowest request", stats.maxDuration)
			resets := sumMetric("throng_journal_resets_total", c.nodes...)
			if resets > 0 {
				t.Errorf("expected no journal reset, got %v: nodes had applied entries that the new primary lacks", resets)
			}
		})
	}
}

func TestDatabaseOutageServesStaleCachedReadsAndRejectsOthers(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel()              // mostly idle
	outage := 7 * time.Second // longer than maxLatency
	if *long {
		outage = time.Minute
	}
	for name, isSilent := range outageKinds {
		t.Run(name, func(t *testing.T) {
			primary := startPrimary(t)
			proxy := startProxy(t, primary)
			c := startCluster(t, buildDatabaseURL(proxy.Port))
			load := c.startLoad()
			load.takeStats()

			proxy.Silent.Store(isSilent)
			primary.Crash()
			for outageStart := time.Now(); time.Since(outageStart) < outage; time.Sleep(200 * time.Millisecond) {
				for _, w := range workloads {
					response, stale, _ := load.sendRead(c.loadBalancer, w.cachedPath)
					if response.Status != 200 || !stale {
						t.Fatalf("%s: expected a stale 200, got status %d, stale %t", w.cachedPath, response.Status, stale)
					}
				}
				cold, _, _ := load.sendRead(c.loadBalancer, "/v1/users/uncached/timeline")
				cold.ExpectProblem(503, "unavailable")
				c.loadBalancer.Request("GET", "/readyz", nil).ExpectStatus(200)
			}
			testkit.RequireNoError(t, primary.Run(serverSettings...))
			proxy.Silent.Store(false)
			load.waitForMoreWrites()
			c.stopAndVerify(load)
			stats := load.takeStats()
			expectNoFailures(t, stats.failedCachedReads)
			expectWithinMaxLatency(t, "the slowest request", stats.maxDuration)
		})
	}
}

func TestLaggingOrCrashedReplicaCausesNoIncorrectRead(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary := startPrimary(t)
	replica := removeOnCleanup(t)(primary.StartStandby(serverSettings...))
	c := startCluster(t, buildDatabaseURL(primary.Port), "--replica="+buildDatabaseURL(replica.Port))
	load := c.startLoad()
	countLoads := func() (served, fallbackCount float64) {
		served = -sumMetric("throng_replica_loads_total", c.nodes...)
		fallbackCount = -sumMetric("throng_replica_fallbacks_total", c.nodes...)
		load.waitForMoreWrites()
		served += sumMetric("throng_replica_loads_total", c.nodes...)
		fallbackCount += sumMetric("throng_replica_fallbacks_total", c.nodes...)
		return served, fallbackCount
	}
	waitForReplicaUse := func(inUse bool) {
		testkit.WaitUntil(t, fmt.Sprintf("replica in use is %t", inUse), func() bool {
			served, fallbackCount := countLoads()
			t.Logf("the replica served %v loads and the primary %v", served, fallbackCount)
			return inUse && served > 9*fallbackCount || !inUse && served == 0 && fallbackCount > 0
		})
	}
	waitForReplicaUse(true)
	testkit.RequireNoError(t, replica.Exec("postgres", "SELECT pg_wal_replay_pause()"))
	waitForReplicaUse(false)
	testkit.RequireNoError(t, replica.Exec("postgres", "SELECT pg_wal_replay_resume()"))
	waitForReplicaUse(true)
	replica.Crash()
	waitForReplicaUse(false)
	c.stopAndVerify(load)
	stats := load.takeStats()
	expectNoFailures(t, append(stats.failedWrites, stats.failedCachedReads...))
}

func TestNodesReloadAfterDatabaseRestore(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	primary := startPrimary(t)
	c := startCluster(t, buildDatabaseURL(primary.Port))
	load := c.startLoad()
	load.stopClients()
	backup := removeOnCleanup(t)(primary.CloneWithBaseBackup())
	outcomesAtBackup := maps.Clone(load.outcomes)
	load.startClients()
	load.stopClients()

	primary.Crash()
	backup.Port = primary.Port
	testkit.RequireNoError(t, backup.Run(serverSettings...))
	for name, outcomes := range load.outcomes {
		for n := len(outcomesAtBackup[name]); n < len(outcomes); n++ {
			outcomes[n] = outcomeRejected
		}
	}
	testkit.WaitUntil(t, "every domain on every node has reloaded", func() bool {
		return sumMetric("throng_journal_resets_total", c.nodes...) >= 12
	})
	load.startClients()
	c.stopAndVerify(load)
}

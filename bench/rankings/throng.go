package rankings

import (
	"net/http"
	"slices"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

type throng struct {
	name string
	*rig.Process
}

func (t throng) loadEvents(batches [][]wire.Event) {
	t.Request("PUT", rankingPath, wire.RankingSettings{Weights: weights})
	for events := range slices.Chunk(slices.Concat(batches...), wire.MaxBatchItems) {
		status, response := t.TryRequest("POST", rankingPath+"/events", wire.Events{Events: events})
		if status == http.StatusServiceUnavailable {
			t.waitForWriteBack()
			status, response = t.TryRequest("POST", rankingPath+"/events", wire.Events{Events: events})
		}
		if status != http.StatusOK {
			rig.Failf("events: %d %s", status, response)
		}
	}
	t.waitForWriteBack()
}

// waitForWriteBack waits until all is written back, so that the next side has the core to itself.
// It returns how long write-backs ran meanwhile, without the pauses between them.
func (t throng) waitForWriteBack() (seconds float64) {
	const writeBackSeconds = `throng_rankings_write_back_seconds_sum\S*`
	started, before := time.Now(), t.ReadMetric(writeBackSeconds)
	for isDone := false; !isDone; {
		isDone = t.ReadMetric(`throng_rankings_backlog_bytes\S*`) == 0
		time.Sleep(20 * time.Millisecond)
		sum := t.ReadMetric(writeBackSeconds)
		seconds, before = min(seconds+sum-before, time.Since(started).Seconds()), sum // one may have begun earlier
	}
	return seconds
}

// measureEvents measures accepted requests. The time includes the write-back that remains when the load ends.
func (t throng) measureEvents(r *rig.Rig, script rig.Script, connections int) rig.Measurement {
	m, rejectedCount := script.RunWrkCountingErrors(t.Process, connections)
	seconds := r.Duration.Seconds()
	m.Rate = (m.Rate*seconds - float64(rejectedCount)) / (seconds + t.waitForWriteBack())
	return m
}

package cluster

import (
	"encoding/json/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	postsPerBatch     = 500
	normalConnections = 4
	overloadDuration  = 10 * time.Second
)

// measureOverload sends a node ten times its capacity. Afterwards it is compared with a control node that stored
// as many posts without overload, because more posts and fuller caches slow a node by themselves.
func measureOverload(r *rig.Rig) {
	overloaded, control := r.StartThrong("--memory=384MiB"), r.StartThrong("--memory=384MiB")
	items := generateItems(postsPerBatch, func(i int) wire.NewPost { return wire.NewPost{Author: formatUserID(i), Text: postText} })
	batch := rig.Must(json.Marshal(wire.Batch[wire.NewPost]{Items: items}))
	posts := r.NewScript(1, func(int) []byte { return rig.FormatRequest("POST", "/v1/batch/posts", batch) })

	capacity := posts.RunWrk(overloaded, normalConnections).Rate
	times, elapsed := sendAtFixedRate(overloaded, batch, 10*capacity)
	row := func(name string, status int) []string {
		sorted := slices.Sorted(slices.Values(times[status]))
		return []string{name, rig.FormatCount(float64(len(sorted)) / elapsed.Seconds()), rig.FormatMillis(sorted[len(sorted)/2]), rig.FormatMillis(sorted[len(sorted)-1])}
	}
	if len(times) != 2 || times[http.StatusOK] == nil || times[http.StatusServiceUnavailable] == nil {
		rig.Failf("expected some responses with status 200 and the rest with 503")
	}
	rig.PrintTable("Ten times "+rig.FormatCount(capacity)+" batches a second", []string{"Batches", "Per second", "Median", "Slowest"},
		row("Served", http.StatusOK), row("Rejected", http.StatusServiceUnavailable))

	for range rig.Decode[wire.User](overloaded.Request("GET", "/v1/users/"+formatUserID(0), nil)).Posts {
		control.Request("POST", "/v1/batch/posts", batch)
	}
	side := func(name string, node *rig.Process) rig.Side {
		return rig.Side{Name: name, Run: func() rig.Measurement { return posts.RunWrk(node, normalConnections) }}
	}
	r.Compare("Afterwards", side("The overloaded node", overloaded), side("A node with as many posts and no overload", control))
}

// sendAtFixedRate sends batches in an open loop at rate per second, and returns the latencies by status.
func sendAtFixedRate(node *rig.Process, batch []byte, rate float64) (times map[int][]time.Duration, elapsed time.Duration) {
	var mu sync.Mutex
	var workers sync.WaitGroup
	times, started := map[int][]time.Duration{}, time.Now()
	for due := time.Duration(0); due < overloadDuration; due += time.Duration(float64(time.Second) / rate) {
		time.Sleep(time.Until(started.Add(due)))
		workers.Go(func() {
			var status int // stays 0 if the connection fails
			defer func(sent time.Time) {
				_ = recover()
				mu.Lock()
				defer mu.Unlock()
				times[status] = append(times[status], time.Since(sent))
			}(time.Now())
			status, _ = node.TryRequest("POST", "/v1/batch/posts", batch)
		})
	}
	workers.Wait()
	return times, time.Since(started)
}

// Package feed benchmarks timelines, posts and imports.
package feed

import (
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
)

const connections = 64

// Suite is the feed benchmark.
var Suite = rig.Suite{
	Cases: []rig.Case{
		{Name: "timeline", Run: measureTimeline},
		{Name: "mixed", Run: measureMixed},
		{Name: "cold", Run: measureColdReads},
		{Name: "reactions", Run: measureReactions},
		{Name: "likes", Run: measureHotPostLikes},
		{Name: "strategies", Run: compareStrategies},
		{Name: "celebrity", Run: measureCelebrity},
		{Name: "streams", Run: measureStreams},
		{Name: "memory", Run: measureMemory},
		{Name: "import", Run: measureImport},
		{Name: "baseline", Run: compareBinaries, IsOptIn: true},
	},
	Peers: map[string]func([]string) fasthttp.RequestHandler{"valkey": newValkeyHandler},
}

// formatUserID has the width of valkey-benchmark's random keys.
func formatUserID(n int) string { return fmt.Sprintf("%012d", n) }

func formatTimelinePath(user int) string { return "/v1/users/" + formatUserID(user) + "/timeline" }

// newReadScript reads the first page of every reader, in a random order.
func newReadScript(r *rig.Rig, query string) rig.Script {
	order := r.NewRandom(2).Perm(readerCount)
	return r.NewScript(readerCount, func(i int) []byte { return rig.FormatRequest("GET", formatTimelinePath(order[i])+query, nil) })
}

func warmUp(server *rig.Process, query string) {
	for user := range readerCount {
		server.Request("GET", formatTimelinePath(user)+query, nil)
	}
}

func newWrkSide(name string, script rig.Script, server *rig.Process) rig.Side {
	return rig.Side{Name: name, Run: func() rig.Measurement { return script.RunWrk(server, connections) }}
}

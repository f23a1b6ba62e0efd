// Package rankings measures rankings beside Valkey's sorted sets, and their write-back beside plain SQL.
package rankings

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	rankingPath = "/v1/rankings/menu"
	batchEvents = 1000

	batchConnections  = 16
	singleConnections = 256
	readConnections   = 64
	// Reads are timed while this many events arrive, ten times a second.
	backgroundEventCount = 1000
)

// Suite is the rankings benchmark.
var Suite = rig.Suite{
	Cases: []rig.Case{
		{Name: "batches", Run: func(r *rig.Rig) { startComparison(r, smallWorkload, true).compareBatches() }},
		{Name: "singles", Run: func(r *rig.Rig) { startComparison(r, smallWorkload, true).compareSingles() }},
		{Name: "top", Run: func(r *rig.Rig) { startComparison(r, smallWorkload, true).compareReads() }},
		{Name: "million", Run: func(r *rig.Rig) { compareLarge(r, largeWorkload) }},
		{Name: "groups", Run: func(r *rig.Rig) { compareLarge(r, groupedWorkload) }},
		{Name: "writeback", Run: compareWriteBacks},
		{Name: "baseline", Run: compareBinaries, IsOptIn: true},
	},
	Peers: map[string]func([]string) fasthttp.RequestHandler{"valkey": newValkeyHandler},
}

// workload is how many items and groups the events fall on, evenly.
type workload struct {
	name          string
	items, groups int
	batches       int // sent once to load the data, and then repeatedly
}

var (
	smallWorkload   = workload{name: "1,000 items", items: 1000, batches: 100}
	largeWorkload   = workload{name: "1,000,000 items", items: 1_000_000, batches: 1000}
	groupedWorkload = workload{name: "20,000 groups of 50 items", items: 50, groups: 20_000, batches: 500}

	weights = map[string]int64{"view": 1, "order": 5}
	periods = []string{"day", "week", "month", "all"}
)

func formatItemID(i int) string  { return fmt.Sprint("item-", i) }
func formatGroupID(i int) string { return fmt.Sprint("store-", i) }

func formatDetails(item string) wire.Data {
	return fmt.Appendf(nil, `{"name":"The dish called %s","price":4500,"image":"https://example.com/%[1]s.jpg"}`, item)
}

// generateEvents has one order in five, and includes every item and group.
func (s workload) generateEvents(random *rand.Rand) (batches [][]wire.Event) {
	events := make([]wire.Event, s.batches*batchEvents)
	for i := range events {
		events[i] = wire.Event{Item: formatItemID(random.IntN(s.items)), Kind: "view"}
		if i < s.items {
			events[i].Item = formatItemID(i)
		}
		if random.IntN(5) == 0 {
			events[i].Kind = "order"
		}
		if s.groups > 0 {
			events[i].Group = new(formatGroupID(i % s.groups))
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return slices.Collect(slices.Chunk(events, batchEvents))
}

// comparison is Throng and Valkey, filled with the same events.
type comparison struct {
	*rig.Rig
	workload
	batches [][]wire.Event
	throngs []throng
	valkey  *rig.Process
	peer    *rig.Process
}

const memoryFlag = "--memory=1GiB"

func startComparison(r *rig.Rig, s workload, alsoPostgres bool) *comparison {
	c := &comparison{Rig: r, workload: s, batches: s.generateEvents(r.NewRandom(1)), throngs: []throng{{"Throng, SQLite", r.StartThrong(memoryFlag)}}}
	if alsoPostgres {
		c.throngs = append(c.throngs, throng{"Throng, PostgreSQL", r.StartThrong(memoryFlag, "--database", rig.Must(r.StartPostgres().CreateDatabase()))})
	}
	// AOF rewriting is off, which favors Valkey: a production server needs it.
	c.valkey = r.StartValkey("--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")
	c.peer = r.StartPeer("valkey", c.valkey.Address)
	replayPipelines(c.valkey, newPipelines(c.batches), 1, func(sent int) bool { return sent < len(c.batches) })
	for _, t := range c.throngs {
		t.loadEvents(c.batches)
		for _, period := range periods { // from here on, Throng too keeps all four in order
			t.Request("GET", rankingPath+"/top?period="+period, nil)
		}
	}
	c.verifyScores()
	return c
}

// verifyScores compares scores only, since Valkey breaks ties in the opposite order.
func (c *comparison) verifyScores() {
	for i := range 40 {
		query := "?period=" + periods[i%len(periods)] + c.formatGroupQuery(i/2*(i%2))
		scores := func(p *rig.Process) (scores []float64) {
			for _, e := range rig.Decode[wire.Top](p.Request("GET", rankingPath+"/top"+query+"&limit=10", nil)).Items {
				scores = append(scores, e.Score, rig.Decode[wire.Standing](c.peer.Request("GET", rankingPath+"/items/"+e.Item+query, nil)).Score)
			}
			return scores
		}
		for _, t := range c.throngs {
			if actual, expected := scores(t.Process), scores(c.peer); len(actual) == 0 || !slices.Equal(actual, expected) {
				rig.Failf("top%s: %s has the scores %v, Valkey %v", query, t.name, actual, expected)
			}
		}
	}
}

// formatGroupQuery picks the whole ranking for 0, and wherever there are no groups.
func (s workload) formatGroupQuery(i int) string {
	if s.groups == 0 || i == 0 {
		return ""
	}
	return "&group=" + formatGroupID(i%s.groups)
}

func compareLarge(r *rig.Rig, s workload) {
	c := startComparison(r, s, false)
	c.compareReads()
	c.compareSingles()
	c.compareBatches()
	t := c.throngs[0]
	rig.PrintTable("Memory, "+s.name, []string{"Side", "Boards", "Peak of the process"},
		[]string{t.name + ", `" + memoryFlag + "`", rig.FormatBytes(int64(t.ReadMetric(`throng_cache_bytes\{cache="boards".*\}`))), rig.FormatBytes(t.ReadStatusBytes("VmHWM"))},
		[]string{"Valkey", "", rig.FormatBytes(c.valkey.ReadStatusBytes("VmHWM"))})
}

func compareBinaries(r *rig.Rig) {
	r.CompareBinaries(func() []rig.Side {
		c := startComparison(r, smallWorkload, false)
		return []rig.Side{
			{Name: "Top 10 with details", Run: c.prepareTopSides()[0].Run},
			{Name: "Events in batches", Run: c.newEventSides(c.newEventScript(c.batches), batchConnections, batchEvents)[0].Run},
		}
	})
}

func (c *comparison) newEventScript(batches [][]wire.Event) rig.Script {
	return c.NewScript(len(batches), func(i int) []byte {
		return rig.FormatRequest("POST", rankingPath+"/events", wire.Events{Events: batches[i]})
	})
}

func (c *comparison) newEventSides(script rig.Script, connections, eventsPerRequest int) (sides []rig.Side) {
	for _, t := range c.throngs {
		sides = append(sides, rig.Side{Name: t.name, Run: func() rig.Measurement { return t.measureEvents(c.Rig, script, connections).ScaleRate(eventsPerRequest) }})
	}
	return append(sides, rig.Side{Name: "Valkey behind HTTP", Run: func() rig.Measurement { return script.RunWrk(c.peer, connections).ScaleRate(eventsPerRequest) }})
}

func (c *comparison) compareBatches() {
	pipelines := newPipelines(c.batches)
	c.Compare("Events in batches of 1,000, "+c.name, append(c.newEventSides(c.newEventScript(c.batches), batchConnections, batchEvents),
		rig.Side{Name: "Valkey alone", Run: func() rig.Measurement {
			deadline := time.Now().Add(c.Duration)
			return replayPipelines(c.valkey, pipelines, batchConnections, func(int) bool { return time.Now().Before(deadline) }).ScaleRate(batchEvents)
		}})...)
}

func (c *comparison) compareSingles() {
	singles := slices.Collect(slices.Chunk(slices.Concat(c.batches[:len(c.batches)/5]...), 1))
	c.Compare("Single events, "+c.name, c.newEventSides(c.newEventScript(singles), singleConnections, 1)...)
}

package rankings

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const readCount = 20_000

func (c *comparison) compareReads() {
	c.Compare("The top 10 with details while events arrive, "+c.name, c.prepareTopSides()...)

	events := slices.Concat(c.batches[:readCount/batchEvents]...)
	c.Compare("An item's rank while events arrive, "+c.name, c.newReadSides(func(i int) string {
		path := rankingPath + "/items/" + events[i].Item + "?period=day"
		if events[i].Group != nil {
			path += "&group=" + *events[i].Group
		}
		return path
	})...)
}

func (c *comparison) prepareTopSides() []rig.Side {
	c.loadDetails()
	top := func(i int) string { return rankingPath + "/top?limit=10&period=day" + c.formatGroupQuery(i+1) }
	for _, t := range c.throngs {
		runConcurrently(c.groups, func(i int) { t.Request("GET", top(i), nil) })
	}
	return c.newReadSides(top)
}

// loadDetails gives details to the items that lead now, and to those that the coming events will put in front.
func (c *comparison) loadDetails() {
	var items []string
	for _, e := range rig.Decode[wire.Top](c.throngs[0].Request("GET", rankingPath+"/top?period=all&limit=1000", nil)).Items {
		items = append(items, e.Item)
	}
	for _, e := range c.getBackgroundEvents()[0] {
		items = append(items, e.Item)
	}
	slices.Sort(items)
	items = slices.Compact(items)
	runConcurrently(len(items), func(i int) {
		details := wire.ItemDetails{Data: formatDetails(items[i])}
		c.peer.Request("PUT", rankingPath+"/items/"+items[i], details)
		for _, t := range c.throngs {
			t.Request("PUT", rankingPath+"/items/"+items[i], details)
		}
	})
}

// getBackgroundEvents returns the events that are sent during reads. Half of each batch is the same, so that the leaders are known.
func (c *comparison) getBackgroundEvents() (batches [][]wire.Event) {
	for _, batch := range c.batches[:100] {
		batches = append(batches, slices.Concat(c.batches[0][:backgroundEventCount/2], batch[backgroundEventCount/2:]))
	}
	return batches
}

func (c *comparison) newReadSides(path func(int) string) []rig.Side {
	script, backgroundEvents := c.NewScript(readCount, func(i int) []byte { return rig.FormatRequest("GET", path(i), nil) }), c.getBackgroundEvents()
	side := func(name string, server *rig.Process, waitForWriteBack func()) rig.Side {
		return rig.Side{Name: name, Run: func() rig.Measurement {
			var done atomic.Bool
			var rejectedCount atomic.Int64
			var sender sync.WaitGroup
			sender.Go(func() {
				ticks := time.NewTicker(100 * time.Millisecond)
				defer ticks.Stop()
				for i := 0; !done.Load(); i++ {
					if status, _ := server.TryRequest("POST", rankingPath+"/events", wire.Events{Events: backgroundEvents[i%len(backgroundEvents)]}); status != http.StatusOK {
						rejectedCount.Add(1)
					}
					<-ticks.C
				}
			})
			defer func() {
				done.Store(true)
				if sender.Wait(); rejectedCount.Load() > 0 {
					rig.Failf("%s rejected events during reads", name)
				}
				waitForWriteBack()
			}()
			return script.RunWrk(server, readConnections)
		}}
	}
	var sides []rig.Side
	for _, t := range c.throngs {
		sides = append(sides, side(t.name, t.Process, func() { t.waitForWriteBack() }))
	}
	return append(sides, side("Valkey behind HTTP", c.peer, func() {}))
}

func runConcurrently(count int, call func(int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range 32 {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				call(i)
			}
		})
	}
	workers.Wait()
}

package feed

import (
	"fmt"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

func measureTimeline(r *rig.Rig) {
	w := newDataset(r, false)
	throng, valkey, postgres := w.startWarmThrong(r), w.startValkey(r), w.startPostgres(r)
	httpPeer := r.StartPeer("valkey", valkey.Address, valkey.script, valkey.mode)
	w.verifyHTTPPages("Valkey behind HTTP", httpPeer)
	reads := newReadScript(r, "")
	behindHTTP := newWrkSide("(b) Valkey behind Go HTTP", reads, httpPeer)
	behindHTTP.IsReference = true
	r.Compare("Warm first pages", newWrkSide("Throng", reads, throng), behindHTTP, postgres.newSide(r), valkey.newDirectSide(r))
}

func formatPostRequest(author int, text string) []byte {
	return rig.FormatRequest("POST", "/v1/posts", wire.NewPost{Author: formatUserID(author), Text: text})
}

// newMixedScript returns a script in which each write follows the given number of reads.
func newMixedScript(r *rig.Rig, reads, writes int, write func(i int) []byte) rig.Script {
	random := r.NewRandom(3)
	return r.NewScript(writes*(reads+1), func(i int) []byte {
		if i%(reads+1) == reads {
			return write(i / (reads + 1))
		}
		return rig.FormatRequest("GET", formatTimelinePath(random.IntN(readerCount)), nil)
	})
}

// countReadsOnly counts the reads of a mixed script.
func countReadsOnly(side rig.Side, reads int) rig.Side {
	return rig.Side{Name: side.Name, Run: func() rig.Measurement {
		m := side.Run()
		m.Rate *= float64(reads) / float64(reads+1)
		return m
	}}
}

func measureMixed(r *rig.Rig) {
	throng, random := newDataset(r, false).startWarmThrong(r), r.NewRandom(4)
	mix := newMixedScript(r, 75, 2000, func(int) []byte {
		return formatPostRequest(random.IntN(readerCount+celebrityCount), generateText(random))
	})
	r.Compare("Reads while posts arrive", countReadsOnly(newWrkSide("75 reads to 1 post", mix, throng), 75), newWrkSide("Reads alone", newReadScript(r, ""), throng))
}

func measureColdReads(r *rig.Rig) {
	w := newDataset(r, false)
	postgres, directory, order := w.startPostgres(r), w.newDataDirectory(r), r.NewRandom(5).Perm(readerCount)
	firstPages := func(count int) func() rig.Measurement {
		return func() rig.Measurement {
			throng := r.StartThrong("--data", directory)
			defer throng.Stop()
			return rig.MeasureSequential(count, func(i int) { throng.Request("GET", formatTimelinePath(order[i]), nil) })
		}
	}
	r.Compare("First pages after a restart, one at a time, each for a new reader",
		rig.Side{Name: "Throng, the first 50 readers", Run: firstPages(50)},
		rig.Side{Name: "Throng, the first 2,000 readers", Run: firstPages(2000)},
		rig.Side{Name: "(c) PostgreSQL pull query, warm, no HTTP", Run: func() rig.Measurement {
			return rig.MeasureSequential(2000, func(i int) { queryTimeline(postgres[0], order[i]) })
		}})
}

func measureReactions(r *rig.Rig) {
	w := newDataset(r, true)
	throng, valkey := w.startWarmThrong(r), w.startValkey(r)
	warmUp(throng, "?order=ranked&profiles=true")
	r.Compare("First pages with likes, reposts, mutes and profiles",
		newWrkSide("Throng, latest", newReadScript(r, ""), throng),
		newWrkSide("Throng, latest with profiles=true", newReadScript(r, "?profiles=true"), throng),
		newWrkSide("Throng, ranked", newReadScript(r, "?order=ranked"), throng),
		valkey.newDirectSide(r))
}

// measureHotPostLikes has one post on a quarter of all first pages take about 10,000 likes a second.
func measureHotPostLikes(r *rig.Rig) {
	const target, batchSize = 10_000, 100
	throng := newDataset(r, true).startWarmThrong(r)
	throng.Request("POST", "/v1/posts", wire.NewPost{ID: new("hot"), Author: formatUserID(readerCount), Text: "Big news"})
	reads := newReadScript(r, "")
	perLike := int(reads.RunWrk(throng, connections).Rate * 0.75 / target)

	// Every user likes and then unlikes it, so that each request is a real change.
	const likers = readerCount + extraFollowerCount
	item := func(i int) wire.LikeItem {
		return wire.LikeItem{Post: "hot", User: formatUserID(i % likers), Delete: i >= likers}
	}
	items := func(from, count int) (all []wire.LikeItem) {
		for i := range count {
			all = append(all, item(from+i))
		}
		return all
	}
	side := func(name string, script rig.Script, reads int) rig.Side {
		return countReadsOnly(rig.Side{Name: name, Run: func() rig.Measurement {
			rig.SendBatches(throng, "likes", items(likers, likers))
			return script.RunWrk(throng, 4*connections)
		}}, reads)
	}
	singly := newMixedScript(r, perLike, 2*likers, func(i int) []byte {
		return rig.FormatRequest(map[bool]string{false: "PUT", true: "DELETE"}[item(i).Delete], "/v1/posts/hot/likes/"+item(i).User, nil)
	})
	batched := newMixedScript(r, perLike*batchSize, 2*likers/batchSize, func(i int) []byte {
		return rig.FormatRequest("POST", "/v1/batch/likes", wire.Batch[wire.LikeItem]{Items: items(i*batchSize, batchSize)})
	})
	medians := r.Compare("Reads while one post is liked",
		side("A request for each like", singly, perLike), side("Likes in batches of 100", batched, perLike*batchSize),
		rig.Side{Name: "Reads alone", Run: func() rig.Measurement { return reads.RunWrk(throng, 4*connections) }})
	fmt.Printf("\nLikes a second: %s singly, %s in batches.\n", rig.FormatCount(medians[0].Rate/float64(perLike)), rig.FormatCount(medians[1].Rate/float64(perLike)))
}

func compareStrategies(r *rig.Rig) {
	w, random := newDataset(r, false), r.NewRandom(6)
	sizes := []int{5, 20, 5000}
	reads := newReadScript(r, "")
	posts := r.NewScript(5000, func(int) []byte { return formatPostRequest(random.IntN(readerCount), generateText(random)) })
	var rows [][]string
	for _, strategy := range []string{"pull", "push", "heavy-reader", "celebrity"} {
		throng := r.StartThrong("--fanout", strategy, "--data", w.newDataDirectory(r))
		before := readLiveHeapBytes(throng)
		warmUp(throng, "")
		perReader := (readLiveHeapBytes(throng) - before) / readerCount
		w.verifyHTTPPages(strategy, throng)
		row := []string{strategy, rig.FormatCount(reads.RunWrk(throng, connections).Rate)}
		for _, size := range sizes {
			// 100 readers of each size, so that no one reader's data stays in the CPU cache.
			var follows []wire.RelationItem
			first, group := 1_000_000+size*100, min(100, 50_000/size)
			for user := first; user < first+group; user++ {
				for _, target := range random.Perm(readerCount)[:size] {
					follows = append(follows, wire.RelationItem{User: formatUserID(user), Target: formatUserID(target)})
				}
			}
			rig.SendBatches(throng, "follows", follows)
			script := r.NewScript(group, func(i int) []byte { return rig.FormatRequest("GET", formatTimelinePath(first+i), nil) })
			row = append(row, rig.FormatCount(script.RunWrk(throng, connections).Rate))
		}
		celebrityPost := rig.MeasureSequential(100, func(i int) {
			throng.Request("POST", "/v1/posts", wire.NewPost{Author: formatUserID(readerCount + i%celebrityCount)})
			throng.Request("GET", formatTimelinePath(0), nil)
		})
		rows = append(rows, append(row, rig.FormatCount(posts.RunWrk(throng, connections).Rate), rig.FormatMillis(celebrityPost.P50), rig.FormatBytes(perReader)))
		throng.Stop()
	}
	rig.PrintTable("The four strategies", []string{"Strategy", "Reads/s, 100 follows", "5 follows", "20 follows", "5,000 follows",
		"Posts/s", "Celebrity post, then a read", "Heap per warm reader"}, rows...)
}

// readLiveHeapBytes is the heap that survived a collection begun after the call. Scrapes make the garbage that starts one.
func readLiveHeapBytes(server *rig.Process) int64 {
	cycles := func() float64 { return server.ReadMetric("go_gc_duration_seconds_count") }
	for target, deadline := cycles()+2, time.Now().Add(time.Minute); cycles() < target; {
		if time.Now().After(deadline) {
			rig.Failf("timeout after 1m waiting for two garbage collections")
		}
	}
	return int64(server.ReadMetric("go_gc_heap_live_bytes"))
}

func compareBinaries(r *rig.Rig) {
	w, latest, ranked := newDataset(r, true), newReadScript(r, ""), newReadScript(r, "?order=ranked")
	r.CompareBinaries(func() []rig.Side {
		throng := w.startWarmThrong(r)
		warmUp(throng, "?order=ranked")
		return []rig.Side{newWrkSide("Timeline page", latest, throng), newWrkSide("Ranked timeline", ranked, throng)}
	})
}

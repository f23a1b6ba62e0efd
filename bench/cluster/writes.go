package cluster

import (
	"fmt"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// maxNewRate is more than any run reaches, so that no place or claim is sent twice.
const maxNewRate = 60_000

// A writeKind sends one run of writes, and returns how many of them are stored.
type writeKind struct {
	name string
	run  func(s *deployment, targets nodes, run string) (m rig.Measurement, stored int64)
}

var writeKinds = []writeKind{{"Posts", writePosts}, {"New places", writePlaces}, {"Winning claims", writeClaims}, {"Single events", writeEvents}}

func (s *deployment) countRows(table string) int64 {
	return rig.Must(s.server.QueryInt("SELECT count(*) FROM " + table))
}

func (s *deployment) getMaxRequestCount() int { return int(maxNewRate * s.Duration.Seconds()) }

func writePosts(s *deployment, targets nodes, _ string) (rig.Measurement, int64) {
	before := s.countRows("feed_posts")
	m := targets.runLoad(s.Rig, userCount, func(i int) []byte {
		return rig.FormatRequest("POST", "/v1/posts", wire.NewPost{Author: formatUserID(i), Text: postText})
	})
	return m, s.countRows("feed_posts") - before
}

func writePlaces(s *deployment, targets nodes, run string) (rig.Measurement, int64) {
	before, random := s.countRows("places"), s.NewRandom(2)
	m := targets.runLoad(s.Rig, s.getMaxRequestCount(), func(i int) []byte {
		return rig.FormatRequest("PUT", fmt.Sprint("/v1/places/", run, "-", i), newPlace(random))
	})
	return m, s.countRows("places") - before
}

func writeClaims(s *deployment, targets nodes, run string) (rig.Measurement, int64) {
	drop := "/v1/drops/" + run
	targets[0].Request("PUT", drop, wire.NewDrop{Quantity: new(int64(1e9))})
	m := targets.runLoad(s.Rig, s.getMaxRequestCount(), func(i int) []byte { return rig.FormatRequest("PUT", fmt.Sprint(drop, "/claims/", run, "-", i), nil) })
	return m, rig.Decode[wire.Drop](targets[len(targets)-1].Request("GET", drop, nil)).Claimed
}

func writeEvents(s *deployment, targets nodes, run string) (m rig.Measurement, stored int64) {
	const items = 900
	ranking := "/v1/rankings/" + run
	targets[0].Request("PUT", ranking, wire.RankingSettings{Weights: map[string]int64{"order": 1}})
	m = targets.runLoad(s.Rig, items, func(i int) []byte {
		return rig.FormatRequest("POST", ranking+"/events", wire.Events{Events: []wire.Event{newEvent(i)}})
	})
	for _, item := range rig.Decode[wire.Top](targets[len(targets)-1].Request("GET", ranking+"/top?period=all&limit=1000", nil)).Items {
		stored += int64(item.Score)
	}
	return m, stored
}

// measureWriteKind fails if fewer writes are stored than were acknowledged.
func (s *deployment) measureWriteKind(kind writeKind, targets nodes) rig.Measurement {
	m, stored := kind.run(s, targets, fmt.Sprintf("%x", time.Now().UnixMilli()))
	if acknowledged := m.Rate * s.Duration.Seconds(); float64(stored) < 0.99*acknowledged { // wrk's clock is not exact
		rig.Failf("%s: about %.0f writes were acknowledged, but %d are stored", kind.name, acknowledged, stored)
	}
	return m
}

// measureWrites runs one topology at a time, since every node that is up applies every write.
func measureWrites(r *rig.Rig) {
	s := newDeployment(r)
	compare := func(title string, l topology) {
		targets := s.startWarmNodes(l)
		var sides []rig.Side
		for _, kind := range writeKinds {
			sides = append(sides, rig.Side{Name: kind.name, Run: func() rig.Measurement { return s.measureWriteKind(kind, targets) }})
		}
		r.Compare(title, sides...)
		targets.stop()
	}
	for _, l := range []topology{{nodeCount: 1}, {nodeCount: 3}, {nodeCount: 1, hasDelay: true}, {nodeCount: 3, hasDelay: true}} {
		compare("Writes: "+l.String(), l)
	}
}

// measurePostCosts sends posts to one node of three, with a synchronous standby, and breaks down the cost of a post.
func measurePostCosts(r *rig.Rig) {
	s := newDeployment(r)
	standby := rig.Must(s.server.StartStandby())
	r.Cleanup(func() { _ = standby.Remove() })
	rig.RequireNoError(s.server.Exec("postgres", "ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'"))
	rig.RequireNoError(s.server.Exec("postgres", "SELECT pg_reload_conf()"))
	all := s.startWarmNodes(topology{nodeCount: 3})
	r.Compare("Posts with a synchronous standby", rig.Side{Name: "3 nodes", Run: func() rig.Measurement { return s.measureWriteKind(writeKinds[0], all) }})

	sizes := func(tables string) float64 {
		return float64(rig.Must(s.server.QueryInt("SELECT CAST(sum(pg_total_relation_size(CAST(tablename AS TEXT))) AS BIGINT) FROM pg_tables WHERE tablename IN (" + tables + ")")))
	}
	totals := func() []float64 {
		return []float64{
			float64(all[0].ReadCPUTime().Microseconds()), float64(all[1].ReadCPUTime().Microseconds()),
			sizes("'feed_posts', 'feed_post_ids'"), sizes("'feed_journal'"),
			float64(rig.Must(s.server.QueryInt("SELECT CAST(pg_current_wal_lsn() - '0/0' AS BIGINT)"))),
		}
	}
	before := totals()
	m, posts := writePosts(s, all[:1], "")
	after := totals()
	rows := [][]string{{"The server core in total, µs", fmt.Sprintf("%.1f", 1e6/m.Rate)}}
	for i, name := range []string{
		"The node that accepts it, µs", "Each other node, µs", "Tables and indexes, bytes", "The journal, bytes", "Write-ahead log, bytes",
	} {
		rows = append(rows, []string{name, fmt.Sprintf("%.1f", (after[i]-before[i])/float64(posts))})
	}
	rig.PrintTable("What one post costs", []string{"Where", "Cost"}, rows...)

	var roundTrips [][]string
	for name, url := range map[string]string{"direct": s.directURL, "through the proxy": s.proxyURL} {
		node := s.startNodes(1, url)[0]
		roundTrips = append(roundTrips, []string{name, rig.FormatMillis(rig.MeasureSequential(300, func(int) { node.Request("GET", "/v1/drops/noon", nil) }).P50)})
	}
	rig.PrintTable("One fresh read at a time", []string{"Database", "Median"}, roundTrips...)
}

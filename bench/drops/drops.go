// Package drops measures claims: Throng against a script in Valkey and a transaction in PostgreSQL.
// Every side syncs a win to disk before it responds.
package drops

import (
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	userCount   = 200_000
	unitCount   = 10_000
	connections = 1000
)

// Suite is the drops benchmark.
var Suite = rig.Suite{
	Cases: []rig.Case{
		{Name: "sale", Run: measureSale},
		{Name: "sql", Run: compareWithSQL},
		{Name: "wins", Run: measureAllWinning},
		{Name: "batches", Run: measureBatches},
		{Name: "sweep", Run: sweepConnections},
		{Name: "huge", Run: measureLargeDrop, IsOptIn: true},
		{Name: "baseline", Run: compareBinaries, IsOptIn: true},
	},
	Peers: map[string]func([]string) fasthttp.RequestHandler{"valkey": newValkeyHandler, "sql": newSQLHandler},
}

func measureSale(r *rig.Rig) {
	alone, behindHTTP := startValkeySystems(r)
	newSale(r, userCount, unitCount, connections).compare(r, "The sale", startThrongOnSQLite(r), startThrongOnPostgres(r), alone, behindHTTP)
}

func compareWithSQL(r *rig.Rig) {
	newSale(r, userCount, unitCount, connections).compare(r, "The sale, against SQL alone", startThrongOnSQLite(r), startThrongOnPostgres(r), startSQLSystem(r))
}

func measureAllWinning(r *rig.Rig) {
	alone, behindHTTP := startValkeySystems(r)
	newSale(r, userCount, userCount, connections).compare(r, "Every claim wins", startThrongOnSQLite(r), startThrongOnPostgres(r), alone, behindHTTP)
}

func measureBatches(r *rig.Rig) {
	alone, _ := startValkeySystems(r)
	s := newSale(r, userCount, unitCount, 16)
	s.batchSize, alone.name = 1000, "Valkey alone, pipelined"
	s.compare(r, "The sale in batches of 1,000", startThrongOnSQLite(r), startThrongOnPostgres(r), alone)
}

func compareBinaries(r *rig.Rig) {
	single, allWin := newSale(r, userCount, unitCount, connections), newSale(r, userCount, userCount, connections)
	batched := newSale(r, userCount, unitCount, 16)
	batched.batchSize = 1000
	r.CompareBinaries(func() []rig.Side {
		throng := startThrongOnSQLite(r)
		return []rig.Side{
			{Name: "Claims in a sale", Run: func() rig.Measurement { return single.run(throng) }},
			{Name: "Claims in batches", Run: func() rig.Measurement { return batched.run(throng) }},
			{Name: "Every claim wins", Run: func() rig.Measurement { return allWin.run(throng) }},
		}
	})
}

func sweepConnections(r *rig.Rig) {
	_, behindHTTP := startValkeySystems(r)
	throng := startThrongOnSQLite(r)
	var rows [][]string
	for _, count := range []int{1, 10, 100, 1000, 10_000} {
		users := min(userCount, 20_000*count)
		s, row := newSale(r, users, users/(userCount/unitCount), count), []string{rig.FormatCount(float64(count))}
		for _, system := range []claimSystem{throng, behindHTTP} {
			m := s.run(system)
			row = append(row, rig.FormatCount(m.Rate), rig.FormatMillis(m.P50), rig.FormatMillis(m.P99))
		}
		rows = append(rows, row)
	}
	rig.PrintTable("The sale, by connections", []string{"Connections", throng.name, "Median", "p99", behindHTTP.name, "Median", "p99"}, rows...)
}

// measureLargeDrop sells 10,000,000 units with --memory 256MiB, then measures rejected claims before and after a restart.
func measureLargeDrop(r *rig.Rig) {
	const claims = 10_000_000
	flags := []string{"--memory", "256MiB", "--data", r.TempDir()}
	server := r.StartThrong(flags...)
	newThrongSystem("", server).createDrop("huge", claims)
	loadDuration := rig.MeasureDuration(func() {
		items := make([]wire.ClaimItem, wire.MaxBatchItems)
		for first := 0; first < claims; first += len(items) {
			for i := range items {
				items[i] = wire.ClaimItem{Drop: "huge", User: fmt.Sprintf("user%08d", first+i)}
			}
			server.Request("POST", "/v1/batch/claims", wire.Batch[wire.ClaimItem]{Items: items})
		}
	})
	newUsers := loadGenerator{claimsPerRequest: 1, connections: connections, parse: parseHTTPResponse}
	for _, user := range newSale(r, userCount, 0, 0).users {
		newUsers.requests = append(newUsers.requests, formatHTTPRequest("huge", 0, []string{user}))
	}
	var rows [][]string
	measurePhase := func(phase string) {
		m, counts := newUsers.run(server)
		if counts.won > 0 {
			rig.Failf("%d claims won after the sell-out", counts.won)
		}
		rows = append(rows, []string{phase, rig.FormatCount(m.Rate), rig.FormatMillis(m.P99), rig.FormatBytes(server.ReadStatusBytes("VmHWM"))})
	}
	measurePhase("After the sell-out")
	server.Stop()
	server = r.StartThrong(flags...)
	measurePhase("Just after a restart")
	for deadline := time.Now().Add(time.Minute); server.ReadMetric(`throng_cache_bytes\{cache="rosters".*`) == 0; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			rig.Failf("timeout after 1m waiting for the claimant filter to load")
		}
	}
	measurePhase("After the claimant filter has loaded")
	rig.PrintTable("10,000,000 claims in 256 MiB, made in "+rig.FormatSeconds(loadDuration), []string{"Users with no claim", "Per second", "p99", "Peak memory"}, rows...)
}

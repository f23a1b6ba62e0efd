package wide

import (
	"fmt"

	"github.com/throng/throng/bench/rig"
)

// measureSecondCore lets the server share the load's core as well. The load then takes part of what is gained, so
// it also shows how busy the server was: if reads scale, the rate for each busy core stays as it was.
func measureSecondCore(r *rig.Rig) {
	w := &dataset{rig: r, size: 10_000, random: r.NewRandom(0)}
	data := w.newDataDirectory(&results{})
	servers := []*rig.Process{r.StartThrong("--data", r.CopyDirectory(data)), r.StartThrongOnCores(rig.ServerCore+","+rig.LoadCore, "--data", data)}
	var rows [][]string
	for _, path := range []string{
		`/v1/users/$n/timeline`,
		`/v1/users/$n/timeline?order=ranked`,
		`/v1/nearby?lat=$lat&lon=$lon&radius=20000&ranking=big&period=all`,
		`/v1/rankings/big/top?period=trending&limit=100`,
	} {
		const requestCount = 500
		script := r.NewScript(requestCount, func(i int) []byte { return rig.FormatRequest("GET", w.expandPath(path, i+1), nil) })
		var rates, busy [2][]float64
		for round := range r.Rounds {
			for i, server := range servers {
				for n := 1; n <= requestCount && round == 0; n++ {
					server.Request("GET", w.expandPath(path, n), nil)
				}
				before := server.ReadCPUTime()
				rates[i] = append(rates[i], script.RunWrk(server, 64).Rate)
				busy[i] = append(busy[i], (server.ReadCPUTime()-before).Seconds()/r.Duration.Seconds())
			}
		}
		one, two := getMedian(rates[0]), getMedian(rates[1])
		rows = append(rows, []string{
			"`" + path + "`", rig.FormatCount(one), rig.FormatCount(two), fmt.Sprintf("%.2f×", two/one), fmt.Sprintf("%.2f, %.2f", getMedian(busy[0]), getMedian(busy[1])),
		})
	}
	rig.PrintTable("Warm reads a second, on SQLite", []string{"Read", "One core", "Two, shared with the load", "Gain", "Cores that the server used"}, rows...)
}

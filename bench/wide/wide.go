// Package wide times every route and command on small and large data, on both databases,
// to show anything whose cost grows faster than its input and output. It has no peers.
package wide

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
)

// Suite is the wide benchmark.
var Suite = rig.Suite{Cases: []rig.Case{
	{Name: "sqlite", Run: func(r *rig.Rig) { measureEachSize(r, "SQLite", measureSQLite) }},
	{Name: "postgres", Run: func(r *rig.Rig) { measureEachSize(r, "PostgreSQL", measurePostgres) }},
	{Name: "maintenance", Run: func(r *rig.Rig) { measureEachSize(r, "SQLite", measureMaintenance) }},
	{Name: "cores", Run: measureSecondCore},
	{Name: "idle", Run: measureIdle},
}}

var sizes = flag.String("sizes", "1000,100000", "the sizes of data for wide, comma-separated")

// resultTable is a table that is filled a column at a time.
type resultTable struct {
	column int // the one being filled, after the rows' names
	rows   [][]string
}

func (s *resultTable) add(name, cell string) {
	i := slices.IndexFunc(s.rows, func(row []string) bool { return row[0] == name })
	if i < 0 {
		i, s.rows = len(s.rows), append(s.rows, []string{name})
	}
	skipped := make([]string, s.column+1-len(s.rows[i])) // data that -data has cached is not imported again
	s.rows[i] = append(append(s.rows[i], skipped...), cell)
}

func (s *resultTable) print(title string, header []string) {
	if len(s.rows) > 0 {
		rig.PrintTable(title, header, s.rows...)
	}
}

// results have a column for each size.
type results struct{ requests, pagination, client, commands resultTable }

func measureEachSize(r *rig.Rig, database string, measureDataset func(*dataset, *results)) {
	var out results
	header := []string{"On " + database}
	defer func() { // a failure at one size does not lose the others
		out.requests.print(fmt.Sprint("Milliseconds for the first request after a start / the median of ", repeatCount), header)
		out.pagination.print(fmt.Sprint("Milliseconds for the second page / the last, of up to ", maxPageCount), header)
		out.client.print("Milliseconds through the Go client / for the same bytes left undecoded", header)
		out.commands.print("Commands: time, and peak memory", header)
	}()
	for i, text := range strings.Split(*sizes, ",") {
		size := rig.Must(strconv.Atoi(text))
		if size <= repeatCount {
			rig.Failf("-sizes must be above %d", repeatCount)
		}
		header = append(header, rig.FormatCount(float64(size)))
		out.requests.column, out.pagination.column, out.client.column, out.commands.column = i, i, i, i
		measureDataset(&dataset{rig: r, size: size, random: r.NewRandom(0)}, &out)
	}
}

func getMedian[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func formatMillisPair(a, b time.Duration) string {
	return fmt.Sprintf("%.2f / %.2f", a.Seconds()*1000, b.Seconds()*1000)
}

func measureIdle(r *rig.Rig) {
	const sampleDuration = 5 * time.Second
	servers := []*rig.Process{r.StartThrong(), r.StartThrong("--drain-delay=0s", "--database", rig.Must(r.StartPostgres().CreateDatabase()))}
	before := []time.Duration{servers[0].ReadCPUTime(), servers[1].ReadCPUTime()}
	time.Sleep(sampleDuration)
	var rows [][]string
	for i, name := range []string{"SQLite", "PostgreSQL"} {
		used := servers[i].ReadCPUTime() - before[i]
		rows = append(rows, []string{name, rig.FormatBytes(servers[i].ReadStatusBytes("VmRSS")), fmt.Sprintf("%.1f%%", 100*used.Seconds()/sampleDuration.Seconds())})
	}
	rig.PrintTable("An idle, empty server", []string{"Database", "Resident", "Of a core"}, rows...)
}

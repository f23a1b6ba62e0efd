// Command bench runs Throng and its peers side by side, checks that their responses agree, and prints
// Markdown tables. The server side runs on one core and the load on another, all on loopback.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/throng/throng/bench/cluster"
	"github.com/throng/throng/bench/drops"
	"github.com/throng/throng/bench/feed"
	"github.com/throng/throng/bench/places"
	"github.com/throng/throng/bench/rankings"
	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/bench/wide"
)

var suites = map[string]rig.Suite{
	"feed":     feed.Suite,
	"places":   places.Suite,
	"drops":    drops.Suite,
	"rankings": rankings.Suite,
	"cluster":  cluster.Suite,
	"wide":     wide.Suite,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 && os.Args[1] == rig.PeerCommand {
		log.Fatal(rig.ServePeer(suites[os.Args[2]], os.Args[3:]))
	}
	var r rig.Rig
	flag.DurationVar(&r.Duration, "duration", 3*time.Second, "length of each timed run")
	flag.IntVar(&r.Rounds, "rounds", 3, "timed runs of each side; the median is reported")
	flag.Uint64Var(&r.Seed, "seed", 1, "seed of the generated data")
	flag.StringVar(&r.Only, "only", "", "run only these cases, comma-separated")
	flag.StringVar(&r.Sides, "sides", "", "compare only the sides whose name matches this regular expression")
	flag.StringVar(&r.ProfileDirectory, "profile", "", "directory for Throng's CPU profiles")
	flag.StringVar(&r.Binary, "binary", "", "a throng binary to use instead of building one")
	flag.Func("baseline", "another throng binary for the case `baseline`; repeatable, and the last is the reference", func(path string) error {
		r.Baselines = append(r.Baselines, path)
		return nil
	})
	flag.StringVar(&r.DataDirectory, "data", "", "directory that caches generated databases between runs")
	names := slices.Sorted(maps.Keys(suites))
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run . [flags] [suite...]")
		for _, name := range names {
			fmt.Fprintf(os.Stderr, "  %s: %s\n", name, suites[name].CaseNames())
		}
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 0 {
		names = flag.Args()
	}
	for _, name := range names {
		suite, ok := suites[name]
		if !ok {
			flag.Usage()
			os.Exit(2)
		}
		if err := r.Run(name, suite); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

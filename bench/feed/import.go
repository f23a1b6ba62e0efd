package feed

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// graph is an edge list shaped like Slashdot's, and the rows that Throng makes of it, by table.
type graph struct {
	dir       string
	edges     int
	followers int64 // of user 0
}

var graphTables = []string{"feed_names", "feed_users", "feed_follows"}

func newGraph(r *rig.Rig) graph {
	const users = 80_000
	g, random := graph{dir: r.TempDir()}, r.NewRandom(10)
	followers, following := make([]int, users), make([]int, users)
	files := map[string][]byte{}
	timestamp := time.Now().UnixMicro()
	for user := range users {
		seen := map[int]bool{user: true}
		for range min(int(2.5/math.Pow(random.Float64(), 0.85)), 2500) {
			if target := int(math.Pow(random.Float64(), 2.5) * users); !seen[target] {
				seen[target], g.edges, followers[target], following[user] = true, g.edges+1, followers[target]+1, following[user]+1
				files["edges.txt"] = fmt.Appendf(files["edges.txt"], "%d\t%d\n", user, target)
				files["feed_follows"] = fmt.Appendf(files["feed_follows"], "%d,%d,%d\n", user+1, target+1, timestamp+int64(g.edges))
			}
		}
	}
	for user := range users {
		files["feed_names"] = fmt.Appendf(files["feed_names"], "%d,%d\n", user, user+1)
		files["feed_users"] = fmt.Appendf(files["feed_users"], "%d,%d,%d,%d,0,0,0,0,0,0\n", user+1, user, followers[user], following[user])
	}
	for name, content := range files {
		rig.RequireNoError(os.WriteFile(filepath.Join(g.dir, name), content, 0o600))
	}
	g.followers = int64(followers[0])
	return g
}

func (g graph) measureLoad(load func()) rig.Measurement {
	elapsed := rig.MeasureDuration(load)
	return rig.Measurement{Rate: float64(g.edges) / elapsed.Seconds(), P50: elapsed, P99: elapsed}
}

func (g graph) measureThrongImport(r *rig.Rig, flags ...string) rig.Measurement {
	throng := r.StartThrong(flags...)
	defer throng.Stop()
	m := g.measureLoad(func() {
		rig.RunCommand(r.NewThrongCommand(rig.LoadCore, "import", "follows", filepath.Join(g.dir, "edges.txt"), "--url", "http://"+throng.Address))
	})
	if u := rig.Decode[wire.User](throng.Request("GET", "/v1/users/0", nil)); u.Followers != g.followers {
		rig.Failf("followers of user 0: got %d, expected %d", u.Followers, g.followers)
	}
	return m
}

// measureImport gives each database Throng's own empty tables and indexes, and precomputed rows.
func measureImport(r *rig.Rig) {
	g, ctx := newGraph(r), context.Background()
	title := fmt.Sprintf("Importing %s follows into ", rig.FormatCount(float64(g.edges)))
	r.Compare(title+"SQLite",
		rig.Side{Name: "throng import", Run: func() rig.Measurement { return g.measureThrongImport(r) }},
		rig.Side{Name: "sqlite3 .import", Run: func() rig.Measurement {
			dir := r.TempDir()
			r.StartThrong("--data", dir).Stop()
			script := "PRAGMA synchronous = FULL;\nPRAGMA cache_size = -65536;\nBEGIN;\n"
			for _, table := range graphTables {
				script += fmt.Sprintf(".import --csv %s %s\n", filepath.Join(g.dir, table), table)
			}
			load := rig.NewPinnedCommand(rig.ServerCore, "sqlite3", "-bail", filepath.Join(dir, "feed.db"))
			load.Stdin = strings.NewReader(script + "COMMIT;\n")
			return g.measureLoad(func() { rig.RunCommand(load) })
		}})

	postgres := r.StartPostgres()
	r.Compare(title+"PostgreSQL",
		rig.Side{Name: "throng import", Run: func() rig.Measurement {
			return g.measureThrongImport(r, "--database", rig.Must(postgres.CreateDatabase()))
		}},
		rig.Side{Name: "COPY", Run: func() rig.Measurement {
			url := rig.Must(postgres.CreateDatabase())
			r.StartThrong("--database", url).Stop()
			conn := rig.Must(pgx.Connect(ctx, url))
			defer func() { _ = conn.Close(ctx) }()
			return g.measureLoad(func() {
				for _, table := range graphTables {
					file := rig.Must(os.Open(filepath.Join(g.dir, table)))
					rig.Must(conn.PgConn().CopyFrom(ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv)"))
					rig.RequireNoError(file.Close())
				}
			})
		}})
}

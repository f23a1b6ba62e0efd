package rankings

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/throng/throng/bench/rig"
	domain "github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/wire"
)

const changedItems = 1000

// compareWriteBacks runs in this process, through the same drivers and settings on every side.
func compareWriteBacks(r *rig.Rig) {
	pin := func(core string) { rig.RunCommand(exec.Command("taskset", "-apc", core, strconv.Itoa(os.Getpid()))) }
	pin(rig.ServerCore)
	defer pin(rig.LoadCore)
	postgres := r.StartPostgres()
	for _, items := range []int{changedItems, 200_000} {
		compareWriteBack(r, "SQLite", database.Config{Directory: r.TempDir(), CacheBytes: 32 << 20}, items)
		compareWriteBack(r, "PostgreSQL", database.Config{URL: rig.Must(postgres.CreateDatabase())}, items)
	}
}

func compareWriteBack(r *rig.Rig, name string, location database.Config, items int) {
	ctx, random := context.Background(), r.NewRandom(2)
	all := make([]string, items)
	for i := range all {
		all[i] = formatItemID(i)
	}
	changed := func() []string {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return slices.Sorted(slices.Values(all[:changedItems]))
	}

	throng := rig.Must(domain.OpenWithoutBackgroundTasks(ctx, storage.Config{Database: location, Log: slog.New(slog.DiscardHandler)}))
	defer func() { rig.RequireNoError(throng.Close()) }()
	_, _, err := throng.Put(ctx, "menu", wire.RankingSettings{Weights: weights})
	rig.RequireNoError(err)
	count := func(items []string) {
		events := make([]domain.Event, len(items))
		for i, item := range items {
			events[i] = domain.Event{Item: item, Kind: "view", Count: 1, At: domain.NoTimestamp}
		}
		rig.RequireNoError(throng.RecordEvents(ctx, "menu", events, ""))
	}
	count(all)
	rig.RequireNoError(throng.WriteBack(ctx))

	location.Name = "peer"
	db := rig.Must(storage.Connect(ctx, location))
	defer func() { rig.RequireNoError(db.Close()) }()
	runTransaction(db, func(tx database.Tx) {
		rig.RequireNoError(tx.Run(database.Statement{SQL: db.TranslateSchema(
			`CREATE TABLE counts (item TEXT PRIMARY KEY, today INTEGER NOT NULL, total INTEGER NOT NULL) STRICT, WITHOUT ROWID`)}))
		table, zeros := &database.Table{Name: "counts", Key: []string{"item"}, Values: []string{"today", "total"}}, make([]int64, items)
		rig.RequireNoError(tx.Run(db.ChangeStatement(database.Insert, table, []database.Column{all, zeros, zeros})))
	})

	side := func(name string, calls int, prepare, write func(items []string)) rig.Side {
		return rig.Side{Name: name, Run: func() rig.Measurement {
			times := make([]time.Duration, calls)
			var total time.Duration
			for i := range times {
				items := changed()
				prepare(items)
				times[i] = rig.MeasureDuration(func() { write(items) })
				total += times[i]
			}
			slices.Sort(times)
			return rig.Measurement{Rate: float64(calls) / total.Seconds(), P50: times[calls/2], P99: times[calls*99/100]}
		}}
	}
	nothing := func([]string) {}
	r.Compare(fmt.Sprintf("Writing back 1,000 changed items of %s, %s", rig.FormatCount(float64(items)), name),
		// Enough write-backs that the rate includes compactions, which only some of them trigger.
		side("Throng", 300, count, func([]string) { rig.RequireNoError(throng.WriteBack(ctx)) }),
		side("A read and an update each, a commit each", 1, nothing, func(items []string) {
			for _, item := range items {
				runTransaction(db, func(tx database.Tx) { readAndUpdate(tx, item) })
			}
		}),
		side("A read and an update each, one commit", 21, nothing, func(items []string) {
			runTransaction(db, func(tx database.Tx) {
				for _, item := range items {
					readAndUpdate(tx, item)
				}
			})
		}))
}

func runTransaction(db database.DB, fn func(database.Tx)) {
	tx := rig.Must(db.Begin(context.Background()))
	defer tx.Rollback()
	fn(tx)
	rig.RequireNoError(tx.Commit())
}

func readAndUpdate(tx database.Tx, item string) {
	var today, total int64
	rig.RequireNoError(tx.Run(database.Statement{
		SQL: `SELECT today, total FROM counts WHERE item = $1`, Args: []any{item},
		Scan: func(row database.Row) { today, total = row.Int(0), row.Int(1) },
	}))
	rig.RequireNoError(tx.Run(database.Statement{SQL: `UPDATE counts SET today = $2, total = $3 WHERE item = $1`, Args: []any{item, today + 1, total + 1}}))
}

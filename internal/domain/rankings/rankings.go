// Package rankings counts weighted events and ranks items by day, week, month, all time and trend.
//
// The events of one commit are summed (events_command.go) and appended to the counterstore, so an acknowledged event
// is durable. A board holds the ranked items of one group and period in memory (board.go). It is loaded from the
// counterstore on first use, and then updated by each commit (board_cache.go).
package rankings

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	writeBackInterval = 2 * time.Second
	cleanupInterval   = 10 * time.Second
)

//go:embed migrations/*.sql
var migrations embed.FS

// Rankings is the rankings domain.
type Rankings struct {
	store              *storage.Store
	journal            *journal.Journal
	rankings           *journal.Table[string, rankingRow]
	counters           *counterstore.Store
	items              *journal.Table[itemKey, itemRow]
	idempotencyRecords *journal.Table[idempotencyKey, idempotencyRecord]

	boards        *journal.Cache[*boardSubscription, board]
	subscriptions map[int64]subscriptionsByGroup // by ranking number

	writeBackSeconds prometheus.Histogram
}

// Open opens the domain.
func Open(ctx context.Context, config storage.Config) (*Rankings, error) {
	return open(ctx, config, true)
}

// OpenWithoutBackgroundTasks is Open for a caller that runs WriteBack itself.
func OpenWithoutBackgroundTasks(ctx context.Context, config storage.Config) (*Rankings, error) {
	return open(ctx, config, false)
}

func open(ctx context.Context, config storage.Config, hasBackgroundTasks bool) (*Rankings, error) {
	store, err := storage.Open(ctx, "rankings", migrations, config)
	if err != nil {
		return nil, err
	}
	r := &Rankings{store: store, journal: store.Journal}
	r.declareTables(store.Journal)
	r.declareBoardCache()
	r.writeBackSeconds = store.Metrics.NewHistogram(prometheus.HistogramOpts{
		Name: "throng_rankings_write_back_seconds", Help: "Time to merge one round of pending counts into pages.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 8)})
	store.Metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "throng_rankings_backlog_bytes", Help: "Counts that are committed and not yet written back.",
	}, r.counters.QueryBacklogBytes)
	if hasBackgroundTasks {
		r.counters.RequestFlush = store.Scheduler.SchedulePeriodicTask(writeBackInterval, "write back counts", r.WriteBack)
		store.Scheduler.SchedulePeriodicTask(cleanupInterval, "purge deleted rankings and expired keys", r.runCleanup)
	}
	r.journal.Start()
	return r, nil
}

// WriteBack flushes one round of pending rows into pages, for each ranking that has any.
func (r *Rankings) WriteBack(ctx context.Context) error {
	unflushed, err := r.counters.ListUnflushed(ctx)
	for _, row := range unflushed {
		if ctx.Err() != nil {
			break
		}
		timer := prometheus.NewTimer(r.writeBackSeconds)
		err = errors.Join(err, r.counters.Flush(ctx, row.Key, row.Value)) // one failure must not block other rankings
		timer.ObserveDuration()
	}
	return err
}

// Close finishes queued writes and disconnects. Pending rows are durable, and are flushed after the next start.
func (r *Rankings) Close() error { return r.store.Close() }

// CheckQueueCapacity returns an error while the write queue is full.
func (r *Rankings) CheckQueueCapacity() error { return r.journal.CheckQueueCapacity() }

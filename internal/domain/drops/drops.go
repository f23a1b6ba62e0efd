// Package drops allocates a limited number of units to users in commit order.
//
// It guarantees that held and redeemed claims never exceed a drop's quantity, that a user has at most one live claim
// in a drop, that positions follow commit order without gaps, and that every result, including a rejection, is
// linearizable.
//
// To follow a claim, start at Drops.Claim. Every write first expires its drop's due claims and promotes waiting ones
// (processDueClaims); a periodic task does the same for idle drops.
package drops

import (
	"context"
	"embed"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/journal"
)

//go:embed migrations/*.sql
var migrations embed.FS

var (
	errDropNotFound    = problem.NotFound("no drop has this id; create it with PUT /v1/drops/{drop}")
	errClaimNotFound   = problem.NotFound("this drop has no such claim")
	errNotOpen         = problem.Conflict("not_open", "this drop has not opened; retry at its opens_at")
	errClosed          = problem.Conflict("closed", "this drop has closed")
	errSoldOut         = problem.Conflict("sold_out", "every unit is claimed")
	errAlreadyRedeemed = problem.Conflict("already_redeemed",
		"this claim is redeemed; only a refund with that redemption's reference reverses it")
	errExpirationBacklog = problem.Overloaded(
		"this drop has a backlog of claims to expire or promote; nothing was changed, so retry the request")
)

// Drops is the drops domain.
type Drops struct {
	store   *storage.Store
	journal *journal.Journal
	tables
	caches
}

// Open opens the domain's storage and starts its periodic tasks.
func Open(ctx context.Context, config storage.Config) (*Drops, error) {
	store, err := storage.Open(ctx, "drops", migrations, config)
	if err != nil {
		return nil, err
	}
	d := &Drops{store: store, journal: store.Journal, tables: declareTables(store.Journal)}
	d.declareCaches()
	d.triggerFilterLoad = store.Scheduler.SchedulePeriodicTask(time.Minute, "load a claimant filter", d.loadRequestedFilter)
	d.journal.Start()
	store.Scheduler.SchedulePeriodicTask(100*time.Millisecond, "process due claims", d.processDueDrops)
	store.Scheduler.SchedulePeriodicTask(time.Minute, "purge old changes and deleted drops", d.runCleanup)
	return d, nil
}

// Close commits the queued writes and disconnects.
func (d *Drops) Close() error { return d.store.Close() }

// CheckQueueCapacity returns an error while the write queue is full.
func (d *Drops) CheckQueueCapacity() error { return d.journal.CheckQueueCapacity() }

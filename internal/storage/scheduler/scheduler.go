// Package scheduler runs a domain's periodic background tasks.
package scheduler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/throng/throng/internal/problem"
)

// Scheduler runs each task on its own goroutine.
type Scheduler struct {
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// New returns a Scheduler that logs failed tasks to log.
func New(log *slog.Logger) *Scheduler {
	s := &Scheduler{log: log}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// SchedulePeriodicTask runs task repeatedly until Stop, and waits for interval before each run. Calling trigger
// ends the current or next wait. Every node runs every task, so task must be idempotent.
func (s *Scheduler) SchedulePeriodicTask(interval time.Duration, name string, task func(context.Context) error) (trigger func()) {
	triggered := make(chan struct{}, 1)
	s.workers.Go(func() {
		for {
			select {
			case <-s.ctx.Done():
			case <-triggered:
			case <-time.After(interval):
			}
			if s.ctx.Err() != nil {
				return
			}
			// The journal logs why it is unavailable (an outage or a newer schema version), so tasks do not repeat that.
			if err := task(s.ctx); err != nil && s.ctx.Err() == nil && problem.CodeOf(err) != problem.CodeUnavailable {
				s.log.Warn("background task failed and will be retried", "task", name, "error", err)
			}
		}
	})
	return func() {
		select {
		case triggered <- struct{}{}:
		default:
		}
	}
}

// Stop cancels the context of all tasks and waits until they have returned.
func (s *Scheduler) Stop() {
	s.cancel()
	s.workers.Wait()
}

package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throng/throng/internal/problem"
)

func TestTaskRunsAfterEachIntervalAndOnTrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := New(slog.New(slog.DiscardHandler)), time.Now()
		var startSeconds []float64
		trigger := s.SchedulePeriodicTask(10*time.Second, "task", func(context.Context) error {
			startSeconds = append(startSeconds, time.Since(start).Seconds())
			time.Sleep(2 * time.Second)
			return nil
		})
		time.Sleep(25 * time.Second)
		trigger() // during a wait
		time.Sleep(time.Second)
		trigger() // twice during a run, which causes one more run
		trigger()
		time.Sleep(20 * time.Second)
		s.Stop()
		expected := []float64{10, 22, 25, 27, 39}
		if !slices.Equal(startSeconds, expected) {
			t.Fatalf("start times in seconds: expected %v, got %v", expected, startSeconds)
		}
	})
}

func TestStopBlocksUntilCanceledTaskReturnsAndNoRunFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 20 { // select chooses at random between the cancellation and a pending trigger
			s, finishedCount := New(slog.New(slog.DiscardHandler)), 0
			trigger := s.SchedulePeriodicTask(time.Second, "task", func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(time.Second)
				finishedCount++
				return nil
			})
			time.Sleep(2 * time.Second)
			trigger()
			s.Stop()
			if finishedCount != 1 {
				t.Fatalf("finished runs: expected 1, got %d", finishedCount)
			}
		}
	})
}

func TestFailureIsLoggedUnlessCausedByOutageOrCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := New(slog.New(slog.NewTextHandler(&log, nil)))
		s.SchedulePeriodicTask(2*time.Second, "failing", func(context.Context) error { return errors.New("bug") })
		s.SchedulePeriodicTask(2*time.Second, "outage", func(context.Context) error {
			return fmt.Errorf("wrapped: %w", problem.Unavailable("the database is unreachable"))
		})
		s.SchedulePeriodicTask(2*time.Second, "canceled", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		time.Sleep(5 * time.Second)
		s.Stop()
		if strings.Count(log.String(), "\n") != 2 || strings.Count(log.String(), "task=failing error=bug") != 2 {
			t.Fatalf("expected only 2 lines for the failing task, got %q", log.String())
		}
	})
}

package journal_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
)

func TestCloseWaitsForBackgroundTasksBeforeClosingDatabase(t *testing.T) {
	config, h, log := testkit.NewSQLiteConfig(t), &hookedDB{}, &logBuffer{}
	config.Log = slog.New(slog.NewTextHandler(log, nil))
	b := openBank(t, h.installHooks(config))
	events, started := make(chan string, 2), make(chan struct{})
	h.beforeClose = func() { events <- "database closed" }
	var once sync.Once
	b.store.Scheduler.SchedulePeriodicTask(time.Millisecond, "slow task", func(ctx context.Context) (err error) {
		once.Do(func() {
			close(started)
			<-ctx.Done()
			time.Sleep(100 * time.Millisecond) // long enough for a Close that does not wait to reach the database
			err = b.Query(ctx)
			events <- "task returned"
		})
		return err
	})
	<-started
	b.close()
	expectEqual(t, "first event", "task returned", <-events)
	expectEqual(t, "log lines", 0, log.countOccurrences("\n"))
	expectErrorCode(t, "unavailable", b.deposit("a", 1))
}

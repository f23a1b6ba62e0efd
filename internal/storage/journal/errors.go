package journal

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
)

var (
	errQueueFull   = problem.Overloaded("too many writes are queued; nothing was changed, so retry shortly")
	errReadsBusy   = problem.Overloaded("too many reads are waiting for the database; retry shortly")
	errUnavailable = problem.Unavailable("the database is unreachable; nothing was changed, so retry shortly")
	errDiskFull    = problem.Unavailable("the database's disk is full; nothing was changed, so free disk space and retry")
	errClosing     = problem.Unavailable("this node is shutting down; nothing was changed, so retry")

	errOutcomeUnknown = problem.OutcomeUnknown("the database did not confirm this write in time; it may have been " +
		"committed. A retry is safe, unless the write has a post without an id or events without an idempotency key")

	errPanicked = errors.New("panic")
)

// isPermanentError reports whether err is caused by Throng's own code or data, so that a retry cannot succeed.
func isPermanentError(err error) bool {
	return errors.Is(err, database.ErrRejected) || errors.Is(err, errPanicked)
}

// toAPIError maps a database error to an error for clients. The cause can contain host names, so it is only logged.
func (j *Journal) toAPIError(err error) error {
	switch {
	case err == nil || isPermanentError(err) || problem.CodeOf(err) != "":
		return err
	case errors.Is(err, database.ErrBusy):
		return errReadsBusy
	case !j.follower.isUnreachable.Load() && j.ctx.Err() == nil:
		j.metrics.errorLogLimiter.Do(func() { j.config.Log.Error("a database query failed", "error", err) })
	}
	if errors.Is(err, database.ErrDiskFull) {
		return errDiskFull
	}
	return errUnavailable
}

// recoverToError converts a panic in a domain's code to *err. It must be deferred directly.
func recoverToError(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *txAbort:
		*err = cause.err
	default:
		*err = fmt.Errorf("%w: %v\n%s", errPanicked, cause, debug.Stack())
	}
}

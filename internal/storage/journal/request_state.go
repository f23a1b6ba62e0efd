package journal

import (
	"context"
	"time"
)

// RequestState is the state of one request across all journals. A context can hold it under RequestStateKey.
type RequestState struct {
	// Staleness is the age of the data, if a read was served from the caches while the database was unreachable.
	Staleness *time.Duration
	// WaitTime is the time that the request's reads have waited for the database since its last write.
	WaitTime time.Duration
}

// RequestStateKey is the context key of a *RequestState.
type RequestStateKey struct{}

func getRequestState(ctx context.Context) *RequestState {
	if state, ok := ctx.Value(RequestStateKey{}).(*RequestState); ok {
		return state
	}
	return &RequestState{}
}

func recordWaitTime(ctx context.Context, start time.Time) {
	getRequestState(ctx).WaitTime += time.Since(start)
}

// getRemainingTimeout returns DatabaseTimeout minus the time that this request has waited for reads, and at least
// DatabaseTimeout/8. It resets the request's wait time.
func (j *Journal) getRemainingTimeout(ctx context.Context) time.Duration {
	state := getRequestState(ctx)
	remaining := max(j.config.DatabaseTimeout-state.WaitTime, j.config.DatabaseTimeout/8)
	state.WaitTime = 0
	return remaining
}

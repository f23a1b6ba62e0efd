package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// transportError means that the response was missing or truncated, so the request may have been executed.
type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

func isRetryable(err error, repeatable bool) bool {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		switch {
		case apiErr.Status == http.StatusTooManyRequests, apiErr.Code == ErrOverloaded, apiErr.Code == ErrUnavailable:
			return true // the server did not execute the request
		case apiErr.Status >= http.StatusBadGateway && apiErr.Status <= http.StatusGatewayTimeout:
			return repeatable
		}
		return false
	}
	if netErr, ok := errors.AsType[*net.OpError](err); ok && netErr.Op == "dial" {
		return true
	}
	_, isTransportError := errors.AsType[transportError](err)
	return isTransportError && repeatable
}

const (
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = time.Minute
)

// waitBeforeRetry sleeps for an exponential backoff, or for the Retry-After of cause if that is longer. It returns
// false without sleeping if the delay exceeds maxBackoff or ctx's deadline, and as soon as ctx is canceled.
func waitBeforeRetry(ctx context.Context, attempt int, cause error) bool {
	wait := initialBackoff << min(attempt, 6)
	if apiErr, ok := errors.AsType[*Error](cause); ok {
		wait = max(wait, apiErr.RetryAfter)
	}
	if wait > maxBackoff {
		return false
	}
	wait += rand.N(wait / 4) // jitter, so that clients rejected at the same time do not retry at the same time
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

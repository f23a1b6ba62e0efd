package client

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/throng/throng/wire"
)

// Code is the stable identifier of an API error. Test for one with errors.Is(err, client.ErrSoldOut).
type Code string

func (c Code) Error() string { return string(c) }

// The error codes of the API.
const (
	ErrMalformed      Code = "malformed"
	ErrUnauthorized   Code = "unauthorized"
	ErrForbidden      Code = "forbidden"
	ErrNotFound       Code = "not_found"
	ErrTooLarge       Code = "too_large"
	ErrInvalid        Code = "invalid"
	ErrRateLimited    Code = "rate_limited"
	ErrOverloaded     Code = "overloaded"
	ErrUnavailable    Code = "unavailable"
	ErrOutcomeUnknown Code = "outcome_unknown"

	ErrTooManyFollows Code = "too_many_follows"
	ErrTooManyMutes   Code = "too_many_mutes"
	ErrTooManyBlocks  Code = "too_many_blocks"
	ErrTooManyStories Code = "too_many_stories"
	ErrBlocked        Code = "blocked"
	ErrIDTaken        Code = "id_taken"
	ErrDeleted        Code = "deleted"

	ErrNotOpen              Code = "not_open"
	ErrClosed               Code = "closed"
	ErrSoldOut              Code = "sold_out"
	ErrNotHeld              Code = "not_held"
	ErrAlreadyRedeemed      Code = "already_redeemed"
	ErrNotRedeemed          Code = "not_redeemed"
	ErrQuantityBelowClaimed Code = "quantity_below_claimed"
	ErrHasClaims            Code = "has_claims"
	ErrExpired              Code = "expired"

	ErrFixed Code = "fixed"
)

// Error is an error response. Code is empty if the response came from a proxy instead of Throng.
type Error struct {
	Status     int
	Code       Code
	Detail     string
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%d %s)", e.Detail, e.Status, cmp.Or(string(e.Code), http.StatusText(e.Status)))
}

// Is reports whether target is the error's Code.
func (e *Error) Is(target error) bool { return e.Code == target }

// ResultError returns the error of one item of a batch, or nil if the item was applied.
func ResultError(r wire.Result) error {
	if r.Status < http.StatusBadRequest {
		return nil
	}
	return &Error{Status: r.Status, Code: Code(r.Code), Detail: r.Detail}
}

func readError(response *http.Response) error {
	var p wire.Problem
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &p) != nil || p.Code == "" {
		p = wire.Problem{Detail: "response is not a Throng error document; check the base URL and any proxy"}
	}
	e := &Error{Status: response.StatusCode, Code: Code(p.Code), Detail: p.Detail}
	retryAfter := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(retryAfter, 10, 31); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(retryAfter); err == nil {
		e.RetryAfter = time.Until(at)
	}
	return e
}

// Package problem defines the errors that are returned to API clients: a status, a stable code, and a detail that names
// the cause and the fix. Any other error is an internal server error.
package problem

import (
	"errors"
	"fmt"
	"net/http"
)

// The codes that other packages compare with.
const (
	CodeInvalid     = "invalid"
	CodeOverloaded  = "overloaded"
	CodeUnavailable = "unavailable"
)

// Error is the reason that a request was rejected.
type Error struct {
	Status int
	Code   string
	Detail string
	// Field is the path of the rejected input field, such as "hours" or "events.3.kind", if there is one.
	Field string
}

func (e *Error) Error() string { return e.Detail }

// New returns a problem whose detail is formatted as by fmt.Sprintf.
func New(status int, code, format string, args ...any) error {
	return &Error{Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid rejects a value. Use InvalidField if the detail starts with a field name.
func Invalid(format string, args ...any) error {
	return New(http.StatusUnprocessableEntity, CodeInvalid, format, args...)
}

// InvalidField rejects the value of field. The detail is field, a space and the formatted text.
func InvalidField(field, format string, args ...any) error {
	return &Error{Status: http.StatusUnprocessableEntity, Code: CodeInvalid, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

// NotFound reports that the requested resource does not exist.
func NotFound(format string, args ...any) error {
	return New(http.StatusNotFound, "not_found", format, args...)
}

// Forbidden rejects a request that lacks a permission.
func Forbidden(format string, args ...any) error {
	return New(http.StatusForbidden, "forbidden", format, args...)
}

// TooLarge rejects a body or a batch that exceeds its size limit.
func TooLarge(format string, args ...any) error {
	return New(http.StatusRequestEntityTooLarge, "too_large", format, args...)
}

// Conflict rejects a valid request that the current state does not allow.
func Conflict(code, format string, args ...any) error {
	return New(http.StatusConflict, code, format, args...)
}

// Overloaded rejects a request that can be retried when the load is lower.
func Overloaded(format string, args ...any) error {
	return New(http.StatusServiceUnavailable, CodeOverloaded, format, args...)
}

// Unavailable reports that nothing was changed because the node or its database is out of service.
func Unavailable(format string, args ...any) error {
	return New(http.StatusServiceUnavailable, CodeUnavailable, format, args...)
}

// OutcomeUnknown reports that a write may or may not have been committed.
func OutcomeUnknown(format string, args ...any) error {
	return New(http.StatusServiceUnavailable, "outcome_unknown", format, args...)
}

// CodeOf returns the Code of err, or "" if err is not a problem.
func CodeOf(err error) string { return unwrapProblem(err).Code }

// FieldOf returns the Field of err, or "" if err is not a problem.
func FieldOf(err error) string { return unwrapProblem(err).Field }

func unwrapProblem(err error) Error {
	if p, ok := errors.AsType[*Error](err); ok {
		return *p
	}
	return Error{}
}

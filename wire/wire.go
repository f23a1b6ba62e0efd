// Package wire defines the JSON types of Throng's HTTP API. The server, its OpenAPI document and
// the Go client all use these types.
//
// Optional times are omitempty, because omitzero would also omit 0001-01-01T00:00:00Z.
package wire

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
)

// The limits of one batch request.
const (
	MaxBatchItems = 10_000
	MaxBatchBytes = 16 << 20
)

// Data is the caller's own JSON object, kept as text so that no value is altered.
type Data = jsontext.Value

// Page is one page of a list.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the next page; null at the end."`
}

// Problem is the body of every error response.
type Problem struct {
	Status int    `json:"status" example:"422"`
	Title  string `json:"title" example:"Unprocessable Entity"`
	Code   string `json:"code" doc:"A stable identifier of the error." example:"invalid"`
	Detail string `json:"detail" doc:"What is wrong and how to fix it." example:"limit is 0; the minimum is 1"`
}

// Batch is the body of a batch request.
type Batch[T any] struct {
	Items []T `json:"items" maxItems:"10000"`
}

// Result is the outcome of one batch item: the status and error of the equivalent single request.
type Result struct {
	Status int    `json:"status" example:"204"`
	Code   string `json:"code,omitzero"`
	Detail string `json:"detail,omitzero"`
}

// Results is the response to a batch request: one result for each item, in order.
type Results[R any] struct {
	Results []R `json:"results"`
}

// Patch is a field of a PATCH body. Its zero value leaves the field unchanged.
type Patch[T any] struct {
	Given bool
	Value *T // nil clears the field
}

// Set returns a Patch that sets a field to v.
func Set[T any](v T) Patch[T] { return Patch[T]{Given: true, Value: &v} }

// Clear returns a Patch that clears a field.
func Clear[T any]() Patch[T] { return Patch[T]{Given: true} }

// Or returns the result of applying the patch to before. A cleared field is T's zero value.
func (p Patch[T]) Or(before T) (after T) {
	switch {
	case !p.Given:
		return before
	case p.Value != nil:
		return *p.Value
	}
	return after
}

// MarshalJSONTo writes the value, or null for a cleared field.
func (p Patch[T]) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, p.Value) }

// UnmarshalJSONFrom records that the field was present, even as null.
func (p *Patch[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	p.Given = true
	return json.UnmarshalDecode(dec, &p.Value)
}

// TokenRequest is the body that creates a token for one user.
type TokenRequest struct {
	User       string   `json:"user" example:"ada"`
	Scopes     []string `json:"scopes,omitzero" doc:"Any of read, social, post and claim:DROP. read is always granted."`
	TTLSeconds *int64   `json:"ttl_seconds,omitzero" minimum:"1" maximum:"86400" default:"3600"`
}

// Token is a bearer token for an app that sends requests directly to Throng.
type Token struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

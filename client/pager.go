package client

import (
	"context"
	"iter"
	"maps"
	"net/http"

	"github.com/throng/throng/wire"
)

// Page is one page of any list. Fields that a list does not have are empty.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the next page, or "" at the end.
	Next string `json:"next"`
	// Newer is a timeline's cursor for polling or streaming.
	Newer string `json:"newer"`
	// Period names a ranking's period.
	Period   string        `json:"period"`
	Profiles wire.Profiles `json:"profiles"`
}

// Pager is a paginated list. It sends no request until it is read, and may be read more than once.
type Pager[T any] struct {
	client   *Client
	path     []string
	query    queryParams
	maxLimit int
}

func (c *Client) newPager[T any](q queryParams, path ...string) *Pager[T] {
	return &Pager[T]{client: c, path: path, query: q, maxLimit: 1000}
}

// Page returns up to limit items from a cursor. "" is the start, and a limit of 0 is the server's default.
func (p *Pager[T]) Page(ctx context.Context, cursor string, limit int) (Page[T], error) {
	q := queryParams{}.set("cursor", cursor).set("limit", limit)
	maps.Copy(q, p.query)
	return p.client.fetchJSON[Page[T]](ctx, newRequest(http.MethodGet, p.path...).withQuery(q))
}

// All yields every item, fetching pages as they are needed. The iteration ends after an error.
func (p *Pager[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		// The page size grows, so that a loop that stops early is cheap and a long one makes few requests.
		for cursor, limit := "", 50; ; limit = min(4*limit, p.maxLimit) {
			page, err := p.Page(ctx, cursor, limit)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = page.Next
			if cursor == "" {
				return
			}
		}
	}
}

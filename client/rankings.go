package client

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/throng/throng/wire"
)

// PutRanking creates a ranking or replaces its settings.
func (c *Client) PutRanking(ctx context.Context, id string, settings wire.RankingSettings) (wire.Ranking, error) {
	return c.fetchJSON[wire.Ranking](ctx, newRequest(http.MethodPut, "rankings", id).withBody(settings))
}

// Ranking returns a ranking's settings.
func (c *Client) Ranking(ctx context.Context, id string) (wire.Ranking, error) {
	return c.fetchJSON[wire.Ranking](ctx, newRequest(http.MethodGet, "rankings", id))
}

// DeleteRanking deletes a ranking with its counts.
func (c *Client) DeleteRanking(ctx context.Context, id string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "rankings", id), nil)
}

// Rankings lists all rankings.
func (c *Client) Rankings() *Pager[wire.Ranking] { return c.newPager[wire.Ranking](nil, "rankings") }

// AddEvents records events atomically. Automatic retries do not count them twice.
func (c *Client) AddEvents(ctx context.Context, ranking string, events ...wire.Event) error {
	return c.AddEventsOnce(ctx, ranking, "", events...)
}

// AddEventsOnce is AddEvents with a caller-supplied idempotency key, such as an order's id: calls with the same key
// within 24 hours count once.
func (c *Client) AddEventsOnce(ctx context.Context, ranking, key string, events ...wire.Event) error {
	if key == "" {
		key = rand.Text()
	}
	r := newRequest(http.MethodPost, "rankings", ranking, "events").withBody(wire.Events{Events: events})
	r.Header = http.Header{"Idempotency-Key": {key}}
	return c.Do(ctx, r, nil)
}

// Board selects one of a ranking's leaderboards. Its zero value selects the current day and all groups.
type Board struct {
	// Period is day, week, month, 7d, 30d, all or trending.
	Period string
	// Date is YYYY-MM-DD, in the ranking's time zone.
	Date  string
	Group string
}

func (b Board) toQuery() queryParams {
	return queryParams{}.set("period", b.Period).set("date", b.Date).set("group", b.Group)
}

// Top lists a board's items, by descending score.
func (c *Client) Top(ranking string, board Board) *Pager[wire.RankedItem] {
	return c.newPager[wire.RankedItem](board.toQuery(), "rankings", ranking, "top")
}

// Standing returns an item's entry on a board, with up to around neighbors on each side, or ErrNotFound.
func (c *Client) Standing(ctx context.Context, ranking, item string, board Board, around int) (wire.Standing, error) {
	q := board.toQuery().set("around", around)
	return c.fetchJSON[wire.Standing](ctx, newRequest(http.MethodGet, "rankings", ranking, "items", item).withQuery(q))
}

// HistoryOptions select the periods of an item's history.
type HistoryOptions struct {
	// Period is day, week or month.
	Period string
	// From and To are YYYY-MM-DD, inclusive.
	From, To string
	Group    string
}

// History lists an item's score in each period that has events, oldest first.
func (c *Client) History(ranking, item string, options HistoryOptions) *Pager[wire.PeriodScore] {
	q := Board{Period: options.Period, Group: options.Group}.toQuery().set("from", options.From).set("to", options.To)
	return c.newPager[wire.PeriodScore](q, "rankings", ranking, "items", item, "history")
}

// PutItem sets the data that is returned with an item.
func (c *Client) PutItem(ctx context.Context, ranking, item string, data wire.Data) (wire.Item, error) {
	r := newRequest(http.MethodPut, "rankings", ranking, "items", item).withBody(wire.ItemDetails{Data: data})
	return c.fetchJSON[wire.Item](ctx, r)
}

// DeleteItem deletes an item's counts in every period.
func (c *Client) DeleteItem(ctx context.Context, ranking, item string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "rankings", ranking, "items", item), nil)
}

// DailyCounts lists a ranking's counts, each as one event at the start of its day, oldest first.
func (c *Client) DailyCounts(ranking string) *Pager[wire.Event] {
	return c.newPager[wire.Event](nil, "rankings", ranking, "counts")
}

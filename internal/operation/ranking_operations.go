package operation

import (
	"encoding/json/v2"
	"fmt"
	"reflect"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

type rankingPath struct {
	ID string `path:"id" doc:"The id of the ranking." example:"menu"`
}

type rankedItemPath struct {
	rankingPath
	Item string `path:"item" example:"latte"`
}

type groupParameter struct {
	Group string `query:"group" format:"id" doc:"Only the events of this group." example:"gangnam"`
}

type boardParameters struct {
	Period string `query:"period" default:"day" enum:"day,week,month,7d,30d,all,trending" doc:"ISO weeks; 7d and 30d end on date."`
	Date   string `query:"date" format:"date" doc:"A date in the period, in the ranking's zone. The default is today." example:"2026-01-31"`
	groupParameter
}

func (p *boardParameters) toQuery(ranking string) rankings.BoardQuery {
	return rankings.BoardQuery{Ranking: ranking, Period: p.Period, Date: p.Date, Group: p.Group}
}

func (r *registry) addBoardOperations() {
	r.add(Operation{
		ID: "getTop", Pattern: "GET /v1/rankings/{id}/top", Tag: "Rankings", Summary: "List the top items of a period",
		Description: "Equal scores share a rank and are ordered by item id. An item is listed while any of its counts is not zero.",
		Permission:  auth.RankingsRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		rankingPath
		boardParameters
		pageParameters
	}) (encoded[wire.Top], error) {
		return r.Rankings.AppendTop(c, c.borrowBuffer(), in.toQuery(in.ID), in.Cursor, in.Limit)
	})

	r.add(Operation{
		ID: "getStanding", Pattern: "GET /v1/rankings/{id}/items/{item}", Tag: "Rankings", Summary: "Get an item's rank",
		Description: "The item's entry in a period, and optionally its neighbors. Returns 404 if it has no counts in the period.",
		Permission:  auth.RankingsRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		rankedItemPath
		boardParameters
		Around *int `query:"around" minimum:"0" maximum:"1000" doc:"Also list the item with this many neighbors on each side." example:"2"`
	}) (encoded[wire.Standing], error) {
		return r.Rankings.AppendItemRank(c, c.borrowBuffer(), in.toQuery(in.ID), in.Item, in.Around)
	})
}

func (r *registry) addRankingOperations() {
	r.add(Operation{
		ID: "getItemHistory", Pattern: "GET /v1/rankings/{id}/items/{item}/history", Tag: "Rankings",
		Summary:     "List an item's past scores",
		Description: "The full score of each period that overlaps the dates and in which the item has counts, oldest first.",
		Permission:  auth.RankingsRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		rankedItemPath
		Period string `query:"period" default:"day" enum:"day,week,month"`
		From   string `query:"from" format:"date" doc:"The first date. The default is no bound." example:"2026-01-01"`
		To     string `query:"to" format:"date" doc:"The last date. The default is no bound." example:"2026-01-31"`
		groupParameter
		pageParameters
	}) (wire.Page[wire.PeriodScore], error) {
		query := rankings.HistoryQuery{Ranking: in.ID, Item: in.Item, Group: in.Group, Period: in.Period, From: in.From, To: in.To}
		return r.Rankings.ListHistory(c, query, in.Cursor, in.Limit)
	})

	r.add(Operation{
		ID: "putItem", Pattern: "PUT /v1/rankings/{id}/items/{item}", Tag: "Rankings", Summary: "Set an item's details",
		Description: "The data, such as a name and a price, is returned with the item in every period and group.",
		Permission:  auth.RankingsWrite, Statuses: okOrCreated, ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		rankedItemPath
		Body wire.ItemDetails
	}) (wire.Item, error) {
		return c.withCreatedStatus(r.Rankings.PutItem(c, in.ID, in.Item, in.Body.Data))
	})

	r.add(Operation{
		ID: "deleteItem", Pattern: "DELETE /v1/rankings/{id}/items/{item}", Tag: "Rankings", Summary: "Delete an item",
		Description: "Deletes its details, and its counts in every period and group. Later events count from zero.",
		Permission:  auth.RankingsWrite,
	}, func(c *Context, in *rankedItemPath) (noContent, error) {
		return noContent{}, r.Rankings.DeleteItem(c, in.ID, in.Item)
	})

	r.add(Operation{
		ID: "putRanking", Pattern: "PUT /v1/rankings/{id}", Tag: "Rankings", Summary: "Create a ranking or replace its settings",
		Description: "New weights also apply to past periods. The time zone and the half-life cannot change after the first event.",
		Permission:  auth.RankingsWrite, Statuses: okOrCreated, ErrorCodes: map[int]string{409: "fixed"},
	}, func(c *Context, in *struct {
		rankingPath
		Body settingsBody
	}) (wire.Ranking, error) {
		return c.withCreatedStatus(r.Rankings.Put(c, in.ID, in.Body.RankingSettings))
	})

	r.add(Operation{
		ID: "getRanking", Pattern: "GET /v1/rankings/{id}", Tag: "Rankings", Summary: "Get a ranking's settings",
		Description: "Its weights, time zone and half-life.",
		Permission:  auth.RankingsRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *rankingPath) (wire.Ranking, error) { return r.Rankings.Get(c, in.ID) })

	r.add(Operation{
		ID: "listRankings", Pattern: "GET /v1/rankings", Tag: "Rankings", Summary: "List all rankings",
		Description: "Ordered by id.", Permission: auth.RankingsRead.OrToken(auth.AnyReader),
	}, func(c *Context, in *pageParameters) (wire.Page[wire.Ranking], error) {
		return r.Rankings.List(c, in.Cursor, in.Limit)
	})

	r.add(Operation{
		ID: "deleteRanking", Pattern: "DELETE /v1/rankings/{id}", Tag: "Rankings", Summary: "Delete a ranking",
		Description: "Deletes its counts, item details and idempotency keys. The id can be reused immediately.",
		Permission:  auth.RankingsWrite,
	}, func(c *Context, in *rankingPath) (noContent, error) { return noContent{}, r.Rankings.Delete(c, in.ID) })
}

// settingsBody is a wire.RankingSettings that rejects a null weight, which would otherwise be decoded as 0.
type settingsBody struct{ wire.RankingSettings }

func (settingsBody) wireType() reflect.Type { return reflect.TypeFor[wire.RankingSettings]() }

func (b *settingsBody) decodeBody(body []byte) error {
	if err := decodeObject(body, &b.RankingSettings); err != nil {
		return err
	}
	var nullable struct {
		Weights map[string]*int64 `json:"weights"`
	}
	err := json.Unmarshal(body, &nullable)
	for kind, weight := range nullable.Weights {
		if weight == nil {
			return problem.InvalidField(fmt.Sprintf("weights.%.128s", kind), "is null; give an integer, or omit the kind")
		}
	}
	return err
}

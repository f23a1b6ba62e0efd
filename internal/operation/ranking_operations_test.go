package operation_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

const menuPath = "/v1/rankings/menu"

// menuRanking is a client of a server that has the ranking "menu".
type menuRanking struct{ testkit.API }

func createMenuRanking(api testkit.API, settings string) menuRanking {
	api.T.Helper()
	api.Request("PUT", menuPath, `{"weights": {"view": 1, "order": 5}`+settings+`}`).ExpectStatus(201)
	return menuRanking{api}
}

func (m menuRanking) sendEvents(events string, headers ...string) testkit.Response {
	m.T.Helper()
	return m.Request("POST", menuPath+"/events", `{"events": [`+events+`]}`, headers...)
}

func (m menuRanking) expectBody(path, expected string) {
	m.T.Helper()
	if got := string(m.Request("GET", menuPath+path, nil).ExpectStatus(200).Body); got != expected {
		m.T.Fatalf("%s:\nexpected %s\n     got %s", path, expected, got)
	}
}

// expectTop compares a board with a text such as "2025-01 1:a=5 2:b=3".
func (m menuRanking) expectTop(query, expected string) {
	m.T.Helper()
	top := testkit.Decode[wire.Top](m.Request("GET", menuPath+"/top?"+query, nil).ExpectStatus(200))
	if got := top.Period + formatRankedItems(top.Items); got != expected {
		m.T.Fatalf("top?%s: expected %q, got %q", query, expected, got)
	}
}

func formatRankedItems(items []wire.RankedItem) (text string) {
	for _, e := range items {
		text += fmt.Sprintf(" %d:%s=%.0f", e.Rank, e.Item, e.Score)
	}
	return text
}

func TestRankingResponsesMatchDocumentedFormat(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		m := createMenuRanking(servertest.Start(t, config), "")
		m.expectBody("", `{"id":"menu","weights":{"order":5,"view":1},"time_zone":"UTC","half_life_hours":6}`)
		accepted := m.sendEvents(`{"item": "라떼/\"L\"", "kind": "order", "count": 2, "at": "2025-01-01T10:00:00Z", "group": "g"},
			{"item": "라떼/\"L\"", "kind": "view", "at": "2025-01-01T10:00:00Z"}, {"item": "tea", "kind": "view", "at": "2024-12-26T00:00:00Z"}`)
		if string(accepted.ExpectStatus(200).Body) != `{"accepted":3}` {
			t.Fatalf("expected 3 accepted events, got %s", accepted.Body)
		}
		latte := "/items/" + url.PathEscape(`라떼/"L"`)
		m.Request("PUT", menuPath+latte, `{"data": {"price": 1}}`).ExpectStatus(201)
		m.Request("PUT", menuPath+latte, `{"data": {"price": 4.50}}`).ExpectStatus(200)

		const first = `"rank":1,"item":"라떼/\"L\"","score":11,"counts":{"order":2,"view":1},"data":{"price":4.50}`
		const second = `"rank":2,"item":"tea","score":1,"counts":{"view":1}`
		m.expectBody("/top?period=7d&date=2025-01-01", `{"period":"2024-12-26/2025-01-01","items":[{`+first+`},{`+second+`}],"next":null}`)
		m.expectBody("/top?date=2020-02-29", `{"period":"2020-02-29","items":[],"next":null}`)
		m.expectBody(latte+"?period=all", `{"period":"all",`+first+`}`)
		m.expectBody("/items/tea?period=all&around=1", `{"period":"all",`+second+`,"around":[{`+first+`},{`+second+`}]}`)
		m.expectBody(latte+"/history?period=month&group=g", `{"items":[{"period":"2025-01","score":10,"counts":{"order":2}}],"next":null}`)
		m.expectBody("/items/nothing/history", `{"items":[],"next":null}`)
		m.expectTop("period=all&group=g", `all 1:라떼/"L"=10`)
		m.Request("GET", menuPath+"/items/tea?date=2025-01-01", nil).ExpectProblem(404, "not_found")

		m.Request("DELETE", menuPath+latte, nil).ExpectStatus(204)
		m.sendEvents(`{"item": "라떼/\"L\"", "kind": "view", "count": -1}`).ExpectStatus(200)
		m.expectBody(latte+"?period=all", `{"period":"all","rank":2,"item":"라떼/\"L\"","score":-1,"counts":{"view":-1}}`)

		m.Request("DELETE", menuPath, nil).ExpectStatus(204)
		m.Request("DELETE", menuPath, nil).ExpectStatus(204)
		m.Request("DELETE", menuPath+"/items/tea", nil).ExpectStatus(204)
		for _, path := range []string{"", "/top", "/counts", "/items/tea", "/items/tea/history"} {
			m.Request("GET", menuPath+path, nil).ExpectProblem(404, "not_found")
		}
		m.sendEvents(`{"item": "tea", "kind": "view"}`).ExpectProblem(404, "not_found")
		m.Request("PUT", menuPath+"/items/tea", `{"data": {}}`).ExpectProblem(404, "not_found")
		createMenuRanking(m.API, "").expectTop("period=all", "all")
	})
}

func TestRankingTiesPaginateAcrossRestart(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		server := testkit.StartServer(t, config)
		m := createMenuRanking(server.API, "")
		m.sendEvents(`{"item": "c", "kind": "view", "count": 3}, {"item": "b", "kind": "order"}, {"item": "a", "kind": "view", "count": 5}`).ExpectStatus(200)
		var pagedItems, lookedUpItems []wire.RankedItem
		for next := new(""); next != nil; {
			top := testkit.Decode[wire.Top](m.Request("GET", menuPath+"/top?period=all&limit=1&cursor="+*next, nil).ExpectStatus(200))
			server.Kill()
			server.Start()
			standing := testkit.Decode[wire.Standing](m.Request("GET", menuPath+"/items/"+top.Items[0].Item+"?period=all",
				nil).ExpectStatus(200))
			pagedItems, lookedUpItems, next = append(pagedItems, top.Items...), append(lookedUpItems, standing.RankedItem), top.Next
		}
		if expected := " 1:a=5 1:b=5 3:c=3"; formatRankedItems(pagedItems) != expected || formatRankedItems(lookedUpItems) != expected {
			t.Fatalf("expected%s, got%s from pages and%s from lookups", expected, formatRankedItems(pagedItems),
				formatRankedItems(lookedUpItems))
		}
	})
}

func TestRankingPeriodsUseItsTimeZone(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.Clock = func() time.Time { return time.Date(2027, 1, 1, 15, 0, 0, 0, time.UTC) }
	m := createMenuRanking(servertest.Start(t, config), `, "time_zone": "Asia/Seoul"`)
	sendViewAt := func(item, at string) {
		m.sendEvents(fmt.Sprintf(`{"item": %q, "kind": "view", "at": %q}`, item, at)).ExpectStatus(200)
	}
	sendViewAt("january", "2025-01-31T14:59:59Z")
	sendViewAt("february", "2025-01-31T15:00:00Z")
	sendViewAt("early", "2024-12-30T00:00:00+09:00")
	sendViewAt("late", "2027-01-01T00:00:00+09:00")
	m.sendEvents(`{"item": "now", "kind": "view"}`).ExpectStatus(200)
	m.expectTop("period=month&date=2025-01-01", "2025-01 1:january=1")
	m.expectTop("period=month&date=2025-02-28", "2025-02 1:february=1")
	m.expectTop("period=week&date=2024-12-30", "2025-W01 1:early=1")
	m.expectTop("period=week&date=2027-01-01", "2026-W53 1:late=1 1:now=1")
	m.expectTop("", "2027-01-02 1:now=1")

	m.Request("DELETE", menuPath, nil).ExpectStatus(204)
	createMenuRanking(m.API, `, "time_zone": "America/Santiago"`)
	sendViewAt("before", "2026-09-06T03:59:59Z")
	sendViewAt("first", "2026-09-06T04:00:00Z")
	sendViewAt("last", "2026-09-07T02:59:59Z")
	sendViewAt("after", "2026-09-07T03:00:00Z")
	m.expectTop("date=2026-09-06", "2026-09-06 1:first=1 1:last=1")
	m.expectBody("/counts", `{"items":[`+
		`{"item":"before","kind":"view","count":1,"at":"2026-09-05T04:00:00Z"},{"item":"first","kind":"view","count":1,"at":"2026-09-06T04:00:00Z"},`+
		`{"item":"last","kind":"view","count":1,"at":"2026-09-06T04:00:00Z"},{"item":"after","kind":"view","count":1,"at":"2026-09-07T03:00:00Z"}],"next":null}`)
}

func TestIdempotencyKeyCountsOnceOnAnyNode(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	one, other := createMenuRanking(servertest.Start(t, config), ""), menuRanking{servertest.Start(t, config)}
	first := one.sendEvents(`{"item": "a", "kind": "order"}`, "Idempotency-Key", "k").ExpectStatus(200)
	other.Request("PUT", menuPath, `{"weights": {"view": 1}}`).ExpectStatus(200)
	retry := other.sendEvents(`{"kind":"order","item":"a"}`, "Idempotency-Key", "k").ExpectStatus(200)
	if string(retry.Body) != string(first.Body) {
		t.Fatalf("retry: expected %s, got %s", first.Body, retry.Body)
	}
	other.sendEvents(`{"item": "a", "kind": "view"}`, "Idempotency-Key", "k").ExpectProblem(422, "invalid")
	one.sendEvents(`{"item": "a", "kind": "order"}`, "Idempotency-Key", "rejected").ExpectProblem(422, "invalid")
	one.sendEvents(`{"item": "a", "kind": "view"}`, "Idempotency-Key", "rejected").ExpectStatus(200)
	one.expectBody("/items/a?period=all", `{"period":"all","rank":1,"item":"a","score":1,"counts":{"order":1,"view":1}}`)
}

func TestInvalidRankingRequestNamesCauseAndChangesNothing(t *testing.T) {
	m := createMenuRanking(servertest.Start(t, testkit.NewSQLiteConfig(t)), "")
	m.Request("PUT", menuPath, `{"weights": {"view": 1, "order": 5}, "half_life_hours": 1.5}`).ExpectStatus(200)
	const good = `{"item": "a", "kind": "view"}`
	m.sendEvents(good + `, {"item": "b", "kind": "view", "count": 9007199254740000}`).ExpectStatus(200)
	m.sendEvents("").ExpectStatus(200)
	expectInvalid := func(response testkit.Response, cause string) {
		t.Helper()
		if p := response.ExpectProblem(422, "invalid"); !strings.Contains(p.Detail, cause) {
			t.Errorf("expected a detail that contains %s, got %q", cause, p.Detail)
		}
	}
	for event, cause := range map[string]string{
		`{"kind": "view"}`:                                             "events.1.item",
		`{"item": "..", "kind": "view"}`:                               "events.1.item",
		`{"item": "a", "kind": "click"}`:                               "events.1.kind",
		`{"item": "a", "kind": "view", "group": ""}`:                   "events.1.group",
		`{"item": "a", "kind": "view", "count": 1.5}`:                  "events.1.count",
		`{"item": "a", "kind": "view", "count": 992}`:                  "2^53",
		`{"item": "a", "kind": "order", "count": 199}`:                 "2^53",
		`{"item": "a", "kind": "view", "count": -9223372036854775808}`: "2^53",
		`{"item": "a", "kind": "view", "at": "2025-01-01"}`:            "events.1.at",
		`{"item": "a", "kind": "view", "at": "9999-01-01T00:00:00Z"}`:  "events.1.at",
		`{"item": "a", "kind": "view", "weight": 2}`:                   "events.1.weight",
	} {
		expectInvalid(m.sendEvents(good+","+event), cause)
	}
	expectInvalid(m.Request("POST", menuPath+"/events", `{}`), "events")
	expectInvalid(m.sendEvents(good, "Idempotency-Key", strings.Repeat("k", 256)), "Idempotency-Key")
	m.sendEvents(good+",").ExpectProblem(400, "malformed")
	m.sendEvents(strings.Repeat(good+",", wire.MaxBatchItems)+good).ExpectProblem(413, "too_large")

	for settings, cause := range map[string]string{
		`{}`:                       "weights",
		`{"weights": {"": 1}}`:     "weights",
		`{"weights": {"v": -1}}`:   "weights.v",
		`{"weights": {"v": 0.5}}`:  "weights.v",
		`{"weights": {"v": null}}`: "weights.v",
		`{"weights": {"view": 2}, "half_life_hours": 1.5}`: "2^53",
		`{"weights": {"v": 1}, "time_zone": "Local"}`:      "time_zone",
		`{"weights": {"v": 1}, "time_zone": "./UTC"}`:      "time_zone",
		`{"weights": {"v": 1}, "time_zone": "Mars/Base"}`:  "time_zone",
		`{"weights": {"v": 1}, "half_life_hours": 0}`:      "half_life_hours",
	} {
		expectInvalid(m.Request("PUT", menuPath, settings), cause)
	}
	m.Request("PUT", menuPath, `{"weights": {"view": 1}}`).ExpectProblem(409, "fixed")
	m.Request("PUT", menuPath, `{"weights": {"view": 1}, "half_life_hours": 1.5, "time_zone": "Asia/Seoul"}`).ExpectProblem(409, "fixed")

	next := *testkit.Decode[wire.Top](m.Request("GET", menuPath+"/top?period=30d&limit=1", nil).ExpectStatus(200)).Next
	for path, cause := range map[string]string{
		"/top?period=year": "period", "/top?date=2025-02-30": "date", "/top?date=": "date", "/top?group=": "group",
		"/top?period=all&cursor=" + next: "cursor", "/top?period=30d&date=2020-01-01&cursor=" + next: "cursor",
		"/counts?cursor=" + next: "cursor",
		"/items/a?around=-1":     "around", "/items/a/history?period=all": "period", "/items/a/history?from=2025-02-01&to=2025-01-01": "from",
	} {
		expectInvalid(m.Request("GET", menuPath+path, nil), cause)
	}
	expectInvalid(m.Request("PUT", menuPath+"/items/a", `{"data": [1]}`), "data")
	m.expectTop("period=all", "all 1:b=9007199254740000 2:a=1")
}

func TestUserTokensOnlyReadRankings(t *testing.T) {
	m := createMenuRanking(servertest.Start(t, testkit.NewSQLiteConfig(t)), "")
	m.sendEvents(`{"item": "a", "kind": "view"}`).ExpectStatus(200)
	m.Key = testkit.Decode[wire.Token](m.Request("POST", "/v1/tokens",
		`{"user": "ada", "scopes": ["social", "post"]}`).ExpectStatus(201)).Token
	for _, path := range []string{"/v1/rankings", menuPath, menuPath + "/top", menuPath + "/items/a?period=all",
		menuPath + "/items/a/history"} {
		m.Request("GET", path, nil).ExpectStatus(200)
	}
	for _, request := range []string{"PUT ", "DELETE ", "POST /events", "GET /counts", "PUT /items/a", "DELETE /items/a"} {
		method, path, _ := strings.Cut(request, " ")
		m.Request(method, menuPath+path, nil).ExpectProblem(403, "forbidden")
	}
}

func TestRankingsAreListedByID(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		for _, id := range []string{"b", "a", "B", "c"} {
			api.Request("PUT", "/v1/rankings/"+id, `{"weights": {"view": 0}}`).ExpectStatus(201)
		}
		var got string
		for next := new(""); next != nil; got += "|" {
			page := testkit.Decode[wire.Page[wire.Ranking]](api.Request("GET", "/v1/rankings?limit=2&cursor="+*next, nil).ExpectStatus(200))
			for _, ranking := range page.Items {
				got += ranking.ID
			}
			next = page.Next
		}
		if got != "Ba|bc|" {
			t.Fatalf("expected the pages Ba|bc|, got %s", got)
		}
	})
}

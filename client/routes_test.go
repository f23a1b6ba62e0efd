package client_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// recordingClient is a client of a real server that records the method and path of each request.
type recordingClient struct {
	*client.Client
	t        *testing.T
	requests []string
}

func (c *recordingClient) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests = append(c.requests, r.Method+" "+r.URL.EscapedPath())
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

func (c *recordingClient) requireNoError(err error) {
	c.t.Helper()
	testkit.RequireNoError(c.t, err)
}

// expectJSON returns a check that a call succeeded, and that its result, encoded as JSON, matches pattern.
func (c *recordingClient) expectJSON(pattern string) func(any, error) {
	return func(response any, err error) {
		c.t.Helper()
		c.requireNoError(err)
		text, _ := json.Marshal(response)
		if !regexp.MustCompile(pattern).Match(text) {
			c.t.Errorf("%s: expected a match of %s, got %s", c.requests[len(c.requests)-1], pattern, text)
		}
	}
}

func (c *recordingClient) expectError(code client.Code) func(any, error) {
	return func(_ any, err error) {
		c.t.Helper()
		if !errors.Is(err, code) {
			c.t.Errorf("expected %s, got %v", code, err)
		}
	}
}

func collectItems[T any](c *recordingClient, pager *client.Pager[T]) (items []T, _ error) {
	for item, err := range pager.All(c.t.Context()) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func TestEveryRouteHasAWorkingMethod(t *testing.T) {
	api, c := servertest.Start(t, testkit.NewSQLiteConfig(t)), &recordingClient{t: t}
	var err error
	c.Client, err = client.New(api.URL, api.Key, client.WithHTTPClient(&http.Client{Transport: c}))
	c.requireNoError(errors.Join(err, c.Ready(t.Context())))
	c.testRelations()
	c.testPosts()
	c.testDrops()
	c.testRankings()
	c.testPlaces()

	var document struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	c.requireNoError(json.Unmarshal(api.Request("GET", "/openapi.json", nil).ExpectStatus(200).Body, &document))
	if len(document.Paths) < 30 {
		t.Fatalf("expected at least 30 OpenAPI paths, got %d", len(document.Paths))
	}
	for path, methods := range document.Paths {
		for method := range methods {
			pathPattern := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "[^/]+")
			route := regexp.MustCompile(`(?i)^` + method + " " + pathPattern + "$")
			if strings.HasPrefix(path, "/v1/") && !slices.ContainsFunc(c.requests, route.MatchString) {
				t.Errorf("no client method requested %s %s", method, path)
			}
		}
	}
}

func (c *recordingClient) testRelations() {
	ctx, profiles := c.t.Context(), client.View{Profiles: true}
	c.expectJSON(`"token":".+"`)(c.CreateToken(ctx, wire.TokenRequest{User: "ada"}))
	c.expectJSON(`"data":{"n":1}`)(c.PutUser(ctx, "b/ob", wire.Data(`{"n":1}`)))
	c.expectJSON(`"status":201`)(c.BatchUsers(ctx, []wire.UserItem{{ID: "cy", Data: wire.Data(`{}`)}}))
	c.requireNoError(c.Follow(ctx, "ada", "b/ob"))
	c.expectJSON(`"user":"b/ob"`)(c.FollowOf(ctx, "ada", "b/ob"))
	c.expectJSON(`"profiles":{"b/ob":{"n":1}}`)(c.Following("ada", profiles).Page(ctx, "", 0))
	var follows []wire.RelationItem
	for i := range 300 {
		follows = append(follows, wire.RelationItem{User: fmt.Sprint(i), Target: "0"})
	}
	results, err := c.BatchFollows(ctx, follows)
	c.requireNoError(errors.Join(err, client.ResultError(results[1])))
	c.expectError(client.ErrInvalid)(nil, client.ResultError(results[0]))
	c.requireNoError(c.Unfollow(ctx, "1", "0"))
	c.expectJSON(`^\[{"user":"299"[^{]*({[^{]*){296}{"user":"2",[^{]*$`)(collectItems(c, c.Followers("0", client.View{Viewer: "ada"})))
	c.expectJSON(`"followers":298`)(c.User(ctx, "0", "ada"))
	c.expectJSON(`"user":"ada","target":"b/ob"`)(collectItems(c, c.AllFollows()))

	other := []wire.RelationItem{{User: "ada", Target: "y"}}
	c.requireNoError(errors.Join(c.Mute(ctx, "ada", "x"), c.Mute(ctx, "ada", "z"), c.Unmute(ctx, "ada", "x")))
	c.expectJSON("204")(c.BatchMutes(ctx, other))
	c.expectJSON(`^\[{"user":"y"[^{]*{"user":"z"[^{]*$`)(collectItems(c, c.Mutes("ada", profiles)))
	c.requireNoError(errors.Join(c.Block(ctx, "ada", "x"), c.Block(ctx, "ada", "w"), c.Unblock(ctx, "ada", "x")))
	c.expectJSON("204")(c.BatchBlocks(ctx, other))
	c.expectJSON(`^\[{"user":"y"[^{]*{"user":"w"[^{]*$`)(collectItems(c, c.Blocks("ada", profiles)))
	c.expectError(client.ErrBlocked)(nil, c.Follow(ctx, "w", "ada"))
}

func (c *recordingClient) testPosts() {
	ctx, view := c.t.Context(), client.View{Viewer: "ada", Profiles: true}
	before, err := c.Timeline("ada", client.TimelineOptions{}).Page(ctx, "", 0)
	c.requireNoError(err)
	post, err := c.CreatePost(ctx, wire.NewPost{Author: "b/ob", Text: "one"})
	c.requireNoError(err)
	c.expectJSON(`201.*201`)(c.BatchPosts(ctx, []wire.PostItem{
		{NewPost: wire.NewPost{Author: "ada", Text: "re", ReplyTo: &post.ID}},
		{NewPost: wire.NewPost{ID: new("s"), Author: "b/ob", Story: true}},
	}))
	for streamed, err := range c.StreamTimeline(ctx, "ada", before.Newer) {
		c.expectJSON(`"text":"one"`)(streamed.Post, err)
		c.expectJSON(`"items":\[\]`)(c.Timeline("ada", client.TimelineOptions{}).Page(ctx, streamed.Cursor, 0))
		break
	}
	c.expectJSON(`"text":"two"`)(c.EditPost(ctx, post.ID, wire.PostPatch{Text: wire.Set("two")}))
	c.expectJSON("204")(c.BatchLikes(ctx, []wire.LikeItem{{Post: post.ID, User: "cy"}}))
	c.requireNoError(errors.Join(c.Like(ctx, post.ID, "ada"), c.Unlike(ctx, post.ID, "cy"), c.MarkSeen(ctx, "s", "ada")))
	c.expectJSON(`"likes":1,"comments":1.*"liked":true`)(c.Post(ctx, post.ID, "ada"))
	c.expectJSON(`"user":"ada"`)(collectItems(c, c.Likes(post.ID, view)))
	c.expectJSON(`"user":"ada"`)(collectItems(c, c.AllLikes()))
	c.expectJSON(`"text":"re"`)(collectItems(c, c.Comments(post.ID, view)))
	c.expectJSON(`"text":"two"`)(collectItems(c, c.Posts("b/ob", view)))
	c.expectJSON(`"two".*"re".*"story"`)(collectItems(c, c.AllPosts()))
	c.expectJSON(`"score"`)(collectItems(c, c.Timeline("ada", client.TimelineOptions{Ranked: true, Profiles: true})))
	c.expectJSON(`"author":"b/ob","unseen":0`)(collectItems(c, c.Stories("ada", client.View{Profiles: true})))
	var records []wire.UserRecord
	for record, err := range c.ExportUser(ctx, "ada") {
		c.requireNoError(err)
		records = append(records, record)
	}
	c.expectJSON(`"type":"following","user":"b/ob"`)(records, nil)
	c.requireNoError(errors.Join(c.DeletePost(ctx, post.ID), c.EraseUser(ctx, "b/ob")))
	c.expectError(client.ErrNotFound)(c.Post(ctx, post.ID, ""))
	c.expectJSON(`"followers":0`)(c.User(ctx, "b/ob", ""))
}

func (c *recordingClient) testDrops() {
	ctx, order := c.t.Context(), wire.Redemption{User: new("ada"), Reference: "order"}
	c.expectJSON(`"state":"open"`)(c.PutDrop(ctx, "noon", wire.NewDrop{Quantity: new(int64(1))}))
	c.expectJSON(`"state":"held"`)(c.Claim(ctx, "noon", "ada"))
	c.expectError(client.ErrSoldOut)(c.Claim(ctx, "noon", "cy"))
	c.expectJSON(`"waitlist":true`)(c.EditDrop(ctx, "noon", wire.DropPatch{Waitlist: wire.Set(true)}))
	c.expectJSON(`"status":202,"claim"`)(c.BatchClaims(ctx, []wire.ClaimItem{{Drop: "noon", User: "cy"}}))
	c.expectJSON(`^\[{"drop":"noon","user":"cy"`)(collectItems(c, c.Claims("noon", client.ClaimFilter{State: wire.ClaimWaiting})))
	c.expectJSON(`"state":"redeemed"`)(c.Redeem(ctx, "noon", order))
	c.expectJSON(`"state":"held"`)(c.Refund(ctx, "noon", order))
	c.requireNoError(c.Release(ctx, "noon", "ada", 1))
	c.expectJSON(`"state":"held"`)(c.ClaimOf(ctx, "noon", "cy"))
	c.expectJSON(`"state":"released"`)(collectItems(c, c.UserClaims("ada")))
	c.expectJSON(`"waiting".*"released"`)(c.ClaimChanges(ctx, "", time.Second))
	c.expectJSON(`"claimed":1`)(c.Drop(ctx, "noon"))
	c.expectError(client.ErrHasClaims)(nil, c.DeleteDrop(ctx, "noon", false))
	c.requireNoError(c.DeleteDrop(ctx, "noon", true))
	c.expectJSON(`^\[\]$`)(collectItems(c, c.Drops()))
}

func (c *recordingClient) testRankings() {
	ctx, at := c.t.Context(), time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)
	board := client.Board{Period: "week", Date: "2025-01-02", Group: "north"}
	tea := wire.Event{Item: "tea", Kind: "order", At: &at, Group: new("north")}
	c.expectJSON(`"time_zone":"UTC"`)(c.PutRanking(ctx, "menu", wire.RankingSettings{Weights: map[string]int64{"order": 5}}))
	c.requireNoError(errors.Join(c.AddEvents(ctx, "menu", tea), c.AddEvents(ctx, "menu", tea)))
	c.requireNoError(errors.Join(c.AddEventsOnce(ctx, "menu", "k", tea), c.AddEventsOnce(ctx, "menu", "k", tea)))
	c.expectJSON(`"item":"tea"`)(c.PutItem(ctx, "menu", "tea", wire.Data(`{"price":3}`)))
	c.expectJSON(`"score":15.*"price":3.*"period":"2025-W01"`)(c.Top("menu", board).Page(ctx, "", 1))
	c.expectJSON(`"around":\[{"rank":1`)(c.Standing(ctx, "menu", "tea", board, 1))
	january := client.HistoryOptions{Period: "month", From: "2025-01-01", To: "2025-02-01", Group: "north"}
	c.expectJSON(`"period":"2025-01","score":15`)(collectItems(c, c.History("menu", "tea", january)))
	c.expectJSON(`"count":3`)(collectItems(c, c.DailyCounts("menu")))
	c.requireNoError(c.DeleteItem(ctx, "menu", "tea"))
	c.expectError(client.ErrNotFound)(c.Standing(ctx, "menu", "tea", board, 0))
	c.expectJSON(`"order":5`)(c.Ranking(ctx, "menu"))
	c.requireNoError(c.DeleteRanking(ctx, "menu"))
	c.expectJSON(`^\[\]$`)(collectItems(c, c.Rankings()))
}

func (c *recordingClient) testPlaces() {
	ctx, noon := c.t.Context(), time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)
	body := wire.PlaceBody{Lat: new(0.0), Lon: new(0.0), Hours: "09:00-18:00", TimeZone: "UTC"}
	box := client.Box{West: -1, South: -2, East: 3, North: 4}
	c.expectJSON(`"id":"de"`)(c.PutHolidays(ctx, "de", []string{"2025-12-25"}))
	c.expectJSON(`2025-12-25`)(c.Holidays(ctx, "de"))
	c.requireNoError(c.DeleteHolidays(ctx, "de"))
	c.expectError(client.ErrNotFound)(c.Holidays(ctx, "de"))
	c.expectJSON(`"id":"node/1"`)(c.PutPlace(ctx, "node/1", body))
	c.expectJSON("201")(c.BatchPlaces(ctx, []wire.PlaceItem{{ID: "2", PlaceBody: body}}))
	c.expectJSON(`"cafe"`)(c.EditPlace(ctx, "node/1", wire.PlacePatch{Categories: wire.Set([]string{"cafe"})}))
	filter := client.Filter{Categories: []string{"bar", "cafe"}, OpenAt: noon}
	onlyCafe := `^\[{"id":"node/1"[^{]*"open":true}\]$`
	c.expectJSON(onlyCafe)(collectItems(c, c.Nearby(0, 0, client.NearbyOptions{Filter: filter, Radius: new(0.0), Box: &box})))
	c.expectJSON(onlyCafe)(collectItems(c, c.WithinBox(box, filter)))
	c.expectJSON(onlyCafe)(collectItems(c, c.WithinGeohash("s0", filter)))
	c.expectJSON(`^\[\]$`)(collectItems(c, c.WithinBox(box, client.Filter{HasDrop: true, At: noon})))
	c.requireNoError(c.DeletePlace(ctx, "node/1"))
	c.expectJSON(`^\[{"id":"2"[^{]*$`)(collectItems(c, c.Places()))
	c.expectJSON(`"geohash":"s0`)(c.Place(ctx, "2"))
}

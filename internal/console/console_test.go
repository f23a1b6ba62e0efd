package console_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/demo"
	"github.com/throng/throng/wire"
)

type object = map[string]any

func startEmptyServer(t *testing.T, adjust ...func(*server.Config)) testkit.API {
	t.Helper()
	testkit.FindProgram(t, "chromium", "chromium")
	return servertest.Start(t, testkit.NewSQLiteConfig(t), adjust...)
}

func listItemTexts[T any](server testkit.API, path string, getText func(T) string) (texts []string) {
	server.T.Helper()
	for _, item := range testkit.Decode[client.Page[T]](server.Request("GET", path, nil).ExpectStatus(200)).Items {
		texts = append(texts, getText(item))
	}
	return texts
}

// runCurl runs the curl command that selector shows, in a shell.
func runCurl(b *tab, selector string) string {
	b.t.Helper()
	testkit.FindProgram(b.t, "curl", "curl")
	shell := exec.Command("sh", "-c", b.getTexts(selector)[0]+" --fail --silent")
	shell.Env, shell.Dir = append(shell.Environ(), "THRONG_ADMIN_KEY="+b.server.Key), b.t.TempDir()
	output, err := shell.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v: %s", shell, err, output)
	}
	return string(output)
}

func TestEveryViewShowsDemoData(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t, func(c *server.Config) { c.API.MapOutlines = demo.BuildMapOutlines() })
	c, err := client.New(server.URL, server.Key)
	testkit.RequireNoError(t, err)
	dataset, err := demo.Populate(t.Context(), c, time.Now())
	testkit.RequireNoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var activity sync.WaitGroup
	activity.Go(func() { dataset.Run(ctx, c, slog.New(slog.DiscardHandler)) })
	defer activity.Wait()
	defer stop()

	b := openSignedInTab(t, server)
	for _, view := range []struct{ name, selector, text, expectedBody string }{
		{"feed", ".profile", "New to the neighbourhood", `"newer"`},
		{"places", ".rows", "Lantern Coffee", `"distance"`},
		{"drops", ".claims td", "redeemed", `"remaining"`},
		{"rankings", ".history", "order × 5", `"rank"`},
		{"overview", "td", "GET /v1/users/{user}/timeline", "throng_request_seconds"},
	} {
		b.click("nav ." + view.name)
		b.waitForText(view.selector, view.text)
		b.checkLayout(view.name)
		body := runCurl(b, "main > .curl-command code")
		if !strings.Contains(body, view.expectedBody) {
			t.Errorf("curl command of %s: expected a body with %s, got %.200s", view.name, view.expectedBody, body)
		}
	}
}

func TestEmptyAndErrorStates(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	b := openSignedInTab(t, startEmptyServer(t))
	for _, view := range [][2]string{
		{"overview", "No recent requests"}, {"feed", "No posts yet"}, {"places", "No places yet"},
		{"drops", "No drops yet"}, {"rankings", "No rankings yet"},
	} {
		b.openRoute(view[0])
		b.waitForText(".empty-state", view[1])
		b.checkLayout("empty-" + view[0])
	}
	runCurl(b, ".curl-command code")
	b.waitForText(".empty-state", "No events in this period")

	b.allowErrors("422")
	b.openRoute("places")
	b.fillField("[name=center]", "126.978, 37.5\r")
	b.waitForText("[role=alert]", "swapped")
	b.checkLayout("error")
	b.openRoute("feed?user=..")
	b.waitForText("[role=alert]", "cannot be an id")
}

func TestPageRecoversAfterServerRestart(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	testkit.FindProgram(t, "chromium", "chromium")
	server := testkit.StartServer(t, testkit.NewSQLiteConfig(t))
	b := openSignedInTab(t, server.API)
	b.allowErrors("net::ERR_")
	b.openRoute("feed?user=ada")
	b.waitForText(".badge", "live")
	server.Kill()
	b.waitForText("[role=alert]", "not responding")
	server.Start()
	server.Request("POST", "/v1/posts", object{"author": "ada", "text": "Back"}).ExpectStatus(201)
	b.waitForExactTexts(".post p", "Back")
	b.waitForExactTexts("[role=alert]")
}

// This is the smoke test: it is the only browser test that runs without -tags slow.
func TestSignInKeepsTheKeyOnlyInSessionStorage(t *testing.T) {
	server := startEmptyServer(t)
	b := openTab(t, server, "")
	b.allowErrors("401")
	b.fillField("[type=password]", "not-the-key\r")
	b.waitForText("[role=alert]", "admin key")
	b.checkLayout("sign-in")
	b.fillField("[type=password]", server.Key+"\r")
	b.waitForText("h1", "Overview")
	b.runActions(chromedp.Reload())
	b.waitForText("h1", "Overview")

	b.click(".sidebar-footer button")
	b.waitForText("h1", "Open the console")
	itemCount := evaluateScript[int](b, `sessionStorage.length`)
	if itemCount != 0 {
		t.Errorf("sessionStorage after signing out: expected 0 items, got %d", itemCount)
	}
	evaluateScript[string](b, `location.hash = "#key=an-old-key"`)
	b.waitForText("[role=alert]", "does not accept")
	evaluateScript[string](b, `location.hash = %s`, "#key="+server.Key)
	b.waitForText(".curl-command", "THRONG_ADMIN_KEY")
	pageState := evaluateScript[string](b, `location.href + JSON.stringify(localStorage) + document.cookie + document.body.innerHTML`)
	if strings.Contains(pageState, server.Key) {
		t.Error("expected the key only in sessionStorage, got it in the URL, localStorage, a cookie or the DOM")
	}
}

func TestOverviewMatchesTheRequestsSent(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t)
	b := openSignedInTab(t, server)
	b.waitForText(".empty-state", "No recent requests")
	for range 30 {
		server.Request("GET", "/v1/drops", nil).ExpectStatus(200)
	}
	const route = "GET /v1/drops"
	b.waitUntil("td:first-child code", route, func(texts []string) bool { return slices.Contains(texts, route) })
	b.waitForExactTexts(".domain-card:not(.drops) strong", "0", "0", "0")
	rate := evaluateScript[float64](b, `Number(document.querySelector(".domain-card.drops strong").textContent)`)
	if rate <= 0 || rate > 30 {
		t.Errorf("after 30 requests: expected a rate in (0, 30], got %v", rate)
	}
}

func TestFeedWorksByKeyboard(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t)
	server.Request("PUT", "/v1/users/ada/following/grace", nil).ExpectStatus(204)
	server.Request("POST", "/v1/posts", object{"id": "old", "author": "grace", "text": "Liked"}).ExpectStatus(201)
	b := openSignedInTab(t, server)
	b.runActions(chromedp.KeyEvent("\t\t\t\r")) // tabs past the skip link and Overview
	b.waitForText("h1", "Feed")
	b.fillField("[name=user]", "ada\r")
	b.waitForText(".profile", "ada")
	b.waitForText(".badge", "live")

	server.Request("POST", "/v1/posts", object{"author": "grace", "text": "Streamed"}).ExpectStatus(201)
	b.waitForExactTexts(".post p", "Streamed", "Liked")
	b.fillField("textarea", "Typed\t\r")
	b.waitForExactTexts(".post p", "Typed", "Streamed", "Liked")

	evaluateScript[bool](b, `document.querySelector(".post:last-of-type .like").focus() ?? true`)
	b.runActions(chromedp.KeyEvent(kb.Enter))
	b.waitForExactTexts(".like[aria-pressed=true]", "1")
	b.click("[value=ranked]")
	rankedTexts := listItemTexts(server, "/v1/users/ada/timeline?order=ranked", func(p wire.Post) string { return p.Text })
	b.waitForExactTexts(".post p", rankedTexts...)
	b.waitForText(".post:first-child p", "Liked")
	b.waitForText(".badge", "live")
	server.Request("POST", "/v1/posts", object{"author": "grace", "text": "Later"}).ExpectStatus(201)
	b.waitForText(".card-aside button", "Show 1 new post")
}

func TestPlaceFiltersRestrictResults(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t)
	for i, place := range []struct{ name, category, hours string }{
		{"Bar", "bar", "24/7"}, {"Closed", "cafe", "off"}, {"Cafe", "cafe", "24/7"}, {"Far", "cafe", ""},
	} {
		server.Request("PUT", "/v1/places/"+place.name, wire.PlaceBody{ // 111 m, 222 m, 445 m and 890 m from the equator
			Name: place.name, Lat: new(0.001 * float64(int(1)<<i)), Lon: new(0.0),
			Categories: []string{place.category}, Hours: place.hours, TimeZone: "UTC",
		}).ExpectStatus(201)
	}
	server.Request("PUT", "/v1/drops/d", object{"quantity": 1, "place": "Closed"}).ExpectStatus(201)
	b := openSignedInTab(t, server)
	b.openRoute("places?centre=0,0&radius=500")
	b.waitForExactTexts(".rows strong", "Bar", "Closed", "Cafe")
	b.waitForExactTexts(".marker", "", "", "")
	b.fillField("[name=category]", "cafe\r")
	b.waitForExactTexts(".rows strong", "Closed", "Cafe")
	b.click("[name='Open now']")
	b.waitForExactTexts(".rows small", "445 m · cafe")
	b.click("[name='Has a drop']")
	b.waitForText(".empty-state", "Nothing matches")
	b.click("[name='Open now']")
	b.waitForExactTexts(".rows strong", "Closed")
}

func TestPracticeDropSellsOut(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t)
	server.Request("PUT", "/v1/drops/real", object{"quantity": 5}).ExpectStatus(201)
	b := openSignedInTab(t, server)
	b.allowErrors("404") // the form checks with a GET that the id is unused
	b.openRoute("drops")
	b.waitForText(".drop-detail", "5 units")
	b.waitForExactTexts(".simulate-claims") // only a practice drop has the button
	b.fillField("[name=claimant]", "ada\r")
	b.waitForText(".claim-result", "ada is at position 1: held")
	b.click(".claims td button")
	b.waitForText(".claim-result", "redeemed")

	b.fillField("[name=id]", "real\r")
	b.waitForText(".new-drop [role=alert]", "already a drop")
	b.fillField("[name=id]", "noon\r")
	b.click(".simulate-claims")
	b.waitForExactTexts(".drop-detail dd", "0", "100", "0", "35")
	b.checkLayout("sold-out")
	drop := testkit.Decode[wire.Drop](server.Request("GET", "/v1/drops/noon", nil))
	if drop.Claimed != 100 || drop.Waiting != 35 {
		t.Errorf("expected 100 claimed and 35 waiting, got %+v", drop)
	}
	heights := evaluateScript[[]float64](b, `[...new Set(Array.from(document.querySelector(".drop-detail polyline").points, p => p.y))]`)
	slices.Reverse(heights)
	if len(heights) < 3 || !slices.IsSorted(heights) {
		t.Errorf("expected at least 3 increasing chart values, got the y coordinates %v", heights)
	}
}

func TestRankingHistoryShowsEmptyPeriods(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	server := startEmptyServer(t)
	server.Request("PUT", "/v1/rankings/menu", object{"weights": object{"order": 5}}).ExpectStatus(201)
	server.Request("POST", "/v1/rankings/menu/events", object{"events": []object{
		{"item": "tea", "kind": "order", "at": "2024-12-29T12:00:00Z"},
		{"item": "tea", "kind": "order", "at": "2024-12-31T12:00:00Z", "count": 2},
		{"item": "bun", "kind": "order", "at": "2024-12-31T12:00:00Z"},
	}}).ExpectStatus(200)
	b := openSignedInTab(t, server)
	b.openRoute("rankings?date=2024-12-31")
	b.waitForExactTexts(".rows button", "1tea15", "2bun5")
	expectLastBars := func(expected ...string) {
		t.Helper()
		b.waitForText(".bars [title='"+expected[2]+"']", "")
		actual := evaluateScript[[]string](b, `Array.from(document.querySelectorAll(".bars > div"), e => e.title).slice(-3)`)
		if !slices.Equal(actual, expected) {
			t.Errorf("last bars: expected %q, got %q", expected, actual)
		}
	}
	expectLastBars("2024-12-29: 5", "2024-12-30: 0", "2024-12-31: 10")
	b.click("[aria-label='History by'] [value=week]")
	expectLastBars("2024-W51: 0", "2024-W52: 5", "2025-W01: 10")
}

func TestUserTextIsEscaped(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	const text = `<img src=x onerror=alert(1)><b id=injected>'"$(echo run) ` + "`echo run`" + ` \ {a,b} [1-2]/../?#&%41`
	id, long := url.PathEscape(text), strings.Repeat("W", 300)
	server := startEmptyServer(t)
	server.Request("PUT", "/v1/users/"+id, object{"data": object{"name": text + long, "bio": object{"not": "text"}}}).ExpectStatus(201)
	server.Request("POST", "/v1/posts", object{"id": text, "author": text, "text": text + long}).ExpectStatus(201)
	server.Request("POST", "/v1/posts", object{"author": "constructor", "text": text, "reply_to": text}).ExpectStatus(201)
	server.Request("PUT", "/v1/places/"+id, object{
		"name": text, "lat": 1, "lon": 1, "time_zone": "UTC", "categories": []string{"<b id=injected>"},
	}).ExpectStatus(201)
	server.Request("PUT", "/v1/drops/"+id, object{"title": text + long, "quantity": 1, "place": text}).ExpectStatus(201)
	server.Request("PUT", "/v1/drops/"+id+"/claims/"+id, nil).ExpectStatus(201)
	server.Request("PUT", "/v1/rankings/"+id, object{"weights": object{"<b id=injected>": 1}}).ExpectStatus(201)
	server.Request("POST", "/v1/rankings/"+id+"/events", object{
		"events": []object{{"item": text, "kind": "<b id=injected>"}},
	}).ExpectStatus(200)

	b := openSignedInTab(t, server)
	for _, view := range []struct{ name, click, selector string }{
		{"places", ".rows button", ".leaflet-popup strong"},
		{"drops", ".rows button", ".claims td"},
		{"rankings", ".rows button", ".leaderboard h2"},
		{"feed", ".post [aria-expanded]", ".comments p"},
	} {
		b.openRoute(view.name)
		b.waitForText("main."+view.name+" "+view.click, "")
		b.click(view.click)
		b.waitForText(view.selector, text)
		b.waitForExactTexts("main img, #injected")
		b.checkLayout("markup-" + view.name)
		runCurl(b, "main > .curl-command code")
	}

	b.fillField("textarea", text)
	b.waitForText("form .curl-command code", "%41")
	runCurl(b, "form .curl-command code")
	b.waitForExactTexts(".post > .media-object p", text, text+long)
}

func TestTilesComeFromTheConfiguredHost(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	var tile bytes.Buffer
	testkit.RequireNoError(t, png.Encode(&tile, image.NewGray(image.Rect(0, 0, 1, 1))))
	tiles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(tile.Bytes()) }))
	t.Cleanup(tiles.Close)
	server := startEmptyServer(t, func(c *server.Config) { c.API.TileURL = tiles.URL + "/{z}/{x}/{y}.png#© <i>Makers</i>" })
	b := openSignedInTab(t, server)
	b.allowErrors(tiles.URL + "/2/")
	b.openRoute("places")
	b.waitForText(".leaflet-tile-loaded", "")
	b.waitForText(".leaflet-control-attribution", "© <i>Makers</i>")
}

func TestMain(m *testing.M) { testkit.Main(m) }

package operation_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// formatAllPages reads every page of a list. It separates places with a space and pages with " | ".
func formatAllPages(api testkit.API, path string, describe func(wire.FoundPlace) string) string {
	api.T.Helper()
	var pages []string
	for from := ""; ; {
		page := testkit.Decode[wire.Page[wire.FoundPlace]](api.Request("GET", path+from, nil).ExpectStatus(200))
		var items []string
		for _, p := range page.Items {
			items = append(items, describe(p))
		}
		pages = append(pages, strings.Join(items, " "))
		if page.Next == nil || len(pages) > 100 {
			return strings.Join(pages, " | ")
		}
		from = "&cursor=" + *page.Next
	}
}

func formatPlaceID(p wire.FoundPlace) string { return p.ID }

func expectPlaces(api testkit.API, query string, describe func(wire.FoundPlace) string, expected string) {
	api.T.Helper()
	if got := formatAllPages(api, "/v1/"+query, describe); got != expected {
		api.T.Errorf("%s:\nexpected %s\n     got %s", query, expected, got)
	}
}

func putPlaceAt(api testkit.API, id string, lat, lon float64, categories ...string) {
	api.T.Helper()
	api.Request("PUT", "/v1/places/"+id, wire.PlaceBody{Lat: &lat, Lon: &lon, Categories: categories}).ExpectStatus(201)
}

func TestSearchAcrossAntimeridianAndPoles(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		putPlaceAt(api, "fiji", -16.8, -179.999)
		putPlaceAt(api, "arctic", 89.999, 180)
		putPlaceAt(api, "west", -17, 179.5)
		putPlaceAt(api, "east", -17, -179.5)
		putPlaceAt(api, "atlantic", -17, 0)
		putPlaceAt(api, "macau", 21, 113.5)
		formatDistance := func(p wire.FoundPlace) string { return fmt.Sprint(p.ID, ":", *p.Distance) }
		expectPlaces(api, "nearby?lat=-16.8&lon=179.999&radius=300", formatDistance, "fiji:212.9")
		expectPlaces(api, "nearby?lat=-16.8&lon=179.999&radius=212.9", formatDistance, "fiji:212.9")
		expectPlaces(api, "nearby?lat=-16.8&lon=179.999&radius=212.89", formatDistance, "")
		expectPlaces(api, "nearby?lat=89.999&lon=0&radius=250", formatDistance, "arctic:222.39")
		expectPlaces(api, "nearby?lat=21&lon=113.5&radius=0", formatDistance, "macau:0")
		for query, expected := range map[string]string{
			"nearby?lat=17&lon=180&radius=50000000":              "fiji west east macau arctic atlantic",
			"nearby?lat=-17&lon=0&limit=1&bbox=179,-18,-179,-16": "west | east | fiji",
			"within?bbox=179,-18,-179,-17&category=x":            "",
			"within?bbox=179,-18,179.5,-17":                      "west",
			"within?bbox=472,20,475,22":                          "macau",
			"within?bbox=-180,80,-170,90":                        "arctic",
			"within?bbox=10,20,370,22":                           "macau",
			"within?bbox=-180,20,180,22":                         "macau",
			"within?bbox=180,20,-180,22":                         "",
			"within?geohash=we":                                  "macau",
			"nearby?lat=0&lon=0&bbox=1e300,0,-1e300,0":           "",
		} {
			expectPlaces(api, query, formatPlaceID, expected)
		}
		putPlaceAt(api, "pole", -90, 100)
		expectPlaces(api, "within?bbox=10,-90,20,-80", formatPlaceID, "pole")
		expectPlaces(api, "within?bbox=10,-89.9999999,20,-80", formatPlaceID, "")
	})
}

func TestPaginationReturnsColocatedPlacesOnce(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	for letter := 'a'; letter < 'a'+25; letter++ {
		putPlaceAt(api, string(letter), 37.5, 127)
	}
	const expected = "a b c d e f g h i j | k l m n o p q r s t | u v w x y"
	expectPlaces(api, "nearby?lat=37.51&lon=127&limit=10", formatPlaceID, expected)
	expectPlaces(api, "within?bbox=127,37.5,127,37.5&limit=10", formatPlaceID, expected)
}

func TestCategoriesFilterBeforeTheLimit(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	putPlaceAt(api, "bar", 0.00009, 0, "bar")
	putPlaceAt(api, "cafe", 0.0045, 0, "Café", "Bakery")
	putPlaceAt(api, "greek", 0.005, 0, "ΓΎΡΟΣ", "fish, chips")
	for category, expected := range map[string]string{
		"CAFÉ": "cafe", "bakery,BAR": "bar | cafe", "γύρος": "greek", "fish,%20chips": "greek", "fish": "",
	} {
		expectPlaces(api, "nearby?lat=0&lon=0&limit=1&category="+category, formatPlaceID, expected)
	}
}

func formatOpenState(p wire.FoundPlace) string {
	if p.Open == nil {
		return "null"
	}
	return fmt.Sprint(*p.Open)
}

func TestHoursAreEvaluatedInPlaceTimeZone(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	var now atomic.Int64
	config.Clock = func() time.Time { return time.Unix(now.Load(), 0) }
	api := servertest.Start(t, config)
	berlin, seoul, iceland := [2]float64{52.52, 13.405}, [2]float64{37.5, 127}, [2]float64{64.14, -21.9}
	for _, c := range []struct {
		position            [2]float64
		hours, at, expected string
	}{
		{iceland, "Su 22:00-02:00", "2026-01-05T01:00:00Z", "true"},
		{iceland, "Su 22:00-02:00", "2026-01-05T02:00:00Z", "false"},
		{iceland, "Su 22:00-02:00", "2026-01-04T01:00:00Z", "false"},
		{iceland, "Mo-Sa 10:00-02:00; Su off", "2026-01-04T01:00:00Z", "true"},
		{iceland, "Mo-Sa 10:00-02:00; Su off", "2026-01-04T12:00:00Z", "false"},
		{iceland, "Mo-Sa 10:00-02:00; Su off", "2026-01-05T01:00:00Z", "false"},
		{iceland, "Mo-Su 00:00-24:00", "2026-01-05T23:59:30Z", "true"},
		{iceland, "18:00+", "2026-01-05T23:00:00Z", "null"},
		{iceland, "", "2026-01-05T23:00:00Z", "null"},
		{berlin, "09:00-18:00", "2026-10-25T07:30:00Z", "false"},
		{berlin, "09:00-18:00", "2026-03-29T07:30:00Z", "true"},
		{seoul, "Mo-Fr 09:00-18:00", "2026-01-05T01:00:00Z", "true"},
		{seoul, "Mo-Fr 09:00-18:00", "2026-01-05T08:59:59Z", "true"},
		{seoul, "Mo-Fr 09:00-18:00", "2026-01-05T09:00:00Z", "false"},
		{seoul, "Mo-Fr 09:00-18:00", "1960-01-05T01:00:00Z", "true"},
	} {
		api.Request("PUT", "/v1/places/a", wire.PlaceBody{Lat: &c.position[0], Lon: &c.position[1], Hours: c.hours})
		expectedIfFiltered := map[string]string{"true": "true"}[c.expected]
		expectPlaces(api, "nearby?lat=0&lon=0&at="+c.at, formatOpenState, c.expected)
		expectPlaces(api, "within?bbox=0,0,360,90&at=2000-01-01T00:00:00Z&open_at="+c.at, formatOpenState, expectedIfFiltered)
		at, _ := time.Parse(time.RFC3339, c.at)
		now.Store(at.Unix())
		expectPlaces(api, "nearby?lat=0&lon=0&open_now=false", formatOpenState, c.expected)
		expectPlaces(api, "nearby?lat=0&lon=0&open_now=true", formatOpenState, expectedIfFiltered)
	}
}

func TestHasDropSelectsPlacesWithOpenDrops(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	const query = "nearby?lat=0&lon=0&has_drop=true"
	putPlaceAt(api, "plain", 0, 0)
	expectPlaces(api, query, formatPlaceID, "")
	putPlaceAt(api, "near", 1, 0)
	putPlaceAt(api, "far", 2, 0)
	for _, place := range []string{"near", "far", "later"} {
		api.Request("PUT", "/v1/drops/"+place, `{"quantity": 1, "place": "`+place+`"}`).ExpectStatus(201)
	}
	expectPlaces(api, query, formatPlaceID, "near far")
	putPlaceAt(api, "later", 3, 0)
	api.Request("PATCH", "/v1/places/near", `{"lat": 4}`).ExpectStatus(200)
	expectPlaces(api, query, formatPlaceID, "far later near")
	api.Request("PUT", "/v1/drops/far/claims/ada", nil).ExpectStatus(201)
	expectPlaces(api, query, formatPlaceID, "later near")
	expectPlaces(api, "within?bbox=0,0,1,3&has_drop=true", formatPlaceID, "later")
}

func TestNearbySortedByARanking(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	for i, id := range []string{"refunded", "unranked", "b", "a", "top"} {
		putPlaceAt(api, id, float64(i)/1000, 0)
	}
	putPlaceAt(api, "distant", 1, 0)
	const query = "nearby?lat=0&lon=0&radius=1000&limit=2&ranking=r"
	api.Request("GET", "/v1/"+query, nil).ExpectProblem(404, "not_found")
	api.Request("PUT", "/v1/rankings/r", `{"weights": {"order": 5}}`).ExpectStatus(201)
	var events []string
	for item, count := range map[string]int{"refunded": -1, "a": 2, "b": 2, "top": 3, "distant": 9, "no place": 8} {
		at := time.Now().Add(-48 * time.Hour).Truncate(time.Hour).Format(time.RFC3339)
		events = append(events, fmt.Sprintf(`{"item": %q, "kind": "order", "count": %d, "at": %q}`, item, count, at))
	}
	api.Request("POST", "/v1/rankings/r/events", `{"events": [`+strings.Join(events, ",")+`]}`).ExpectStatus(200)
	formatScore := func(p wire.FoundPlace) string { return fmt.Sprint(p.ID, ":", *p.Score) }
	expectPlaces(api, query+"&period=all", formatScore, "top:15 b:10 | a:10 unranked:0 | refunded:-5")
	expectPlaces(api, query, formatScore, "refunded:0 unranked:0 | b:0 a:0 | top:0")
	// Trending scores decay between the pages.
	expectPlaces(api, query+"&period=trending", formatPlaceID, "top b | a unranked | refunded")
}

package operation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestPlaceIsCreatedEditedAndDeleted(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		const path = "/v1/places/node%2F42"
		// Two well-known examples of geohashes: u4pruydqqvj and ezs42.
		const jutland, spain = `"lat":57.64911,"lon":10.40744,"geohash":"u4pruydqqvj8"`,
			`"lat":42.605,"lon":-5.603,"geohash":"ezs42s000esk"`
		for _, step := range []struct {
			method, body string
			status       int
			fields       string
		}{
			{"PUT", `{"lat": 57.649110004, "lon": 10.40744}`, 201, jutland + `,"time_zone":"Europe/Copenhagen"`},
			{
				"PUT", `{"name": "\"Æ\"\n", "lat": 57.64911, "lon": 10.40744, "categories": ["Cafe", "bar"], "hours": "24/7", "holidays": "dk", "data": {"n": 1.50}}`, 200,
				`"name":"\"Æ\"\n",` + jutland + `,"categories":["Cafe","bar"],"hours":"24/7","time_zone":"Europe/Copenhagen","holidays":"dk","data":{"n":1.50}`,
			},
			{
				"PATCH", `{"name": null, "categories": null, "holidays": null, "data": null, "lat": 42.605, "lon": -5.603}`, 200,
				spain + `,"hours":"24/7","time_zone":"Europe/Madrid"`,
			},
			{"PATCH", `{"time_zone": "Asia/Seoul", "hours": null}`, 200, spain + `,"time_zone":"Asia/Seoul"`},
			{"PATCH", `{"lat": 57.64911, "lon": 10.40744}`, 200, jutland + `,"time_zone":"Asia/Seoul"`},
			{"PATCH", `{"time_zone": null}`, 200, jutland + `,"time_zone":"Europe/Copenhagen"`},
		} {
			expected := `{"id":"node/42",` + step.fields + `}`
			for _, response := range []testkit.Response{api.Request(step.method, path, step.body).ExpectStatus(step.status),
				api.Request("GET", path, nil).ExpectStatus(200)} {
				if string(response.Body) != expected {
					t.Fatalf("after %s:\nexpected %s\n     got %s", step.body, expected, response.Body)
				}
			}
		}
		api.Request("DELETE", path, nil).ExpectStatus(204)
		api.Request("DELETE", path, nil).ExpectStatus(204)
		api.Request("GET", path, nil).ExpectProblem(404, "not_found")
		api.Request("PATCH", path, `{"name": "x"}`).ExpectProblem(404, "not_found")
	})
}

func TestDerivedTimeZoneIsValidInputAtEveryPosition(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	for _, lat := range []float64{-90, -50, 0, 71, 90} {
		for _, lon := range []float64{-180, -150, 0, 179.9999999, 180} {
			body := wire.PlaceBody{Lat: &lat, Lon: &lon}
			body.TimeZone = testkit.Decode[wire.Place](api.Request("PUT", "/v1/places/a", body)).TimeZone
			if body.TimeZone == "" || lat == -50 && lon == -150 && body.TimeZone != "Etc/GMT+10" {
				t.Errorf("(%v, %v): expected its time zone, got %q", lat, lon, body.TimeZone)
			}
			api.Request("PUT", "/v1/places/a", body).ExpectStatus(200)
		}
	}
}

func TestInvalidPlaceRequestNamesField(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	stored := api.Request("PUT", "/v1/places/a", `{"lat": 1, "lon": 2}`).ExpectStatus(201).Body
	for _, c := range []struct{ request, body, prefix, fragment string }{
		{"PUT /v1/places/a", `{"lon": 2}`, "lat", "missing"},
		{"PUT /v1/places/a", `{"lat": 2, "lon": null}`, "lon", "missing"},
		{"PUT /v1/places/a", `{"lat": 126.978, "lon": 37.5}`, "lat", "swapped"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 180.1}`, "lon", "180"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "hours": "Mo-Fr 9:00-banana"}`, "hours", "12"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "time_zone": "Mars/Olympus"}`, "time_zone", "IANA"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "time_zone": "Local"}`, "time_zone", "IANA"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "categories": [""]}`, "categories", ""},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "categories": ["a\nb"]}`, "categories", ""},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "name": "\u0000"}`, "name", "NUL"},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "holidays": ".."}`, "holidays", ""},
		{"PUT /v1/places/a", `{"lat": 1, "lon": 2, "data": []}`, "data", "object"},
		{"PATCH /v1/places/a", `{"lat": null}`, "lat", "null"},
		{"PATCH /v1/places/a", `{"lat": 91}`, "lat", "90"},
		{"PATCH /v1/places/a", `{"name": "b", "hours": "whenever"}`, "hours", ""},
		{"PUT /v1/holidays/a", `{}`, "dates", "missing"},
		{"PUT /v1/holidays/a", `{"dates": ["2026-02-30"]}`, "dates", "2026-02-30"},
		{"GET /v1/nearby?lon=1", "", "lat", "missing"},
		{"GET /v1/nearby?lat=127&lon=37", "", "lat", "swapped"},
		{"GET /v1/nearby?lat=1&lon=1&radius=-1", "", "radius", ""},
		{"GET /v1/nearby?lat=1&lon=1&category=", "", "category", ""},
		{"GET /v1/nearby?lat=1&lon=1&cursor=abc", "", "cursor", ""},
		{"GET /v1/nearby?lat=1&lon=1&ranking=r", "", "radius", "50000"},
		{"GET /v1/nearby?lat=1&lon=1&ranking=r&radius=50001", "", "radius", "50000"},
		{"GET /v1/nearby?lat=1&lon=1&period=week", "", "period", "ranking"},
		{"GET /v1/within", "", "give", "bbox"},
		{"GET /v1/within?bbox=1,1,2,2&geohash=u", "", "give", "both"},
		{"GET /v1/within?bbox=1,1,2", "", "bbox", "four"},
		{"GET /v1/within?bbox=1,1,NaN,2", "", "bbox", "four"},
		{"GET /v1/within?bbox=1,2,2,1", "", "bbox", "south"},
		{"GET /v1/within?bbox=37,126,38,127", "", "bbox", "swapped"},
		{"GET /v1/within?geohash=ua", "", "geohash", ""},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		detail := api.Request(method, path, c.body).ExpectProblem(422, "invalid").Detail
		if !strings.HasPrefix(detail, c.prefix) || !strings.Contains(detail, c.fragment) {
			t.Errorf("%s %s: expected a detail that starts with %q and contains %q, got %q", c.request, c.body, c.prefix,
				c.fragment, detail)
		}
	}
	if got := api.Request("GET", "/v1/places/a", nil).Body; !slices.Equal(got, stored) {
		t.Errorf("expected the unchanged place %s, got %s", stored, got)
	}
}

func TestBatchOfPlacesIsAppliedInOrderAndListedByID(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		var statuses []int
		for _, result := range testkit.Decode[wire.Results[wire.Result]](api.Request("POST", "/v1/batch/places", `{"items": [
			{"id": "b", "lat": 1, "lon": 1}, {"id": "b", "lat": 2, "lon": 2}, {"id": "c", "lat": 91, "lon": 1},
			{"id": "a", "lat": 3, "lon": 3}, {"id": "a", "delete": true}, {"id": "a", "lat": 4, "lon": 4},
			{"lat": 1, "lon": 1}, {"id": "Z", "lat": "1", "lon": 1}, {"id": "Z", "lat": 5, "lon": 5}]}`).ExpectStatus(200)).Results {
			statuses = append(statuses, result.Status)
		}
		if expected := []int{201, 200, 422, 201, 204, 201, 422, 422, 201}; !slices.Equal(statuses, expected) {
			t.Fatalf("expected the statuses %v, got %v", expected, statuses)
		}
		got := formatAllPages(api, "/v1/places?limit=2", func(p wire.FoundPlace) string { return fmt.Sprint(p.ID, p.Lat) })
		if expected := "Z5 a4 | b2"; got != expected {
			t.Fatalf("expected the pages %s, got %s", expected, got)
		}
	})
}

func TestUserTokenReadsPlacesButCannotChangeThem(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("PUT", "/v1/places/a", `{"lat": 1, "lon": 2}`).ExpectStatus(201)
	api.Request("PUT", "/v1/holidays/a", `{"dates": []}`).ExpectStatus(201)
	api.Key = testkit.Decode[wire.Token](api.Request("POST", "/v1/tokens", `{"user": "ada", "scopes": ["social", "post"]}`)).Token
	for _, path := range []string{"places", "places/a", "holidays/a", "nearby?lat=1&lon=2", "within?geohash=s"} {
		api.Request("GET", "/v1/"+path, nil).ExpectStatus(200)
	}
	for _, request := range []string{"PUT places/a", "PATCH places/a", "DELETE places/a", "POST batch/places",
		"PUT holidays/a", "DELETE holidays/a"} {
		method, path, _ := strings.Cut(request, " ")
		api.Request(method, "/v1/"+path, `{}`).ExpectProblem(403, "forbidden")
	}
}

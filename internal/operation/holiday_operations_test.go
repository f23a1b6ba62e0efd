package operation_test

import (
	"testing"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
)

func TestPublicHolidaysApplyOnlyWhileTheCalendarHasThem(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		api.Request("PUT", "/v1/places/a", `{"lat": 37.5, "lon": 127, "hours": "24/7; PH off", "holidays": "kr"}`).ExpectStatus(201)
		api.Request("PUT", "/v1/places/b", `{"lat": 37.6, "lon": 127, "hours": "24/7; PH off"}`).ExpectStatus(201)
		const christmasInSeoul = "nearby?lat=37.5&lon=127&at=2026-12-24T16:00:00Z"
		expectPlaces(api, christmasInSeoul, formatOpenState, "true true")

		put := api.Request("PUT", "/v1/holidays/kr", `{"dates": ["2026-12-25", "2026-01-01", "2026-12-25"]}`).ExpectStatus(201)
		for _, response := range []testkit.Response{put, api.Request("GET", "/v1/holidays/kr", nil)} {
			if expected := `{"id":"kr","dates":["2026-01-01","2026-12-25"]}`; string(response.Body) != expected {
				t.Fatalf("expected %s, got %s", expected, response.Body)
			}
		}
		expectPlaces(api, christmasInSeoul, formatOpenState, "false true")
		api.Request("PUT", "/v1/holidays/kr", `{"dates": ["2026-12-24"]}`).ExpectStatus(200)
		expectPlaces(api, christmasInSeoul, formatOpenState, "true true")
		api.Request("PUT", "/v1/holidays/kr", `{"dates": ["2026-12-25"]}`).ExpectStatus(200)
		expectPlaces(api, christmasInSeoul, formatOpenState, "false true")
		api.Request("DELETE", "/v1/holidays/kr", nil).ExpectStatus(204)
		expectPlaces(api, christmasInSeoul, formatOpenState, "true true")
		api.Request("GET", "/v1/holidays/kr", nil).ExpectProblem(404, "not_found")
	})
}

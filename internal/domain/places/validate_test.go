package places

import (
	"fmt"
	"strings"
	"testing"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestValidatePlaceNamesFieldAndMatchesWriteError(t *testing.T) {
	p, _ := openPlaces(t, testkit.NewSQLiteConfig(t))
	for _, c := range []struct {
		field  string
		modify func(*wire.PlaceItem)
	}{
		{"", func(*wire.PlaceItem) {}},
		{"id", func(item *wire.PlaceItem) { item.ID = ".." }},
		{"lat", func(item *wire.PlaceItem) { item.Lat = nil }},
		{"lat", func(item *wire.PlaceItem) { item.Lat = new(126.978) }},
		{"lon", func(item *wire.PlaceItem) { item.Lon = nil }},
		{"lon", func(item *wire.PlaceItem) { item.Lon = new(181.0) }},
		{"name", func(item *wire.PlaceItem) { item.Name = strings.Repeat("x", maxNameCharacters+1) }},
		{"categories", func(item *wire.PlaceItem) { item.Categories = []string{" "} }},
		{"categories", func(item *wire.PlaceItem) { item.Categories = make([]string, maxCategories+1) }},
		{"data", func(item *wire.PlaceItem) { item.Data = wire.Data("[]") }},
		{"holidays", func(item *wire.PlaceItem) { item.Holidays = "." }},
		{"hours", func(item *wire.PlaceItem) { item.Hours = "sometimes" }},
		{"time_zone", func(item *wire.PlaceItem) { item.TimeZone = "Local" }},
	} {
		item := wire.PlaceItem{ID: "a", PlaceBody: wire.PlaceBody{Lat: new(1.0), Lon: new(2.0), Hours: "24/7", TimeZone: "UTC"}}
		c.modify(&item)
		actual := ValidatePlace(item.ID, &item.PlaceBody)
		if problem.FieldOf(actual) != c.field {
			t.Errorf("field: expected %q, got %q (%v)", c.field, problem.FieldOf(actual), actual)
		}
		results, err := p.WritePlaces(t.Context(), []wire.PlaceItem{item})
		testkit.RequireNoError(t, err)
		expected := results[0].Err
		if fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Errorf("error: expected %v, got %v", expected, actual)
		}
	}
}

package places

import (
	"cmp"
	"math"
	"strings"
	"unicode"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/domain/places/hours"
	"github.com/throng/throng/internal/domain/places/timezone"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

const (
	maxNameCharacters     = 1000
	maxCategories         = 64
	maxCategoryCharacters = 200
)

// ValidatePlace returns the error with which a write of body under id would be rejected, or nil.
// It reads neither the database nor the time zone map. problem.FieldOf returns the rejected field.
func ValidatePlace(id string, body *wire.PlaceBody) error {
	_, err := parseBody(body, validHoursSet{})
	return cmp.Or(validate.ID("id", id), err)
}

// validHoursSet holds the hours that a request has validated, so that those which a batch repeats are parsed once.
type validHoursSet map[string]bool

// parseBody returns a row that lacks Number and a derived TimeZone.
func parseBody(body *wire.PlaceBody, validHours validHoursSet) (*placeRow, error) {
	if body.Lat == nil {
		return nil, problem.InvalidField("lat", "is missing; give degrees north, from -90 to 90")
	}
	if body.Lon == nil {
		return nil, problem.InvalidField("lon", "is missing; give degrees east, from -180 to 180")
	}
	lat, lon := *body.Lat, *body.Lon
	data, dataErr := validate.CompactData("data", body.Data)
	err := cmp.Or(
		validatePosition(lat, lon), validate.Text("name", body.Name, maxNameCharacters),
		validateCategories("categories", body.Categories), dataErr)
	if err == nil && body.Holidays != "" {
		err = validate.ID("holidays", body.Holidays)
	}
	if err == nil && body.Hours != "" && !validHours[body.Hours] {
		err = validateHours(body.Hours)
		validHours[body.Hours] = err == nil
	}
	if err == nil && body.TimeZone != "" {
		_, err = timezone.Load(body.TimeZone)
	}
	if err != nil {
		return nil, err
	}
	return &placeRow{
		Lat: geoindex.DegreesToUnits(lat), Lon: geoindex.DegreesToUnits(lon),
		Name: body.Name, Categories: strings.Join(body.Categories, categorySeparator), Hours: body.Hours,
		TimeZone: body.TimeZone, TimeZoneGiven: body.TimeZone != "", Holidays: body.Holidays, Data: data,
	}, nil
}

func validateHours(text string) error {
	if err := validate.Text("hours", text, hours.MaxLength); err != nil {
		return err
	}
	if _, err := hours.Parse(text); err != nil {
		return problem.InvalidField("hours", "cannot be read: %v", err)
	}
	return nil
}

func validatePosition(lat, lon float64) error {
	switch {
	case math.Abs(lat) > 90 && math.Abs(lat) <= 180 && math.Abs(lon) <= 90:
		return problem.InvalidField("lat", "is %v, outside -90..90; lat and lon look swapped", lat)
	case math.Abs(lat) > 90:
		return problem.InvalidField("lat", "is %v, outside -90..90; give degrees north", lat)
	case math.Abs(lon) > 180:
		return problem.InvalidField("lon", "is %v, outside -180..180; give degrees east", lon)
	}
	return nil
}

func validateCategories(field string, categories []string) error {
	if len(categories) > maxCategories {
		return problem.InvalidField(field, "has %d names; the maximum is %d", len(categories), maxCategories)
	}
	for _, category := range categories {
		if strings.TrimSpace(category) == "" || strings.ContainsFunc(category, unicode.IsControl) {
			return problem.InvalidField(field, "has %.40q; a name must not be blank or contain a control character", category)
		}
		if err := validate.Text(field, category, maxCategoryCharacters); err != nil {
			return err
		}
	}
	return nil
}

// ParseBox parses "west,south,east,north".
func ParseBox(text string) (geoindex.Box, error) {
	parts := strings.Split(text, ",")
	var edges []float64
	for _, part := range parts {
		if edge, ok := validate.ParseNumber(strings.TrimSpace(part)); ok {
			edges = append(edges, edge)
		}
	}
	if len(parts) != 4 || len(edges) != 4 {
		return nil, problem.InvalidField("bbox", "is %.80q; give four numbers: west,south,east,north", text)
	}
	west, south, east, north := edges[0], edges[1], edges[2], edges[3]
	const orderHint = "its order is west,south,east,north"
	switch {
	case math.Abs(south) > 90 || math.Abs(north) > 90:
		return nil, problem.InvalidField("bbox", "has a latitude outside -90..90; %s, so lat and lon may be swapped", orderHint)
	case south > north:
		return nil, problem.InvalidField("bbox", "has its south, %v, above its north, %v; %s", south, north, orderHint)
	}
	return geoindex.NewBox(west, south, east, north), nil
}

// ParseGeohash returns the box of a geohash cell.
func ParseGeohash(text string) (geoindex.Box, error) {
	if box, ok := geoindex.DecodeGeohash(text); ok {
		return box, nil
	}
	return nil, problem.InvalidField("geohash", "is %.40q; give 1 to 12 digits and letters, without a, i, l or o", text)
}

// parseCategories returns the folded names in Category.
func (f *Filter) parseCategories() ([]string, error) {
	if f.Category == nil {
		return nil, nil
	}
	names := strings.Split(*f.Category, ",")
	if err := validateCategories("category", names); err != nil {
		return nil, err
	}
	if len(names) > 1 {
		names = append(names, *f.Category) // a name may contain a comma
	}
	for i, name := range names {
		names[i] = foldCategory(name)
	}
	return names, nil
}

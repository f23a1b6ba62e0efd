package wire

// PlaceBody is the body that creates or replaces a place. Lat and Lon are required.
type PlaceBody struct {
	Name       string   `json:"name,omitzero" maxLength:"1000" example:"Café Einstein"`
	Lat        *float64 `json:"lat,omitzero" required:"true" minimum:"-90" maximum:"90" example:"52.5169"`
	Lon        *float64 `json:"lon,omitzero" required:"true" minimum:"-180" maximum:"180" example:"13.3861"`
	Categories []string `json:"categories,omitempty" maxItems:"64" example:"[\"cafe\"]"`
	Hours      string   `json:"hours,omitzero" doc:"In OpenStreetMap's opening_hours syntax." example:"Mo-Fr 08:00-18:00; PH off"`
	TimeZone   string   `json:"time_zone,omitzero" doc:"An IANA time zone. It is derived from the coordinates if omitted."`
	Holidays   string   `json:"holidays,omitzero" doc:"The calendar on whose dates the PH rules apply."`
	Data       Data     `json:"data,omitzero"`
}

// PlacePatch is the body that edits a place.
type PlacePatch struct {
	Name       Patch[string]   `json:"name,omitzero" nullable:"true" example:"Café Einstein"`
	Lat        Patch[float64]  `json:"lat,omitzero"`
	Lon        Patch[float64]  `json:"lon,omitzero"`
	Categories Patch[[]string] `json:"categories,omitzero" nullable:"true"`
	Hours      Patch[string]   `json:"hours,omitzero" nullable:"true" example:"Mo-Sa 08:00-20:00"`
	TimeZone   Patch[string]   `json:"time_zone,omitzero" nullable:"true" doc:"null derives it from the coordinates again."`
	Holidays   Patch[string]   `json:"holidays,omitzero" nullable:"true"`
	Data       Patch[Data]     `json:"data,omitzero" nullable:"true"`
}

// PlaceItem is an item of a batch of places. Deleting one requires only its id.
type PlaceItem struct {
	ID string `json:"id" example:"einstein"`
	PlaceBody
	Delete bool `json:"delete,omitzero"`
}

// Place is a point on Earth with its details.
type Place struct {
	ID         string   `json:"id" example:"einstein"`
	Name       string   `json:"name,omitzero" example:"Café Einstein"`
	Lat        float64  `json:"lat" example:"52.5169"`
	Lon        float64  `json:"lon" example:"13.3861"`
	Geohash    string   `json:"geohash" example:"u33db8jvu2u6"`
	Categories []string `json:"categories,omitempty" example:"[\"cafe\"]"`
	Hours      string   `json:"hours,omitzero" example:"Mo-Fr 08:00-18:00; PH off"`
	TimeZone   string   `json:"time_zone" doc:"The effective time zone: explicit, or derived from the coordinates." example:"Europe/Berlin"`
	Holidays   string   `json:"holidays,omitzero"`
	Data       Data     `json:"data,omitzero"`
}

// FoundPlace is a place in the results of a search.
type FoundPlace struct {
	Place
	Distance *float64 `json:"distance,omitzero" doc:"From the center of a nearby search, in meters." example:"60.12"`
	Score    *float64 `json:"score,omitzero" doc:"With ranking: the place's score, 0 if it is unranked."`
	Open     *bool    `json:"open" doc:"Whether it is open; null when that is unknown."`
}

// HolidaysBody is the body that creates or replaces a holiday calendar.
type HolidaysBody struct {
	Dates []string `json:"dates" maxItems:"10000" doc:"Each is YYYY-MM-DD." example:"[\"2026-12-25\", \"2026-12-26\"]"`
}

// Holidays is a calendar of public holidays.
type Holidays struct {
	ID    string   `json:"id" example:"de-berlin"`
	Dates []string `json:"dates" doc:"Ascending, without duplicates." example:"[\"2026-12-25\", \"2026-12-26\"]"`
}

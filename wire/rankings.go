package wire

import "time"

// RankingSettings is the body that creates or replaces a ranking.
type RankingSettings struct {
	Weights       map[string]int64 `json:"weights" doc:"The score of one event of each kind: a non-negative integer." example:"{\"view\": 1, \"order\": 5}"`
	TimeZone      *string          `json:"time_zone,omitzero" doc:"The IANA time zone of day boundaries. The default is UTC." example:"Asia/Seoul"`
	HalfLifeHours *float64         `json:"half_life_hours,omitzero" doc:"The half-life of trending scores, in hours. The default is 6." example:"6"`
}

// Ranking is a ranking's settings, with the defaults filled in.
type Ranking struct {
	ID            string           `json:"id" example:"menu"`
	Weights       map[string]int64 `json:"weights" example:"{\"view\": 1, \"order\": 5}"`
	TimeZone      string           `json:"time_zone" example:"Asia/Seoul"`
	HalfLifeHours float64          `json:"half_life_hours" example:"6"`
}

// Event is an occurrence, such as a view or an order, that adds to an item's score.
type Event struct {
	Item  string     `json:"item" example:"latte"`
	Kind  string     `json:"kind" doc:"A key of the ranking's weights." example:"order"`
	Count *int64     `json:"count,omitzero" doc:"The default is 1; negative for a refund." example:"2"`
	At    *time.Time `json:"at,omitempty" doc:"The default is the current time; at most 5 minutes in the future."`
	Group *string    `json:"group,omitzero" doc:"Also counts the event in this group, such as a store or a city." example:"gangnam"`
}

// Events is the body that records events atomically.
type Events struct {
	Events []Event `json:"events" maxItems:"10000"`
}

// Accepted is the response to Events.
type Accepted struct {
	Accepted int `json:"accepted" doc:"The number of events recorded." example:"1"`
}

// RankedItem is an item's entry in one period. Its score and counts are exact integers, except in trending.
type RankedItem struct {
	Rank   int                `json:"rank" doc:"Equal scores share a rank." example:"1"`
	Item   string             `json:"item" example:"latte"`
	Score  float64            `json:"score" doc:"The sum of weight × count." example:"13"`
	Counts map[string]float64 `json:"counts" doc:"By kind; zeros are omitted." example:"{\"view\": 3, \"order\": 2}"`
	Data   Data               `json:"data,omitzero"`
}

// Top is one page of a period's items, by descending score.
type Top struct {
	Period string       `json:"period" example:"2025-W01"`
	Items  []RankedItem `json:"items"`
	Next   *string      `json:"next" doc:"The cursor of the next page; null at the end."`
}

// Standing is one item's rank and score in a period.
type Standing struct {
	Period string `json:"period" example:"2025-W01"`
	RankedItem
	Around []RankedItem `json:"around,omitzero" doc:"The item and its neighbors by descending score, if around was requested."`
}

// PeriodScore is one period of an item's history.
type PeriodScore struct {
	Period string           `json:"period" example:"2025-01-31"`
	Score  int64            `json:"score" example:"13"`
	Counts map[string]int64 `json:"counts" example:"{\"view\": 3, \"order\": 2}"`
}

// ItemDetails is the body that sets the data returned with an item.
type ItemDetails struct {
	Data Data `json:"data" example:"{\"name\": \"Latte\", \"price\": 4500}"`
}

// Item is an item with its data.
type Item struct {
	Item string `json:"item" example:"latte"`
	Data Data   `json:"data,omitzero"`
}

package demo

import (
	"context"
	"math"
	"time"

	"github.com/throng/throng/wire"
)

// The menu ranking has menu items, grouped by cafe. The cafe ranking has place ids as its items.
const menuRanking, cafeRanking = "menu", "cafes"

type menuItem struct {
	name  string
	price float64
	trend float64 // the natural logarithm of current sales divided by sales a month ago
}

var menu = []menuItem{
	{"Flat white", 3.8, 0.1}, {"Cappuccino", 3.6, -0.2}, {"Cardamom bun", 3.2, 1.3}, {"Latte", 3.9, 0}, {"Croissant", 2.4, -0.1},
	{"Filter coffee", 3, 0.2}, {"Matcha latte", 4.6, 0.9}, {"Espresso", 2.2, 0}, {"Cold brew", 4.2, -1.1}, {"Banana bread", 3.4, 0},
	{"Hot chocolate", 3.7, 0.6}, {"Cheese toastie", 6.5, 0.1}, {"Chai", 3.9, 0.3}, {"Lemon tart", 4.4, -0.5},
}

func (s *Simulation) addOrders(ctx context.Context, now time.Time) error {
	zone, err := time.LoadLocation(timeZone)
	if err != nil {
		return err
	}
	const days = 31
	var menuEvents, cafeEvents []wire.Event
	for daysAgo := range days {
		year, month, day := now.In(zone).Date()
		start := time.Date(year, month, day-daysAgo, 0, 0, 0, 0, zone)
		end := start.AddDate(0, 0, 1)
		if daysAgo == 0 {
			end = now
		}
		volumeFactor := 0.15 + 0.85*end.Sub(start).Hours()/24 // the 0.15 keeps today's boards non-empty after midnight
		if start.Weekday() == time.Saturday || start.Weekday() == time.Sunday {
			volumeFactor *= 1.4
		}
		// One event per kind holds a whole day's count, which keeps startup fast.
		generateEvents := func(item string, group *string, baseCount float64) []wire.Event {
			orders, at := math.Ceil(baseCount*volumeFactor*(0.7+0.6*s.random.Float64())), s.randomTimeBetween(start, end)
			return []wire.Event{
				{Item: item, Group: group, At: &at, Kind: "order", Count: new(int64(orders))},
				{Item: item, Group: group, At: &at, Kind: "view", Count: new(int64(orders * (2 + 2*s.random.Float64())))},
			}
		}
		for i, product := range menu {
			for c := range 3 {
				baseCount := 160 / float64(i+3) * math.Exp(-product.trend*float64(daysAgo)/days)
				menuEvents = append(menuEvents, generateEvents(toSlug(product.name), &s.cafes[c].id, baseCount)...)
			}
		}
		for i, cafe := range s.cafes {
			cafeEvents = append(cafeEvents, generateEvents(cafe.id, nil, 1800/float64(i+5))...)
		}
	}

	menuDetails, cafeDetails := map[string]object{}, map[string]object{}
	for _, product := range menu {
		menuDetails[toSlug(product.name)] = object{"name": product.name, "price": product.price}
	}
	for _, cafe := range s.cafes {
		cafeDetails[cafe.id] = object{"name": cafe.name}
	}
	if err := s.addRanking(ctx, menuRanking, menuDetails, menuEvents); err != nil {
		return err
	}
	return s.addRanking(ctx, cafeRanking, cafeDetails, cafeEvents)
}

func (s *Simulation) addRanking(ctx context.Context, id string, details map[string]object, events []wire.Event) error {
	settings := wire.RankingSettings{Weights: map[string]int64{"view": 1, "order": 5}, TimeZone: new(timeZone)}
	if _, err := s.client.PutRanking(ctx, id, settings); err != nil {
		return err
	}
	for item, value := range details {
		if _, err := s.client.PutItem(ctx, id, item, encodeData(value)); err != nil {
			return err
		}
	}
	return s.client.AddEvents(ctx, id, events...)
}

package demo

import (
	"context"
	"strings"
	"time"

	"github.com/throng/throng/wire"
)

type cafe struct{ id, name string }

// businessType describes the places of one category. Its hours include night hours, so that some place is always open.
type businessType struct {
	category string
	count    int
	suffixes []string
	hours    []string
}

var businessTypes = []businessType{
	{"cafe", 64, []string{"Coffee", "Cafe", "Roasters", "Espresso Bar"}, []string{
		"Mo-Fr 07:00-18:00; Sa,Su 09:00-17:00", "Mo-Su 08:00-20:00", "Tu-Su 09:00-18:00", "Mo-Fr 06:30-15:00", "Mo-Su 07:00-23:00", "24/7",
	}},
	{"bakery", 24, []string{"Bakery", "Bakehouse"}, []string{"Mo-Sa 06:00-14:00", "Mo-Su 04:30-18:00", "We-Su 07:00-16:00"}},
	{"restaurant", 40, []string{"Kitchen", "Noodles", "Canteen", "Grill"}, []string{
		"Mo-Sa 11:30-14:30,17:30-22:30", "Tu-Su 12:00-23:00", "Mo-Su 11:00-04:00",
	}},
	{"bar", 24, []string{"Taproom", "Cellar"}, []string{"Mo-Sa 17:00-02:00; Su off", "Th-Su 19:00-05:00", "Mo-Su 18:00+"}},
	{"bookshop", 8, []string{"Books"}, []string{"Mo-Sa 10:00-19:00", ""}},
}

var businessNames = strings.Fields(`Lantern Juniper Kingfisher Copper Tramline Harbour Foxglove Millrace Sparrow Tinderbox
	Bramble Ferry Northlight Quince Paperboat Cobble Heron Marigold Windlass Saffron Larkspur Anchor Thimble Orchard
	Bellwether Driftwood Fennel Gaslight Hazel Inkwell Kestrel Lockside Mulberry Nightjar Oxbow Pebble Ropewalk Sundial Towpath Wren`)

func (s *Simulation) addPlaces(ctx context.Context, _ time.Time) error {
	var places []wire.PlaceItem
	for _, business := range businessTypes {
		for i := range business.count {
			nameIndex := len(places) % len(businessNames)
			name := businessNames[nameIndex] + " " + business.suffixes[(nameIndex+i/len(businessNames))%len(business.suffixes)]
			lat, lon := s.pickStreetPosition()
			hours := s.pickUniform(business.hours)
			if len(places) < 3 { // addDrops uses these places, so they are central and always open
				lat, lon = toLatLon(0.85-1.7*float64(i%2), 0.4+0.9*float64(i)-2*float64(i%2))
				hours = "24/7"
			}
			id := toSlug(name)
			places = append(places, wire.PlaceItem{ID: id, PlaceBody: wire.PlaceBody{
				Name: name, Lat: &lat, Lon: &lon, Categories: []string{business.category}, Hours: hours,
				TimeZone: timeZone, // explicit, so that the server does not load the time zone polygons
			}})
			if business.category == "cafe" {
				s.cafes = append(s.cafes, cafe{id, name})
			}
		}
	}
	return checkBatchResults(s.client.BatchPlaces(ctx, places))
}

func toSlug(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "-")) }

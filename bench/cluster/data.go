package cluster

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

const (
	userCount      = 900
	followsPerUser = 50
	postsPerUser   = 10
	placeCount     = 10_000
	itemCount      = 3000
)

var postText = strings.Repeat("fourteen chars", 10)

func formatUserID(i int) string { return fmt.Sprint("user", i%userCount) }

func formatTimelinePath(i int) string { return "/v1/users/" + formatUserID(i) + "/timeline" }

// newPlace returns a random place in a square of about 10 km.
func newPlace(random *rand.Rand) wire.PlaceBody {
	return wire.PlaceBody{
		Name: "A cafe", Lat: new(37.5 + random.Float64()/10), Lon: new(127 + random.Float64()/10),
		Categories: []string{"cafe"}, Hours: "Mo-Fr 09:00-18:00", TimeZone: "Asia/Seoul",
	}
}

func newEvent(i int) wire.Event {
	return wire.Event{Item: fmt.Sprint("item", i%itemCount), Kind: "order"}
}

func generateItems[T any](count int, item func(i int) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func loadData(r *rig.Rig, node *rig.Process) {
	random := r.NewRandom(1)
	var follows []wire.RelationItem
	for i := range userCount {
		for _, step := range random.Perm(userCount - 1)[:followsPerUser] {
			follows = append(follows, wire.RelationItem{User: formatUserID(i), Target: formatUserID(i + 1 + step)})
		}
	}
	rig.SendBatches(node, "follows", follows)
	rig.SendBatches(node, "posts", generateItems(userCount*postsPerUser, func(i int) wire.NewPost { return wire.NewPost{Author: formatUserID(i), Text: postText} }))
	rig.SendBatches(node, "places", generateItems(placeCount, func(i int) wire.PlaceItem { return wire.PlaceItem{ID: fmt.Sprint(i), PlaceBody: newPlace(random)} }))
	node.Request("PUT", "/v1/drops/noon", wire.NewDrop{Quantity: new(int64(userCount))})
	rig.SendBatches(node, "claims", generateItems(userCount, func(i int) wire.ClaimItem { return wire.ClaimItem{Drop: "noon", User: formatUserID(i)} }))
	node.Request("PUT", "/v1/rankings/menu", wire.RankingSettings{Weights: map[string]int64{"order": 1}})
	node.Request("POST", "/v1/rankings/menu/events", wire.Events{Events: generateItems(10_000, func(int) wire.Event { return newEvent(random.Int()) })})
}

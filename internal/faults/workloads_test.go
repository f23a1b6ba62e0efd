//go:build linux

package faults

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

const (
	authorCount   = 4
	unitsPerDrop  = 5
	claimsPerDrop = 8
)

type object = map[string]any

// A workload is one kind of write. Its nth write stores the marker "w<n>", and no write is sent twice.
// Posts have no id and events no idempotency key, so a write that is executed twice stores two markers.
type workload struct {
	name      string
	sendWrite func(api testkit.API, n int) (testkit.Response, error)
	// getReadBack returns the path of a read that must include the nth write, and the expected text.
	getReadBack func(n int) (path, text string)
	// cachedPath is a read that is served from cache while the writes change its response.
	cachedPath string
	// listStoredMarkers returns the markers that a node has, after writeCount attempted writes.
	listStoredMarkers func(t *testing.T, api testkit.API, writeCount int) []string
}

func formatMarker(n int) string { return fmt.Sprint("w", n) }

func formatQuotedMarker(n int) string { return `"` + formatMarker(n) + `"` }

func prepareWorkloads(api testkit.API) {
	for i := range authorCount {
		api.Request("PUT", fmt.Sprint("/v1/users/reader/following/author", i), nil).ExpectStatus(204)
	}
	api.Request("POST", "/v1/posts", object{"author": "star", "text": "from the star"}).ExpectStatus(201)
	api.Request("PUT", "/v1/rankings/menu", object{"weights": object{"order": 1}}).ExpectStatus(201)
	api.Request("PUT", "/v1/drops/d0", object{"quantity": unitsPerDrop}).ExpectStatus(201)
}

func getDropPath(n int) string { return fmt.Sprint("/v1/drops/d", n/claimsPerDrop) }

var workloads = []workload{{
	name: "posts",
	sendWrite: func(api testkit.API, n int) (testkit.Response, error) {
		return api.TryRequest("POST", "/v1/posts", object{"author": fmt.Sprint("author", n%authorCount), "text": formatMarker(n)})
	},
	getReadBack: func(n int) (string, string) { return "/v1/users/reader/timeline?limit=100", formatQuotedMarker(n) },
	cachedPath:  "/v1/users/reader/timeline",
	listStoredMarkers: func(_ *testing.T, api testkit.API, _ int) []string {
		return listAllPages(api, "/v1/users/reader/timeline?limit=100", func(p wire.Post) string { return p.Text })
	},
}, {
	name: "follows",
	sendWrite: func(api testkit.API, n int) (testkit.Response, error) {
		return api.TryRequest("PUT", "/v1/users/"+formatMarker(n)+"/following/star", nil)
	},
	// No node has cached this reader, so the read requires a database load.
	getReadBack: func(n int) (string, string) { return "/v1/users/" + formatMarker(n) + "/timeline", "from the star" },
	cachedPath:  "/v1/users/star",
	listStoredMarkers: func(t *testing.T, api testkit.API, _ int) []string {
		followers := listAllPages(api, "/v1/users/star/followers?limit=1000", func(r wire.Relation) string { return r.User })
		star := testkit.Decode[wire.User](api.Request("GET", "/v1/users/star", nil).ExpectStatus(200))
		if int(star.Followers) != len(followers) {
			t.Errorf("follower count: expected %d as listed, got %d", len(followers), star.Followers)
		}
		return followers
	},
}, {
	name: "places",
	sendWrite: func(api testkit.API, n int) (testkit.Response, error) {
		return api.TryRequest("PUT", "/v1/places/"+formatMarker(n), object{"lat": float64(n) / 1e4, "lon": 0, "time_zone": "UTC"})
	},
	getReadBack: func(n int) (string, string) {
		return fmt.Sprintf("/v1/nearby?lat=%f&lon=0&limit=1", float64(n)/1e4), formatQuotedMarker(n)
	},
	cachedPath: "/v1/nearby?lat=0&lon=0",
	listStoredMarkers: func(_ *testing.T, api testkit.API, _ int) []string {
		return listAllPages(api, "/v1/nearby?lat=0&lon=0&limit=1000", func(p wire.FoundPlace) string { return p.ID })
	},
}, {
	// Each drop gets more claims than it has units, so one is selling out whenever the fault comes.
	name: "claims",
	sendWrite: func(api testkit.API, n int) (testkit.Response, error) {
		drop, err := api.TryRequest("PUT", getDropPath(n), object{"quantity": unitsPerDrop})
		if err != nil || drop.Status >= 300 {
			return drop, err
		}
		claim, err := api.TryRequest("PUT", getDropPath(n)+"/claims/"+formatMarker(n), nil)
		claim.Duration = max(claim.Duration, drop.Duration) // maxLatency applies to each request
		return claim, err
	},
	getReadBack:       func(n int) (string, string) { return getDropPath(n) + "/claims/" + formatMarker(n), `"held"` },
	cachedPath:        "/v1/drops/d0",
	listStoredMarkers: listStoredClaims,
}, {
	name: "events",
	sendWrite: func(api testkit.API, n int) (testkit.Response, error) {
		event := object{"item": formatMarker(n), "kind": "order"}
		return api.TryRequest("POST", "/v1/rankings/menu/events", object{"events": []object{event}})
	},
	getReadBack: func(n int) (string, string) {
		return "/v1/rankings/menu/items/" + formatMarker(n) + "?period=all", formatQuotedMarker(n)
	},
	cachedPath: "/v1/rankings/menu/top?period=all&limit=1000",
	listStoredMarkers: func(_ *testing.T, api testkit.API, _ int) []string {
		repeatedMarkers := listAllPages(api, "/v1/rankings/menu/top?period=all&limit=1000", func(r wire.RankedItem) string {
			return strings.Repeat(r.Item+" ", int(r.Score))
		})
		return strings.Fields(strings.Join(repeatedMarkers, ""))
	},
}}

func listStoredClaims(t *testing.T, api testkit.API, writeCount int) (users []string) {
	for n := 0; n < writeCount; n += claimsPerDrop {
		response := api.Request("GET", getDropPath(n), nil)
		if response.Status == 404 {
			continue
		}
		drop, position := testkit.Decode[wire.Drop](response.ExpectStatus(200)), int64(0)
		users = append(users, listAllPages(api, getDropPath(n)+"/claims?limit=100", func(c wire.Claim) string {
			position++
			if c.Position != position || c.State != wire.ClaimHeld {
				t.Errorf("drop %s: expected a held claim at position %d, got %+v", drop.ID, position, c)
			}
			return c.User
		})...)
		if position != drop.Claimed || position > unitsPerDrop {
			t.Errorf("%s has %d units, counts %d claims and lists %d", drop.ID, unitsPerDrop, drop.Claimed, position)
		}
	}
	return users
}

// listAllPages returns getMarker of each item on every page of a list.
func listAllPages[T any](api testkit.API, path string, getMarker func(T) string) (markers []string) {
	type page struct {
		Items  []T     `json:"items"`
		Next   *string `json:"next"`
		Newer  string  `json:"newer"`
		Period string  `json:"period"`
	}
	for cursor := ""; ; {
		p := testkit.Decode[page](api.Request("GET", path+cursor, nil).ExpectStatus(200))
		for _, item := range p.Items {
			markers = append(markers, getMarker(item))
		}
		if p.Next == nil {
			return markers
		}
		cursor = "&cursor=" + url.QueryEscape(*p.Next)
	}
}

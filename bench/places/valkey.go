package places

import (
	"context"
	"encoding/json/v2"
	"net/http"
	"strconv"

	"github.com/valkey-io/valkey-go"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
)

// geoSet is the usual design: positions in one sorted set of geohashes, and each place's JSON under its id.
type geoSet struct {
	server *rig.Process
	client valkey.Client
}

func connectValkey(address string) valkey.Client {
	return rig.Must(valkey.NewClient(valkey.ClientOption{InitAddress: []string{address}, DisableCache: true, ForceSingleClient: true}))
}

func loadValkey(r *rig.Rig, distribution spatialDistribution) geoSet {
	g := geoSet{server: r.StartValkey()}
	g.client = connectValkey(g.server.Address)
	r.Cleanup(g.client.Close)
	var commands valkey.Commands
	flush := func() {
		for _, result := range g.client.DoMulti(context.Background(), commands...) {
			rig.RequireNoError(result.Error())
		}
		commands = commands[:0]
	}
	for p := range generatePlaces(r, distribution, million) {
		commands = append(commands,
			g.client.B().Geoadd().Key("places").LongitudeLatitudeMember().LongitudeLatitudeMember(*p.Lon, *p.Lat, p.ID).Build(),
			g.client.B().Set().Key(p.ID).Value(string(rig.Must(json.Marshal(&p)))).Build())
		if len(commands) == 2000 {
			flush()
		}
	}
	flush()
	return g
}

func runGeoSearch(client valkey.Client, c position, radius float64, withDistance bool) valkey.ValkeyResult {
	search := client.B().Geosearch().Key("places").Fromlonlat(c.lon, c.lat).Byradius(radius).M().Asc().Count(pageSize)
	if withDistance {
		return client.Do(context.Background(), search.Withdist().Build())
	}
	return client.Do(context.Background(), search.Build())
}

func (g geoSet) findNearest(c position, radius float64, withDistance bool) (meters []float64) {
	result := runGeoSearch(g.client, c, radius, withDistance)
	if rig.RequireNoError(result.Error()); withDistance {
		for _, found := range rig.Must(result.AsGeosearch()) {
			meters = append(meters, found.Dist)
		}
	}
	return meters
}

// newValkeyHandler serves a nearby request with GEOSEARCH and one MGET, pipelined across requests.
func newValkeyHandler(args []string) fasthttp.RequestHandler {
	client := connectValkey(args[0])
	return func(ctx *fasthttp.RequestCtx) {
		number := func(name string) float64 {
			n, _ := strconv.ParseFloat(string(ctx.QueryArgs().Peek(name)), 64)
			return n
		}
		found, err := runGeoSearch(client, position{number("lat"), number("lon")}, number("radius"), true).AsGeosearch()
		var details []string
		if len(found) > 0 {
			ids := make([]string, len(found))
			for i := range found {
				ids[i] = found[i].Name
			}
			details, err = client.Do(context.Background(), client.B().Mget().Key(ids...).Build()).AsStrSlice()
		}
		if err != nil {
			ctx.Error(err.Error(), http.StatusInternalServerError)
			return
		}
		page := append(ctx.Response.SwapBody(nil)[:0], `{"items":[`...)
		for i, detail := range details {
			if i > 0 {
				page = append(page, ',')
			}
			page = append(append(page, detail[:len(detail)-1]...), `,"distance":`...)
			page = append(strconv.AppendFloat(page, found[i].Dist, 'f', 2, 64), '}')
		}
		ctx.SetContentType("application/json")
		ctx.Response.SwapBody(append(page, "]}"...))
	}
}

package wide

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/client"
	"github.com/throng/throng/wire"
)

const (
	repeatCount  = 21
	maxPageCount = 50
)

func (w *dataset) timeRequests(out *resultTable) {
	checkCoverage(w.server)
	for _, template := range requests {
		request, withToken := strings.CutSuffix(template, withUserToken)
		method, rest, _ := strings.Cut(request, " ")
		path, body, _ := strings.Cut(rest, " ")
		times := make([]time.Duration, repeatCount)
		for i := range times {
			n, key := i+1, rig.AdminKey
			if withToken {
				key = rig.Decode[wire.Token](w.server.Request("POST", "/v1/tokens", wire.TokenRequest{User: formatID(n), Scopes: []string{"post", "claim:big"}})).Token
			}
			times[i] = w.timeRequest(key, method, w.expandPath(path, n), w.expandTemplate(body, n))
		}
		out.add("`"+request+"`"+template[len(request):], formatMillisPair(times[0], getMedian(times)))
	}
}

func (w *dataset) timeRequest(key, method, path, body string) time.Duration {
	request := rig.Must(http.NewRequest(method, "http://"+w.server.Address+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+key)
	return rig.MeasureDuration(func() {
		response, err := http.DefaultClient.Do(request)
		rig.RequireNoError(err)
		defer response.Body.Close()
		if response.StatusCode >= 300 {
			rig.Failf("%s %s: %s", method, path, rig.Must(io.ReadAll(response.Body)))
		}
		rig.Must(io.Copy(io.Discard, response.Body))
	})
}

// timePagination compares a deep page with the second, since the first may load what the others use.
func (w *dataset) timePagination(out *resultTable) {
	for _, list := range pagedLists {
		var times []time.Duration
		for cursor := ""; len(times) < maxPageCount; {
			var response []byte
			elapsed := rig.MeasureDuration(func() { response = w.server.Request("GET", w.expandPath(list, 0)+cursor, nil) })
			if bytes.Contains(response, []byte(`"items":[]`)) {
				break
			}
			times = append(times, elapsed)
			next := rig.Decode[struct {
				Next string `json:"next"`
			}](response).Next
			if cursor = "&cursor=" + next; next == "" {
				break
			}
		}
		out.add("`"+list+"`", formatMillisPair(times[min(1, len(times)-1)], times[len(times)-1]))
	}
}

// timeClient shows what the Go client adds. All its methods share one request path, so a few are representative.
func (w *dataset) timeClient(out *resultTable) {
	ctx, c := context.Background(), rig.Must(client.New("http://"+w.server.Address, rig.AdminKey))
	compare := func(path string, typed func()) {
		viaClient := rig.MeasureSequential(5*repeatCount, func(int) { typed() })
		plain := rig.MeasureSequential(5*repeatCount, func(int) { w.timeRequest(rig.AdminKey, "GET", w.expandPath(path, w.size), "") })
		out.add("`"+path+"`", formatMillisPair(viaClient.P50, plain.P50))
	}
	compare("/v1/drops/big/claims/$n", func() { rig.Must(c.ClaimOf(ctx, "big", formatID(w.size))) })
	compare("/v1/users/$n/timeline", func() { rig.Must(c.Timeline(formatID(w.size), client.TimelineOptions{}).Page(ctx, "", 0)) })
	compare("/v1/nearby?lat=37.5&lon=127.5", func() { rig.Must(c.Nearby(37.5, 127.5, client.NearbyOptions{}).Page(ctx, "", 0)) })
	compare("/v1/rankings/big/top?period=all&limit=1000", func() { rig.Must(c.Top("big", client.Board{Period: "all"}).Page(ctx, "", 1000)) })
}

// checkCoverage fails if the server has a route that no request covers.
func checkCoverage(server *rig.Process) {
	document := rig.Decode[struct {
		Paths map[string]map[string]wire.Data `json:"paths"`
	}](server.Request("GET", "/openapi.json", nil))
	for path, methods := range document.Paths {
		for method := range methods {
			pattern := strings.ToUpper(method) + " " + path
			reached := slices.ContainsFunc(requests, func(template string) bool {
				fields := strings.FieldsFunc(template, func(r rune) bool { return r == ' ' || r == '?' })
				return slices.EqualFunc(strings.Split(fields[0]+" "+fields[1], "/"), strings.Split(pattern, "/"),
					func(actual, expected string) bool { return actual == expected || strings.HasPrefix(expected, "{") })
			})
			if !reached && !strings.HasSuffix(path, "/stream") { // the feed suite times streams
				rig.Failf("no request covers %s", pattern)
			}
		}
	}
}

package httpapi_test

import (
	"strings"
	"testing"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/transport/httpapi"
	"github.com/throng/throng/wire"
)

func TestConsolePolicyAddsOnlyTheTileHost(t *testing.T) {
	for tileURL, imagePolicy := range map[string]string{
		"": "img-src 'self' data:",
		"https://{s}.tiles.example:8443/{z}/{x}/{y}.png?key=secret": "img-src 'self' data: https://*.tiles.example:8443",
	} {
		admin := servertest.Start(t, testkit.NewSQLiteConfig(t), func(c *server.Config) { c.API.TileURL = tileURL })
		nonAdmin := testkit.API{T: t, URL: admin.URL}
		page := nonAdmin.Request("GET", "/", nil).ExpectStatus(200)
		policy := page.Header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || !strings.HasSuffix(policy, imagePolicy) ||
			strings.Contains(policy, "unsafe") {
			t.Errorf("%q: expected a strict policy that ends with %q, got %s", tileURL, imagePolicy, policy)
		}
		nonAdmin.Request("GET", "/", nil, "If-None-Match", page.Header.Get("ETag")).ExpectStatus(304)

		// The tile URL can contain an API key, so reading it requires the admin key.
		nonAdmin.Request("GET", "/console/settings", nil).ExpectProblem(401, "unauthorized")
		nonAdmin.Key = testkit.Decode[wire.Token](admin.Request("POST", "/v1/tokens", wire.TokenRequest{User: "ada"})).Token
		nonAdmin.Request("GET", "/console/settings", nil).ExpectProblem(403, "forbidden")
		got := testkit.Decode[map[string]string](admin.Request("GET", "/console/settings", nil).ExpectStatus(200))
		if got["tile_url"] != tileURL {
			t.Errorf("expected tile_url %q, got %v", tileURL, got)
		}
	}
}

func TestValidateTileURL(t *testing.T) {
	for tileURL, isValid := range map[string]bool{
		"":                                      true,
		"http://127.0.0.1:8080/{z}/{x}/{y}.png": true,
		"https://{s}.tiles.example/{z}/{x}/{-y}{r}.png?key=k#© Its makers": true,

		"tiles.example/{z}/{x}/{y}.png":                    false,
		"https://tiles.example/map.png":                    false,
		"https://tiles.example/{style}/{z}/{x}/{y}.png":    false,
		"https://tiles.example; img-src */{z}/{x}/{y}.png": false,
	} {
		if err := httpapi.ValidateTileURL(tileURL); (err == nil) != isValid {
			t.Errorf("%q: expected valid=%v, got the error %v", tileURL, isValid, err)
		}
	}
}

package operation_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func decodeClaim(a testkit.Response) wire.Claim { return testkit.Decode[wire.Claim](a) }

func formatClaims(claims []wire.Claim) string {
	var parts []string
	for _, c := range claims {
		parts = append(parts, fmt.Sprint(c.Position, " ", c.User, " ", c.State))
	}
	return strings.Join(parts, ", ")
}

func TestCheckoutFromClaimToRefund(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		api := servertest.Start(t, config)
		const drop = "/v1/drops/caf%C3%A9%2F1"
		api.Request("PUT", drop, `{"quantity": 1, "hold_seconds": 600, "waitlist": true, "data": {"n": 1.10}}`).ExpectStatus(201)
		heldClaim := decodeClaim(api.Request("PUT", drop+"/claims/ada", nil).ExpectStatus(201))
		if heldClaim.Drop != "café/1" || heldClaim.State != "held" || heldClaim.ExpiresAt.Sub(heldClaim.CreatedAt) != 10*time.Minute {
			t.Fatalf("expected a claim in café/1 held for 10 minutes, got %+v", heldClaim)
		}
		if second := decodeClaim(api.Request("PUT", drop+"/claims/bo", nil).ExpectStatus(202)); *second.Ahead != 0 || second.Code != "" {
			t.Fatalf("expected the first waiting claim, without a code, got %+v", second)
		}
		api.Request("PUT", drop+"/claims/bo", nil).ExpectStatus(200)

		normalizedCode := strings.ToLower(strings.ReplaceAll(heldClaim.Code, "-", ""))
		order := wire.Redemption{Code: &normalizedCode, Reference: "order-1"}
		for range 2 {
			c := decodeClaim(api.Request("POST", drop+"/redemptions", order).ExpectStatus(200))
			if c.State != "redeemed" || c.Reference != "order-1" {
				t.Fatalf("expected a claim redeemed with order-1, got %+v", c)
			}
		}
		api.Request("POST", drop+"/redemptions", `{"user": "ada", "reference": "order-2"}`).ExpectProblem(409, "already_redeemed")
		api.Request("POST", drop+"/refunds", `{"user": "ada", "reference": "order-2"}`).ExpectProblem(409, "already_redeemed")
		api.Request("POST", drop+"/redemptions", `{"user": "bo", "reference": "order-2"}`).ExpectProblem(409, "not_held")
		api.Request("POST", drop+"/redemptions", `{"code": "nonsense", "reference": "order-2"}`).ExpectProblem(404, "not_found")
		api.Request("DELETE", drop+"/claims/ada", nil).ExpectProblem(409, "already_redeemed")
		for range 2 {
			api.Request("POST", drop+"/refunds", order).ExpectStatus(200)
		}
		api.Request("POST", drop+"/refunds", `{"user": "ada", "reference": "order-2"}`).ExpectProblem(409, "not_redeemed")
		api.Request("DELETE", drop+"/claims/ada?position=2", nil).ExpectStatus(204)
		for range 2 {
			api.Request("DELETE", drop+"/claims/ada?position=1", nil).ExpectStatus(204)
		}

		for path, expected := range map[string]string{
			drop + "/claims":                        "1 ada released, 2 bo held",
			drop + "/claims?state=held":             "2 bo held",
			drop + "/claims?code=" + normalizedCode: "1 ada released",
			"/v1/users/bo/claims":                   "2 bo held",
			"/v1/changes/claims":                    "1 ada held, 2 bo waiting, 1 ada redeemed, 1 ada held, 1 ada released, 2 bo held",
		} {
			got := formatClaims(testkit.Decode[wire.Page[wire.Claim]](api.Request("GET", path, nil).ExpectStatus(200)).Items)
			if got != expected {
				t.Errorf("%s: expected %s, got %s", path, expected, got)
			}
		}
		expected := `{"id":"café/1","quantity":1,"hold_seconds":600,"waitlist":true,"data":{"n":1.10},"claimed":1,"redeemed":0,"remaining":0,"waiting":0,"state":"sold_out"}`
		if got := string(api.Request("GET", drop, nil).ExpectStatus(200).Body); got != expected {
			t.Errorf("drop: expected %s, got %s", expected, got)
		}
		api.Request("DELETE", drop, nil).ExpectProblem(409, "has_claims")
		api.Request("DELETE", drop+"?force=true", nil).ExpectStatus(204)
		api.Request("PUT", drop+"/claims/bo", nil).ExpectProblem(404, "not_found")
		api.Request("DELETE", drop+"/claims/bo", nil).ExpectStatus(204)
	})
}

func TestEditDropWithActiveClaims(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("PUT", "/v1/drops/d", `{"quantity": 10, "title": "Old", "place": "p"}`).ExpectStatus(201)
	for i := range 5 {
		api.Request("PUT", fmt.Sprint("/v1/drops/d/claims/u", i), nil).ExpectStatus(201)
	}
	api.Request("PATCH", "/v1/drops/d", `{"title": "New", "place": null}`).ExpectStatus(200)
	api.Request("PATCH", "/v1/drops/d", `{"quantity": 3, "title": "Cut"}`).ExpectProblem(409, "quantity_below_claimed")
	api.Request("PUT", "/v1/drops/d", `{"quantity": 4}`).ExpectProblem(409, "quantity_below_claimed")
	if d := testkit.Decode[wire.Drop](api.Request("GET", "/v1/drops/d", nil)); d.Remaining != 5 || d.Title != "New" || d.Place != "" {
		t.Fatalf("expected 5 remaining, the title New and no place, got %+v", d)
	}
	d := testkit.Decode[wire.Drop](api.Request("PUT", "/v1/drops/d", `{"quantity": 5}`).ExpectStatus(200))
	if d.State != "sold_out" || d.Title != "" {
		t.Fatalf("expected a sold-out drop without a title, got %+v", d)
	}
	api.Request("PUT", "/v1/drops/d/claims/late", nil).ExpectProblem(409, "sold_out")
	api.Request("PUT", "/v1/drops/d/claims/u0", nil).ExpectStatus(200)
}

func TestInvalidDropRequestNamesField(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	before := api.Request("PUT", "/v1/drops/d", `{"quantity": 1, "opens_at": "2030-01-01T09:00:00+09:00"}`).ExpectStatus(201)
	for _, bad := range []struct{ method, path, body, field string }{
		{"PUT", "/v1/drops/d", `{}`, "quantity"},
		{"PUT", "/v1/drops/d", `{"quantity": -1}`, "quantity"},
		{"PUT", "/v1/drops/d", `{"quantity": 1.5}`, "quantity"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "claimed": 0}`, "claimed"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "hold_seconds": 0}`, "hold_seconds"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "hold_seconds": 9223372036854775807}`, "hold_seconds"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "place": ""}`, "place"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "data": [1]}`, "data"},
		{"PUT", "/v1/drops/d", `{"quantity": 1, "title": "a\u0000"}`, "title"},
		{"PATCH", "/v1/drops/d", `{"quantity": null}`, "quantity"},
		{"PATCH", "/v1/drops/d", `{"closes_at": "2030-01-01T00:00:00Z"}`, "closes_at"},
		{"PATCH", "/v1/drops/d", `{"redeem_until": "2029-01-01T00:00:00Z"}`, "redeem_until"},
		{"PATCH", "/v1/drops/d", `{"opens_at": "0000-01-01T00:00:00Z"}`, "opens_at"},
		{"PUT", "/v1/drops/d/claims/u", `{"count": 2}`, "count"},
		{"DELETE", "/v1/drops/d/claims/u?position=0", "", "position"},
		{"POST", "/v1/drops/d/redemptions", `{"reference": "r"}`, "user"},
		{"POST", "/v1/drops/d/redemptions", `{"user": "u", "code": "c", "reference": "r"}`, "code"},
		{"POST", "/v1/drops/d/redemptions", `{"code": "", "reference": "r"}`, "code"},
		{"POST", "/v1/drops/d/refunds", `{"user": "u"}`, "reference"},
		{"GET", "/v1/drops/d/claims?state=won", "", "state"},
		{"GET", "/v1/drops/d/claims?cursor=x", "", "cursor"},
		{"GET", "/v1/changes/claims?wait=61", "", "wait"},
	} {
		if p := api.Request(bad.method, bad.path, bad.body).ExpectProblem(422, "invalid"); !strings.Contains(p.Detail, bad.field) {
			t.Errorf("%v: expected the field in the detail, got %q", bad, p.Detail)
		}
	}
	if after := api.Request("GET", "/v1/drops/d", nil); string(after.Body) != string(before.Body) {
		t.Errorf("expected the unchanged drop %s, got %s", before.Body, after.Body)
	}
}

func TestClaimBatchMatchesSingleRequests(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("PUT", "/v1/drops/d", `{"quantity": 1}`).ExpectStatus(201)
	api.Request("PUT", "/v1/drops/w", `{"quantity": 0, "waitlist": true}`).ExpectStatus(201)
	response := api.Request("POST", "/v1/batch/claims", `{"items": [
		{"drop": "d", "user": "a"}, {"drop": "d", "user": "a"}, {"drop": "d", "user": "b"}, {"drop": "d", "user": 7},
		{"drop": "d", "user": "a", "delete": true}, {"drop": "d", "user": "b"}, {"drop": "w", "user": "b"},
		{"drop": "none", "user": "a"}, {"drop": "d"}, {"drop": "d", "user": "c", "position": 1}]}`).ExpectStatus(200)
	var got []string
	for _, r := range testkit.Decode[wire.Results[wire.ClaimResult]](response).Results {
		if r.Claim != nil {
			r.Code = formatClaims([]wire.Claim{*r.Claim})
		}
		got = append(got, fmt.Sprint(r.Status, " ", r.Code))
	}
	expected := []string{"201 1 a held", "200 1 a held", "409 sold_out", "422 invalid", "204 ", "201 2 b held",
		"202 1 b waiting", "404 not_found", "422 invalid", "422 invalid"}
	if !slices.Equal(got, expected) {
		t.Fatalf("expected %q, got %q", expected, got)
	}
}

func TestUserTokenClaimsOnlyAsItselfInItsDrop(t *testing.T) {
	admin := servertest.Start(t, testkit.NewSQLiteConfig(t))
	admin.Request("PUT", "/v1/drops/d", `{"quantity": 5}`).ExpectStatus(201)
	admin.Request("PUT", "/v1/drops/e", `{"quantity": 5}`).ExpectStatus(201)
	ada := admin
	ada.Key = testkit.Decode[wire.Token](admin.Request("POST", "/v1/tokens", `{"user": "ada", "scopes": ["claim:d"]}`)).Token
	for _, c := range []struct {
		request string
		status  int
	}{
		{"PUT /v1/drops/d/claims/ada", 201}, {"GET /v1/drops/d/claims/ada", 200}, {"GET /v1/drops/e/claims/ada", 404},
		{"DELETE /v1/drops/d/claims/ada", 204}, {"GET /v1/users/ada/claims", 200}, {"GET /v1/drops", 200}, {"GET /v1/drops/e", 200},
		{"PUT /v1/drops/e/claims/ada", 403}, {"DELETE /v1/drops/e/claims/ada", 403}, {"PUT /v1/drops/d/claims/bo", 403},
		{"GET /v1/drops/d/claims/bo", 403}, {"DELETE /v1/drops/d/claims/bo", 403}, {"GET /v1/users/bo/claims", 403},
		{"GET /v1/drops/d/claims", 403}, {"GET /v1/changes/claims", 403}, {"POST /v1/batch/claims", 403},
		{"POST /v1/drops/d/redemptions", 403}, {"POST /v1/drops/d/refunds", 403},
		{"PUT /v1/drops/d", 403}, {"PATCH /v1/drops/d", 403}, {"DELETE /v1/drops/d", 403},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		ada.Request(method, path, nil).ExpectStatus(c.status)
	}
}

func TestLongPollReceivesBackgroundExpiration(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	one, other := servertest.Start(t, config), servertest.Start(t, config)
	one.Request("PUT", "/v1/drops/d", `{"quantity": 1, "hold_seconds": 1}`).ExpectStatus(201)
	one.Request("PUT", "/v1/drops/d/claims/ada", nil).ExpectStatus(201)
	first := testkit.Decode[wire.ClaimChanges](other.Request("GET", "/v1/changes/claims?limit=1", nil).ExpectStatus(200))
	next := testkit.Decode[wire.ClaimChanges](other.Request("GET", "/v1/changes/claims?wait=60&cursor="+first.Next, nil).ExpectStatus(200))
	if got := formatClaims(slices.Concat(first.Items, next.Items)); got != "1 ada held, 1 ada expired" {
		t.Fatalf("expected the changes held and expired, got %s", got)
	}
	idle := testkit.Decode[wire.ClaimChanges](one.Request("GET", "/v1/changes/claims?wait=0.01&cursor="+next.Next, nil))
	if len(idle.Items) > 0 || idle.Next != next.Next {
		t.Fatalf("expected an empty page with the same cursor, got %+v", idle)
	}
}

func TestClaimSpikeDoesNotStarveOtherDropsOrDomains(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.DatabaseTimeout = time.Minute
	api := servertest.Start(t, config)
	api.Request("PUT", "/v1/drops/busy", `{"quantity":100000000}`).ExpectStatus(201)
	api.Request("PUT", "/v1/drops/idle", `{"quantity":20}`).ExpectStatus(201)
	loadCtx, stop := context.WithCancel(t.Context())
	var clientGroup sync.WaitGroup
	var claims atomic.Int64
	for range 100 {
		clientGroup.Go(func() {
			for loadCtx.Err() == nil { // the load continues until the other requests have succeeded
				_, _ = api.TryRequest("PUT", fmt.Sprint("/v1/drops/busy/claims/u", claims.Add(1)), nil)
			}
		})
	}
	defer clientGroup.Wait()
	defer stop()
	testkit.WaitUntil(t, "300 claims are sent", func() bool { return claims.Load() > 300 })
	for i := range 20 {
		api.Request("PUT", fmt.Sprint("/v1/drops/idle/claims/u", i), nil).ExpectStatus(201)
		api.Request("POST", "/v1/posts", `{"author":"ada"}`).ExpectStatus(201)
	}
}

func TestRejectedErasureKeepsUserClaims(t *testing.T) {
	api := servertest.Start(t, testkit.NewSQLiteConfig(t))
	api.Request("PUT", "/v1/drops/d", `{"quantity":1}`).ExpectStatus(201)
	api.Request("PUT", "/v1/drops/d/claims/ada", nil).ExpectStatus(201)
	response := api.Request("POST", "/v1/batch/users", `{"items":[{"id":"ada","delete":true,"data":"x"}]}`)
	if result := testkit.Decode[wire.Results[wire.Result]](response).Results[0]; result.Status != 422 {
		t.Fatalf("expected status 422, got %+v", result)
	}
	api.Request("GET", "/v1/drops/d/claims/ada", nil).ExpectStatus(200)
}

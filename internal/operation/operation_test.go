package operation

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/drops"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// memoryTransport executes operations without a server or a router.
type memoryTransport struct {
	operations    []*Operation
	authenticator *auth.Authenticator
	admin         auth.Principal
	headers       map[string][]byte
	buffer        []byte
}

func (m *memoryTransport) GetHeader(name string) []byte { return m.headers[name] }
func (m *memoryTransport) BorrowBuffer() []byte         { return m.buffer[:0] }

func openDomain[D io.Closer](t *testing.T, open func(context.Context, storage.Config) (D, error)) D {
	domain, err := open(t.Context(), testkit.NewSQLiteConfig(t))
	testkit.RequireNoError(t, err)
	t.Cleanup(func() { testkit.RequireNoError(t, domain.Close()) })
	return domain
}

func newMemoryTransport(t *testing.T) *memoryTransport {
	openFeed := func(ctx context.Context, c storage.Config) (*feed.Feed, error) {
		return feed.Open(ctx, c, feed.Options{})
	}
	config := Config{
		Feed: openDomain(t, openFeed), Places: openDomain(t, places.Open),
		Drops: openDomain(t, drops.Open), Rankings: openDomain(t, rankings.Open),
		Authenticator: auth.NewAuthenticator([]string{testkit.AdminKey}, 1e6), Metrics: prometheus.NewRegistry(),
	}
	testkit.RequireNoError(t, config.Places.WaitUntilLoaded(t.Context()))
	admin, err := config.Authenticator.Authenticate([]byte(testkit.AdminKey))
	testkit.RequireNoError(t, err)
	return &memoryTransport{
		operations: NewRegistry(t.Context(), config), authenticator: config.Authenticator, admin: admin,
		buffer: make([]byte, 4096),
	}
}

// executeRequest takes a request such as "GET /v1/posts?limit=1", and returns the status and the body of its response.
func (m *memoryTransport) executeRequest(principal auth.Principal, request, body string) (int, []byte) {
	method, target, _ := strings.Cut(request, " ")
	path, query, _ := strings.Cut(target, "?")
	i := slices.IndexFunc(m.operations, func(o *Operation) bool {
		return o.Method == method && slices.EqualFunc(strings.Split(o.Path, "/"), strings.Split(path, "/"),
			func(template, segment string) bool { return template == segment || strings.HasPrefix(template, "{") })
	})
	var response *Response
	prepared, err := m.operations[i].Prepare(principal, path, query, m)
	if err == nil {
		response, err = prepared.Execute([]byte(body))
	}
	if err == nil && response.Stream != nil {
		disconnected, w := make(chan struct{}), bufio.NewWriter(response)
		close(disconnected)
		err = errors.Join(response.Stream(w, disconnected), w.Flush())
	}
	if err != nil {
		return ToProblem(err).Status, AppendProblem(nil, ToProblem(err))
	}
	return response.Status, response.Body
}

func TestOperationsExecuteWithoutHTTP(t *testing.T) {
	m := newMemoryTransport(t)
	m.headers = map[string][]byte{"Idempotency-Key": []byte("k")}
	const events = `{"events":[{"item":"tea","kind":"view"}]}`
	for _, step := range []struct {
		request, body string
		status        int
		fragment      string
	}{
		{"PUT /v1/drops/a%2Fb", `{"quantity":1}`, 201, `"id":"a/b"`},
		{"PUT /v1/drops/a%2Fb/claims/ada", "", 201, `"state":"held"`},
		{"PUT /v1/drops/a%2Fb/claims/bo", "", 409, `"code":"sold_out"`},
		{"POST /v1/batch/posts", `{"items":[{"id":"p","author":"ada"},7]}`, 200, `[{"status":201},{"status":422,`},
		{"GET /v1/users/ada/timeline?limit=1", "", 200, `"id":"p"`},
		{"GET /v1/users/ada/timeline?limit=0", "", 422, "limit"},
		{"GET /v1/users/ada/timeline/stream", "", 200, ": connected"},
		{"GET /v1/users/ada/export", "", 200, `"type":"claim"`},
		{"DELETE /v1/users/..", "", 422, "user"},
		{"PUT /v1/places/cafe", `{"lat":1,"lon":2,"time_zone":"UTC"}`, 201, `"id":"cafe"`},
		{"GET /v1/nearby?lat=1&lon=2", "", 200, `"id":"cafe"`},
		{"PUT /v1/rankings/menu", `{"weights":{"view":1}}`, 201, `"id":"menu"`},
		{"POST /v1/rankings/menu/events", events, 200, `{"accepted":1}`},
		{"POST /v1/rankings/menu/events", events, 200, `{"accepted":1}`}, // has the same Idempotency-Key
		{"GET /v1/rankings/menu/top?period=all", "", 200, `"score":1,`},
		{"DELETE /v1/rankings/menu", "", 204, ""},
	} {
		status, body := m.executeRequest(m.admin, step.request, step.body)
		if status != step.status || !strings.Contains(string(body), step.fragment) {
			t.Errorf("%s: expected %d with %s, got %d %s", step.request, step.status, step.fragment, status, body)
		}
	}
}

func TestEveryOperationIsAuthorizedWithoutHTTP(t *testing.T) {
	m := newMemoryTransport(t)
	token, err := m.authenticator.IssueToken(wire.TokenRequest{User: "ada"})
	testkit.RequireNoError(t, err)
	user, err := m.authenticator.AuthenticateToken(token.Token)
	testkit.RequireNoError(t, err)
	for _, o := range m.operations {
		if status, body := m.executeRequest(auth.Principal{}, o.Pattern, "{}"); status != 401 {
			t.Errorf("%s with the zero Principal: expected 401, got %d %s", o.Pattern, status, body)
		}
		if status, body := m.executeRequest(user, o.Pattern, "{}"); status != 403 && o.Permission.Token != auth.AnyReader {
			t.Errorf("%s with another user's read token: expected 403, got %d %s", o.Pattern, status, body)
		}
		if status, body := m.executeRequest(m.admin, o.Pattern, "{}"); status == 401 || status == 403 || status >= 500 {
			t.Errorf("%s with the admin key: expected it to execute, got %d %s", o.Pattern, status, body)
		}
	}
}

func TestResponseUsesTheBorrowedBuffer(t *testing.T) {
	m := newMemoryTransport(t)
	m.executeRequest(m.admin, "PUT /v1/drops/d", `{"quantity":1}`)
	m.executeRequest(m.admin, "PUT /v1/rankings/r", `{"weights":{"view":1}}`)
	for request, body := range map[string]string{
		"GET /v1/users/ada/timeline": "", "PUT /v1/drops/d/claims/ada": "", "GET /v1/nearby?lat=0&lon=0": "",
		"POST /v1/rankings/r/events": `{"events":[]}`, "GET /v1/rankings/r/top": "", "GET /v1/drops/d": "",
	} {
		if _, response := m.executeRequest(m.admin, request, body); &response[0] != &m.buffer[0] {
			t.Errorf("%s: expected the response in the borrowed buffer, got a copy: %s", request, response)
		}
	}
}

func TestRegistrationPanicsWithoutPermission(t *testing.T) {
	defer func() {
		if cause, _ := recover().(string); !strings.Contains(cause, "getSecret") {
			t.Errorf("expected a panic that names getSecret, got %q", cause)
		}
	}()
	new(registry).add(Operation{ID: "getSecret", Pattern: "GET /v1/secret"},
		func(*Context, *struct{}) (noContent, error) { return noContent{}, nil })
}

func TestServiceScopeMatchesDomainAndMethod(t *testing.T) {
	exceptions := map[string]string{
		"eraseUser": "users:erase", "exportUser": "users:export", "createToken": "tokens:create", "getMetrics": "metrics:read",
	}
	domainByTag := map[string]string{"Places": "places", "Drops": "drops", "Rankings": "rankings"}
	for _, o := range NewRegistry(t.Context(), Config{}) {
		access := ":write"
		if o.Method == "GET" {
			access = ":read"
		}
		expected := cmp.Or(exceptions[o.ID], cmp.Or(domainByTag[o.Tag], "feed")+access)
		if o.Permission.Scope != expected {
			t.Errorf("%s: expected the scope %s, got %s", o.ID, expected, o.Permission.Scope)
		}
	}
}

func TestMain(m *testing.M) { testkit.Main(m) }

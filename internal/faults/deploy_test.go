//go:build linux

package faults

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
	"github.com/throng/throng/wire"
)

func readDeployFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(testkit.RepositoryRoot(), "deploy", name))
	testkit.RequireNoError(t, err)
	return string(text)
}

func TestDeploymentFilesMatchServer(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	c := startCluster(t, buildDatabaseURL(startPrimary(t).Port))

	t.Run("nginx routes each reader to one node", func(t *testing.T) {
		for i := range 30 {
			for range 3 {
				c.loadBalancer.Request("GET", fmt.Sprintf("/v1/users/reader%d/timeline", i), nil).ExpectStatus(200)
			}
		}
		for i, node := range c.nodes {
			requestCount := sumMetric(`throng_request_seconds_count\{route="GET /v1/users/\{user\}/timeline"\}`, node)
			if requestCount == 0 || int(requestCount)%3 != 0 {
				t.Errorf("node %d: expected a positive multiple of 3 requests, got %v", i, requestCount)
			}
		}
	})
	t.Run("nginx passes ids and streams unchanged", func(t *testing.T) {
		c.loadBalancer.Request("PUT", "/v1/places/node%2F42", object{"lat": 1, "lon": 2, "time_zone": "UTC"}).ExpectStatus(201)
		c.nodes[0].Request("GET", "/v1/places/node%2F42", nil).ExpectStatus(200)
		c.loadBalancer.Request("POST", "/v1/batch/posts", strings.Repeat(" ", wire.MaxBatchBytes+1)).ExpectProblem(413, "too_large")

		token := testkit.Decode[wire.Token](c.loadBalancer.Request("POST", "/v1/tokens", object{"user": "ada"})).Token
		stream, err := http.Get(c.loadBalancer.URL + "/v1/users/ada/timeline/stream?token=" + token)
		testkit.RequireNoError(t, err)
		defer stream.Body.Close()
		c.loadBalancer.Request("POST", "/v1/posts", object{"author": "ada", "text": "live"}).ExpectStatus(201)
		for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), `"live"`); {
			if !lines.Scan() {
				t.Fatal("the stream ended without the post")
			}
		}
	})
	t.Run("alerts name metrics that exist", func(t *testing.T) {
		c.nodes[0].Request("GET", "/v1/posts/none", nil).ExpectStatus(404)
		metrics := string(c.nodes[0].Request("GET", "/metrics", nil).Body)
		for _, name := range regexp.MustCompile(`throng_\w+|route="[^"]+"`).FindAllString(readDeployFile(t, "alerts.yaml"), -1) {
			if !regexp.MustCompile(regexp.QuoteMeta(name) + `[{ ,]`).MatchString(metrics) {
				t.Errorf("no metric has %s", name)
			}
		}
	})
	t.Run("environment variables match flags", func(t *testing.T) {
		help, err := exec.Command(testkit.BuildBinary(t), "serve", "--help").Output()
		testkit.RequireNoError(t, err)
		files := readDeployFile(t, "compose.yaml") + readDeployFile(t, "Dockerfile") + readDeployFile(t, "throng.service")
		for _, name := range regexp.MustCompile(`THRONG_[A-Z_]+`).FindAllString(files, -1) {
			if !regexp.MustCompile(name + `\b`).Match(help) {
				t.Errorf("the server does not read %s", name)
			}
		}
	})
}

func TestNginxRetriesOnlyReadsAfterTimeout(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel() // mostly idle
	var arrived sync.Map
	// The first attempt of a request responds just after nginx's default timeout, and a retry responds immediately.
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, isRetry := arrived.LoadOrStore(r.Method+" "+r.RequestURI, true)
		if isRetry {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		time.Sleep(8 * time.Second)
	}))
	defer node.Close()
	const statusAwaited, statusRetried, statusTimedOut = 200, 202, 503
	var clients sync.WaitGroup
	for request, expected := range map[string]int{
		"GET /v1/users/a%2Fb/timeline":                statusRetried,
		"PUT /v1/users/a%2Fb":                         statusTimedOut,
		"DELETE /v1/users/a/following/b":              statusTimedOut,
		"POST /v1/posts":                              statusTimedOut,
		"DELETE /v1/users/a%2Fb":                      statusAwaited,
		"GET /v1/users/a%2Fb/export":                  statusAwaited,
		"GET /v1/users/a%2Fb/timeline/stream?token=t": statusAwaited,
	} {
		// One nginx for each request, or the other requests' timeouts would mark every upstream as failed.
		entryPoint := startNginx(t, slices.Repeat([]testkit.API{{URL: node.URL}}, 3))
		clients.Go(func() {
			method, path, _ := strings.Cut(request, " ")
			response, err := entryPoint.TryRequest(method, path, nil)
			if err != nil || response.Status != expected ||
				expected == statusTimedOut && !strings.Contains(string(response.Body), "outcome_unknown") {
				t.Errorf("%s: expected %d, got %d %s %v", request, expected, response.Status, response.Body, err)
			}
		})
	}
	clients.Wait()
}

func TestNodeServesHTTPS(t *testing.T) {
	// httptest has a certificate for 127.0.0.1, and a client that trusts only that.
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	testkit.RequireNoError(t, err)
	file, address := filepath.Join(t.TempDir(), "node.pem"), findFreeAddress(t)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	testkit.RequireNoError(t, os.WriteFile(file, slices.Concat(certificatePEM, keyPEM), 0o600))

	args := []string{"serve", "--listen", address, "--data", t.TempDir(), "--tls-cert", file}
	output, err := exec.Command(testkit.BuildBinary(t), args...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "--tls-key") {
		t.Errorf("expected an error that names --tls-key, got %v: %s", err, output)
	}
	cmd := exec.Command(testkit.BuildBinary(t), append(args, "--tls-key", file)...)
	cmd.SysProcAttr = postgres.SignalOnParentExit(syscall.SIGKILL)
	startDaemon(t, cmd, address)
	testkit.WaitUntil(t, "the node responds over TLS", func() bool {
		response, err := issuer.Client().Get("https://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == 200
	})
	p := (testkit.API{T: t, URL: "http://" + address}).Request("GET", "/readyz", nil).ExpectProblem(400, "malformed")
	if !strings.Contains(p.Detail, "https://") {
		t.Errorf("plain HTTP: expected a detail that mentions https://, got %q", p.Detail)
	}
}

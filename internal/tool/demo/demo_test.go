//go:build unix

package demo_test

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/demo"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func getItems[T any](server testkit.API, path string) []T {
	server.T.Helper()
	return testkit.Decode[client.Page[T]](server.Request("GET", path, nil).ExpectStatus(200)).Items
}

func TestPopulateCreatesDataInEveryDomain(t *testing.T) {
	server := servertest.Start(t, testkit.NewSQLiteConfig(t))
	c, err := client.New(server.URL, server.Key)
	testkit.RequireNoError(t, err)
	_, err = demo.Populate(t.Context(), c, time.Now())
	testkit.RequireNoError(t, err)

	var likes, comments int64
	for _, post := range getItems[wire.Post](server, "/v1/users/demo/timeline") {
		likes, comments = likes+post.Likes, comments+post.Comments
	}
	if likes == 0 || comments == 0 {
		t.Errorf("expected likes and comments on the first page, got %d and %d", likes, comments)
	}
	const near = "/v1/nearby?lat=52.5&lon=13.42&radius=500&category=cafe"
	for path, minCount := range map[string]int{
		"/v1/users/demo/stories":                          5,
		"/v1/places?limit=1000":                           160,
		near + "&has_drop=true&open_now=true":             1,
		near + "&open_at=2026-01-05T02:00:00Z":            3,
		"/v1/rankings/menu/top?period=7d":                 14,
		"/v1/rankings/menu/items/latte/history?limit=100": 30,
	} {
		actual := len(getItems[any](server, path))
		if actual < minCount {
			t.Errorf("%s: expected at least %d items, got %d", path, minCount, actual)
		}
	}
}

// newDemoCommand returns a command whose working directory is new and is also its TMPDIR.
func newDemoCommand(t *testing.T, environment []string, flags ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), testkit.BuildBinary(t),
		append([]string{"serve", "--demo", "--listen=127.0.0.1:0"}, flags...)...)
	command.Dir = t.TempDir()
	command.Env = append(environment, "TMPDIR="+command.Dir)
	return command
}

func expectEmptyDirectory(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if entries, err := os.ReadDir(command.Dir); err != nil || len(entries) > 0 {
		t.Errorf("expected an empty temporary directory, got %v, %v", entries, err)
	}
}

func TestDemoPrintsLinksSimulatesTrafficAndCleansUp(t *testing.T) {
	testkit.FindProgram(t, "curl", "curl")
	for signal, key := range map[syscall.Signal]string{syscall.SIGINT: "", syscall.SIGHUP: "it's a $key & more #1"} {
		command := newDemoCommand(t, []string{"THRONG_ADMIN_KEY=" + key})
		stdout, err := command.StdoutPipe()
		testkit.RequireNoError(t, err)
		testkit.RequireNoError(t, command.Start())
		var startupMessage string
		for lines := bufio.NewScanner(stdout); !strings.Contains(startupMessage, "curl") && lines.Scan(); {
			startupMessage += lines.Text() + "\n"
		}
		found := regexp.MustCompile(`Console +(\S+)/#key=(\S+)\n +Try +(curl .*)`).FindStringSubmatch(startupMessage)
		if found == nil {
			t.Fatalf("expected a console link and a curl command, got %q", startupMessage)
		}
		if output, err := exec.Command("sh", "-c", found[3]).Output(); err != nil || strings.Count(string(output), `"author"`) < 20 {
			t.Errorf("%s: expected 20 posts, got %.200s, %v", found[3], output, err)
		}
		linked, err := url.QueryUnescape(found[2])
		if err != nil || key != "" && linked != key {
			t.Errorf("key in the link: expected %q, got %q", key, linked)
		}

		server := testkit.API{T: t, URL: found[1], Key: linked}
		testkit.WaitUntil(t, "the simulation posts an event", func() bool {
			return strings.Contains(string(server.Request("GET", "/metrics", nil).ExpectStatus(200).Body), `/events"`)
		})
		testkit.RequireNoError(t, command.Process.Signal(signal))
		testkit.RequireNoError(t, command.Wait())
		expectEmptyDirectory(t, command)
	}
}

func TestDemoRejectsPostgreSQL(t *testing.T) {
	const database = "postgres:///none?host=/no-such-directory"
	for _, command := range []*exec.Cmd{
		newDemoCommand(t, nil, "--database="+database),
		newDemoCommand(t, nil, "--replica="+database),
		newDemoCommand(t, nil, "--feed-database="+database),
		newDemoCommand(t, []string{"THRONG_DATABASE=" + database}),
	} {
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), "--database") {
			t.Errorf("%v %v: expected an error about --database, got %s, %v", command.Args, command.Env, output, err)
		}
		expectEmptyDirectory(t, command)
	}
}

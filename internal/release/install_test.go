// Package release has only tests: of the ways to install Throng, and of compatibility with each earlier release.
package release

import (
	"bufio"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
)

const module = "github.com/throng/throng"

var allPlatforms = flag.Bool("all-platforms", false, "build every release archive, not only this machine's")

func runCommand(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

// cloneRepository returns a clone, which has only the committed files. The tests that build it compile every
// dependency with the profile, which takes minutes.
func cloneRepository(t *testing.T) string {
	testkit.SkipUnlessSlowTag(t)
	dir := t.TempDir()
	runCommand(t, dir, nil, testkit.FindProgram(t, "git", "git"), "clone", "--quiet", testkit.RepositoryRoot(), ".")
	return dir
}

// getInstallEnvironment disables cgo. With -trimpath, as in a release, the three tests share their compiled packages.
func getInstallEnvironment(bin string) []string {
	return []string{"GOBIN=" + bin, "CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw -ldflags=-w"}
}

// expectWorkingServer starts binary with an empty environment in an empty directory, and sends it requests.
func expectWorkingServer(t *testing.T, binary, version string) {
	t.Helper()
	actualVersion := runCommand(t, "", nil, binary, "version")
	if !strings.HasPrefix(actualVersion, "throng "+version) {
		t.Errorf("version: expected %s, got %q", version, actualVersion)
	}
	cmd := exec.CommandContext(t.Context(), binary, "serve", "--listen=127.0.0.1:0")
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{}, t.Output()
	stdout, err := cmd.StdoutPipe()
	testkit.RequireNoError(t, err)
	testkit.RequireNoError(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	api := testkit.API{T: t}
	for lines := bufio.NewScanner(stdout); api.URL == "" && lines.Scan(); {
		api.URL = regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text())
	}
	key, err := os.ReadFile(filepath.Join(cmd.Dir, "throng-data", "admin.key"))
	testkit.RequireNoError(t, err)
	api.Key = strings.TrimSpace(string(key))

	api.Request("POST", "/v1/posts", `{"author": "ada", "text": "installed"}`).ExpectStatus(201)
	api.Request("PUT", "/v1/places/cafe", `{"lat": 37.5665, "lon": 126.978}`).ExpectStatus(201)
	for path, expected := range map[string]string{
		"/v1/users/ada/timeline": "installed", "/v1/places/cafe": "Asia/Seoul", "/docs": "<html", "/": "<html",
	} {
		body := api.Request("GET", path, nil).ExpectStatus(200).Body
		if !strings.Contains(string(body), expected) {
			t.Errorf("%s: expected %q in the body, got %.200s", path, expected, body)
		}
	}
}

func TestGoInstallFromClone(t *testing.T) {
	bin := t.TempDir()
	runCommand(t, cloneRepository(t), getInstallEnvironment(bin), "go", "install", "./cmd/throng")
	expectWorkingServer(t, filepath.Join(bin, "throng"), "v")
}

// Go fetches the module with git, which is pointed at a local clone. Its dependencies come from the
// machine's module cache, into a cache of the test's own so that the test version stays out of the real one.
func TestGoInstallFromGitURL(t *testing.T) {
	origin, bin := cloneRepository(t), t.TempDir()
	runCommand(t, origin, nil, "git", "tag", "v0.999.0")
	getGoEnv := func(name string) string { return runCommand(t, "", nil, "go", "env", name) }
	runCommand(t, t.TempDir(), append(getInstallEnvironment(bin),
		"GOMODCACHE="+t.TempDir(), "GONOPROXY="+module, "GOSUMDB=off",
		"GOPROXY=file://"+filepath.ToSlash(getGoEnv("GOMODCACHE"))+"/cache/download,"+getGoEnv("GOPROXY"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
	), "go", "install", module+"/cmd/throng@v0.999.0")
	expectWorkingServer(t, filepath.Join(bin, "throng"), "v0.999.0")
}

func TestReleaseArchiveContainsWorkingServer(t *testing.T) {
	dist, args, expectedCount := t.TempDir(), []string{"v0.999.0", runtime.GOOS + "/" + runtime.GOARCH}, 1
	if *allPlatforms {
		args, expectedCount = args[:1], 5
	}
	archives := strings.Split(runCommand(t, cloneRepository(t), []string{"DIST=" + dist}, "scripts/release.sh", args...), "\n")
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	testkit.RequireNoError(t, err)
	if len(archives) != expectedCount {
		t.Fatalf("expected %d archives, got %q", expectedCount, archives)
	}
	for _, path := range archives {
		content, err := os.ReadFile(path)
		testkit.RequireNoError(t, err)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(path)); !strings.Contains(string(sums), line) {
			t.Errorf("SHA256SUMS lacks %s", line)
		}
	}
	name := "throng_v0.999.0_" + runtime.GOOS + "_" + runtime.GOARCH
	runCommand(t, dist, nil, "tar", "-xzf", name+".tar.gz", name+"/throng", name+"/LICENSE")
	expectWorkingServer(t, filepath.Join(dist, name, "throng"), "v0.999.0")
}

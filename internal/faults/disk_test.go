//go:build linux

package faults

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/throng/throng/internal/testkit"
)

const inNamespaceVariable = "THRONG_TEST_MAY_MOUNT"

func TestFullDiskRejectsWritesWithoutCorruption(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	if os.Getenv(inNamespaceVariable) == "" {
		rerunInMountNamespace(t)
		return
	}
	config := testkit.NewSQLiteConfig(t)
	dir := config.Database.Directory
	testkit.RequireNoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256m"))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	node := testkit.StartServer(t, config)
	load := startLoad(t, node.API, node.API)

	fillerPath := filepath.Join(dir, "filler")
	if err := os.WriteFile(fillerPath, make([]byte, 256<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: expected ENOSPC, got %v", err)
	}
	for _, w := range workloads {
		testkit.WaitUntil(t, w.name+" are rejected", func() bool {
			load.sendWrite(w, node.API)
			load.mu.Lock()
			defer load.mu.Unlock()
			return slices.ContainsFunc(load.stats.failedWrites, func(failure string) bool { return strings.HasPrefix(failure, w.name) })
		})
	}
	node.Request("POST", "/v1/posts", object{"author": "ada", "text": strings.Repeat("x", 10_000)}).ExpectProblem(503, "unavailable")
	node.Request("GET", "/v1/users/uncached/timeline", nil).ExpectStatus(200)
	load.stopClients()
	load.verifyStoredWrites(node.API)
	stats := load.takeStats()
	expectNoFailures(t, stats.failedCachedReads)
	for _, failure := range stats.failedWrites {
		if !strings.Contains(failure, "disk is full") {
			t.Fatalf("expected the error to mention the full disk, got %s", failure)
		}
	}

	testkit.RequireNoError(t, os.Remove(fillerPath))
	load.startClients()
	load.stopClients()
	node.Kill()
	// Restoring a backup checks every page and index.
	backup := filepath.Join(t.TempDir(), "backup.zip")
	for _, args := range [][]string{{"backup", backup, "--data", dir}, {"restore", backup, "--data", t.TempDir()}} {
		if output, err := exec.Command(testkit.BuildBinary(t), args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	node.Start()
	load.verifyStoredWrites(node.API)
}

// rerunInMountNamespace reruns the test in new user and mount namespaces, where mounting a tmpfs needs no privilege.
func rerunInMountNamespace(t *testing.T) {
	unshare := []string{testkit.FindProgram(t, "unshare", "util-linux"), "--map-root-user", "--mount"}
	if output, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		testkit.SkipMissingDependency(t, "user namespaces are not allowed here: %s", output)
	}
	cmd := exec.CommandContext(t.Context(), unshare[0], append(unshare[1:], os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), inNamespaceVariable+"=1")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}

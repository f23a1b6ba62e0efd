package maintenance_test

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/throng/throng/internal/storage/database/sqlite"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// runCommand runs the throng binary and requires expected in its output. The prefix "error: " expects a failure.
func runCommand(t *testing.T, expected string, args ...string) {
	t.Helper()
	expected, shouldFail := strings.CutPrefix(expected, "error: ")
	output, err := exec.Command(testkit.BuildBinary(t), args...).CombinedOutput()
	if (err != nil) != shouldFail || !strings.Contains(string(output), expected) {
		t.Fatalf("throng %s: expected %q and failure %v, got %v:\n%s", args, expected, shouldFail, err, output)
	}
}

func queryInt(t *testing.T, dir, domain, statement string) (n int64) {
	t.Helper()
	db, err := sql.Open("sqlite", sqlite.GetFilePath(dir, domain))
	testkit.RequireNoError(t, err)
	defer func() { _ = db.Close() }()
	testkit.RequireNoError(t, db.QueryRow(statement).Scan(&n))
	return n
}

func countTableRows(t *testing.T, dir, domain, table string) int64 {
	return queryInt(t, dir, domain, "SELECT count(*) FROM "+table)
}

func TestBackupDuringWritesHasEveryAcknowledgedWrite(t *testing.T) {
	server, dir := serveSample(t)
	testkit.RequireNoError(t, os.WriteFile(filepath.Join(dir, "admin.key"), []byte(testkit.AdminKey), 0o600))
	var written atomic.Int64
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !done.Load() {
			if response, err := server.TryRequest("POST", "/v1/posts", `{"author":"busy"}`); err != nil || response.Status != 201 {
				t.Errorf("write during the backup: expected status 201, got %s, %v", response.Body, err)
			}
			written.Add(1)
		}
	})
	testkit.WaitUntil(t, "more than 20 writes are acknowledged", func() bool { return written.Load() > 20 })
	backup, restored, before := filepath.Join(t.TempDir(), "b.zip"), filepath.Join(t.TempDir(), "new"), written.Load()
	runCommand(t, "Saved", "backup", backup, "--data", dir)
	done.Store(true)
	writer.Wait()

	runCommand(t, "Verified", "restore", backup, "--data", restored)
	for _, secret := range []string{backup, filepath.Join(restored, "admin.key")} {
		if info, err := os.Stat(secret); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: expected mode 0600, got %v, %v", secret, info, err)
		}
	}
	api := testkit.StartServer(t, newDirectoryConfig(restored)).API
	posts := testkit.Decode[wire.User](api.Request("GET", "/v1/users/busy", nil)).Posts
	rows := countTableRows(t, restored, "feed", "feed_posts WHERE author_id = 'busy'")
	if posts < before || posts != rows {
		t.Errorf("expected at least %d posts, got a counter of %d and %d rows", before, posts, rows)
	}
	expectSample(t, api)
}

func TestDataDirectoryIsRejectedUntilRestoreFinishes(t *testing.T) {
	const backup = "testdata/v0.1.0.zip"
	dir := t.TempDir()
	runCommand(t, "restored", "restore", backup, "--data", dir)
	testkit.RequireNoError(t, os.WriteFile(filepath.Join(dir, "restore-unfinished"), nil, 0o600))
	testkit.RequireNoError(t, os.Remove(filepath.Join(dir, "drops.db")))
	again := filepath.Join(t.TempDir(), "again.zip")
	runCommand(t, "error: did not finish", "serve", "--listen=127.0.0.1:0", "--data", dir)
	runCommand(t, "error: did not finish", "backup", again, "--data", dir)
	runCommand(t, "restored", "restore", backup, "--data", dir, "--replace")
	runCommand(t, "Saved", "backup", again, "--data", dir)
}

func TestRestoreChangesNothingUnlessEveryCheckPasses(t *testing.T) {
	server, dir := serveSample(t)
	files := t.TempDir()
	validBackup := filepath.Join(files, "good.zip")
	runCommand(t, "Saved", "backup", validBackup, "--data", dir)
	runCommand(t, "error: exists", "backup", validBackup, "--data", dir)
	runCommand(t, "error: not a data directory", "backup", validBackup+"2", "--data", files)
	runCommand(t, "error: pg_dump", "backup", validBackup+"2", "--data", dir, "--database", "postgres://127.0.0.1/x")
	server.Request("PUT", "/v1/users/ada/mutes/later", nil).ExpectStatus(204)

	runCommand(t, "error: --replace", "restore", validBackup, "--data", dir)
	runCommand(t, "error: stop it", "restore", validBackup, "--data", dir, "--replace")
	server.Kill() // leaves a write-ahead log

	original, err := os.ReadFile(validBackup)
	testkit.RequireNoError(t, err)
	flipped := bytes.Clone(original)
	for i := range 32 { // a single bit might only change a deflate distance within a run of zeros
		flipped[len(original)/3+i] ^= 0x10
	}
	for expected, content := range map[string][]byte{
		"not a complete backup": original[:len(original)-100],
		"corrupt":               flipped,
		"drops.db is missing": modifyBackup(t, validBackup, func(dir string) {
			testkit.RequireNoError(t, os.Remove(filepath.Join(dir, "drops.db")))
		}),
		"places.db is missing or corrupt": modifyBackup(t, validBackup, func(dir string) {
			testkit.RequireNoError(t, os.Truncate(filepath.Join(dir, "places.db"), 0))
		}),
		"feed.db is missing or corrupt": modifyBackup(t, validBackup, func(dir string) {
			page := queryInt(t, dir, "feed", "SELECT rootpage FROM sqlite_schema WHERE name = 'feed_posts'")
			content, _ := os.ReadFile(filepath.Join(dir, "feed.db"))
			clear(content[(page-1)*4096 : page*4096])
			testkit.RequireNoError(t, os.WriteFile(filepath.Join(dir, "feed.db"), content, 0o600))
		}),
		"newer release": modifyBackup(t, validBackup, func(dir string) {
			queryInt(t, dir, "rankings", "INSERT INTO rankings_schema VALUES (999) RETURNING 1")
		}),
	} {
		invalidBackup := filepath.Join(files, "bad.zip")
		testkit.RequireNoError(t, os.WriteFile(invalidBackup, content, 0o600))
		runCommand(t, "error: "+expected, "restore", invalidBackup, "--data", dir, "--replace")
	}
	server.Start()
	mutes := server.Request("GET", "/v1/users/ada/mutes", nil)
	if !bytes.Contains(mutes.Body, []byte("later")) {
		t.Fatalf("expected a rejected restore to keep the mute, got %s", mutes.Body)
	}
	server.Request("PUT", "/v1/users/ada/blocks/later", nil).ExpectStatus(204)
	server.Kill()

	runCommand(t, "is now in", "restore", validBackup, "--data", dir, "--replace")
	server.Start()
	expectSample(t, server.API)
	replacedDir, _ := filepath.Glob(filepath.Join(dir, "replaced-*"))
	if len(replacedDir) != 1 || countTableRows(t, replacedDir[0], "feed", "feed_blocks") != 2 {
		t.Errorf("expected one directory of replaced data with 2 blocks, got %q", replacedDir)
	}
}

// modifyBackup returns a copy of backup with modified files and valid zip checksums.
func modifyBackup(t *testing.T, backup string, change func(dir string)) []byte {
	original, err := zip.OpenReader(backup)
	testkit.RequireNoError(t, err)
	defer func() { _ = original.Close() }()
	dir := t.TempDir()
	testkit.RequireNoError(t, os.CopyFS(dir, original))
	change(dir)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	testkit.RequireNoError(t, archive.AddFS(os.DirFS(dir)))
	testkit.RequireNoError(t, archive.Close())
	return packed.Bytes()
}

func TestCopyMovesEverythingToPostgreSQLOnce(t *testing.T) {
	server, dir := serveSample(t)
	for _, first := range []int{0, 6000} { // more than one chunk
		var follows wire.Batch[wire.RelationItem]
		for i := range 6000 {
			follows.Items = append(follows.Items, wire.RelationItem{User: fmt.Sprint("fan", first+i), Target: "star"})
		}
		server.Request("POST", "/v1/batch/follows", follows).ExpectStatus(200)
	}
	target, drops := testkit.NewPostgresConfig(t), "--drops-database="+testkit.NewPostgresConfig(t).Database.URL
	args := []string{"copy", "--data", dir, "--database", target.Database.URL, drops}
	runCommand(t, "error: stop it", args...)
	server.Kill()

	runCommand(t, "12,003  feed_follows", args...)
	runCommand(t, "12,003  feed_follows", args...)
	expectSample(t, testkit.StartServer(t, target, drops).API)
	runCommand(t, "error: already has feed data", args...)

	queryInt(t, dir, "places", "INSERT INTO places_schema VALUES (999) RETURNING 1")
	runCommand(t, "error: newer release", "copy", "--data", dir, "--database", testkit.NewPostgresConfig(t).Database.URL)
	runCommand(t, "error: newer release", "serve", "--data", dir, "--listen", "127.0.0.1:0")
}

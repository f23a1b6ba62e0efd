package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// postUntilFailure writes from many connections until stopServer makes requests fail, and returns the acknowledged ids.
func postUntilFailure(t *testing.T, server *testkit.Process, prefix string, stopServer func()) (acknowledged []string) {
	var mu sync.Mutex
	var count atomic.Int64
	var writers sync.WaitGroup
	for writer := range 16 {
		writers.Go(func() {
			for i := range 100_000 {
				id := fmt.Sprint(prefix, "-", writer, "-", i)
				response, err := server.TryRequest("POST", "/v1/posts", wire.NewPost{ID: &id, Author: "a"})
				if err != nil || response.Status != 201 {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, id)
				mu.Unlock()
				count.Add(1)
			}
		})
	}
	testkit.WaitUntil(t, "300 writes are acknowledged", func() bool { return count.Load() > 300 })
	stopServer()
	writers.Wait()
	return acknowledged
}

func TestKillUnderWriteLoadLosesNoAcknowledgedWrite(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		server := testkit.StartServer(t, config)
		server.Request("PUT", "/v1/users/r/following/a", nil).ExpectStatus(204)
		var acknowledged []string
		for round := range 3 {
			acknowledged = append(acknowledged, postUntilFailure(t, server, fmt.Sprint(round), server.Kill)...)
			server.Start()
		}
		stored := map[string]int{}
		for next := new(""); next != nil; {
			response := server.Request("GET", "/v1/users/r/timeline?limit=100&cursor="+*next, nil)
			page := testkit.Decode[wire.Timeline](response.ExpectStatus(200))
			for _, post := range page.Items {
				stored[post.ID]++
			}
			next = page.Next
		}
		for _, id := range acknowledged {
			if stored[id] != 1 {
				t.Fatalf("post %s: expected 1 timeline entry, got %d", id, stored[id])
			}
		}
		author := testkit.Decode[wire.User](server.Request("GET", "/v1/users/a", nil))
		if int(author.Posts) != len(stored) {
			t.Fatalf("post count: expected %d, got %d", len(stored), author.Posts)
		}
	})
}

func TestSIGTERMDrains(t *testing.T) {
	server := testkit.StartServer(t, testkit.NewSQLiteConfig(t), "--drain-delay=2s", "--log-format=json")
	streamEnded := make(chan error)
	go func() {
		_, err := server.TryRequest("GET", "/v1/users/idle/timeline/stream", nil)
		streamEnded <- err
	}()
	acknowledged := postUntilFailure(t, server, "p", func() {
		server.Signal(syscall.SIGTERM)
		testkit.WaitUntil(t, "/readyz returns 503", func() bool { return server.Request("GET", "/readyz", nil).Status == 503 })
		server.Request("GET", "/v1/users/a", nil).ExpectStatus(200)
	})
	testkit.RequireNoError(t, <-streamEnded)
	status := server.Wait()
	if status != 0 || !strings.Contains(server.ReadLog(), `"msg":"draining"`) {
		t.Fatalf("expected exit status 0 and a draining log line, got %d: %s", status, server.ReadLog())
	}
	server.Start()
	author := testkit.Decode[wire.User](server.Request("GET", "/v1/users/a", nil))
	if int(author.Posts) != len(acknowledged) {
		t.Fatalf("post count: expected %d, got %d", len(acknowledged), author.Posts)
	}
}

func TestErasureInterruptedByKillDeletesAllUserDataOnRetry(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	const followerCount = 80_000
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		server := testkit.StartServer(t, config, "--journal-retention=1s")
		sendBatches := func(kind string, count int, format string) {
			for from := 0; from < count; from += 5000 {
				var items []string
				for i := from; i < min(from+5000, count); i++ {
					items = append(items, strings.ReplaceAll(format, "#", fmt.Sprint(i)))
				}
				response := server.Request("POST", "/v1/batch/"+kind, `{"items":[`+strings.Join(items, ",")+`]}`).ExpectStatus(200)
				if strings.Contains(string(response.Body), "code") {
					t.Fatalf("batch of %s: expected no item error, got %.300s", kind, response.Body)
				}
			}
		}
		sendBatches("users", 1, `{"id":"SECRET","data":{"name":"SECRET"}}`)
		sendBatches("follows", followerCount, `{"user":"fan#","target":"SECRET"}`)
		sendBatches("follows", 1, `{"user":"SECRET","target":"fan0"}`)
		sendBatches("posts", 2500, `{"id":"SECRET#","author":"SECRET","text":"SECRET"}`)
		sendBatches("posts", 1500, `{"id":"repost#","author":"fan0","repost_of":"SECRET#"}`)
		sendBatches("posts", 1, `{"id":"kept","author":"fan0"}`)
		sendBatches("posts", 3, `{"author":"SECRET","reply_to":"kept","text":"SECRET"}`)
		sendBatches("likes", 1500, `{"post":"SECRET7","user":"fan#"}`)
		sendBatches("likes", 1, `{"post":"kept","user":"SECRET"}`)
		server.Request("PUT", "/v1/drops/noon", `{"quantity":5}`).ExpectStatus(201)
		server.Request("PUT", "/v1/drops/noon/claims/SECRET", nil).ExpectStatus(201)

		go func() { _, _ = server.TryRequest("DELETE", "/v1/users/SECRET", nil) }()
		getFollowingCount := func(fan int) int64 {
			return testkit.Decode[wire.User](server.Request("GET", fmt.Sprint("/v1/users/fan", fan), nil)).Following
		}
		for getFollowingCount(0) == 1 {
			server.Request("POST", "/v1/posts", `{"author":"bystander"}`).ExpectStatus(201)
		}
		server.Kill()
		server.Start()
		if getFollowingCount(followerCount-1) != 1 {
			t.Fatal("the erasure completed before the kill")
		}
		server.Request("DELETE", "/v1/users/SECRET", nil).ExpectStatus(204)

		fan := server.Request("GET", "/v1/users/fan0", nil).Body
		kept := testkit.Decode[wire.Post](server.Request("GET", "/v1/posts/kept", nil))
		if string(fan) != `{"id":"fan0","followers":0,"following":0,"posts":1}` || kept.Likes+kept.Comments != 0 ||
			getFollowingCount(followerCount-1) != 0 {
			t.Fatalf("expected no relation, like or comment of the erased user, got %s and %+v", fan, kept)
		}
		if config.Database.URL == "" {
			server.Kill() // releases the lock on the SQLite files, whose journal has no rows to prune
		}
		for _, domain := range []string{"feed", "drops"} {
			testkit.WaitUntil(t, "no table of "+domain+" contains the user id", func() bool {
				return !containsText(t, config.Database, domain, "SECRET")
			})
		}
	})
}

// containsText searches every column of a domain's tables, as text and as hexadecimal.
func containsText(t *testing.T, config database.Config, domain, text string) (found bool) {
	config.Name = domain
	db, err := storage.Connect(t.Context(), config)
	testkit.RequireNoError(t, err)
	defer func() { testkit.RequireNoError(t, db.Close()) }()
	columnsSQL := `SELECT m.name, c.name FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name LIKE $1`
	if db.IsMultiProcess() {
		columnsSQL = `SELECT CAST(table_name AS TEXT), CAST(column_name AS TEXT) FROM information_schema.columns WHERE table_name LIKE $1`
	}
	var searches []database.Statement
	addSearch := func(r database.Row) {
		searches = append(searches, database.Statement{
			SQL: fmt.Sprintf(`SELECT 1 FROM %s WHERE CAST("%[2]s" AS TEXT) LIKE $1 OR CAST("%[2]s" AS TEXT) LIKE $2 LIMIT 1`,
				r.Text(0), r.Text(1)),
			Args: []any{"%" + text + "%", fmt.Sprintf(`\\x%%%x%%`, text)},
			Scan: func(database.Row) { found = true },
		})
	}
	listColumns := database.Statement{SQL: columnsSQL, Args: []any{domain + "%"}, Scan: addSearch}
	testkit.RequireNoError(t, db.Poll(t.Context(), listColumns))
	if len(searches) < 10 {
		t.Fatalf("%s: expected at least 10 columns, got %d", domain, len(searches))
	}
	testkit.RequireNoError(t, db.Poll(t.Context(), searches...))
	return found
}

func TestAdminKeyIsGeneratedOnceWithOwnerOnlyPermissions(t *testing.T) {
	t.Setenv(adminKeyVariable, "")
	dir := t.TempDir() + "/data"
	created, err := loadOrCreateAdminKeys(dir)
	testkit.RequireNoError(t, err)
	reloaded, err := loadOrCreateAdminKeys(dir)
	testkit.RequireNoError(t, err)
	info, err := os.Stat(getAdminKeyPath(dir))
	testkit.RequireNoError(t, err)
	if len(created[0]) < minAdminKeyLength || reloaded[0] != created[0] || info.Mode().Perm() != 0o600 {
		t.Fatalf("expected the same key twice and mode 0600, got %q, %q and %v", created, reloaded, info.Mode())
	}
}

func TestInvalidSettingsExitWithErrorNamingTheFlag(t *testing.T) {
	for _, c := range []struct{ variable, expected string }{
		{"THRONG_DATABASE=postgres://127.0.0.1:1/none", "set THRONG_ADMIN_KEY"},
		{"THRONG_ADMIN_KEY=0123456789abcdef,short", "16 or more"},
		{"THRONG_MEMORY=12", "--memory"},
		{"THRONG_FANOUT=sideways", "--fanout"},
		{"THRONG_RANK_RECENCY=NaN", "--rank-recency"},
		{"THRONG_CORS_ORIGIN=example.com/app", "--cors-origin"},
	} {
		serve := exec.CommandContext(t.Context(), testkit.BuildBinary(t), "serve", "--listen=127.0.0.1:0", "--data="+t.TempDir())
		serve.Env = []string{c.variable}
		output, _ := serve.CombinedOutput()
		if serve.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), c.expected) {
			t.Errorf("%s: expected status 1 and %q, got %d: %s", c.variable, c.expected, serve.ProcessState.ExitCode(), output)
		}
	}
}

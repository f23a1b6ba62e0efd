//go:build linux

package faults

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
)

func TestMultipleHostsRequireSynchronousStandby(t *testing.T) {
	primary := startPrimary(t)
	url := buildDatabaseURL(removeOnCleanup(t)(primary.StartStandby(serverSettings...)).Port, primary.Port)
	cmd := exec.CommandContext(t.Context(), testkit.BuildBinary(t), "serve", "--listen=127.0.0.1:0", "--database="+url)
	cmd.Env = append(os.Environ(), "THRONG_ADMIN_KEY="+testkit.AdminKey)
	output, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "synchronous_standby_names") ||
		!strings.Contains(string(output), "--allow-async-failover") {
		t.Fatalf("expected an error that names the setting and the flag, got %v: %s", err, output)
	}
	node := testkit.StartServer(t, storage.Config{Database: database.Config{URL: url}}, "--allow-async-failover")
	node.Request("POST", "/v1/posts", object{"author": "ada"}).ExpectStatus(201)
}

// Once a commit is visible, a client's retry would find it and acknowledge a write that a failover can lose.
func TestUnreplicatedCommitIsNeitherVisibleNorAcknowledged(t *testing.T) {
	primary := removeOnCleanup(t)(postgres.Start(synchronousSettings...))
	testkit.RequireNoError(t, primary.Exec("postgres", "CREATE TABLE marks (n INT)"))
	db, err := storage.Connect(t.Context(), database.Config{Name: "test", URL: buildDatabaseURL(primary.Port)})
	testkit.RequireNoError(t, err)
	const waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	commitUntil := func(interrupt func(cancel func())) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		tx, err := db.Begin(ctx)
		testkit.RequireNoError(t, err)
		result := make(chan error)
		go func() { result <- tx.Commit(database.Statement{SQL: "INSERT INTO marks VALUES (1)"}) }()
		testkit.WaitUntil(t, "the commit waits", func() bool { return queryInt(t, primary, "SELECT count(*) "+waiting) == 1 })
		interrupt(cancel)
		if err := <-result; !errors.Is(err, database.ErrOutcomeUnknown) {
			t.Fatalf("expected ErrOutcomeUnknown, got %v", err)
		}
	}
	commitUntil(func(func()) { queryInt(t, primary, "SELECT count(pg_cancel_backend(pid)) "+waiting) })
	commitUntil(func(cancel func()) { cancel() })
	testkit.RequireNoError(t, db.Close()) // waits until the driver has cleaned up the abandoned connection
	if queryInt(t, primary, "SELECT count(*) "+waiting) != 1 || queryInt(t, primary, "SELECT count(*) FROM marks") != 1 {
		t.Error("canceling the context ended the commit's wait for the standby")
	}
}

func TestRestartedFormerPrimaryIsSkipped(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	formerPrimary := startPrimary(t)
	testkit.RequireNoError(t, formerPrimary.Exec("postgres", "CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app"))
	promoted := removeOnCleanup(t)(formerPrimary.StartStandby(serverSettings...))
	serve := func() *testkit.Process {
		url := buildDatabaseURL(formerPrimary.Port, promoted.Port) + "&user=app"
		return testkit.StartServer(t, storage.Config{Database: database.Config{URL: url}}, "--allow-async-failover")
	}
	node := serve()
	post := func(id string) func() bool {
		return func() bool { return node.Request("POST", "/v1/posts", object{"id": id, "author": "ada"}).Status < 300 }
	}
	sent := queryInt(t, formerPrimary, "SELECT CAST(pg_current_wal_lsn() - '0/0' AS BIGINT)")
	testkit.WaitUntil(t, "the standby has the tables", func() bool {
		return queryInt(t, promoted, "SELECT CAST(pg_last_wal_replay_lsn() - '0/0' AS BIGINT)") >= sent
	})
	formerPrimary.Crash()
	testkit.RequireNoError(t, promoted.Exec("postgres", "SELECT pg_promote()"))
	testkit.WaitUntil(t, "writes resume", post("first"))

	testkit.RequireNoError(t, formerPrimary.Run(serverSettings...))
	serve().Request("GET", "/v1/posts/first", nil).ExpectStatus(200)

	promoted.Crash()
	testkit.WaitUntil(t, "the node logs why it rejects the former primary", func() bool {
		if post("second")() {
			t.Fatal("the former primary accepted a write")
		}
		return strings.Contains(node.ReadLog(), "this is a former primary")
	})
	testkit.RequireNoError(t, promoted.Run(serverSettings...))
	testkit.WaitUntil(t, "the node accepts writes and returns the first post", func() bool {
		return post("second")() && node.Request("GET", "/v1/posts/first", nil).Status == 200
	})
}

func TestDomainSwitchesPrimaryAfterAnotherDomainSeesNewTimeline(t *testing.T) {
	formerPrimary := startPrimary(t)
	standby, tracker := removeOnCleanup(t)(formerPrimary.StartStandby(serverSettings...)), database.NewTimelineTracker()
	open := func(ports ...int) database.DB {
		db, err := storage.Connect(t.Context(), database.Config{
			Name: "test", URL: buildDatabaseURL(ports...), TimelineTracker: tracker, AllowAsyncFailover: true,
		})
		testkit.RequireNoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	db := open(formerPrimary.Port, standby.Port)
	testkit.RequireNoError(t, standby.Exec("postgres", "SELECT pg_promote()"))
	open(standby.Port, formerPrimary.Port)
	var port int64
	testkit.WaitUntil(t, "the domain is connected to a primary", func() bool {
		query := database.Statement{SQL: "SELECT inet_server_port()", Scan: func(r database.Row) { port = r.Int(0) }}
		return db.Poll(t.Context(), query) == nil
	})
	if int(port) != standby.Port {
		t.Fatalf("expected the promoted standby's port %d, got %d", standby.Port, port)
	}
}

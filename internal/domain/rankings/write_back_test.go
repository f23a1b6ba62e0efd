package rankings

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestWriteBackCountsOnceAfterInDoubtOrFailedCommit(t *testing.T) {
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		faulty, db := injectFaults(config)
		n := openNode(t, faulty)
		for _, id := range []string{"in doubt", "failed"} {
			n.putRanking(id, viewsOnly)
			n.recordEvents(id, newViewEvent("a", 10))
		}
		testkit.RequireNoError(t, n.WriteBack(t.Context()))

		n.recordEvents("in doubt", newViewEvent("a", 5))
		db.fault.Store(new(func(commit func() error) error {
			db.fault.Store(nil)
			return errors.Join(commit(), database.ErrOutcomeUnknown)
		}))
		testkit.RequireNoError(t, n.WriteBack(t.Context()))

		n.recordEvents("failed", newViewEvent("a", 5))
		db.fault.Store(new(func(func() error) error { return errors.New("injected connection failure") }))
		if n.WriteBack(t.Context()) == nil {
			t.Fatal("expected the write-back to fail, got no error")
		}
		db.fault.Store(nil)
		n.recordEvents("failed", newViewEvent("a", 2))

		for range 2 { // before and after the last write-back
			n.expectScore("in doubt", "a", 15)
			n.expectScore("failed", "a", 17)
			testkit.RequireNoError(t, n.WriteBack(t.Context()))
			n.close()
			n = openNode(t, config)
		}
		n.expectEmptyTable("rankings_pending")
	})
}

func TestTwoNodesExecutingOneRoundCountItOnce(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	nodes := []testNode{openNode(t, config), openNode(t, config)}
	nodes[0].putRanking("r", viewsOnly)
	var rounds []*counterstore.Round
	// The first plan is obsolete when it runs: it covers fewer rows than the round in progress.
	planners := []testNode{nodes[0], nodes[1], nodes[0]}
	for _, n := range planners {
		n.counters.Limits.StepCounters = 3
		for i := range 10 * min(2-len(rounds), 1) {
			n.recordEvents("r", newViewEvent(fmt.Sprint(i), 1))
		}
		rounds = append(rounds, n.planRounds()[0])
	}
	for i := 1; i < 30; i++ {
		planners[i%3].executeStep(rounds[i%3])
	}
	for i := range 10 {
		nodes[1].expectScore("r", fmt.Sprint(i), 2)
	}
	nodes[0].expectEmptyTable("rankings_pending")
}

func TestFullBacklogRejectsNewEvents(t *testing.T) {
	config := testkit.NewSQLiteConfig(t)
	config.QueueBytes = 8 << 10
	n, ctx := openNode(t, config), t.Context()
	n.putRanking("r", viewsOnly)
	n.putRanking("other", viewsOnly)
	testkit.RequireNoError(t, n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "first"))
	accepted := 1.0
	for ; n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "") == nil; accepted++ {
		if accepted > 100 {
			t.Fatal("expected the backlog limit to reject a request, got 100 accepted")
		}
	}
	if err := n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "second"); problem.CodeOf(err) != "overloaded" {
		t.Fatalf("expected overloaded, got %v", err)
	}
	testkit.RequireNoError(t, n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "first"))
	n.recordEvents("other", newViewEvent("a", 1))
	testkit.RequireNoError(t, n.WriteBack(ctx))
	testkit.RequireNoError(t, n.RecordEvents(ctx, "r", []Event{newViewEvent("a", 1)}, "second"))
	n.expectScore("r", "a", accepted+1)
}

// The nodes have so little memory that they write back continuously, so most kills interrupt a round.
func TestKilledNodesAndRetryingClientsLeaveExactTotals(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		const itemCount, killCount = 40_000, 6
		servers := []*testkit.Process{testkit.StartServer(t, config, "--memory=64MiB")}
		for config.Database.URL != "" && len(servers) < 3 {
			servers = append(servers, testkit.StartServer(t, config, "--memory=64MiB"))
		}
		servers[0].Request("PUT", "/v1/rankings/r", viewsOnly).ExpectStatus(201)

		var expected [itemCount]atomic.Int64
		var completedRequests atomic.Int64
		var stop atomic.Bool
		var clients sync.WaitGroup
		for client := range 4 {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(7, uint64(client)))
				for request := 0; !stop.Load(); request++ {
					var body wire.Events
					for range 1000 {
						item := random.IntN(itemCount)
						expected[item].Add(1)
						body.Events = append(body.Events, wire.Event{Item: fmt.Sprint(item), Kind: "view", Group: new(fmt.Sprint(item % 7))})
					}
					// Each request is repeated until it succeeds twice, as if the first response had been lost.
					for responseCount := 0; responseCount < 2 && t.Context().Err() == nil; {
						server, key := servers[random.IntN(len(servers))], fmt.Sprint(client, "-", request)
						response, err := server.TryRequest("POST", "/v1/rankings/r/events", body, "Idempotency-Key", key)
						if err == nil && response.Status == http.StatusOK {
							responseCount++
						} else {
							time.Sleep(20 * time.Millisecond) // retry backoff
						}
					}
					completedRequests.Add(1)
				}
			})
		}
		defer stop.Store(true)
		for kill := range killCount {
			targetCount := completedRequests.Load() + 12 + 3*int64(kill)
			testkit.WaitUntil(t, "more events are counted", func() bool { return completedRequests.Load() >= targetCount })
			servers[kill%len(servers)].Kill()
			servers[kill%len(servers)].Start()
		}
		stop.Store(true)
		clients.Wait()

		for _, server := range servers {
			var actual [itemCount]float64
			for next := new(""); next != nil; {
				response := server.Request("GET", "/v1/rankings/r/top?period=all&limit=1000&cursor="+*next, nil)
				top := testkit.Decode[wire.Top](response.ExpectStatus(200))
				for _, e := range top.Items {
					item, err := strconv.Atoi(e.Item)
					testkit.RequireNoError(t, err)
					actual[item] = e.Score
				}
				next = top.Next
			}
			for item := range actual {
				if actual[item] != float64(expected[item].Load()) {
					t.Fatalf("score of item %d: expected %d, got %v", item, expected[item].Load(), actual[item])
				}
			}
		}
	})
}

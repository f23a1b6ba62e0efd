package operation_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func TestAcknowledgedClaimsSurviveKillsUnderLoad(t *testing.T) {
	const clientCount, usersPerClient, quantity = 50, 60, 2000
	testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
		server := testkit.StartServer(t, config)
		server.Request("PUT", "/v1/drops/d", wire.NewDrop{Quantity: new(int64(quantity))}).ExpectStatus(201)

		// Unbuffered, so that the clients cannot finish while the server restarts.
		responses := make(chan testkit.Response)
		var clientGroup sync.WaitGroup
		for client := range clientCount {
			clientGroup.Go(func() {
				for user := 0; user < usersPerClient && t.Context().Err() == nil; {
					response, err := server.TryRequest("PUT", fmt.Sprintf("/v1/drops/d/claims/u%d-%d", client, user), nil)
					if err != nil || response.Status == 503 {
						time.Sleep(10 * time.Millisecond) // retry backoff
						continue
					}
					responses <- response
					user++
				}
			})
		}
		acknowledged := map[string]wire.Claim{}
		for i := range clientCount * usersPerClient {
			if response := <-responses; response.Status/100 == 2 {
				acknowledged[decodeClaim(response).User] = decodeClaim(response)
			} else {
				response.ExpectProblem(409, "sold_out")
			}
			if i%450 == 449 {
				server.Kill()
				server.Start()
			}
		}
		clientGroup.Wait()

		var stored []wire.Claim
		for next := new(""); next != nil; {
			page := testkit.Decode[wire.Page[wire.Claim]](server.Request("GET",
				"/v1/drops/d/claims?limit=1000&cursor="+*next, nil).ExpectStatus(200))
			stored, next = append(stored, page.Items...), page.Next
		}
		claimed := testkit.Decode[wire.Drop](server.Request("GET", "/v1/drops/d", nil)).Claimed
		if len(stored) != quantity || claimed != quantity || len(acknowledged) != quantity {
			t.Fatalf("expected %d claims, got %d rows, %d claimed and %d acknowledged", quantity, len(stored), claimed, len(acknowledged))
		}
		for i, claim := range stored {
			if claim.Position != int64(i+1) || claim != acknowledged[claim.User] {
				t.Fatalf("position %d: expected the acknowledged claim %+v, got %+v", i+1, acknowledged[claim.User], claim)
			}
		}
	})
}

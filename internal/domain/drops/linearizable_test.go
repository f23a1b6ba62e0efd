package drops

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// executeRandomRequest executes one request, and returns its result and a function that applies it to a model.
func executeRandomRequest(n node, random *rand.Rand, id string, settings wire.NewDrop) (string, func(*model) string) {
	ctx, user := n.t.Context(), fmt.Sprint("u", random.IntN(5))
	request := wire.Redemption{User: &user, Reference: fmt.Sprint("r", random.IntN(2))}
	switch random.IntN(12) {
	case 0, 1, 2:
		return summarizeError(n.Release(ctx, id, user, 0)), func(m *model) string { return m.releaseClaim(user, 0) }
	case 3:
		return summarizeClaim(n.Redeem(ctx, id, request)),
			func(m *model) string { return m.redeemClaim(m.findLatestIndex(user), request.Reference) }
	case 4:
		return summarizeClaim(n.Refund(ctx, id, request)),
			func(m *model) string { return m.refundClaim(m.findLatestIndex(user), request.Reference) }
	case 5:
		return summarizeClaim(n.GetLatestClaim(ctx, id, user)), func(m *model) string { return m.getClaim(user) }
	case 6:
		return n.getDrop(id), (*model).getDrop
	case 7:
		settings.Quantity = int64Pointer(1 + random.Int64N(3))
		patch := wire.DropPatch{Quantity: wire.Set(*settings.Quantity)}
		return summarizeDrop(n.Patch(ctx, id, patch)), func(m *model) string { return m.editDrop(settings) }
	}
	return n.claimUnit(id, user), func(m *model) string { return m.claimUnit(user) }
}

func checkLinearizable(t *testing.T, nodes ...node) {
	for round := range uint64(12) {
		id, settings := fmt.Sprint("d", round), wire.NewDrop{Quantity: int64Pointer(2), Waitlist: round%2 == 0}
		nodes[0].putDrop(id, settings)
		var logicalTime atomic.Int64
		var clients sync.WaitGroup
		histories := make([][]porcupine.Operation, 6)
		for client := range histories {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(round, uint64(client)))
				for range 40 {
					callTime := logicalTime.Add(1)
					result, applyToModel := executeRandomRequest(nodes[client%len(nodes)], random, id, settings)
					histories[client] = append(histories[client], porcupine.Operation{
						ClientId: client, Input: applyToModel, Call: callTime, Output: result, Return: logicalTime.Add(1),
					})
				}
			})
		}
		clients.Wait()
		verdict := porcupine.CheckOperationsTimeout(porcupine.Model{
			Init: func() any { return model{id: id, settings: settings} },
			Step: func(state, call, result any) (bool, any) {
				m := state.(model)
				m.claims = slices.Clone(m.claims)
				ok := call.(func(*model) string)(&m) == result
				return ok, m
			},
			Equal: func(a, b any) bool {
				return *a.(model).settings.Quantity == *b.(model).settings.Quantity && slices.Equal(a.(model).claims, b.(model).claims)
			},
		}, slices.Concat(histories...), time.Minute)
		if verdict != porcupine.Ok {
			t.Fatalf("round %d: expected a linearizable history, got %s: %v", round, verdict, histories)
		}
	}
}

func TestOneNodeIsLinearizable(t *testing.T) {
	checkLinearizable(t, openNode(t, testkit.NewSQLiteConfig(t)))
}

func TestThreeNodesAreLinearizable(t *testing.T) {
	config := testkit.NewPostgresConfig(t)
	checkLinearizable(t, openNode(t, config), openNode(t, config), openNode(t, config))
}

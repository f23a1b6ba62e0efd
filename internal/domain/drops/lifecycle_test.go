package drops

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

// lifecycleTest executes random requests and compares each result with the model's.
type lifecycleTest struct {
	node          // receives the current request
	random        *rand.Rand
	clock         *fakeClock
	models        map[string]*model
	changeLog     map[string][]wire.Claim // by drop; the order across drops is unspecified
	createdClaims []wire.Claim            // oldest first
}

func TestLifecycleMatchesModel(t *testing.T) { checkLifecycle(t, 2, 300) }

func TestLongLifecycleMatchesModel(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	checkLifecycle(t, 6, 900)
}

func checkLifecycle(t *testing.T, seedCount uint64, stepCount int) {
	for seed := range seedCount {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			testkit.ForEachDatabase(t, func(t *testing.T, config storage.Config) {
				l := &lifecycleTest{
					random: rand.New(rand.NewPCG(seed, 0)), clock: useFakeClock(&config),
					models: map[string]*model{}, changeLog: map[string][]wire.Claim{},
				}
				if seed%2 == 1 {
					config.Budget = cache.NewBudget(4 << 10) // so that nearly every cache entry is evicted
				}
				nodes := []node{openNode(t, config)}
				if config.Database.URL != "" {
					nodes = append(nodes, openNode(t, config))
				}
				for step := range stepCount {
					l.node = nodes[l.random.IntN(len(nodes))]
					if (step+1)%(stepCount/3) == 0 {
						nodes[0].stop()
						nodes[0] = openNode(t, config)
						l.node = nodes[0]
					}
					l.runStep()
				}
				l.checkChangeLog()
			})
		})
	}
}

func (l *lifecycleTest) pickUser() string { return fmt.Sprint("u", l.random.IntN(8)) }

func (l *lifecycleTest) runStep() {
	ctx, id, user := l.t.Context(), fmt.Sprint("d", l.random.IntN(3)), l.pickUser()
	m := l.models[id]
	if m == nil {
		l.expectEqual(l.claimUnit(id, user), "not_found")
		l.editDrop(id)
		return
	}
	n := l.random.IntN(100)
	switch {
	case n < 25:
		l.expectEqual(l.claimUnit(id, user), m.claimUnit(user))
	case n < 33:
		position := int64(l.random.IntN(2) * (m.findLatestIndex(user) + 1 + l.random.IntN(2)))
		l.expectEqual(summarizeError(l.Release(ctx, id, user, position)), m.releaseClaim(user, position))
	case n < 41:
		l.writeBatch()
	case n < 57:
		l.redeemOrRefund(m, user)
	case n < 65:
		l.editDrop(id)
	case n < 75:
		l.advanceClock()
	case n < 82:
		l.expectEqual(summarizeClaim(l.GetLatestClaim(ctx, id, user)), m.getClaim(user))
	case n < 87:
		l.expectEqual(l.getDrop(id), m.getDrop())
	case n < 92:
		l.checkLists(m, user)
	case n < 97:
		l.checkOpenPlaces()
	case n < 99:
		l.eraseUser(user)
	default:
		testkit.RequireNoError(l.t, l.Delete(ctx, id, true))
		delete(l.models, id)
		l.createdClaims = slices.DeleteFunc(l.createdClaims, func(c wire.Claim) bool { return c.Drop == id })
	}
}

// advanceClock does not process the claims that become due, so the next request or the periodic task must.
func (l *lifecycleTest) advanceClock() {
	testkit.RequireNoError(l.t, l.commitDueClaims(l.t.Context(), slices.Collect(maps.Keys(l.models))))
	// The millisecond keeps a hold, which starts at its claim's timestamp, from ending exactly at a step.
	l.clock.advance(time.Duration(l.random.IntN(5))*time.Second + time.Millisecond)
	for _, m := range l.models {
		m.advanceTo(l.clock.now())
	}
}

func (l *lifecycleTest) editDrop(id string) {
	randomTime := func(oneIn, from, to int) *time.Time {
		if l.random.IntN(oneIn) > 0 {
			return nil
		}
		return l.clock.timeAfter(time.Duration(from+l.random.IntN(to-from)) * time.Second)
	}
	settings := wire.NewDrop{
		Quantity: int64Pointer(l.random.Int64N(6)), Waitlist: l.random.IntN(3) > 0, Place: new(fmt.Sprint("p", l.random.IntN(4))),
		OpensAt: randomTime(4, -3, 3), ClosesAt: randomTime(3, -1, 10), RedeemUntil: randomTime(3, -1, 12),
	}
	if l.random.IntN(3) > 0 {
		settings.HoldSeconds = int64Pointer(1 + l.random.Int64N(8))
	}
	m := l.models[id]
	if m == nil {
		m = &model{id: id, now: l.clock.now(), onStateChange: func(c wire.Claim) {
			l.changeLog[id] = append(l.changeLog[id], c)
			if !slices.ContainsFunc(l.createdClaims, func(o wire.Claim) bool { return o.Drop == id && o.Position == c.Position }) {
				l.createdClaims = append(l.createdClaims, c)
			}
		}}
	}
	result, _, err := l.Put(l.t.Context(), id, settings)
	l.expectEqual(summarizeDrop(result, err), m.editDrop(settings))
	if err == nil {
		l.models[id] = m
	}
}

func (l *lifecycleTest) writeBatch() {
	var items []wire.ClaimItem
	var expected []string
	for range l.random.IntN(12) {
		item := wire.ClaimItem{Drop: fmt.Sprint("d", l.random.IntN(3)), User: l.pickUser(), Delete: l.random.IntN(4) == 0}
		m := l.models[item.Drop]
		if m != nil && item.Delete {
			items, expected = append(items, item), append(expected, m.releaseClaim(item.User, 0))
		} else if m != nil {
			items, expected = append(items, item), append(expected, m.claimUnit(item.User))
		}
	}
	results, err := l.WriteClaims(l.t.Context(), items)
	testkit.RequireNoError(l.t, err)
	for i := range expected {
		l.expectEqual(summarizeResult(results[i].Value, results[i].Err), expected[i])
	}
}

func (l *lifecycleTest) listClaims(m *model, filter ClaimFilter) []wire.Claim {
	limit := 1 + l.random.IntN(10)
	return readAllPages(l.t, func(cursor string) (wire.Page[wire.Claim], error) {
		return l.ListClaims(l.t.Context(), m.id, filter, cursor, limit)
	})
}

func (l *lifecycleTest) redeemOrRefund(m *model, user string) {
	request, i := wire.Redemption{User: &user, Reference: fmt.Sprint("r", l.random.IntN(2))}, m.findLatestIndex(user)
	if len(m.claims) > 0 && l.random.IntN(3) == 0 {
		c := l.listClaims(m, ClaimFilter{})[max(0, len(m.claims)-1-l.random.IntN(6))]
		if c.Code != "" {
			request.User, request.Code, i = nil, &c.Code, int(c.Position-1)
		}
	}
	if l.random.IntN(2) == 0 {
		l.expectEqual(summarizeClaim(l.Redeem(l.t.Context(), m.id, request)), m.redeemClaim(i, request.Reference))
	} else {
		l.expectEqual(summarizeClaim(l.Refund(l.t.Context(), m.id, request)), m.refundClaim(i, request.Reference))
	}
}

func (l *lifecycleTest) eraseUser(user string) {
	testkit.RequireNoError(l.t, l.EraseUser(l.t.Context(), user))
	for _, m := range l.models {
		m.eraseUser(user)
	}
	for _, changes := range l.changeLog {
		for i := range changes {
			if changes[i].User == user {
				changes[i].User = ""
			}
		}
	}
}

func summarizeClaims(claims []wire.Claim) string {
	var lines strings.Builder
	for _, c := range claims {
		fmt.Fprintln(&lines, summarizeClaim(&c, nil))
	}
	return lines.String()
}

func (l *lifecycleTest) checkLists(m *model, user string) {
	var expected []wire.Claim
	for _, c := range slices.Backward(l.createdClaims) {
		current := l.models[c.Drop].toWireClaim(int(c.Position - 1))
		if current.User == user {
			expected = append(expected, *current)
		}
	}
	l.expectEqual(summarizeClaims(readAllPages(l.t, func(cursor string) (wire.Page[wire.Claim], error) {
		return l.ListUserClaims(l.t.Context(), user, cursor, 3)
	})), summarizeClaims(expected))

	for _, state := range append([]string{""}, stateNames[:]...) {
		expected = nil
		for i, c := range m.claims {
			if state == "" || c.state == state {
				expected = append(expected, *m.toWireClaim(i))
			}
		}
		l.expectEqual(summarizeClaims(l.listClaims(m, ClaimFilter{State: state})), summarizeClaims(expected))
	}

	var ids []string
	for _, d := range readAllPages(l.t, func(cursor string) (wire.Page[wire.Drop], error) { return l.List(l.t.Context(), cursor, 2) }) {
		l.expectEqual(summarizeDrop(d, nil), l.models[d.ID].getDrop())
		ids = append(ids, d.ID)
	}
	l.expectEqual(fmt.Sprint(ids), fmt.Sprint(slices.Sorted(maps.Keys(l.models))))
}

func (l *lifecycleTest) checkOpenPlaces() {
	expected := map[string]struct{}{}
	for _, m := range l.models {
		if strings.HasPrefix(m.getDrop(), "open") {
			expected[*m.settings.Place] = struct{}{}
		}
	}
	actual, err := l.GetOpenPlaces(l.t.Context())
	testkit.RequireNoError(l.t, err)
	l.expectEqual(fmt.Sprint(actual), fmt.Sprint(expected))
}

func (l *lifecycleTest) checkChangeLog() {
	testkit.RequireNoError(l.t, l.commitDueClaims(l.t.Context(), slices.Collect(maps.Keys(l.models))))
	changes, _ := l.readChangesAfter("", 1+l.random.IntN(20))
	actual := map[string][]wire.Claim{}
	for i, c := range changes {
		if i > 0 && !c.UpdatedAt.After(changes[i-1].UpdatedAt) || c.State == "waiting" && c.Code != "" || c.State == "held" && c.Code == "" {
			l.t.Fatalf("change %d: expected a later timestamp, a code if held and none if waiting, got %+v", i, c)
		}
		actual[c.Drop] = append(actual[c.Drop], c)
	}
	for id, expected := range l.changeLog {
		for i := range min(len(actual[id]), len(expected)) {
			l.expectEqual(summarizeClaim(&actual[id][i], nil), summarizeClaim(&expected[i], nil))
		}
		l.expectEqual(fmt.Sprint(len(actual[id]), " changes"), fmt.Sprint(len(expected), " changes"))
	}
}

package rankings

import (
	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// epochsPerBoard is the number of half-lives after which reads switch to a trending board with a newer epoch.
const epochsPerBoard = 64

// boardSubscription identifies a board that is cached or loading. An event belongs to about 40 periods, so an update
// iterates over the few subscriptions of its group instead of looking up each period in the cache.
//
// The cache key is the subscription's address, so after unsubscribeBoard no read finds the outdated board.
type boardSubscription struct {
	*settings
	period
	group, periodName string
}

type subscriptionsByGroup map[string]map[period]*boardSubscription

func (r *Rankings) declareBoardCache() {
	r.subscriptions = map[int64]subscriptionsByGroup{}
	r.boards = journal.NewCache(r.journal, journal.CacheSpec[*boardSubscription, board]{
		Name:    "boards",
		Load:    r.loadBoards,
		Weigh:   func(_ *boardSubscription, b *board) int { return b.sizeBytes() },
		OnEvict: func(sub *boardSubscription, _ *board) { r.unsubscribeBoard(sub) },
		// Otherwise each group and date requested during an outage would leak a subscription.
		OnLoadFailed: r.unsubscribeBoard,
	})
	r.journal.OnReset(func() { clear(r.subscriptions) })
	// New weights reorder every item. A reload does that without blocking other reads.
	r.rankings.OnApply(func(_ string, before, _ *rankingRow) {
		if before != nil {
			r.forEachSubscription(before.Number, r.invalidateBoard)
		}
	})
}

// subscribeBoard returns the existing or a new subscription, or nil if the read must rerun with the exclusive lock.
func (r *Rankings) subscribeBoard(snapshot *journal.Snapshot, s *settings, group string, p period) *boardSubscription {
	sub := r.subscriptions[s.number][group][p]
	if sub != nil || !snapshot.RequestExclusiveLock() {
		return sub
	}
	if r.subscriptions[s.number] == nil {
		r.subscriptions[s.number] = subscriptionsByGroup{}
	}
	groups := r.subscriptions[s.number]
	if groups[group] == nil {
		groups[group] = map[period]*boardSubscription{}
	}
	groups[group][p] = &boardSubscription{settings: s, period: p, group: group, periodName: p.formatName()}
	return groups[group][p]
}

func (r *Rankings) unsubscribeBoard(sub *boardSubscription) {
	groups := r.subscriptions[sub.number]
	if groups[sub.group][sub.period] != sub {
		return
	}
	delete(groups[sub.group], sub.period)
	if len(groups[sub.group]) == 0 {
		delete(groups, sub.group)
	}
	if len(groups) == 0 {
		delete(r.subscriptions, sub.number)
	}
}

func (r *Rankings) invalidateBoard(sub *boardSubscription) {
	r.unsubscribeBoard(sub)
	r.boards.Invalidate(sub)
}

func (r *Rankings) forEachSubscription(number int64, visit func(*boardSubscription)) {
	for _, subscriptions := range r.subscriptions[number] {
		for _, sub := range subscriptions {
			visit(sub)
		}
	}
}

func (r *Rankings) loadBoards(q database.Querier, subscriptions []*boardSubscription) ([]*board, error) {
	boards := make([]*board, len(subscriptions))
	for i, sub := range subscriptions {
		b := &board{kinds: sub.kinds, isTrending: sub.kind == periodTrending}
		err := r.counters.ScanGroup(q, sub.newFilter(sub.group, sub.first, sub.last), sub.epoch,
			func(c *counterstore.Cell, a counterstore.Amount) { b.addCount(b.internItem(c.Item), c.Slot, a) })
		if err != nil {
			return nil, err
		}
		b.buildTree()
		boards[i] = b
	}
	return boards, nil
}

func (s *settings) newFilter(group string, first, last day) counterstore.Filter {
	return counterstore.Filter{Ranking: s.number, Group: group, FirstDay: first, LastDay: last, SlotCount: len(s.kinds)}
}

// applyPendingRow updates the cached boards of a ranking after a commit.
func (r *Rankings) applyPendingRow(number int64, row *counterstore.PendingRow) {
	groups := r.subscriptions[number]
	if groups == nil {
		return
	}
	if row.TombstoneItem != "" {
		r.forEachSubscription(number, func(sub *boardSubscription) {
			r.boards.Update(sub, func(b *board) *board {
				b.deleteItem([]byte(row.TombstoneItem))
				return b
			})
		})
		return
	}

	var allUpdates []itemUpdate
	updatesByGroup := map[string][]itemUpdate{}
	var itemBuffer []byte
	var hasGroups bool
	for c, delta := range row.Deltas() {
		itemBuffer = append(itemBuffer, c.Item...)
		u := itemUpdate{itemBuffer[len(itemBuffer)-len(c.Item):], c.Day, int32(c.Slot), delta}
		allUpdates, hasGroups = append(allUpdates, u), hasGroups || len(c.Group) > 0
		if len(c.Group) > 0 && groups[string(c.Group)] != nil {
			updatesByGroup[string(c.Group)] = append(updatesByGroup[string(c.Group)], u)
		}
	}
	if hasGroups && groups[""] != nil {
		allUpdates = combineUpdates(allUpdates)
	}
	r.updateBoards(groups[""], allUpdates, row.Epoch())
	for group, updates := range updatesByGroup {
		r.updateBoards(groups[group], updates, row.Epoch())
	}
}

// combineUpdates sums the updates that differed only in their group, so that an item moves once in each tree.
func combineUpdates(updates []itemUpdate) []itemUpdate {
	var accumulator counterstore.Accumulator
	combined := updates[:0]
	for _, u := range updates {
		accumulator.Add(u.day, nil, u.item, int(u.slot), u.delta)
		if len(accumulator.Sums) > len(combined) {
			combined = append(combined, u)
		}
	}
	for i, sum := range accumulator.Sums {
		combined[i].delta = sum
	}
	return combined
}

func (r *Rankings) updateBoards(subscriptions map[period]*boardSubscription, updates []itemUpdate, epoch int64) {
	first, last := counterstore.MaxDay, counterstore.AllTime
	for i := range updates {
		first, last = min(first, updates[i].day), max(last, updates[i].day)
	}
	for _, sub := range subscriptions {
		switch {
		case sub.kind == periodTrending && epoch-sub.epoch >= 2*epochsPerBoard:
			r.invalidateBoard(sub)
		case sub.overlapsDays(first, last):
			r.boards.Update(sub, func(b *board) *board {
				b.applyUpdates(&sub.period, updates, epoch)
				return b
			})
		}
	}
}

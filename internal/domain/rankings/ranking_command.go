package rankings

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

const (
	maxKinds = 64

	defaultHalfLifeHours = 6.0
	minHalfLifeHours     = 0.0001 // below this, the decay factor of an event 5 minutes in the future overflows
	maxHalfLifeHours     = 1_000_000
)

// validateSettings returns the settings with defaults applied.
func validateSettings(id string, requested wire.RankingSettings) (wire.Ranking, error) {
	s := wire.Ranking{ID: id, Weights: requested.Weights}
	s.TimeZone = *cmp.Or(requested.TimeZone, new("UTC"))
	s.HalfLifeHours = *cmp.Or(requested.HalfLifeHours, new(defaultHalfLifeHours))
	if len(s.Weights) == 0 || len(s.Weights) > maxKinds {
		return s, problem.InvalidField("weights", `has %d kinds; give 1 to %d, such as {"view": 1, "order": 5}`,
			len(s.Weights), maxKinds)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Weights)) {
		if err := validate.ID("kind", name); err != nil {
			return s, problem.InvalidField("weights", "has an invalid key: %v", err)
		}
		if s.Weights[name] < 0 || s.Weights[name] > maxScore {
			return s, problem.InvalidField("weights."+name, "is %d; a weight is an integer from 0 to 2^53", s.Weights[name])
		}
	}
	if _, err := validate.LoadTimeZone("time_zone", s.TimeZone); err != nil {
		return s, err
	}
	if s.HalfLifeHours < minHalfLifeHours || s.HalfLifeHours > maxHalfLifeHours {
		return s, problem.InvalidField("half_life_hours", "is %v; it must be from %v to %d",
			s.HalfLifeHours, minHalfLifeHours, maxHalfLifeHours)
	}
	return s, nil
}

// assignSlots returns the kinds for new weights, as JSON. A kind that has events keeps its slot.
func assignSlots(before []eventKind, bounds overflowBounds, weights map[string]int64) (string, error) {
	kinds := make([]eventKind, len(before))
	for slot, kind := range before {
		weight, isWeighted := weights[kind.Name]
		if isWeighted || bounds[slot:slot+1].hasEvents() {
			kinds[slot] = eventKind{Name: kind.Name, Weight: weight, IsRetired: !isWeighted}
		}
	}
	findSlot := func(name string) int {
		return slices.IndexFunc(kinds, func(k eventKind) bool { return k.Name == name })
	}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if findSlot(name) >= 0 {
			continue
		}
		if findSlot("") < 0 {
			kinds = append(kinds, eventKind{})
		}
		kinds[findSlot("")] = eventKind{Name: name, Weight: weights[name]}
	}
	if len(kinds) > maxKinds {
		return "", problem.InvalidField("weights", "and the earlier kinds that have events total %d kinds; the maximum is %d",
			len(kinds), maxKinds)
	}
	if !bounds.areScoresExact(kinds) {
		return "", problem.InvalidField("weights", "could take a score past 2^53 with the existing events; use smaller weights")
	}
	text, err := json.Marshal(kinds)
	return string(text), err
}

// Put creates a ranking or replaces its settings.
func (r *Rankings) Put(ctx context.Context, id string, requested wire.RankingSettings) (_ wire.Ranking, created bool, _ error) {
	s, err := validateSettings(id, requested)
	if err != nil {
		return s, false, err
	}
	created, err = r.journal.Execute(ctx, journal.CommandFunc[bool](func(tx *journal.Tx) (_ bool, err error) {
		r.appendAggregatedEvents(tx)
		before, after := r.rankings.Get(tx, id), &rankingRow{TimeZone: s.TimeZone, HalfLifeHours: s.HalfLifeHours}
		var kinds []eventKind
		var bounds overflowBounds
		if before != nil {
			after.Number, kinds = before.Number, before.settings().kinds
			bounds = decodeOverflowBounds(r.counters.GetCheckpoint(tx, before.Number).OverflowBounds, len(kinds))
		}
		hasSameTimeSettings := before != nil && before.TimeZone == s.TimeZone && before.HalfLifeHours == s.HalfLifeHours
		if bounds.hasEvents() && !hasSameTimeSettings {
			return false, problem.Conflict("fixed", "this ranking has events, so time_zone must remain %s and "+
				"half_life_hours %v; send those values, or create a new ranking", before.TimeZone, before.HalfLifeHours)
		}
		after.Kinds, err = assignSlots(kinds, bounds, s.Weights)
		if err != nil || hasSameTimeSettings && before.Kinds == after.Kinds {
			return false, err // an unchanged row is not written, because a write invalidates every board
		}
		if before == nil {
			after.Number = tx.NextTimestamp()
			r.counters.CreateRanking(tx, after.Number)
		}
		r.rankings.Put(tx, id, after)
		return before == nil, nil
	}))
	return s, created, err
}

// Delete removes a ranking, if it exists. runCleanup deletes its other rows later.
func (r *Rankings) Delete(ctx context.Context, id string) error {
	return r.journal.Update(ctx, func(tx *journal.Tx) error {
		r.appendAggregatedEvents(tx)
		row := r.rankings.Get(tx, id)
		if row != nil {
			r.rankings.Put(tx, id, nil)
			r.counters.MarkDeleted(tx, row.Number)
		}
		return nil
	})
}

// PutItem sets an item's data, or clears it if data is empty. Only events add the item to a board.
func (r *Rankings) PutItem(ctx context.Context, id, item string, data wire.Data) (_ wire.Item, created bool, _ error) {
	text, err := validate.CompactData("data", data)
	if err != nil {
		return wire.Item{}, false, err
	}
	created, err = r.journal.Execute(ctx, journal.CommandFunc[bool](func(tx *journal.Tx) (bool, error) {
		row := r.rankings.Get(tx, id)
		if row == nil {
			return false, newNotFoundError(id)
		}
		key := itemKey{row.Number, item}
		isNew := r.items.Get(tx, key) == nil
		r.items.Put(tx, key, &itemRow{Data: text})
		return isNew, nil
	}))
	return wire.Item{Item: item, Data: validate.ToWireData(text)}, created, err
}

// DeleteItem deletes an item's data, and its counts in every period and group. Later events count from zero.
func (r *Rankings) DeleteItem(ctx context.Context, id, item string) error {
	return r.journal.Update(ctx, func(tx *journal.Tx) error {
		row := r.rankings.Get(tx, id)
		if row == nil {
			return nil
		}
		r.appendAggregatedEvents(tx)
		if err := r.counters.CheckBacklog(r.counters.GetCheckpoint(tx, row.Number)); err != nil {
			return err
		}
		r.items.Put(tx, itemKey{row.Number, item}, nil)
		r.counters.AppendTombstone(tx, row.Number, item)
		return nil
	})
}

package rankings

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// NoTimestamp is the Event.At of an event without a time. Such an event is counted at the time of its commit.
const NoTimestamp = math.MinInt64

// Event is a wire.Event with validated ids and time, and with defaults applied.
type Event struct {
	Item, Kind string
	Group      string // empty if the event has no group
	Count      int64
	At         int64 // Unix microseconds, or NoTimestamp
}

// ValidateEvents applies the checks that do not depend on a ranking. One invalid event rejects the whole request.
func ValidateEvents(requested []wire.Event) ([]Event, error) {
	events := make([]Event, len(requested))
	for i := range requested {
		if err := events[i].parse(&requested[i]); err != nil {
			return nil, prefixEventIndex(i, err)
		}
	}
	return events, nil
}

func (e *Event) parse(requested *wire.Event) error {
	*e = Event{Item: requested.Item, Kind: requested.Kind, Count: 1, At: NoTimestamp}
	if requested.Count != nil {
		e.Count = *requested.Count
	}
	err := cmp.Or(validate.ID("item", e.Item), validate.ID("kind", e.Kind))
	if err == nil && requested.Group != nil {
		e.Group, err = *requested.Group, validate.ID("group", *requested.Group)
	}
	if err == nil && requested.At != nil {
		e.At, err = validate.ToMicros("at", *requested.At)
	}
	return err
}

// prefixEventIndex turns the error of a field such as "kind" into that of "events.3.kind".
func prefixEventIndex(index int, err error) error {
	prefix := fmt.Sprintf("events.%d.", index)
	field := problem.FieldOf(err)
	return problem.InvalidField(prefix+field, "%s", strings.TrimPrefix(err.Error(), field+" "))
}

// checkEvent applies the checks that depend on the ranking, and adds the event's count to bounds. The caller then
// checks bounds.areScoresExact. After an error, bounds is invalid.
func (s *settings) checkEvent(e *Event, now int64, bounds overflowBounds) error {
	slot := s.findSlot(e.Kind)
	if slot < 0 {
		names := strings.Join(slices.Sorted(maps.Keys(s.getWeights())), ", ")
		return problem.InvalidField("kind", "is %q; it must be one of the weights: %.300s", e.Kind, names)
	}
	if e.At > now {
		if err := validate.NotInFuture("at", e.At, now); err != nil {
			return err
		}
	}
	if !bounds.addCount(slot, e.Count) {
		return problem.InvalidField("count", "is %d, which could take a count past 2^53; count in larger units", e.Count)
	}
	return nil
}

// EventValidator applies the server's checks to a sequence of events outside the server. It assumes that the ranking
// has no events yet, so the server can still reject an event that takes existing scores past 2^53.
type EventValidator struct {
	settings settings
	// candidate is bounds plus the event under validation. The two are swapped if the event is valid.
	bounds, candidate overflowBounds
}

// NewEventValidator returns a validator for a ranking with the given weights.
func NewEventValidator(weights map[string]int64) *EventValidator {
	v := &EventValidator{bounds: make(overflowBounds, len(weights))}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		v.settings.kinds = append(v.settings.kinds, eventKind{Name: name, Weight: weights[name]})
	}
	return v
}

// ValidateEvent checks the ids, the kind, the time against now, and the 2^53 bound on the sum of this event and those
// accepted before. problem.FieldOf of an error is "item", "kind", "group", "at" or "count".
func (v *EventValidator) ValidateEvent(requested *wire.Event, now time.Time) error {
	var e Event
	if err := e.parse(requested); err != nil {
		return err
	}
	v.candidate = append(v.candidate[:0], v.bounds...)
	if err := v.settings.checkEvent(&e, now.UnixMicro(), v.candidate); err != nil {
		return err
	}
	if !v.candidate.areScoresExact(v.settings.kinds) {
		return problem.InvalidField("count", "is %d, which could take a score past 2^53; count in larger units", e.Count)
	}
	v.bounds, v.candidate = v.candidate, v.bounds
	return nil
}

// maxScore is the end of the range in which every JSON decoder represents integers exactly.
const maxScore = 1 << 53

// overflowBounds holds, for each slot, the sums of all positive counts and of the magnitudes of all negative counts.
// They bound the count of every period, group and partial sum.
type overflowBounds [][2]int64

func decodeOverflowBounds(data []byte, slotCount int) overflowBounds {
	bounds := make(overflowBounds, slotCount)
	_, _ = binary.Decode(data, binary.LittleEndian, bounds[:min(slotCount, len(data)/16)]) // later slots have no events
	return bounds
}

func (b overflowBounds) hasEvents() bool {
	return slices.ContainsFunc(b, func(sums [2]int64) bool { return sums != [2]int64{} })
}

// addCount reports false if the slot's sum exceeds maxScore.
func (b overflowBounds) addCount(slot int, count int64) bool {
	if count < -maxScore || count > maxScore {
		return false
	}
	sum := &b[slot][0]
	if count < 0 {
		sum, count = &b[slot][1], -count
	}
	*sum += count
	return *sum <= maxScore
}

// areScoresExact reports whether every possible weighted sum is within maxScore.
func (b overflowBounds) areScoresExact(kinds []eventKind) bool {
	for sign := range 2 {
		remaining := int64(maxScore)
		for slot, sums := range b {
			weight := kinds[slot].Weight
			if weight > 0 && sums[sign] > remaining/weight {
				return false
			}
			remaining -= sums[sign] * weight
		}
	}
	return true
}

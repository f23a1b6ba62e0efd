package rankings

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	idempotencyKeyTTL = 24 * time.Hour
	// separator joins ids, which have no control characters, in digests and cursor kinds.
	separator = "\x01"
)

// RecordEvents counts all of the events or none. With a nonempty idempotencyKey, a retry does not count them again.
func (r *Rankings) RecordEvents(ctx context.Context, id string, events []Event, idempotencyKey string) error {
	command := &recordEventsCommand{r: r, id: id, events: events, key: idempotencyKey}
	if idempotencyKey != "" {
		command.digest = computeDigest(events)
	}
	_, err := r.journal.Execute(ctx, command)
	return err
}

// computeDigest hashes the parsed events, so a retry can format its JSON differently. Digests are stored.
func computeDigest(events []Event) []byte {
	hash, buffer := sha256.New(), make([]byte, 0, 1024)
	for i := range events {
		e := &events[i]
		for _, field := range [...]string{e.Item, e.Kind, e.Group} {
			buffer = append(append(buffer, field...), separator[0])
		}
		buffer = binary.AppendVarint(binary.AppendVarint(buffer, e.Count), e.At)
		if len(buffer) > 512 {
			hash.Write(buffer)
			buffer = buffer[:0]
		}
	}
	hash.Write(buffer)
	return hash.Sum(nil)[:16]
}

type recordEventsCommand struct {
	r       *Rankings
	id, key string
	events  []Event
	digest  []byte
}

// SizeBytes implements journal.Sized. It assumes 48 bytes of ids for each event, which avoids a pass over the events.
func (c *recordEventsCommand) SizeBytes() int {
	return len(c.events) * (int(unsafe.Sizeof(Event{})) + 48)
}

func (c *recordEventsCommand) PrefetchRows(tx *journal.Tx) {
	batch := tx.GetBatchState[eventBatch]()
	if batch.unexecuted == nil {
		*batch = eventBatch{map[int64]*eventAggregator{}, map[*recordEventsCommand]struct{}{}}
	}
	batch.unexecuted[c] = struct{}{}
	row := c.r.rankings.Prefetch(tx, c.id)
	if row == nil {
		return
	}
	c.r.counters.GetCheckpoint(tx, row.Number)
	if c.key != "" {
		c.r.idempotencyRecords.Prefetch(tx, idempotencyKey{row.Number, c.key})
	}
}

func (c *recordEventsCommand) Execute(tx *journal.Tx) (struct{}, error) {
	batch := tx.GetBatchState[eventBatch]()
	err := c.aggregateEvents(tx, batch)
	delete(batch.unexecuted, c)
	if len(batch.unexecuted) == 0 {
		c.r.appendAggregatedEvents(tx)
	}
	return struct{}{}, err
}

func (c *recordEventsCommand) aggregateEvents(tx *journal.Tx, batch *eventBatch) error {
	r := c.r
	row := r.rankings.Get(tx, c.id)
	if row == nil {
		return newNotFoundError(c.id)
	}
	// Check the key first, so that a retry succeeds even if the weights have changed or the backlog is full.
	key := idempotencyKey{row.Number, c.key}
	if c.key != "" {
		record := r.idempotencyRecords.Get(tx, key)
		if record != nil && tx.Now() < record.ExpiresAt {
			if !bytes.Equal(record.Digest, c.digest) {
				return problem.InvalidField("Idempotency-Key", "was already used for other events; give each request its own key")
			}
			return nil
		}
	}
	checkpoint, aggregator := r.counters.GetCheckpoint(tx, row.Number), batch.aggregators[row.Number]
	if aggregator == nil {
		aggregator = newEventAggregator(row.settings(), checkpoint, tx.Now())
		batch.aggregators[row.Number] = aggregator
	}
	bounds, err := aggregator.checkEvents(c.events)
	if err := cmp.Or(err, r.counters.CheckBacklog(checkpoint)); err != nil {
		return err
	}
	aggregator.addEvents(c.events, bounds)
	if c.key != "" {
		r.idempotencyRecords.Put(tx, key, &idempotencyRecord{c.digest, tx.Now() + idempotencyKeyTTL.Microseconds()})
	}
	return nil
}

// eventBatch holds the events that a transaction has accepted and not yet appended to the counterstore.
type eventBatch struct {
	aggregators map[int64]*eventAggregator // by ranking number
	unexecuted  map[*recordEventsCommand]struct{}
}

// appendAggregatedEvents appends one pending row for each ranking. The last recordEventsCommand of a transaction
// calls it, as does every command that must be ordered after the earlier events.
func (r *Rankings) appendAggregatedEvents(tx *journal.Tx) {
	batch := tx.GetBatchState[eventBatch]()
	for number, a := range batch.aggregators {
		if len(a.deltas.Sums) > 0 {
			bounds, _ := binary.Append(nil, binary.LittleEndian, a.bounds) // cannot fail for a fixed-size type
			r.counters.AppendDeltas(tx, number, &a.deltas, a.epoch, bounds)
		}
	}
	clear(batch.aggregators)
}

// eventAggregator sums one transaction's events for one ranking.
type eventAggregator struct {
	*settings
	now, epoch int64
	today      day
	factorNow  float64 // decay factor of an event without a timestamp
	bounds     overflowBounds
	deltas     counterstore.Accumulator
}

func newEventAggregator(s *settings, checkpoint *counterstore.Checkpoint, now int64) *eventAggregator {
	epoch := s.halfLife.GetEpoch(now)
	return &eventAggregator{
		settings: s, now: now, epoch: epoch, today: toDay(now, s.zone), factorNow: s.halfLife.GetFactor(now, epoch),
		bounds: decodeOverflowBounds(checkpoint.OverflowBounds, len(s.kinds)),
	}
}

// checkEvents returns the bounds that include events, without changing a.
func (a *eventAggregator) checkEvents(events []Event) (overflowBounds, error) {
	bounds := slices.Clone(a.bounds)
	for i := range events {
		if err := a.checkEvent(&events[i], a.now, bounds); err != nil {
			return nil, prefixEventIndex(i, err)
		}
	}
	if !bounds.areScoresExact(a.kinds) {
		return nil, problem.InvalidField("events", "could take a score past 2^53; use smaller counts or weights")
	}
	return bounds, nil
}

func (a *eventAggregator) addEvents(events []Event, bounds overflowBounds) {
	a.bounds = bounds
	for i := range events {
		e := &events[i]
		d, factor := a.today, a.factorNow
		if e.At != NoTimestamp {
			d, factor = toDay(e.At, a.zone), a.halfLife.GetFactor(e.At, a.epoch)
		}
		delta := counterstore.Amount{Count: e.Count, DecayedCount: float64(e.Count) * factor}
		a.deltas.Add(d, e.Group, e.Item, a.findSlot(e.Kind), delta)
	}
}

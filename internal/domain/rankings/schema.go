package rankings

import (
	"cmp"
	"encoding/json/v2"
	"sync"
	"time"

	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/domain/rankings/decay"
	"github.com/throng/throng/internal/storage/journal"
)

func (r *Rankings) declareTables(j *journal.Journal) {
	r.rankings = journal.NewTable[string, rankingRow](j,
		journal.TableSpec{Name: "rankings", Key: "id", CachePolicy: journal.CacheOnReadWrite})
	// A flush holds part of the backlog in memory, so its limit scales with that of the write queue.
	r.counters = counterstore.New(j, int64(r.store.QueueBytes/2), r.applyPendingRow)
	r.items = journal.NewTable[itemKey, itemRow](j,
		journal.TableSpec{Name: "rankings_items", CachePolicy: journal.CacheOnReadWrite})
	r.idempotencyRecords = journal.NewTable[idempotencyKey, idempotencyRecord](j, journal.TableSpec{Name: "rankings_receipts"})
}

type rankingRow struct {
	Number        int64   `db:"number"`
	Kinds         string  `db:"kinds"` // []eventKind as JSON
	TimeZone      string  `db:"time_zone"`
	HalfLifeHours float64 `db:"half_life_hours"`

	parseOnce sync.Once
	parsed    settings
}

// eventKind is one slot of an item's counts. Counter keys contain the slot, so a kind that has events keeps its slot.
type eventKind struct {
	Name   string `json:"name"` // empty in a free slot
	Weight int64  `json:"weight"`
	// IsRetired marks a kind that was removed from the weights. Its counts remain, with weight 0.
	IsRetired bool `json:"retired,omitzero"`
}

func (k *eventKind) isActive() bool { return k.Name != "" && !k.IsRetired }

// settings is a parsed rankingRow.
type settings struct {
	number   int64
	kinds    []eventKind
	zone     *time.Location
	halfLife decay.HalfLife
}

func (row *rankingRow) settings() *settings {
	row.parseOnce.Do(func() {
		zone, err := time.LoadLocation(row.TimeZone)
		halfLife := decay.HalfLife(row.HalfLifeHours * float64(time.Hour.Microseconds()))
		row.parsed = settings{number: row.Number, zone: zone, halfLife: halfLife}
		if err := cmp.Or(err, json.Unmarshal([]byte(row.Kinds), &row.parsed.kinds)); err != nil {
			panic(err) // Put has validated both columns
		}
	})
	return &row.parsed
}

// findSlot returns -1 for a kind that is not in the weights.
func (s *settings) findSlot(name string) int {
	for slot := range s.kinds {
		if s.kinds[slot].Name == name && s.kinds[slot].isActive() {
			return slot
		}
	}
	return -1
}

func (s *settings) getWeights() map[string]int64 {
	weights := map[string]int64{}
	for _, kind := range s.kinds {
		if kind.isActive() {
			weights[kind.Name] = kind.Weight
		}
	}
	return weights
}

type itemKey struct {
	Ranking int64  `db:"ranking"`
	Item    string `db:"item"`
}

type itemRow struct {
	Data string `db:"data"`
}

type idempotencyKey struct {
	Ranking int64  `db:"ranking"`
	Key     string `db:"idempotency_key"`
}

// idempotencyRecord records that the events with Digest were counted.
type idempotencyRecord struct {
	Digest    []byte `db:"digest"`
	ExpiresAt int64  `db:"expires_at"`
}

package counterstore

import "github.com/throng/throng/internal/storage/journal"

func (s *Store) declareTables(j *journal.Journal) {
	s.checkpoints = journal.NewTable[int64, Checkpoint](j,
		journal.TableSpec{Name: "rankings_ledgers", Key: "ranking", CachePolicy: journal.CacheOnReadWrite})
	s.pending = journal.NewTable[pendingKey, PendingRow](j, journal.TableSpec{Name: "rankings_pending"})
	s.pages = journal.NewTable[pageKey, page](j, journal.TableSpec{Name: "rankings_pages"})
	s.days = journal.NewTable[dayKey, struct{}](j, journal.TableSpec{Name: "rankings_days"})
}

// Checkpoint records which pending rows are merged into the pages. A ranking's pending rows form a log, in which the
// key of a row is its byte offset.
type Checkpoint struct {
	WriteOffset int64 `db:"written"` // of the next row
	FlushOffset int64 `db:"folded"`  // the rows before it are merged and deleted
	// During a Round, the rows before RoundEndOffset are merged for the keys below RoundNextKey. Between rounds,
	// RoundEndOffset equals FlushOffset.
	RoundEndOffset int64  `db:"through"`
	RoundNextKey   string `db:"reached"`
	Epoch          int64  `db:"era"` // of the newest deltas
	IsDeleted      bool   `db:"deleted"`
	OverflowBounds []byte `db:"volumes"` // opaque to the store
}

func (c *Checkpoint) getBacklogBytes() int64 { return c.WriteOffset - c.FlushOffset }

type pendingKey struct {
	Ranking int64 `db:"ranking"`
	Offset  int64 `db:"start"`
}

// PendingRow holds either the deltas of one commit or the tombstone of an item.
type PendingRow struct {
	Timestamp     int64  `db:"stamp"`
	TombstoneItem string `db:"forget"`
	Block         []byte `db:"cells"`
}

const pendingRowOverheadBytes = 64

func (p *PendingRow) sizeBytes() int64 {
	return int64(pendingRowOverheadBytes + len(p.TombstoneItem) + len(p.Block))
}

type pageKey struct {
	Ranking  int64  `db:"ranking"`
	Level    int64  `db:"tier"`
	FirstKey string `db:"first_key"`
}

// page holds the sorted counters from its FirstKey up to that of the next page in its level, typically 100 or more.
// With one row for each counter, a flush would cost as much as writing each event.
type page struct {
	Block []byte `db:"cells"`
}

// dayKey records that a level has keys with the day Prefix, so that a query can skip the days without counters.
type dayKey struct {
	Ranking int64  `db:"ranking"`
	Prefix  string `db:"prefix"`
	Level   int64  `db:"tier"`
}

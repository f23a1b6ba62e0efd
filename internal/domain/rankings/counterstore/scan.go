package counterstore

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/throng/throng/internal/storage/database"
)

const (
	// maxDayRows bounds one ScanItem. A day has one row in each level, so the scan covers at least one whole month.
	maxDayRows = 32 * (topLevel + 1)
	// slowBacklogBytes is the backlog at which ScanItem spends as long on pending rows as on pages.
	slowBacklogBytes = 256 << 10
	// maxPagesPerLevel bounds one query of ScanDailyCounts.
	maxPagesPerLevel = 32
)

// Filter selects counters of one ranking.
type Filter struct {
	Ranking           int64
	Group             string // "" selects the whole ranking
	FirstDay, LastDay Day    // inclusive
	SlotCount         int    // higher slots are skipped: their kinds were added after the caller read the settings
}

func (f *Filter) matches(c *Cell) bool {
	return f.FirstDay <= c.Day && c.Day <= f.LastDay && c.Slot < f.SlotCount &&
		(string(c.Group) == f.Group || f.Group == "" && string(c.Group) == allGroups)
}

// appendToGroups returns each stored group that f selects, followed by suffix.
func (f *Filter) appendToGroups(suffix string) []string {
	if f.Group == "" {
		return []string{suffix, allGroups + suffix}
	}
	return []string{f.Group + suffix}
}

// ScanGroup visits the amounts that f selects, with decayed counts relative to epoch. The amounts of one item add up.
func (s *Store) ScanGroup(q database.Querier, f Filter, epoch int64, visit func(*Cell, Amount)) error {
	sc := &scanner{ranking: f.Ranking, epoch: epoch, matches: f.matches, visit: visit}
	starts, ends := f.appendToGroups(separator), f.appendToGroups(string(separator[0]+1))
	return q.Run(s.buildScan(sc, database.Statement{
		SQL: selectGroupPagesSQL, Each: []database.Column{starts, ends},
		Args: []any{f.Ranking, encodeDay(f.FirstDay), encodeDay(f.LastDay)},
		Scan: func(row database.Row) { sc.scanPage(row.Bytes(1), []byte(row.Text(0)+starts[row.InputIndex()])) }})...)
}

// ScanItem visits the amounts of one item that f selects. It reads a bounded number of days: the amounts are complete
// only for the days before endDay.
func (s *Store) ScanItem(ctx context.Context, f Filter, item string, visit func(*Cell, Amount)) (endDay Day, err error) {
	endDay = f.LastDay + 1
	sc := &scanner{ranking: f.Ranking, item: item, visit: visit}
	sc.matches = func(c *Cell) bool { return string(c.Item) == item && f.matches(c) }
	suffixes := f.appendToGroups(separator + item + separator)
	rowCounts := make([]int, len(suffixes))
	err = s.journal.Query(ctx, s.buildScan(sc, database.Statement{
		SQL: selectItemPagesSQL, Each: []database.Column{suffixes},
		Args: []any{f.Ranking, encodeDay(f.FirstDay), encodeDay(f.LastDay), int64(maxDayRows)},
		Scan: func(row database.Row) {
			dayPrefix := row.Text(0)
			sc.scanPage(row.Bytes(1), []byte(dayPrefix+suffixes[row.InputIndex()]))
			rowCounts[row.InputIndex()]++
			if rowCounts[row.InputIndex()] == maxDayRows {
				endDay = decodeDay(dayPrefix)
			}
		},
	})...)
	if sc.checkpoint.getBacklogBytes() > slowBacklogBytes {
		s.RequestFlush() // otherwise the next scan would read the same backlog
	}
	return endDay, err
}

// ScanDailyCounts visits the nonzero count of each day, group, item and slot below slotCount, in key order from
// startKey, until visit returns false.
func (s *Store) ScanDailyCounts(
	ctx context.Context, ranking int64, slotCount int, startKey string, visit func(c *Cell, count int64) bool,
) error {
	for startKey = max(startKey, encodeDay(AllTime+1)); startKey < maxKey; {
		endKey := maxKey // lowered to the last page that is read from any level with more pages
		var sums Accumulator
		var key []byte
		sc := &scanner{ranking: ranking, visit: sums.addCell, matches: func(c *Cell) bool {
			key = c.AppendKey(key[:0])
			return string(key) >= startKey && string(key) < endKey && string(c.Group) != allGroups && c.Slot < slotCount
		}}
		var pageCounts [topLevel + 1]int
		err := s.journal.Query(ctx, s.buildScan(sc, database.Statement{
			SQL: selectPagesSQL, Each: []database.Column{allLevels}, Args: []any{ranking, startKey, int64(maxPagesPerLevel)},
			Scan: func(row database.Row) {
				pageCounts[row.InputIndex()]++
				if pageCounts[row.InputIndex()] == maxPagesPerLevel {
					endKey = min(endKey, row.Text(0))
				}
				sc.scanPage(row.Bytes(1), nil)
			},
		})...)
		if err != nil {
			return err
		}
		counters := sums.sortCounters()
		for _, counter := range counters[:countKeysBelow(counters, endKey)] { // a later level can have lowered endKey
			sc.cell.decodeKey(counter.key)
			if !visit(&sc.cell, counter.amount.Count) {
				return nil
			}
		}
		startKey = endKey
	}
	return nil
}

// scanner merges a ranking's pages and pending rows in one database snapshot, and visits each live amount exactly
// once. It can visit a key several times; the amounts add up.
type scanner struct {
	ranking   int64
	epoch     int64            // to which decayed counts are rescaled
	endOffset int64            // if nonzero, the pending rows from this offset on are skipped
	item      string           // if set, most deltas of other items are skipped before they are decoded
	matches   func(*Cell) bool // selects the cells to visit
	visit     func(*Cell, Amount)

	checkpoint Checkpoint
	tombstones map[string]int64 // offset of each item's last tombstone
	lastRow    pendingRowInfo
	reader     blockReader
	cell       Cell
	keyBuffer  []byte
}

type pendingRowInfo struct{ offset, endOffset, timestamp int64 }

// buildScan returns the statements of a scan, which must run in order in one snapshot. pageQueries call sc.scanPage.
func (s *Store) buildScan(sc *scanner, pageQueries ...database.Statement) []database.Statement {
	args := []any{sc.ranking, cmp.Or(sc.endOffset, math.MaxInt64)}
	sc.tombstones = map[string]int64{}
	return slices.Concat([]database.Statement{
		s.checkpoints.FetchStatement([]int64{sc.ranking}, func(_ int, c *Checkpoint) { sc.checkpoint = *c }),
		{SQL: selectTombstonesSQL, Args: args, Scan: func(row database.Row) { sc.tombstones[row.Text(0)] = row.Int(1) }},
	}, pageQueries, []database.Statement{s.pending.SelectStatement(wherePendingBefore, args, sc.scanPendingRow)})
}

// isMerged reports whether the pages already include the effect on key of the pending row at offset.
func (sc *scanner) isMerged(offset int64, key []byte) bool {
	return offset < sc.checkpoint.RoundEndOffset && string(key) < sc.checkpoint.RoundNextKey
}

// scanPage visits the counters of a page whose keys start with prefix.
func (sc *scanner) scanPage(block, prefix []byte) {
	reader, c := &sc.reader, &sc.cell
	for reader.reset(block, sc.epoch); reader.next(); {
		order := bytes.Compare(reader.key[:min(len(prefix), len(reader.key))], prefix)
		if order < 0 {
			continue
		} else if order > 0 {
			return
		}
		c.decodeKey(reader.key)
		tombstoneOffset, hasTombstone := sc.tombstones[string(c.Item)]
		if (!hasTombstone || sc.isMerged(tombstoneOffset, reader.key)) && sc.matches(c) {
			sc.visit(c, reader.amount)
		}
	}
}

func (sc *scanner) scanPendingRow(key pendingKey, row *PendingRow) {
	sc.lastRow = pendingRowInfo{key.Offset, key.Offset + row.sizeBytes(), row.Timestamp}
	visitUnmerged := func(c *Cell, delta Amount) {
		if !sc.matches(c) {
			return
		}
		if key.Offset < sc.checkpoint.RoundEndOffset { // avoids encoding the key between rounds
			sc.keyBuffer = c.AppendKey(sc.keyBuffer[:0])
			if sc.isMerged(key.Offset, sc.keyBuffer) {
				return
			}
		}
		sc.visit(c, delta)
	}
	reader, c := &sc.reader, &sc.cell
	for reader.reset(row.Block, sc.epoch); reader.next(); {
		if sc.item != "" && !hasItemSuffix(reader.key, sc.item) {
			continue
		}
		c.decodeKey(reader.key)
		tombstoneOffset, hasTombstone := sc.tombstones[string(c.Item)]
		if !hasTombstone || tombstoneOffset < key.Offset {
			c.expandDelta(reader.amount, visitUnmerged)
		}
	}
}

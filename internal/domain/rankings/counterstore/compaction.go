package counterstore

import (
	"context"
	"math"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// A counter is the sum of its amounts in all levels. A few deltas merged into a large level would rewrite one page
// each, so they go to a small level, which is compacted into the next when it is full. Amounts only add up, so a merge
// can target any level and a compaction can stop at any page.
const (
	bottomLevel = 0 // has no size limit
	topLevel    = 3
)

var allLevels = []int64{bottomLevel, 1, 2, topLevel}

// getMaxPages makes each level 8 times as large as the one above it.
func (l *Limits) getMaxPages(level int64) int64 {
	return int64(l.TopLevelPages) << (3 * (topLevel - level))
}

// chooseLevel returns the smallest level that deltaCount new counters would fill at most halfway.
func (l *Limits) chooseLevel(deltaCount int) int64 {
	const typicalCounterBytes = 12
	level := int64(topLevel)
	for level > bottomLevel && int64(deltaCount*typicalCounterBytes/l.PageBytes) > l.getMaxPages(level)/2 {
		level--
	}
	return level
}

// compactFullLevels empties level into the next if it exceeds getMaxPages, and repeats that for the next level.
func (s *Store) compactFullLevels(ctx context.Context, ranking, level int64) (err error) {
	for ; level > bottomLevel && err == nil; level-- {
		var isFull bool
		err = s.journal.Query(ctx, database.Statement{
			SQL: countPagesSQL, Args: []any{ranking, level},
			Scan: func(row database.Row) { isFull = row.Int(0) > s.Limits.getMaxPages(level) }})
		if !isFull {
			break
		}
		err = s.journal.ExecuteInChunks(ctx, func(tx *journal.Tx) (hasMore bool) {
			return s.compactLevel(tx, ranking, level) > s.Limits.CompactionPages
		})
	}
	return err
}

// compactLevel moves the first Limits.CompactionPages pages of level into the next level. It returns the number of
// pages that it moved, plus 1 if any remain.
func (s *Store) compactLevel(tx *journal.Tx, ranking, level int64) (pageCount int) {
	checkpoint := s.checkpoints.Get(tx, ranking)
	if checkpoint == nil || checkpoint.IsDeleted {
		return 0
	}
	pages := s.pages.Select(tx, whereFirstPages, ranking, level, int64(s.Limits.CompactionPages+1))
	pageCount = len(pages)
	firstRemainingDay := maxKey
	if pageCount > s.Limits.CompactionPages {
		pages, firstRemainingDay = pages[:pageCount-1], pages[pageCount-1].Key.FirstKey[:dayPrefixBytes]
	}
	merge := pageMerge{Store: s, ranking: ranking, level: level - 1, epoch: math.MinInt64}
	for _, p := range pages {
		merge.epoch = max(merge.epoch, decodeEpoch(p.Value.Block))
	}
	var keys []byte
	var reader blockReader
	for _, p := range pages {
		for reader.reset(p.Value.Block, merge.epoch); reader.next(); {
			keys = append(keys, reader.key...)
			merge.deltas = append(merge.deltas, counter{keys[len(keys)-len(reader.key):], reader.amount})
		}
		s.pages.Put(tx, p.Key, nil)
	}
	for _, day := range s.days.Select(tx, whereDaysBefore, ranking, firstRemainingDay, level) {
		s.days.Put(tx, day.Key, nil)
	}
	for nextKey := ""; nextKey != maxKey; {
		nextKey = merge.mergeFrom(tx, nextKey)
	}
	return pageCount
}

package counterstore

import (
	"bytes"

	"github.com/throng/throng/internal/domain/rankings/decay"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// pageMerge adds sorted deltas to the pages of one level, and removes the counters of items that have tombstones.
type pageMerge struct {
	*Store
	ranking, level, epoch int64
	deltas                []counter
	tombstones            map[string]int64

	startKey, endKey string // the key range of the current step
	reader           blockReader
	merged, split    blockWriter
}

// pageChange is the part of a pageMerge that falls in one page.
type pageChange struct {
	key    pageKey
	deltas []counter
}

// mergeFrom merges the keys from startKey on, within the limits of one step. It returns the startKey of the next step,
// or maxKey after the last.
func (m *pageMerge) mergeFrom(tx *journal.Tx, startKey string) (endKey string) {
	deltas, seekKey := m.deltas[countKeysBelow(m.deltas, startKey):], startKey
	needsAllPages := len(m.tombstones) > 0 // any page can contain a deleted item
	if !needsAllPages {
		if len(deltas) == 0 {
			return maxKey
		}
		seekKey = string(deltas[0].key)
	}
	boundaries := m.listPageBoundaries(tx, seekKey)
	endKey = boundaries[len(boundaries)-1]
	if len(deltas) > m.Limits.StepCounters {
		endKey = min(endKey, string(trimSlot(deltas[m.Limits.StepCounters].key)))
	}

	var changes []pageChange
	for i := 0; boundaries[i] < endKey; i++ {
		if len(changes) == m.Limits.StepPages {
			endKey = boundaries[i]
			break
		}
		deltaCount := countKeysBelow(deltas, min(boundaries[i+1], endKey))
		if deltaCount > 0 || needsAllPages {
			key := pageKey{m.ranking, m.level, boundaries[i]}
			changes = append(changes, pageChange{key, deltas[:deltaCount]})
			m.pages.Prefetch(tx, key)
			m.forEachDay(deltas[:deltaCount], func(key dayKey) { m.days.Prefetch(tx, key) })
		}
		deltas = deltas[deltaCount:]
	}
	m.startKey, m.endKey = startKey, endKey
	for _, change := range changes {
		m.mergePage(tx, change)
		m.forEachDay(change.deltas, func(key dayKey) { m.days.Put(tx, key, &struct{}{}) })
	}
	if len(deltas) == 0 && !needsAllPages {
		return maxKey
	}
	return endKey
}

// listPageBoundaries returns the first keys of consecutive pages, starting at the page that contains key, followed by
// the end of the last page.
func (m *pageMerge) listPageBoundaries(tx *journal.Tx, key string) (boundaries []string) {
	tx.Run(database.Statement{
		SQL: selectPageKeysSQL, Args: []any{m.level, m.ranking, key, int64(m.Limits.StepPageKeys)},
		Scan: func(row database.Row) { boundaries = append(boundaries, row.Text(0)) }})
	if len(boundaries) < m.Limits.StepPageKeys {
		boundaries = append(boundaries, maxKey)
	}
	if boundaries[0] > key {
		boundaries = append([]string{""}, boundaries...) // the page that will contain key does not exist yet
	}
	return boundaries
}

func (m *pageMerge) forEachDay(deltas []counter, visit func(dayKey)) {
	for len(deltas) > 0 {
		day := decodeDay(deltas[0].key)
		visit(dayKey{m.ranking, encodeDay(day), m.level})
		deltas = deltas[countKeysBelow(deltas, encodeDay(day+1)):]
	}
}

func (m *pageMerge) mergePage(tx *journal.Tx, change pageChange) {
	stored, merged, deltas := &m.reader, &m.merged, change.deltas
	epoch := m.epoch
	var block []byte
	p := m.pages.Get(tx, change.key)
	if p != nil {
		block, epoch = p.Block, max(epoch, decodeEpoch(p.Block))
	}
	popDelta := func() ([]byte, Amount) {
		delta := deltas[0]
		deltas = deltas[1:]
		return delta.key, Amount{delta.amount.Count, decay.Rescale(delta.amount.DecayedCount, m.epoch, epoch)}
	}
	isChanged := len(deltas) > 0
	merged.reset(epoch)
	for stored.reset(block, epoch); stored.next(); {
		order := 1
		for len(deltas) > 0 {
			order = bytes.Compare(deltas[0].key, stored.key)
			if order >= 0 {
				break
			}
			merged.writeCounter(popDelta())
		}
		if len(m.tombstones) > 0 && m.isDeleted(stored.key) {
			stored.amount, isChanged = Amount{}, true
		}
		if order == 0 {
			_, delta := popDelta()
			stored.amount = stored.amount.add(delta)
		}
		merged.writeCounter(stored.key, stored.amount)
	}
	for len(deltas) > 0 {
		merged.writeCounter(popDelta())
	}
	if isChanged {
		m.storePages(tx, change.key, epoch)
	}
}

// isDeleted is false outside the step's keys, because those below startKey already hold deltas newer than the tombstone.
func (m *pageMerge) isDeleted(key []byte) bool {
	var c Cell
	c.decodeKey(key)
	_, hasTombstone := m.tombstones[string(c.Item)]
	return hasTombstone && string(key) >= m.startKey && string(key) < m.endKey
}

// storePages stores m.merged as no page, one page, or several pages of about equal size.
func (m *pageMerge) storePages(tx *journal.Tx, key pageKey, epoch int64) {
	block := m.merged.block
	if len(m.merged.lastKey) == 0 {
		m.pages.Put(tx, key, nil)
		return
	}
	if len(block) <= m.Limits.PageBytes {
		m.pages.Put(tx, key, &page{bytes.Clone(block)})
		return
	}
	targetBytes := len(block) / (len(block)/(m.Limits.PageBytes*7/8) + 1)
	in, out, putPage := &m.reader, &m.split, m.pages.Put
	out.reset(epoch)
	for in.reset(block, epoch); in.next(); {
		isFull := len(out.block) > targetBytes && in.input.Len() > targetBytes/8
		if isFull && !bytes.Equal(trimSlot(in.key), trimSlot(out.lastKey)) {
			putPage(tx, key, &page{bytes.Clone(out.block)})
			key.FirstKey, putPage = string(trimSlot(in.key)), m.pages.Insert
			out.reset(epoch)
		}
		out.writeCounter(in.key, in.amount)
	}
	putPage(tx, key, &page{bytes.Clone(out.block)})
}

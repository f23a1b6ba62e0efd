package journal

import "github.com/throng/throng/internal/storage/database"

// batchTable is the rows of one table that a batch has read or changed.
type batchTable[K comparable, V any] struct {
	tableChanges[K, V]
	rows      map[K]*batchRow[K, V]
	requested []*batchRow[K, V] // for the next fetch
	fetched   []*batchRow[K, V]
	dirty     []*batchRow[K, V] // not written to the database yet, in the order of their first Put
	modified  []*batchRow[K, V]
	free      []batchRow[K, V] // rows are allocated in blocks of up to 256
}

type batchRow[K comparable, V any] struct {
	key K
	// committed is the row before the batch, written is the row in the SQL transaction, and current is the last Put.
	committed, written, current  *V
	isKnown, isDirty, isModified bool
}

type anyBatchTable interface {
	appendFetch([]database.Statement) []database.Statement
	appendWrites([]database.Statement) []database.Statement
	appendChanges([]changeSet) []changeSet
	cacheFetchedRows()
}

func (b *batchTable[K, V]) getOrCreateRow(k K) (row *batchRow[K, V], isNew bool) {
	if row, ok := b.rows[k]; ok {
		return row, false
	}
	if len(b.free) == 0 {
		b.free = make([]batchRow[K, V], min(max(len(b.rows), 2), 256))
	}
	row, b.free = &b.free[0], b.free[1:]
	row.key, b.rows[k] = k, row
	return row, true
}

func (r *batchRow[K, V]) setCommitted(value *V) {
	r.committed, r.written, r.current, r.isKnown = value, value, value, true
}

// requestRow takes a row from the cache, which is current under the write lock, or adds it to the next fetch.
func (b *batchTable[K, V]) requestRow(k K) *batchRow[K, V] {
	row, isNew := b.getOrCreateRow(k)
	if !isNew {
		return row
	}
	if b.table.cache != nil {
		cached := b.table.cache.Peek(k)
		if !cached.IsMiss() {
			row.setCommitted(cached.Value())
			return row
		}
	}
	b.requested = append(b.requested, row)
	return row
}

// recordCommitted records the committed value of k, unless the batch already has that row.
func (b *batchTable[K, V]) recordCommitted(k K, value *V) *batchRow[K, V] {
	row, _ := b.getOrCreateRow(k)
	if !row.isKnown {
		row.setCommitted(value)
	}
	return row
}

func (b *batchTable[K, V]) putRow(row *batchRow[K, V], value *V) {
	if value == nil && row.current == nil {
		return
	}
	row.current = value
	if !row.isDirty {
		row.isDirty, b.dirty = true, append(b.dirty, row)
	}
	if !row.isModified {
		row.isModified, b.modified = true, append(b.modified, row)
	}
}

func (b *batchTable[K, V]) appendFetch(statements []database.Statement) []database.Statement {
	var keys []K
	offset := len(b.fetched)
	for _, row := range b.requested {
		if !row.isKnown {
			row.setCommitted(nil)
			keys, b.fetched = append(keys, row.key), append(b.fetched, row)
		}
	}
	b.requested = b.requested[:0]
	if len(keys) == 0 {
		return statements
	}
	return append(statements, b.table.FetchStatement(keys, func(i int, row *V) { b.fetched[offset+i].setCommitted(row) }))
}

// appendWrites deletes, then updates, then inserts, so that a row releases a unique value before another row takes it.
func (b *batchTable[K, V]) appendWrites(statements []database.Statement) []database.Statement {
	t := b.table
	var rowsByKind [3][]*batchRow[K, V]
	for _, row := range b.dirty {
		switch {
		case row.current == row.written:
		case row.current == nil:
			rowsByKind[database.Delete] = append(rowsByKind[database.Delete], row)
		case row.written == nil:
			rowsByKind[database.Insert] = append(rowsByKind[database.Insert], row)
		case len(t.valueCodec) > 0:
			rowsByKind[database.Update] = append(rowsByKind[database.Update], row)
		}
		row.written, row.isDirty = row.current, false
	}
	b.dirty = b.dirty[:0]
	for kind, rows := range rowsByKind {
		if len(rows) == 0 {
			continue
		}
		columns := t.keyCodec.toColumns(len(rows), func(i int) any { return &rows[i].key })
		if database.ChangeKind(kind) != database.Delete {
			columns = append(columns, t.valueCodec.toColumns(len(rows), func(i int) any { return rows[i].current })...)
		}
		statements = append(statements, t.j.db.ChangeStatement(database.ChangeKind(kind), &t.schema, columns))
	}
	return statements
}

func (b *batchTable[K, V]) appendChanges(sets []changeSet) []changeSet {
	if len(b.modified) == 0 {
		return sets
	}
	if b.table.isObserved() {
		b.changes = make([]rowChange[K, V], 0, len(b.modified))
		for _, row := range b.modified {
			if row.current != row.committed {
				b.changes = append(b.changes, rowChange[K, V]{row.key, row.committed, row.current})
			}
		}
	}
	return append(sets, &b.tableChanges)
}

func (b *batchTable[K, V]) cacheFetchedRows() {
	if b.table.cachePolicy != CacheOnReadWrite {
		return
	}
	for _, row := range b.fetched {
		if row.current == row.committed {
			b.table.cache.Set(row.key, row.current)
		}
	}
}

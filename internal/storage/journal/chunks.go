package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/throng/throng/internal/storage/database"
)

// ChunkRowCount is the usual number of rows in one chunk of a large write.
const ChunkRowCount = 1000

// ExecuteInChunks commits writeChunk repeatedly, one command at a time, until it returns false or ctx ends. Other
// writes commit between the chunks. A chunk can be retried, so writeChunk derives its work from tx alone.
func (j *Journal) ExecuteInChunks(ctx context.Context, writeChunk func(tx *Tx) (hasMore bool)) error {
	for ctx.Err() == nil {
		hasMore, err := j.Execute(ctx, CommandFunc[bool](func(tx *Tx) (bool, error) { return writeChunk(tx), nil }))
		if err != nil || !hasMore {
			return err
		}
	}
	return ctx.Err()
}

// DeleteChunk deletes up to rowLimit rows that match clause, such as "WHERE owner = $1", and reports whether it
// deleted that many, so that more may remain. The clause has no LIMIT.
func (t *Table[K, V]) DeleteChunk(tx *Tx, rowLimit int, clause string, args ...any) (hasMore bool) {
	if t.isObserved() {
		return t.deleteSelected(tx, t.Select, rowLimit, clause, args) // OnApply receives the deleted values
	}
	return t.deleteSelected(tx, t.selectKeys, rowLimit, clause, args)
}

func (t *Table[K, V]) deleteSelected(
	tx *Tx, selectRows func(*Tx, string, ...any) []Row[K, V], rowLimit int, clause string, args []any,
) (hasMore bool) {
	rows := selectRows(tx, fmt.Sprintf("%s LIMIT $%d", clause, len(args)+1), slices.Concat(args, []any{int64(rowLimit)})...)
	for _, row := range rows {
		t.Put(tx, row.Key, nil)
	}
	return len(rows) == rowLimit
}

// selectKeys is Select for rows that the caller deletes at once. It does not read their values, which can be large, and
// records a placeholder that only marks each row as existing.
func (t *Table[K, V]) selectKeys(tx *Tx, clause string, args ...any) (rows []Row[K, V]) {
	var k K
	placeholder := new(V)
	tx.Run(database.Statement{SQL: t.queries.selectKeys + clause, Args: args, Scan: func(r database.Row) {
		t.keyCodec.scanRow(&k, r, 0)
		t.getBatchTable(tx).recordCommitted(k, placeholder)
		rows = append(rows, Row[K, V]{Key: k})
	}})
	return rows
}

// DeleteInChunks deletes every row that matches clause, ChunkRowCount rows in each commit. If no row matches, it does
// not take the write lock, so a periodic task can call it on an idle server. It is for rows that no read can
// reach any more: their values are neither read nor journaled, so OnApply receives a zero V as before.
func (t *Table[K, V]) DeleteInChunks(ctx context.Context, clause string, args ...any) error {
	var exists bool
	err := t.j.Query(ctx, database.Statement{
		SQL:  t.queries.selectExists + clause + " LIMIT 1",
		Args: args,
		Scan: func(database.Row) { exists = true }})
	if err != nil || !exists {
		return err
	}
	return t.j.ExecuteInChunks(ctx, func(tx *Tx) bool { return t.deleteSelected(tx, t.selectKeys, ChunkRowCount, clause, args) })
}

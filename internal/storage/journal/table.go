package journal

import "github.com/throng/throng/internal/storage/database"

// CachePolicy selects the rows of a table that are cached.
type CachePolicy int

const (
	// CacheNone is for a table that no read function accesses.
	CacheNone CachePolicy = iota
	// CacheOnRead caches the rows that read functions access.
	CacheOnRead
	// CacheOnReadWrite also caches the rows that commands read or write.
	CacheOnReadWrite
)

// TableSpec describes a table that a migration has created.
type TableSpec struct {
	Name        string
	Key         string // the key column, if the key is not a struct
	CachePolicy CachePolicy
}

// Table is an SQL table with keys of type K and rows of type V. Struct fields tagged `db:"column"` are its columns:
// integers, booleans, float64, strings or []byte. Rows are immutable: Put a modified copy.
type Table[K comparable, V any] struct {
	j                    *Journal
	index                int
	schema               database.Table
	queries              tableQueries
	keyCodec, valueCodec rowCodec
	columnChecksum       uint64 // of the names, kinds and order of the columns
	cachePolicy          CachePolicy
	cache                *Cache[K, V]
	onApply              []func(k K, before, after *V)
}

// Row is a row with its key.
type Row[K comparable, V any] struct {
	Key   K
	Value *V
}

// NewTable declares a table. Each node writes and applies the tables of an entry in its own declaration order.
func NewTable[K comparable, V any](j *Journal, spec TableSpec) *Table[K, V] {
	if j.tables[spec.Name] != nil {
		panic("journal: table " + spec.Name + " is declared twice")
	}
	t := &Table[K, V]{j: j, index: len(j.tables), cachePolicy: spec.CachePolicy}
	t.keyCodec, t.valueCodec = newRowCodec[K](spec.Key), newRowCodec[V]("")
	t.schema = database.Table{Name: spec.Name, Key: t.keyCodec.getColumnNames(), Values: t.valueCodec.getColumnNames()}
	t.columnChecksum = computeColumnChecksum(t.keyCodec, t.valueCodec)
	t.queries = newTableQueries(&t.schema)
	if spec.CachePolicy != CacheNone {
		t.cache = NewCache(j, CacheSpec[K, V]{Name: spec.Name, Load: t.Load, Weigh: t.weighRow})
	}
	j.tables[spec.Name] = t
	return t
}

// OnApply registers fn to run for each committed change of a row, on every node. A nil row is absent. fn runs under the
// exclusive lock, does no I/O and cannot fail.
func (t *Table[K, V]) OnApply(fn func(k K, before, after *V)) { t.onApply = append(t.onApply, fn) }

// isObserved reports whether any state in this node's memory depends on the table's rows.
func (t *Table[K, V]) isObserved() bool { return t.cache != nil || t.onApply != nil }

// Prefetch adds k to the next batched fetch. It returns nil until the row is fetched, and PrefetchRows then runs again.
func (t *Table[K, V]) Prefetch(tx *Tx, k K) *V {
	row := t.getBatchTable(tx).requestRow(k)
	tx.hasUnfetchedRow = tx.hasUnfetchedRow || !row.isKnown
	return row.current
}

// Get returns a row, including the batch's changes, or nil if it is absent. In PrefetchRows it is Prefetch, so that
// PrefetchRows and Execute can share their lookups.
func (t *Table[K, V]) Get(tx *Tx, k K) *V {
	if tx.isPrefetching {
		return t.Prefetch(tx, k)
	}
	return t.fetchRow(tx, k).current
}

// Put stores a row, or deletes it if row is nil.
func (t *Table[K, V]) Put(tx *Tx, k K, row *V) { t.getBatchTable(tx).putRow(t.fetchRow(tx, k), row) }

// Insert is Put for a key that cannot exist in the database, and avoids the fetch.
func (t *Table[K, V]) Insert(tx *Tx, k K, row *V) {
	b := t.getBatchTable(tx)
	b.putRow(b.recordCommitted(k, nil), row)
}

// MarkAbsent records that k cannot exist in the database, so that Get avoids the fetch.
func (t *Table[K, V]) MarkAbsent(tx *Tx, k K) { t.getBatchTable(tx).recordCommitted(k, nil) }

// Select returns the rows that match a clause such as "WHERE a = $1 ORDER BY b LIMIT 100", including the batch's
// changes. It costs a round trip.
func (t *Table[K, V]) Select(tx *Tx, clause string, args ...any) []Row[K, V] {
	var rows []Row[K, V]
	tx.Run(t.SelectStatement(clause, args, func(k K, row *V) {
		rows = append(rows, Row[K, V]{k, t.getBatchTable(tx).recordCommitted(k, row).current})
	}))
	return rows
}

// Read is Cache.Get for a row: it returns nil only for an absent row, and does not return on a cache miss.
func (t *Table[K, V]) Read(s *Snapshot, k K) *V { return t.cache.Get(s, k) }

// Lookup is Cache.Lookup for a row.
func (t *Table[K, V]) Lookup(s *Snapshot, k K) Lookup[V] { return t.cache.Lookup(s, k) }

// Peek is Cache.Peek for a row.
func (t *Table[K, V]) Peek(k K) Lookup[V] { return t.cache.Peek(k) }

// SelectStatement returns a statement that calls onRow for each row that matches clause.
func (t *Table[K, V]) SelectStatement(clause string, args []any, onRow func(K, *V)) database.Statement {
	return database.Statement{SQL: t.queries.selectRows + clause, Args: args, Scan: func(r database.Row) {
		var k K
		t.keyCodec.scanRow(&k, r, 0)
		onRow(k, t.scanValue(r))
	}}
}

// Load reads the row of each key from the database, or nil if it is absent. It can be used as CacheSpec.Load.
func (t *Table[K, V]) Load(q database.Querier, keys []K) ([]*V, error) {
	rows := make([]*V, len(keys))
	return rows, q.Run(t.FetchStatement(keys, func(i int, row *V) { rows[i] = row }))
}

// FetchStatement returns a statement that calls onRow for each row that exists, with its index in keys.
func (t *Table[K, V]) FetchStatement(keys []K, onRow func(int, *V)) database.Statement {
	return database.Statement{
		SQL:  t.queries.selectByKey,
		Each: t.keyCodec.toColumns(len(keys), func(i int) any { return &keys[i] }),
		Scan: func(r database.Row) { onRow(r.InputIndex(), t.scanValue(r)) },
	}
}

func (t *Table[K, V]) scanValue(r database.Row) *V {
	row := new(V)
	t.valueCodec.scanRow(row, r, len(t.keyCodec))
	return row
}

func (t *Table[K, V]) weighRow(k K, row *V) int {
	if row == nil {
		return t.keyCodec.weighRow(&k)
	}
	return t.keyCodec.weighRow(&k) + t.valueCodec.weighRow(row)
}

func (t *Table[K, V]) fetchRow(tx *Tx, k K) *batchRow[K, V] {
	row := t.getBatchTable(tx).requestRow(k)
	if !row.isKnown {
		tx.fetchRequestedRows()
	}
	return row
}

func (t *Table[K, V]) getBatchTable(tx *Tx) *batchTable[K, V] {
	if tx.tables[t.index] == nil {
		tx.tables[t.index] = &batchTable[K, V]{table: t, rows: map[K]*batchRow[K, V]{}}
	}
	return tx.tables[t.index].(*batchTable[K, V])
}

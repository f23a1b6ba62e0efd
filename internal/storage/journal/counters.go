package journal

import "github.com/throng/throng/internal/storage/database"

// Counters is a table of named integers, with the columns name and value. A counter that was never set is 0.
type Counters struct{ table *Table[string, counter] }

type counter struct {
	Value int64 `db:"value"`
}

// NewCounters declares a table of counters.
func NewCounters(j *Journal, table string) Counters {
	return Counters{NewTable[string, counter](j, TableSpec{Name: table, Key: "name", CachePolicy: CacheOnReadWrite})}
}

// Get returns the value of a counter, including the batch's changes.
func (c Counters) Get(tx *Tx, name string) int64 {
	row := c.table.Get(tx, name)
	if row == nil {
		return 0
	}
	return row.Value
}

// Set stores the value of a counter.
func (c Counters) Set(tx *Tx, name string, value int64) { c.table.Put(tx, name, &counter{value}) }

// Increment adds 1 to a counter and returns the new value.
func (c Counters) Increment(tx *Tx, name string) int64 {
	next := c.Get(tx, name) + 1
	c.Set(tx, name, next)
	return next
}

// FetchStatement returns a statement that reads a counter into *value.
func (c Counters) FetchStatement(name string, value *int64) database.Statement {
	return c.table.FetchStatement([]string{name}, func(_ int, row *counter) { *value = row.Value })
}

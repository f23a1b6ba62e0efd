package journal

import (
	"iter"

	"github.com/throng/throng/internal/storage/database"
)

// Tx is a command's access to the committed rows and to the changes of the earlier commands in its batch.
//
// Its Snapshot contains only committed data, and never loads a value: after a cache miss, a command reads the tables.
type Tx struct {
	*Snapshot
	db            database.Querier
	now           int64
	lastTimestamp int64
	commandCount  int
	tables        []anyBatchTable // by Table.index; nil until the batch uses the table
	batchState    []any           // one pointer for each type

	isPrefetching   bool // PrefetchRows is running
	hasUnfetchedRow bool // the running PrefetchRows has requested a row that is not fetched yet
	hasFlushed      bool // Run has sent buffered changes to the database
}

// Now returns the database's time in Unix microseconds. Use it for deadlines; it is not monotonic.
func (tx *Tx) Now() int64 { return tx.now }

// NextTimestamp returns a time in Unix microseconds that is later than every earlier result on any node.
func (tx *Tx) NextTimestamp() int64 {
	tx.lastTimestamp = max(tx.lastTimestamp+1, tx.now)
	return tx.lastTimestamp
}

// Run flushes the batch's buffered changes and runs statements. Their changes are not in the journal entry, so they may
// change only rows on which no cache depends, including the caches of the previous release during a rolling upgrade.
func (tx *Tx) Run(statements ...database.Statement) {
	writes := tx.takeWrites()
	tx.hasFlushed = tx.hasFlushed || len(writes) > 0
	tx.runOrAbort(append(writes, statements...))
}

// GetBatchState returns the value of type T that the commands of this batch share. It is zero at first.
func (tx *Tx) GetBatchState[T any]() *T {
	for _, state := range tx.batchState {
		if value, ok := state.(*T); ok {
			return value
		}
	}
	value := new(T)
	tx.batchState = append(tx.batchState, value)
	return value
}

// txAbort is the panic value that ends a batch after a failed query. Table.Get therefore needs no error result, and a
// command cannot mistake a failed query for an absent row.
type txAbort struct{ err error }

func (tx *Tx) runOrAbort(statements []database.Statement) {
	tx.j.cacheMu.RUnlock()
	defer tx.j.cacheMu.RLock()
	if err := tx.db.Run(statements...); err != nil {
		panic(&txAbort{err})
	}
}

func (tx *Tx) executeJobs(jobs []*job) (err error) {
	tx.j.cacheMu.RLock()
	defer tx.j.cacheMu.RUnlock()
	defer recoverToError(&err)
	tx.prefetchRows(jobs)
	for _, job := range jobs {
		job.commands.executeCommands(tx)
	}
	return nil
}

// prefetchRows works in rounds, because a fetched row can contain the key of another. Each round repeats PrefetchRows
// for the commands that requested an unfetched row in the previous round.
func (tx *Tx) prefetchRows(jobs []*job) {
	type command struct {
		list  anyCommandList
		index int
	}
	var commands []command
	for _, job := range jobs {
		for i := range job.commandCount {
			commands = append(commands, command{job.commands, i})
		}
	}
	tx.commandCount, tx.isPrefetching = len(commands), true
	for len(commands) > 0 {
		incomplete := commands[:0]
		for _, c := range commands {
			tx.hasUnfetchedRow = false
			c.list.prefetchRows(tx, c.index)
			if tx.hasUnfetchedRow {
				incomplete = append(incomplete, c)
			}
		}
		commands = incomplete
		tx.fetchRequestedRows()
	}
	tx.isPrefetching = false
}

// usedTables iterates over the tables that the batch has used, in declaration order.
func (tx *Tx) usedTables() iter.Seq[anyBatchTable] {
	return func(yield func(anyBatchTable) bool) {
		for _, table := range tx.tables {
			if table != nil && !yield(table) {
				return
			}
		}
	}
}

func (tx *Tx) fetchRequestedRows() {
	var statements []database.Statement
	for table := range tx.usedTables() {
		statements = table.appendFetch(statements)
	}
	if len(statements) > 0 {
		tx.runOrAbort(statements)
	}
}

// takeWrites returns the statements that write the buffered changes, and marks those changes as written.
func (tx *Tx) takeWrites() (statements []database.Statement) {
	for table := range tx.usedTables() {
		statements = table.appendWrites(statements)
	}
	return statements
}

func (tx *Tx) collectChanges() (sets []changeSet) {
	for table := range tx.usedTables() {
		sets = table.appendChanges(sets)
	}
	return sets
}

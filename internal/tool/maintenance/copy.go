package maintenance

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/database"
)

// Copy copies the data directory dir, which no server may be using, to the empty PostgreSQL databases of config. Each
// domain is one transaction, which commits only if every table has the row count of its source, and onTableCopied is
// called after the commit. A second run finishes an interrupted copy.
func Copy(ctx context.Context, dir string, config server.Config, onTableCopied func(table string, rowCount int64)) error {
	if err := checkDataDirectory(dir); err != nil {
		return err
	}
	copies := make([]domainCopy, len(server.DomainNames))
	for i, domain := range server.DomainNames {
		from, err := storage.Connect(ctx, database.Config{Name: domain, Directory: dir})
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		copies[i] = domainCopy{domain: domain, source: from}
	}
	if err := migrateDatabases(ctx, config); err != nil {
		return err
	}
	// Every domain is checked before any is written.
	for i, domain := range server.DomainNames {
		targetConfig := config.Storage.Database
		targetConfig.Name, targetConfig.URL = domain, cmp.Or(config.DomainURLs[domain], targetConfig.URL)
		to, err := storage.Connect(ctx, targetConfig)
		if err != nil {
			return err
		}
		defer func() { _ = to.Close() }()
		copies[i].target = to
		err = to.Read(ctx, database.Primary, func(q database.Querier) error { return copies[i].checkTarget(ctx, q) })
		if err != nil {
			return err
		}
	}
	for _, d := range copies {
		if err := d.copyTables(ctx, onTableCopied); err != nil {
			return fmt.Errorf("%s: %w; run the same command again to finish the copy", d.domain, err)
		}
	}
	return nil
}

// domainCopy copies one domain from SQLite to PostgreSQL.
type domainCopy struct {
	domain          string
	source, target  database.DB
	isAlreadyCopied bool // by an earlier run
}

// journalState is the schema version and the last journal entry. Equal states mean that the data is the same.
type journalState struct{ schemaVersion, seq, tag int64 }

func (d *domainCopy) newStateQuery(destination *journalState) database.Statement {
	return database.Statement{
		SQL: fmt.Sprintf(`SELECT (SELECT max(version) FROM %[1]s_schema), seq, tag
			FROM %[1]s_journal ORDER BY seq DESC LIMIT 1`, d.domain),
		Scan: func(r database.Row) { *destination = journalState{r.Int(0), r.Int(1), r.Int(2)} },
	}
}

func (d *domainCopy) checkTarget(ctx context.Context, target database.Querier) error {
	var from, to journalState
	if err := cmp.Or(d.source.Poll(ctx, d.newStateQuery(&from)), target.Run(d.newStateQuery(&to))); err != nil {
		return fmt.Errorf("%s: %w", d.domain, err)
	}
	d.isAlreadyCopied = from == to
	switch {
	case from.schemaVersion > to.schemaVersion:
		return fmt.Errorf("the %s data is from a newer release of Throng; copy it with that one", d.domain)
	case from.schemaVersion < to.schemaVersion:
		return fmt.Errorf("the %s data is from an older release; run `throng serve` on it once to upgrade it", d.domain)
	case to.seq > 0 && !d.isAlreadyCopied:
		return fmt.Errorf("the PostgreSQL database already has %s data; copy into an empty one", d.domain)
	}
	return nil
}

func (d *domainCopy) copyTables(ctx context.Context, onTableCopied func(table string, rowCount int64)) error {
	tables, err := d.listTables(ctx)
	if err != nil {
		return err
	}
	tx, err := d.target.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := d.checkTarget(ctx, tx); err != nil { // repeated under the write lock
		return err
	}
	for _, t := range tables {
		if !d.isAlreadyCopied {
			if err := d.copyRows(ctx, tx, t); err != nil {
				return fmt.Errorf("%s: %w", t.Name, err)
			}
		}
		var targetRowCount int64
		if err := tx.Run(newCountQuery(t.Name, &targetRowCount)); err != nil {
			return err
		}
		if targetRowCount != t.rowCount {
			return fmt.Errorf("%s has %d rows in SQLite and %d in PostgreSQL", t.Name, t.rowCount, targetRowCount)
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for _, t := range tables {
		onTableCopied(t.Name, t.rowCount)
	}
	return nil
}

func newCountQuery(table string, destination *int64) database.Statement {
	return database.Statement{SQL: "SELECT count(*) FROM " + table, Scan: func(r database.Row) { *destination = r.Int(0) }}
}

const (
	maxChunkRows  = 10_000
	maxChunkBytes = 4 << 20
)

// table describes a SQLite table. Key lists all its columns, and columnTypes is parallel to it.
type table struct {
	database.Table
	columnTypes []string
	rowCount    int64
}

func (d *domainCopy) listTables(ctx context.Context) (tables []*table, err error) {
	err = d.source.Poll(ctx, database.Statement{
		SQL: `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid`,
		Scan: func(r database.Row) {
			if len(tables) == 0 || tables[len(tables)-1].Name != r.Text(0) {
				tables = append(tables, &table{Table: database.Table{Name: r.Text(0)}})
			}
			t := tables[len(tables)-1]
			t.Key, t.columnTypes = append(t.Key, r.Text(1)), append(t.columnTypes, r.Text(2))
		},
	})
	for i := 0; err == nil && i < len(tables); i++ {
		err = d.source.Poll(ctx, newCountQuery(tables[i].Name, &tables[i].rowCount))
	}
	return tables, err
}

// copyRows replaces the rows of t, which the migrations may have inserted, with those of the source.
func (d *domainCopy) copyRows(ctx context.Context, tx database.Tx, t *table) error {
	if err := tx.Run(database.Statement{SQL: "DELETE FROM " + t.Name}); err != nil {
		return err
	}
	inserter, ctx := errgroup.WithContext(ctx)
	inserter.SetLimit(1) // the next chunk is read while the previous one is inserted
	c := chunk{buffers: make([]columnBuffer, len(t.columnTypes))}
	flush := func() {
		insert := d.target.ChangeStatement(database.Insert, &t.Table, c.toColumns(t.columnTypes))
		inserter.Go(func() error { return tx.Run(insert) }) // fails at once if an earlier insert aborted tx
		c = chunk{buffers: make([]columnBuffer, len(t.columnTypes))}
	}
	err := d.source.Poll(ctx, database.Statement{SQL: "SELECT " + t.Columns() + " FROM " + t.Name, Scan: func(r database.Row) {
		c.appendRow(r, t.columnTypes)
		if c.rowCount == maxChunkRows || c.sizeBytes >= maxChunkBytes {
			flush()
		}
	}})
	if err == nil && c.rowCount > 0 {
		flush()
	}
	if err := cmp.Or(inserter.Wait(), err); err != nil {
		return err
	}
	return tx.Run(database.Statement{SQL: "ANALYZE " + t.Name})
}

// chunk is a batch of rows in columnar form.
type chunk struct {
	buffers             []columnBuffer
	rowCount, sizeBytes int
}

// columnBuffer uses only the slice for the type of its column.
type columnBuffer struct {
	integers []int64
	reals    []float64
	texts    []string
	blobs    [][]byte
}

func (c *chunk) appendRow(r database.Row, columnTypes []string) {
	c.rowCount++
	for i, columnType := range columnTypes {
		b := &c.buffers[i]
		switch columnType {
		case "INTEGER":
			b.integers = append(b.integers, r.Int(i))
		case "REAL":
			b.reals = append(b.reals, r.Float(i))
		case "TEXT":
			text := r.Text(i)
			b.texts, c.sizeBytes = append(b.texts, text), c.sizeBytes+len(text)
		default:
			blob := append([]byte{}, r.Bytes(i)...) // never nil, which would be sent as NULL
			b.blobs, c.sizeBytes = append(b.blobs, blob), c.sizeBytes+len(blob)
		}
	}
}

func (c *chunk) toColumns(columnTypes []string) (columns []database.Column) {
	for i, b := range c.buffers {
		byType := map[string]database.Column{"INTEGER": b.integers, "REAL": b.reals, "TEXT": b.texts, "BLOB": b.blobs}
		columns = append(columns, byType[columnTypes[i]])
	}
	return columns
}

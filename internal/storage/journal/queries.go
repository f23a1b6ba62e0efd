package journal

import (
	"strings"

	"github.com/throng/throng/internal/storage/database"
)

// journalQueries is the SQL of one domain's journal table.
type journalQueries struct {
	createTable, insertFirstEntry, insertEntry          string
	selectHead, selectEntries, selectTag, selectExpired string
	deleteBefore, clearChanges                          string
}

func newJournalQueries(domain string, db database.DB) journalQueries {
	table := domain + "_journal"
	selectPosition := `SELECT seq, tag, stamp, (SELECT max(version) FROM ` + domain + `_schema)`
	return journalQueries{
		createTable: db.TranslateSchema(`CREATE TABLE IF NOT EXISTS ` + table + `
			(seq INTEGER PRIMARY KEY, tag INTEGER NOT NULL, stamp INTEGER NOT NULL, changes BLOB NOT NULL) STRICT`),
		insertFirstEntry: `INSERT INTO ` + table + ` SELECT 0, $1, 0, $2 WHERE NOT EXISTS (SELECT 1 FROM ` + table + `)`,
		insertEntry:      `INSERT INTO ` + table + ` VALUES ($1, $2, $3, $4)`,
		selectHead:       selectPosition + ` FROM ` + table + ` ORDER BY seq DESC LIMIT 1`,
		// Changes over 256 KiB are returned only for the first new entry, which bounds the size of the result.
		selectEntries: selectPosition + `,
				CASE WHEN seq = $1 + 1 OR seq > $1 AND length(changes) <= 262144 THEN changes END,
				length(changes), ` + db.ClockSQL() + `
			FROM ` + table + ` WHERE seq >= $1 ORDER BY seq LIMIT $2`,
		selectTag: `SELECT tag FROM ` + table + ` WHERE seq = $1`,
		selectExpired: `SELECT count(*), max(seq)
			FROM (SELECT seq, stamp FROM ` + table + ` ORDER BY seq LIMIT $1) AS oldest WHERE stamp <= $2`,
		deleteBefore: `DELETE FROM ` + table + ` WHERE seq < $1`,
		clearChanges: `UPDATE ` + table + ` SET changes = $2 WHERE seq = $1 AND length(changes) > 0`,
	}
}

func scanPosition(r database.Row) position {
	return position{seq: r.Int(0), tag: r.Int(1), timestamp: r.Int(2), schemaVersion: r.Int(3)}
}

func (j *Journal) selectHead(head *position) database.Statement {
	return database.Statement{SQL: j.queries.selectHead, Scan: func(r database.Row) { *head = scanPosition(r) }}
}

// tableQueries is the SQL of a Table. The caller appends a clause to selectRows, selectKeys and selectExists.
type tableQueries struct{ selectRows, selectKeys, selectExists, selectByKey, afterKeyClause string }

func newTableQueries(table *database.Table) tableQueries {
	from, key := " FROM "+table.Name+" ", strings.Join(table.Key, ", ")
	return tableQueries{
		selectRows:     "SELECT " + table.Columns() + from,
		selectKeys:     "SELECT " + key + from,
		selectExists:   "SELECT 1" + from,
		selectByKey:    "SELECT " + table.Columns() + from + "WHERE " + table.KeyMatch(),
		afterKeyClause: "WHERE " + key + " > $1 ORDER BY " + key + " LIMIT $2",
	}
}

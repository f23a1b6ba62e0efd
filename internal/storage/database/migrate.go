package database

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
)

var statementEndPattern = regexp.MustCompile(`;[ \t\r]*(\n|$)\s*`)

// ListMigrations returns the paths that match migrations/*.sql, in name order. Their number is the schema version.
func ListMigrations(files fs.FS) []string {
	paths, _ := fs.Glob(files, "migrations/*.sql") // the only error is for a malformed pattern
	return paths
}

// Migrate applies the migrations that the table <domain>_schema does not list yet. It is one transaction under the
// write lock, so nodes that start together migrate once.
//
// A migration is written for SQLite, with the types INTEGER, REAL, TEXT and BLOB in uppercase and every table STRICT. A
// semicolon at the end of a line ends a statement.
func Migrate(ctx context.Context, db DB, domain string, files fs.FS) error {
	return RunWithWriteLock(ctx, db, func(tx Tx) error { return applyMigrations(db, tx, domain, files) })
}

func applyMigrations(db DB, tx Tx, domain string, files fs.FS) error {
	table := domain + "_schema"
	createTable := db.TranslateSchema("CREATE TABLE IF NOT EXISTS " + table + " (version INTEGER PRIMARY KEY) STRICT")
	if err := tx.Run(Statement{SQL: createTable}); err != nil {
		return err
	}
	var version int
	err := tx.Run(Statement{SQL: "SELECT max(version) FROM " + table, Scan: func(r Row) { version = int(r.Int(0)) }})
	if err != nil {
		return err
	}
	paths := ListMigrations(files)
	if version > len(paths) {
		return fmt.Errorf("the %s data has schema version %d, from a newer release of Throng; "+
			"this release supports up to version %d, so upgrade it", domain, version, len(paths))
	}
	for _, path := range paths[version:] {
		migration, err := fs.ReadFile(files, path)
		if err != nil {
			return err
		}
		version++
		script := fmt.Sprintf("%s\nINSERT INTO %s VALUES (%d)", db.TranslateSchema(string(migration)), table, version)
		for _, sql := range statementEndPattern.Split(script, -1) {
			// One at a time, because a statement cannot be prepared before its table exists.
			if err := tx.Run(Statement{SQL: sql}); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return tx.Commit()
}

package postgres

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/throng/throng/internal/storage/database"
)

var (
	parameterPattern     = regexp.MustCompile(`\$(\d+)`)
	schemaKeywordPattern = regexp.MustCompile(`\b(INTEGER|REAL|TEXT|BLOB|STRICT(, WITHOUT ROWID)?)\b`)
	translations         = map[string]string{
		"INTEGER": "BIGINT",
		"REAL":    "DOUBLE PRECISION",
		"TEXT":    `TEXT COLLATE "C"`, // byte order, as on SQLite
		"BLOB":    "BYTEA",
	}
)

func (db *postgresDB) TranslateSchema(schema string) string {
	return schemaKeywordPattern.ReplaceAllStringFunc(schema, func(word string) string { return translations[word] })
}

func (db *postgresDB) ClockSQL() string {
	return "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)"
}

func (db *postgresDB) ChangeStatement(kind database.ChangeKind, t *database.Table, columns []database.Column) database.Statement {
	// In the select list, unnest reads the arrays in parallel. In FROM, each would first be copied to a tuplestore.
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s", t.Name, t.Columns(), formatColumns("unnest($%d)", columns))
	switch kind {
	case database.Delete:
		key := strings.Join(t.Key, ", ")
		match := database.JoinFormatted(t.Key, " AND ", func(_ int, c string) string { return "t." + c + " = k." + c })
		sql = fmt.Sprintf("DELETE FROM %s t USING %s AS k(%s) WHERE %s", t.Name, formatUnnest(columns), key, match)
	case database.Update:
		// Unlike UPDATE … FROM, an upsert processes the rows in order and has only one possible plan.
		set := database.JoinFormatted(t.Values, ", ", func(_ int, c string) string { return c + " = excluded." + c })
		sql += fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", strings.Join(t.Key, ", "), set)
	case database.Insert:
	}
	return database.Statement{SQL: sql, Args: columns}
}

func formatUnnest(columns []database.Column) string {
	return "unnest(" + formatColumns("$%d", columns) + ")"
}

// formatColumns formats the number of each column, starting at 1, and joins the results with commas.
func formatColumns(format string, columns []database.Column) string {
	return database.JoinFormatted(columns, ", ", func(i int, _ database.Column) string { return fmt.Sprintf(format, i+1) })
}

var lateralQueries sync.Map // by original SQL

// toLateralQuery rewrites sql to run for each row of columns. OFFSET 0 keeps the plan at one index lookup per row.
func toLateralQuery(sql string, columns []database.Column) string {
	if query, ok := lateralQueries.Load(sql); ok {
		return query.(string)
	}
	inner := parameterPattern.ReplaceAllStringFunc(sql, func(p string) string {
		number, _ := strconv.Atoi(p[1:])
		if number <= len(columns) {
			return "input.c" + p[1:]
		}
		return p
	})
	query := fmt.Sprintf("SELECT found.*, input.ordinal FROM %s WITH ORDINALITY AS input(%s, ordinal), "+
		"LATERAL (%s OFFSET 0) AS found", formatUnnest(columns), formatColumns("c%d", columns), inner)
	lateralQueries.Store(sql, query)
	return query
}

var oidsByType = map[reflect.Type]uint32{
	reflect.TypeFor[int64](): pgtype.Int8OID, reflect.TypeFor[[]int64](): pgtype.Int8ArrayOID,
	reflect.TypeFor[float64](): pgtype.Float8OID, reflect.TypeFor[[]float64](): pgtype.Float8ArrayOID,
	reflect.TypeFor[string](): pgtype.TextOID, reflect.TypeFor[[]string](): pgtype.TextArrayOID,
	reflect.TypeFor[[]byte](): pgtype.ByteaOID, reflect.TypeFor[[][]byte](): pgtype.ByteaArrayOID,
}

// encodeArgs declares the type of each parameter, which avoids a round trip to describe the statement.
func encodeArgs(conn *pgx.Conn, args []any) (types []uint32, values [][]byte, err error) {
	types, values = make([]uint32, len(args)), make([][]byte, len(args))
	for i, arg := range args {
		types[i] = oidsByType[reflect.TypeOf(arg)]
		if types[i] == 0 {
			return nil, nil, fmt.Errorf("%w: parameter $%d has unsupported type %T", database.ErrRejected, i+1, arg)
		}
		if values[i], err = conn.TypeMap().Encode(types[i], pgx.BinaryFormatCode, arg, []byte{}); err != nil {
			return nil, nil, err
		}
	}
	return types, values, nil
}

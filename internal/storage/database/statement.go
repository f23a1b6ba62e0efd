package database

import (
	"fmt"
	"slices"
	"strings"
)

// Statement is SQL with its arguments.
type Statement struct {
	SQL string
	// Each, if set, runs the statement once for each row of these columns, which are the first parameters. It is still
	// one query on PostgreSQL. Row.InputIndex identifies the row that produced a result.
	Each []Column
	// Args are the parameters after those of Each: int64, float64, string or []byte.
	Args []any
	// Scan is called for each row of the result.
	Scan func(Row)

	MultiRowSQL string // set by the SQLite driver: the form of SQL that takes several rows of Each at once
}

// Column is a []int64, []float64, []string or [][]byte.
type Column = any

// Row is one row of a result, valid during Scan. NULL reads as zero. Cast a SUM to BIGINT.
type Row interface {
	Int(column int) int64
	Float(column int) float64
	Text(column int) string
	Bytes(column int) []byte
	// InputIndex is the index of the row in Statement.Each that produced this result.
	InputIndex() int
}

// ChangeKind is the operation of DB.ChangeStatement.
type ChangeKind int

// The kinds of change, in the order that keeps unique indexes satisfied.
const (
	Delete ChangeKind = iota
	Update
	Insert
)

// Table names a table and its columns.
type Table struct {
	Name   string
	Key    []string
	Values []string
}

// Columns returns the key columns and then the value columns, separated by commas.
func (t *Table) Columns() string { return strings.Join(slices.Concat(t.Key, t.Values), ", ") }

// KeyMatch returns the condition that compares the key columns with the first parameters.
func (t *Table) KeyMatch() string {
	return JoinFormatted(t.Key, " AND ", func(i int, name string) string { return fmt.Sprintf("%s = $%d", name, i+1) })
}

// JoinFormatted joins the results of format for each index and item.
func JoinFormatted[T any](items []T, separator string, format func(int, T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(i, item)
	}
	return strings.Join(parts, separator)
}

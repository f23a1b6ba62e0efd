// Package rows reads CSV, edge lists, .xlsx, JSON, JSON Lines and GeoJSON as rows of named cells. It detects the
// format, does not interpret the values, and holds one row in memory at a time.
package rows

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	maxRowBytes = 1 << 20
	maxColumns  = 10_000
)

var errTooManyColumns = fmt.Errorf("the file has more than %d columns; remove those that are not needed", maxColumns)

// Position locates a row in its file.
type Position struct {
	Line int
	// Record is the 1-based index of a row in a JSON document, whose rows may share one line. Otherwise it is 0.
	Record int
}

func (p Position) String() string {
	if p.Record > 0 {
		return fmt.Sprintf("line %d (record %d)", p.Line, p.Record)
	}
	return "line " + strconv.Itoa(p.Line)
}

// Value is the content of a cell. The zero value is an empty cell.
type Value struct {
	Text string
	// JSON is true if Text is a JSON number, boolean, array or object.
	JSON bool
}

// IsComposite reports whether v is a JSON array or object.
func (v Value) IsComposite() bool { return v.JSON && (v.Text[0] == '[' || v.Text[0] == '{') }

// Cell is a non-empty value and its column index.
type Cell struct {
	Column int
	Value
}

// Row is one record of a file. Err is set if the record is malformed.
type Row struct {
	Position
	Cells []Cell
	Err   error
}

// Value returns the value in column, which is empty if the row has no such cell.
func (r *Row) Value(column int) Value {
	for _, c := range r.Cells {
		if c.Column == column {
			return c.Value
		}
	}
	return Value{}
}

// Columns maps column names to indexes. For a JSON file, it grows as rows with new keys are read.
type Columns struct {
	Names  []string
	exact  map[string]int
	folded map[string][]int
}

// FoldName reduces name to its letters and digits in lowercase, so that "Created At" matches "created_at".
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(name))
}

// FindExact returns the index of the column called name or its lowercase form.
func (c *Columns) FindExact(name string) (column int, ok bool) {
	column, ok = c.exact[name]
	if !ok {
		column, ok = c.exact[strings.ToLower(name)]
	}
	return column, ok
}

// Find is like FindExact, but falls back to the first result of FindFolded.
func (c *Columns) Find(name string) (column int, ok bool) {
	if column, ok := c.FindExact(name); ok {
		return column, true
	}
	columns := c.FindFolded(name)
	if len(columns) > 0 {
		return columns[0], true
	}
	return 0, false
}

// FindFolded returns the indexes of the columns whose names have the same FoldName as name.
func (c *Columns) FindFolded(name string) []int { return c.folded[FoldName(name)] }

func (c *Columns) add(name string) int {
	if c.exact == nil {
		c.exact, c.folded = map[string]int{}, map[string][]int{}
	}
	column, folded := len(c.Names), FoldName(name)
	c.Names, c.exact[name] = append(c.Names, name), column
	if folded != "" {
		c.folded[folded] = append(c.folded[folded], column)
	}
	return column
}

// parseHeader returns the columns of a table. Names are lowercased because they become keys of data, which must not
// depend on the letter case of the header.
func parseHeader(header []string) (columns Columns) {
	nameCounts := map[string]int{}
	for _, text := range header {
		name := strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(text), " ")))
		if name == "" {
			name = "unnamed"
		}
		nameCounts[name]++
		if nameCounts[name] > 1 {
			name += "_" + strconv.Itoa(nameCounts[name])
		}
		columns.add(name)
	}
	return columns
}

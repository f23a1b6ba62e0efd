package importer

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/throng/throng/internal/tool/importer/rows"
)

// binding is a mapping applied to the columns of a file.
type binding struct {
	kind    *kind
	columns *rows.Columns
	sources []source // parallel to kind.fields; nil for a field without a source
	// referenced is the set of columns that any field reads. consumed is the subset that is read whole, not through a
	// JSON path, and that is therefore not copied to data.
	referenced, consumed map[int]bool
	partsByFallback      map[int]*sourcePart // the inverse of sourcePart.fallbackColumns
	err                  error               // the first unknown column or unbound required field
}

// source is a column, a constant, or a template that concatenates several of them.
type source []sourcePart

type sourcePart struct {
	literal         string
	isColumn        bool
	column          int
	fallbackColumns []int    // read if column is empty
	path            []string // into the JSON value of the column
}

func (b *binding) bindColumn(column int, path []string) sourcePart {
	b.referenced[column] = true
	if len(path) == 0 {
		b.consumed[column] = true
	}
	return sourcePart{isColumn: true, column: column, path: path}
}

// bindFallbackColumns adds the columns with the same folded name, so that a field reads the key "Text" in one JSON row
// and "text" in the next.
func (b *binding) bindFallbackColumns() {
	wasReferenced := maps.Clone(b.referenced)
	b.partsByFallback = map[int]*sourcePart{}
	for _, s := range b.sources {
		for i := range s {
			part := &s[i]
			if !part.isColumn {
				continue
			}
			for _, column := range b.columns.FindFolded(b.columns.Names[part.column]) {
				if !wasReferenced[column] {
					part.fallbackColumns, b.partsByFallback[column] = append(part.fallbackColumns, column), part
					b.referenced[column], b.consumed[column] = true, b.consumed[part.column]
				}
			}
		}
	}
}

// isConsumed reports whether a field reads the whole cell. A fallback column is read only in some rows.
func (b *binding) isConsumed(row *rows.Row, column int) bool {
	part := b.partsByFallback[column]
	return b.consumed[column] && (part == nil || part.selectColumn(row) == column)
}

func (b *binding) findSource(field string) source {
	for i := range b.kind.fields {
		if b.kind.fields[i].name == field {
			return b.sources[i]
		}
	}
	return nil
}

// evaluate returns the value of s in row. A template is empty if all its columns are.
func (s source) evaluate(row *rows.Row) rows.Value {
	if len(s) == 1 {
		return s[0].evaluate(row)
	}
	var text strings.Builder
	hasColumnValue := false
	for _, part := range s {
		value := part.evaluate(row)
		hasColumnValue = hasColumnValue || part.isColumn && value.Text != ""
		text.WriteString(value.Text)
	}
	if !hasColumnValue {
		return rows.Value{}
	}
	return rows.Value{Text: strings.TrimSpace(text.String())}
}

func (p sourcePart) evaluate(row *rows.Row) rows.Value {
	if !p.isColumn {
		return rows.Value{Text: p.literal}
	}
	value := row.Value(p.selectColumn(row))
	for _, segment := range p.path {
		value = rows.ParseJSONValue(findChild([]byte(value.Text), segment))
	}
	return value
}

func (p sourcePart) selectColumn(row *rows.Row) int {
	column := p.column
	for _, fallback := range p.fallbackColumns {
		if row.Value(column).Text == "" {
			column = fallback
		}
	}
	return column
}

// findChild returns the array element at the index segment, or the object member with that exact or folded name, or nil.
func findChild(parent []byte, segment string) jsontext.Value {
	var object map[string]jsontext.Value
	if json.Unmarshal(parent, &object) != nil {
		var array []jsontext.Value
		index, err := strconv.Atoi(segment)
		if err != nil || json.Unmarshal(parent, &array) != nil || index < 0 || index >= len(array) {
			return nil
		}
		return array[index]
	}
	if value, ok := object[segment]; ok {
		return value
	}
	foldedSegment := rows.FoldName(segment)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if foldedSegment != "" && rows.FoldName(key) == foldedSegment {
			return object[key]
		}
	}
	return nil
}

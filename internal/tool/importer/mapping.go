package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/throng/throng/internal/tool/importer/rows"
)

// mapping is the parsed --map and --set flags. Its maps are keyed by field name.
type mapping struct {
	kind     *kind
	columns  map[string]string // from --map
	values   map[string]string // from --set
	defaults map[string]string // for a field without a flag or a matching column
}

func newMapping(k *kind, mapFlags, setFlags []string) (*mapping, error) {
	m := &mapping{kind: k, columns: map[string]string{}, values: map[string]string{}, defaults: map[string]string{}}
	var fieldNames []string
	for _, f := range k.fields {
		fieldNames = append(fieldNames, f.name)
	}
	for i, pair := range slices.Concat(mapFlags, setFlags) {
		flag, syntax, target := "--map", "FIELD=COLUMN", m.columns
		if i >= len(mapFlags) {
			flag, syntax, target = "--set", "FIELD=VALUE", m.values
		}
		name, text, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !ok || !slices.Contains(fieldNames, name) {
			return nil, fmt.Errorf("%s %s: write %s, where FIELD is one of %s", flag, pair, syntax, strings.Join(fieldNames, ", "))
		}
		if m.hasFlag(name) {
			return nil, fmt.Errorf("%s %s: %s is given twice; keep one", flag, pair, name)
		}
		target[name] = text
	}
	return m, nil
}

func (m *mapping) hasFlag(field string) bool {
	_, isMapped := m.columns[field]
	_, isSet := m.values[field]
	return isMapped || isSet
}

var (
	placeholderPattern  = regexp.MustCompile(`\{[^{}]+\}`)
	columnNumberPattern = regexp.MustCompile(`^\d{1,3}$|\{\d{1,3}\}`)
)

// findMaxColumnNumber returns the highest column number in a --map flag, or 0. A number implies a file without a header.
func (m *mapping) findMaxColumnNumber() (maxNumber int) {
	for _, column := range m.columns {
		for _, match := range columnNumberPattern.FindAllString(column, -1) {
			number, _ := strconv.Atoi(strings.Trim(match, "{}"))
			maxNumber = max(maxNumber, number, 1)
		}
	}
	return maxNumber
}

func (m *mapping) scoreHeaderRow(columns *rows.Columns) rows.HeaderScore {
	if m.findMaxColumnNumber() > 0 {
		// Match only the field names and aliases: a data row with the cells 1 and 2 would match the column numbers.
		return rows.HeaderScore{MatchCount: len((&mapping{kind: m.kind}).bindColumns(columns, false).consumed)}
	}
	b := m.bindColumns(columns, false)
	return rows.HeaderScore{MatchCount: len(b.referenced), IsComplete: b.err == nil && len(b.referenced) > 0}
}

// bindColumns finds the source of each field. It binds the flags first, so that name matching avoids their columns.
func (m *mapping) bindColumns(columns *rows.Columns, isHeaderless bool) *binding {
	b := &binding{
		kind: m.kind, columns: columns, sources: make([]source, len(m.kind.fields)),
		referenced: map[int]bool{}, consumed: map[int]bool{},
	}
	for i, f := range m.kind.fields {
		if m.values[f.name] != "" {
			b.sources[i] = source{{literal: m.values[f.name]}}
		} else if m.columns[f.name] != "" {
			b.sources[i] = b.parseSource(f.name, m.columns[f.name])
		}
	}
	for i, f := range m.kind.fields {
		if !m.hasFlag(f.name) {
			b.sources[i] = b.matchColumn(f, isHeaderless)
			if b.sources[i] == nil && m.defaults[f.name] != "" {
				b.sources[i] = source{{literal: m.defaults[f.name]}}
			}
		}
		if f.isRequired && b.sources[i] == nil && b.err == nil {
			b.err = fmt.Errorf("no column matches the field %s; name one with --map %[1]s=COLUMN, "+
				"or give a value with --set %[1]s=VALUE", f.name)
		}
	}
	return b
}

// parseSource parses the COLUMN of --map: a name, a dotted path or a template.
func (b *binding) parseSource(field, text string) (s source) {
	if _, ok := b.columns.FindExact(text); ok || !placeholderPattern.MatchString(text) {
		return source{b.resolveReference(field, text)}
	}
	literals := placeholderPattern.Split(text, -1)
	for i, placeholder := range placeholderPattern.FindAllString(text, -1) {
		s = append(s, sourcePart{literal: literals[i]}, b.resolveReference(field, placeholder[1:len(placeholder)-1]))
	}
	return append(s, sourcePart{literal: literals[len(literals)-1]})
}

// resolveReference binds the longest prefix of a dotted name that is a column. The rest is a path into its JSON value.
func (b *binding) resolveReference(field, name string) sourcePart {
	name = strings.TrimSpace(name)
	// GeoJSON properties are top-level columns, but users also write them as properties.NAME.
	for _, name := range []string{name, strings.TrimPrefix(name, "properties.")} {
		path := strings.Split(name, ".")
		for n := len(path); n > 0; n-- {
			if column, ok := b.columns.Find(strings.Join(path[:n], ".")); ok {
				return b.bindColumn(column, path[n:])
			}
		}
	}
	if b.err == nil {
		b.err = fmt.Errorf("--map %s: there is no column %q", field, name)
	}
	return sourcePart{}
}

// matchColumn finds the column of f by its name and aliases, preferring one that no other field consumes.
// It joins a "date" column and a "time" column.
func (b *binding) matchColumn(f field, isHeaderless bool) source {
	names := append([]string{f.name}, strings.Fields(f.aliases)...)
	if isHeaderless {
		names = []string{f.edgeListColumn}
	}
	best := -1
	for _, name := range names {
		column, ok := b.columns.Find(name)
		if !ok || best >= 0 && (!b.consumed[best] || b.consumed[column]) {
			continue
		}
		best = column
		if dateColumn, ok := b.columns.Find("date"); ok && f.name == b.kind.timeField && name == "time" {
			return source{b.bindColumn(dateColumn, nil), {literal: " "}, b.bindColumn(column, nil)}
		}
	}
	if best < 0 {
		return nil
	}
	return source{b.bindColumn(best, nil)}
}

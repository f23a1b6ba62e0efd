package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sampleRowCount is the number of rows at the start of a table that are searched for the header.
const sampleRowCount = 50

// record is a table row before the header is known.
type record struct {
	line  int
	cells []string
	// isComment marks a comment line of an edge list. Its only cell is the whole line.
	isComment bool
}

// width returns the number of cells, excluding trailing empty ones.
func (r record) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// recordReader reads a table from its start. The cells are valid only during the call of visit.
type recordReader func(visit func(record) error) error

// table is a candidate parse of a file: text with one separator, or one sheet of a workbook.
type table struct {
	separator   // zero for a sheet
	readRecords recordReader
	sample      []record
	// header is the sample row with the highest score, until openTable makes the final choice.
	header record
	score  HeaderScore
	// The next three fields describe the sample rows that have two or more cells, including empty ones.
	multiCellRowCount int
	modalWidth        int // the most common cell count
	modalRowCount     int // the number of rows with modalWidth cells
	// isRagged is true for a sheet, whose rows have no trailing empty cells.
	isRagged bool
	// openTable sets the first data line, and the valid range of a row's cell count, including empty cells.
	firstLine, minCells, maxCells int
}

var errSampleComplete = errors.New("the sample is complete")

func sampleTable(source recordReader, options Options) (*table, error) {
	t := &table{readRecords: source}
	err := source(func(r record) error {
		if len(r.cells) > maxColumns {
			return errTooManyColumns
		}
		if r.width() > 0 && !r.isComment {
			t.sample = append(t.sample, record{line: r.line, cells: slices.Clone(r.cells)})
		}
		if len(t.sample) == sampleRowCount {
			return errSampleComplete
		}
		return nil
	})
	widths := map[int]int{}
	for _, r := range t.sample {
		columns := parseHeader(r.cells)
		score := options.ScoreHeader(&columns)
		if score.compare(t.score) > 0 || score == t.score && r.width() > t.header.width() {
			t.header, t.score = r, score
		}
		n := len(r.cells)
		if n > 1 {
			t.multiCellRowCount++
			widths[n]++
			if widths[n] > t.modalRowCount {
				t.modalWidth, t.modalRowCount = n, widths[n]
			}
		}
	}
	if errors.Is(err, errSampleComplete) {
		err = nil
	}
	return t, err
}

func (s HeaderScore) compare(other HeaderScore) int {
	switch {
	case s.IsComplete == other.IsComplete:
		return cmp.Compare(s.MatchCount, other.MatchCount)
	case s.IsComplete:
		return 1
	}
	return -1
}

func (t *table) isBetterThan(other *table) bool {
	if t.score.IsComplete || other.score.IsComplete {
		return cmp.Or(t.score.compare(other.score), cmp.Compare(len(t.header.cells), len(other.header.cells))) > 0
	}
	return t.modalRowCount > other.modalRowCount
}

func (f *File) openTable(t *table, options Options) error {
	if len(t.sample) == 0 {
		return cmp.Or(t.readRecords(func(record) error { return nil }), errors.New("the table has no header and no rows"))
	}
	f.IsTable, f.hasCompleteHeader = true, t.score.IsComplete
	t.firstLine = t.header.line + 1
	if options.MinNumberedColumns > 0 || options.IsEdgeList && !t.score.IsComplete {
		rowIndex := max(0, slices.IndexFunc(t.sample, func(r record) bool { return r.width() > 1 })) // skips title rows
		first := t.sample[rowIndex]
		columns := parseHeader(first.cells)
		matched := options.ScoreHeader(&columns).MatchCount
		switch {
		case options.MinNumberedColumns == 0 && (matched > 0 || t.hasNamesAboveNumericIDs(rowIndex)):
			// The row is probably a header with unknown names, so the caller will ask for --map.
			t.header, t.firstLine = first, first.line+1
		case matched > 1:
			f.IsHeaderless, t.firstLine = true, first.line+1
		default:
			f.IsHeaderless, t.firstLine = true, t.findFirstDataRow().line
		}
	}
	if f.IsHeaderless {
		t.header = record{}
		width := max(t.modalWidth, 1)
		if t.isRagged {
			width = len(slices.MaxFunc(t.sample, func(a, b record) int { return len(a.cells) - len(b.cells) }).cells)
		}
		for i := range width {
			t.header.cells = append(t.header.cells, strconv.Itoa(i+1))
		}
		f.Format += ", no header"
	} else {
		f.Format += fmt.Sprintf(", header on line %d", t.header.line)
	}
	f.Columns = parseHeader(t.header.cells)
	t.inferCellCounts()
	f.ForEachRow = func(visit func(*Row) error) error { return f.readTable(t, visit) }
	return nil
}

// findFirstDataRow returns the first data row of a table without a header. Leading single-cell rows are a title only
// if most rows have several cells.
func (t *table) findFirstDataRow() record {
	rowIndex := slices.IndexFunc(t.sample, func(r record) bool { return len(r.cells) > 1 })
	if rowIndex < 0 || rowIndex > t.multiCellRowCount || t.multiCellRowCount < len(t.sample)-rowIndex-t.multiCellRowCount {
		return t.sample[0]
	}
	return t.sample[rowIndex]
}

// hasNamesAboveNumericIDs reports whether sample[rowIndex] starts with two names while at least 80% of the following
// rows start with two numeric ids.
func (t *table) hasNamesAboveNumericIDs(rowIndex int) bool {
	hasDigit := func(text string) bool { return strings.ContainsAny(text, "0123456789") }
	isNumber := func(text string) bool { return text != "" && strings.Trim(text, "0123456789.-") == "" }
	following := t.sample[rowIndex+1:]
	for _, isID := range []func(string) bool{hasDigit, isNumber} {
		countIDs := func(r record) int { return countFunc(r.cells[:min(2, len(r.cells))], isID) }
		numericRowCount := countFunc(following, func(r record) bool { return countIDs(r) == 2 })
		if countIDs(t.sample[rowIndex]) == 0 && numericRowCount*5 >= max(1, len(following)*4) {
			return true
		}
	}
	return false
}

func countFunc[T any](list []T, matches func(T) bool) (count int) {
	for _, element := range list {
		if matches(element) {
			count++
		}
	}
	return count
}

func (t *table) inferCellCounts() {
	if t.isRagged {
		t.maxCells = maxColumns
		return
	}
	t.minCells, t.maxCells = t.header.width(), len(t.header.cells)
	var short, exact, long int
	padded := false
	for _, r := range t.sample {
		n := len(r.cells)
		switch {
		case r.line < t.firstLine:
			continue
		case n < t.minCells:
			short++
		case n <= t.maxCells:
			exact++
			padded = padded || r.width() < n
		default:
			long++
		}
	}
	if exact == 0 && long > 1 { // every row has a trailing separator that the header lacks
		t.maxCells = max(t.maxCells, t.modalWidth)
	}
	if short > 1 && !padded { // the file omits trailing empty cells
		t.minCells = 0
	}
}

func (f *File) readTable(t *table, visit func(*Row) error) error {
	var row Row
	header := t.header
	names := header.cells[:header.width()]
	f.Ignored = IgnoredLines{}
	return t.readRecords(func(r record) error {
		cells := r.cells[:r.width()]
		if len(cells) == 0 || r.line == header.line {
			return nil
		}
		if r.line < t.firstLine || r.isComment {
			f.Ignored.add(r.line, cells)
			return nil
		}
		row = Row{Position: Position{Line: r.line}, Cells: row.Cells[:0]}
		switch {
		case len(cells) > len(header.cells) || len(r.cells) > t.maxCells:
			row.Err = fmt.Errorf("the row has %d cells where others have %d; quote a cell that contains the separator",
				len(r.cells), len(header.cells))
		case len(r.cells) < t.minCells:
			row.Err = fmt.Errorf("the row has only %d of %d cells, so it may be truncated; write a separator for each empty cell",
				len(r.cells), t.minCells)
		case !f.IsHeaderless && len(cells) > 1 && slices.Equal(cells, names):
			row.Err = errors.New("the row repeats the header")
		default:
			for column, text := range cells {
				if text != "" {
					row.Cells = append(row.Cells, Cell{column, Value{Text: text}})
				}
			}
		}
		return visit(&row)
	})
}

// IgnoredLines summarizes the title and comment lines of a table.
type IgnoredLines struct {
	Count int
	// Examples holds the first five, with their line numbers.
	Examples []string
}

func (l *IgnoredLines) add(line int, cells []string) {
	l.Count++
	if len(l.Examples) < 5 {
		l.Examples = append(l.Examples, fmt.Sprintf("line %d: %.60q", line, strings.Join(cells, " ")))
	}
}

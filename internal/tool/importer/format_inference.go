package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/internal/tool/importer/rows"
)

// inferredFormat is the result of the first pass over the file.
type inferredFormat struct {
	rowCount    int
	totalsLine  int // the line of a final row of totals, or 0
	decimalMark cell.DecimalMark
	// dateOrder applies to the time field, and dataDateOrder to dates in other columns.
	dateOrder, dataDateOrder cell.DateOrder
}

// inferFormat reads the whole file, and sets j.binding and j.inferredFormat.
// If it succeeds, the second pass can skip rows but cannot fail because of the file's content.
func (j *job) inferFormat(ctx context.Context, m *mapping) error {
	var (
		timeFieldDates, dataDates cell.DateOrderDetector
		markCounts                [256]int // indexed by cell.DecimalMark
		ambiguousCountErr         error
		firstRowErr               error
		timeSource, countSource   source
		boundColumnCount          int
		dateSamples               dateColumnSamples
		isTimeUnbound             bool // the time field has neither a column nor a flag
	)
	bindColumns := func() {
		boundColumnCount, j.binding = len(j.file.Columns.Names), m.bindColumns(&j.file.Columns, j.file.IsHeaderless)
		if !j.file.IsTable {
			j.binding.bindFallbackColumns()
		}
		timeSource, countSource = j.binding.findSource(j.kind.timeField), j.binding.findSource("count")
		isTimeUnbound = j.kind.timeField != "" && timeSource == nil && !m.hasFlag(j.kind.timeField)
	}
	bindColumns()
	if j.file.IsTable && j.binding.err != nil {
		return j.describeBindingError()
	}
	err := j.file.ForEachRow(func(row *rows.Row) error {
		j.rowCount++
		if len(j.file.Columns.Names) != boundColumnCount { // a JSON row has a new key
			bindColumns()
		}
		if row.Err != nil && firstRowErr == nil {
			firstRowErr = fmt.Errorf("%v: %w", row.Position, row.Err)
		}
		if j.rowCount > 1 && j.isTotalsRow(row) {
			j.totalsLine = row.Line
		} else if row.Err == nil { // a malformed row after the totals is a footer
			j.totalsLine = 0
		}
		if isTimeUnbound {
			dateSamples.observeRow(row, &j.file.Columns)
		}
		timeFieldDates.Observe(timeSource.evaluate(row).Text, row.String)
		countText := countSource.evaluate(row).Text
		if countText != "" && ambiguousCountErr == nil {
			if _, err := cell.NormalizeNumber(countText, 0); errors.Is(err, cell.ErrAmbiguousMark) {
				ambiguousCountErr = fmt.Errorf("the count %q (%v) is ambiguous: it %w; add --decimal point or --decimal comma",
					countText, row.Position, err)
			}
		}
		for _, c := range row.Cells {
			if j.file.MayHaveDecimalCommas && (j.kind.hasData || countSource != nil) {
				markCounts[cell.DetectDecimalMark(c.Text)]++
			}
			if j.kind.hasData {
				dataDates.Observe(c.Text, row.String)
			}
		}
		return ctx.Err()
	})
	switch {
	case err != nil || j.rowCount == 0:
		return err
	case boundColumnCount == 0 && firstRowErr != nil:
		return fmt.Errorf("no row can be used; %w", firstRowErr)
	case j.binding.err != nil:
		return j.describeBindingError()
	}
	for column, sample := range dateSamples {
		if isTimeUnbound && sample.dateCount*2 > sample.valueCount && !j.binding.referenced[column] {
			return fmt.Errorf("the column %q holds dates, but no column matches the field %s, so every row would be dated now; "+
				"add --map %[2]s=%[1]q to use it, or --map %[2]s= to date them now", j.file.Columns.Names[column], j.kind.timeField)
		}
	}

	switch {
	case j.DecimalMark != 0:
		j.decimalMark = j.DecimalMark
	case !j.file.MayHaveDecimalCommas || markCounts[cell.Point] > markCounts[cell.Comma]:
		j.decimalMark = cell.Point
	case markCounts[cell.Comma] > markCounts[cell.Point]:
		j.decimalMark = cell.Comma
	case ambiguousCountErr != nil:
		return ambiguousCountErr
	}
	order, err := timeFieldDates.Detect()
	if err != nil && j.DateOrder == "" {
		return fmt.Errorf("%w; say which with --date-order dmy, mdy or ymd", err)
	}
	dataOrder, _ := dataDates.Detect() // dates in data are stored as text, so an ambiguous order is not an error
	j.dateOrder, j.dataDateOrder = cmp.Or(j.DateOrder, order), cmp.Or(j.DateOrder, dataOrder)
	return nil
}

func (j *job) describeBindingError() error {
	hint := ""
	if j.file.IsTable && !j.file.IsHeaderless {
		required := j.kind.fields[slices.IndexFunc(j.kind.fields, func(f field) bool { return f.isRequired })]
		hint = "\nIf the file has no header, give columns by number, as in --map " + required.name + "=1."
	}
	return fmt.Errorf("%w\nThe columns (%s) are: %s%s", j.binding.err, j.file.Format, formatNames(j.file.Columns.Names), hint)
}

// dateColumnSamples counts, for each column, the dates among its first dateSampleSize values.
type dateColumnSamples []struct{ valueCount, dateCount int }

const dateSampleSize = 100

func (d *dateColumnSamples) observeRow(row *rows.Row, columns *rows.Columns) {
	*d = append(*d, make(dateColumnSamples, len(columns.Names)-len(*d))...)
	for _, c := range row.Cells {
		sample := &(*d)[c.Column]
		if sample.valueCount == dateSampleSize {
			continue
		}
		sample.valueCount++
		if isDate(c.Text, columns.Names[c.Column]) {
			sample.dateCount++
		}
	}
}

var timeColumnPattern = regexp.MustCompile(`(?i:date|time|day|epoch|(^|[ _-])(at|on|ts)$)|[a-z]At$|일시|일자|날짜`)

// isDate reports whether text parses as a date. A bare number is usually an id and 1.2.24 may be a version, so those
// count only if columnName matches timeColumnPattern.
func isDate(text, columnName string) bool {
	if len(text) > 60 {
		return false
	}
	_, numberErr := cell.NormalizeNumber(text, cell.Point)
	hasDateSyntax := numberErr != nil && (cell.MayBeDate(text) || strings.Contains(text, "/"))
	if !hasDateSyntax && !timeColumnPattern.MatchString(columnName) {
		return false
	}
	return slices.ContainsFunc([]cell.DateOrder{cell.DayFirst, cell.MonthFirst, cell.YearFirst}, func(order cell.DateOrder) bool {
		_, err := cell.ParseTime(text, order, time.UTC)
		return err == nil
	})
}

var (
	errTotalsRow = errors.New("the last row looks like a total of the others")
	totalsLabels = strings.Fields("total totals grandtotal subtotal sum summe gesamt 합계 총계 총합계 소계")
	// amountPattern matches a number with an optional currency or unit, or a dash as a placeholder.
	amountPattern = regexp.MustCompile(`^[-−–—(\p{Sc}\pZ]*(\pL{0,3}[-\p{Sc}\pZ]*\d[\d.,'\pZ]*[\pL\p{Sc}%.)]*)?$`)
)

// isTotalsRow reports whether row is one of totalsLabels followed by amounts. "Total" is also a valid name, so a row
// without empty cells is a totals row only in a file of events.
func (j *job) isTotalsRow(row *rows.Row) bool {
	cells := row.Cells
	isFull := len(cells) == len(j.file.Columns.Names)
	if !j.file.IsTable || len(cells) == 0 || isFull && (j.kind != eventKind || len(cells) == 1) {
		return false
	}
	if len(cells[0].Text) < 3 || len(cells[0].Text) > 40 {
		return false
	}
	label, _, _ := strings.Cut(cells[0].Text, "(")
	return slices.Contains(totalsLabels, rows.FoldName(label)) &&
		!slices.ContainsFunc(cells[1:], func(c rows.Cell) bool { return !amountPattern.MatchString(c.Text) })
}

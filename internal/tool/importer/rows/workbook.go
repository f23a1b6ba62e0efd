package rows

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/throng/throng/internal/tool/importer/cell"
)

// maxWorkbookBytes limits the uncompressed size, since a small zip file can expand to any size.
const maxWorkbookBytes = 2 << 30

func (f *File) openWorkbook(content io.Reader, options Options) error {
	workbook, err := excelize.OpenReader(content, excelize.Options{UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		return fmt.Errorf("the file is a zip archive, but not a readable .xlsx workbook of up to 2 GiB (%w); "+
			"extract it, or save it as CSV", err)
	}
	f.closers = append(f.closers, workbook.Close)
	epoch, err := removeNumberFormats(workbook)
	if err != nil {
		return err
	}
	var best *table
	var matching []string
	for _, sheet := range workbook.GetSheetList() {
		visible, _ := workbook.GetSheetVisible(sheet)
		if !strings.EqualFold(sheet, options.Sheet) && (options.Sheet != "" || !visible) {
			continue
		}
		candidate, err := sampleTable(newSheetReader(workbook, sheet, epoch), options)
		if err != nil {
			return err
		}
		candidate.isRagged = true
		if candidate.score.IsComplete || options.MinNumberedColumns > 0 && len(candidate.sample) > 0 {
			matching = append(matching, sheet)
		}
		if best == nil || candidate.isBetterThan(best) {
			best, f.Format = candidate, fmt.Sprintf("sheet %q", sheet)
		}
	}
	switch {
	case best == nil:
		return fmt.Errorf("the workbook has no sheet %q; give --sheet one of %q", options.Sheet, workbook.GetSheetList())
	case len(matching) > 1:
		return fmt.Errorf("the sheets %q all match; select one with --sheet", matching)
	}
	return f.openTable(best, options)
}

// serialDatePrefix marks the text of a date cell, which a workbook stores as a number of days.
const serialDatePrefix = "␟"

var (
	formatLiteralPattern = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\\.|[_*].`)
	dateCodePattern      = regexp.MustCompile(`(?i)[ydhs]|mm`)
)

// removeNumberFormats replaces the number formats in memory, because they hide digits: a coordinate may be displayed
// with two decimals, and a time as 3/4/25. It returns the epoch of the workbook's serial dates.
func removeNumberFormats(workbook *excelize.File) (epoch time.Time, err error) {
	serial, err := workbook.NewStyle(&excelize.Style{CustomNumFmt: new(`"` + serialDatePrefix + `"0.0000000000`)})
	if err != nil {
		return epoch, err
	}
	styles := workbook.Styles.CellXfs.Xf
	for i := range serial {
		style, err := workbook.GetStyle(i)
		if err != nil {
			return epoch, err
		}
		styles[i].NumFmtID = new(-1) // no format
		if isDateFormat(style) {
			styles[i].NumFmtID = styles[serial].NumFmtID
		}
	}
	properties, err := workbook.GetWorkbookProps()
	if properties.Date1904 != nil && *properties.Date1904 {
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC), err
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), err
}

func isDateFormat(style *excelize.Style) bool {
	if style.CustomNumFmt != nil {
		return dateCodePattern.MatchString(formatLiteralPattern.ReplaceAllString(*style.CustomNumFmt, ""))
	}
	id := style.NumFmt // a built-in format of ECMA-376
	return id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58
}

func newSheetReader(workbook *excelize.File, sheet string, epoch time.Time) recordReader {
	return func(visit func(record) error) error {
		rows, err := workbook.Rows(sheet)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for line := 1; rows.Next(); line++ {
			cells, err := rows.Columns()
			if err != nil {
				return fmt.Errorf("the workbook is corrupt at row %d: %w", line, err)
			}
			for i, text := range cells {
				if serial, ok := strings.CutPrefix(text, serialDatePrefix); ok {
					text = formatSerialDate(serial, epoch)
				}
				cells[i] = cell.Unescape(strings.TrimSpace(text))
			}
			if err := visit(record{line: line, cells: cells}); err != nil {
				return err
			}
		}
		return rows.Error()
	}
}

// formatSerialDate formats a serial date as in a CSV file. Workbooks store times with millisecond precision.
func formatSerialDate(serial string, epoch time.Time) string {
	days, err := strconv.ParseFloat(serial, 64)
	if err != nil {
		return serial
	}
	t := time.UnixMilli(epoch.UnixMilli() + int64(days*86_400_000+0.5)).UTC()
	if days < 1 {
		return t.Format("15:04:05.999")
	}
	return strings.TrimSuffix(t.Format("2006-01-02 15:04:05.999"), " 00:00:00")
}

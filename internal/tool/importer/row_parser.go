package importer

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/internal/validate"
)

// parsedRow is the result of parsing one row.
type parsedRow struct {
	rows.Position
	item        any     // a pointer to a type of package wire; valid only if err is nil
	err         error   // the first error in the row
	corrections []error // the errors of the fields that validatePlace moved to data
}

// rowParser converts rows to batch items. Its parse methods read one field of the current row, and continue after an
// error so that the caller checks only once.
type rowParser struct {
	*job
	row    *rows.Row
	result parsedRow

	dataMembers []member // of the current row
	hashInput   []byte
	foldedNames map[string]string // caches rows.FoldName
	validHours  map[string]bool   // caches validation, since most places share their hours with others
	// numberFormats maps a content hash to a checksum of the number formats in the first row with that hash.
	numberFormats map[uint64]uint32
}

// parseRows reads the file from its start and calls visit for each row, valid or not.
func (j *job) parseRows(ctx context.Context, visit func(parsedRow) error) error {
	p := &rowParser{
		job: j, foldedNames: map[string]string{}, validHours: map[string]bool{}, numberFormats: map[uint64]uint32{},
	}
	return j.file.ForEachRow(func(row *rows.Row) error {
		p.row, p.result = row, parsedRow{Position: row.Position, err: row.Err}
		if row.Line == j.totalsLine {
			p.result.err = errTotalsRow
		}
		if p.result.err == nil {
			p.result.item = j.kind.parseItem(p)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(p.result)
	})
}

// setError records err, which may be nil, unless the row already has an error.
func (p *rowParser) setError(err error) {
	if p.result.err == nil {
		p.result.err = err
	}
}

func (p *rowParser) getValue(field string) rows.Value {
	return p.binding.findSource(field).evaluate(p.row)
}

func (p *rowParser) parseScalar(field string) string {
	value := p.getValue(field)
	if value.IsComposite() {
		p.setError(fmt.Errorf("%s is an object or an array; select a part of it with --map %[1]s=COLUMN.PART", field))
	}
	return value.Text
}

// corruptedIDPattern matches what a spreadsheet saves for a long number or a failed formula. Different rows would get
// the same id.
var corruptedIDPattern = regexp.MustCompile(`^(\d([.,]\d+)?E\+\d\d|#N/A|#NAME\?|#(DIV/0|REF|VALUE|NUM|NULL)!)$`)

func (p *rowParser) parseID(field string) string {
	id := p.parseScalar(field)
	p.setError(validate.ID(field, id))
	if p.file.IsTable && strings.ContainsAny(id, "+#") && corruptedIDPattern.MatchString(id) {
		p.setError(fmt.Errorf("%s is %q, which is a spreadsheet's rounding or error; "+
			"save the file again with that column as text", field, id))
	}
	return id
}

func (p *rowParser) parseOptionalID(field string) *string {
	if p.getValue(field).Text == "" {
		return nil
	}
	return new(p.parseID(field))
}

// parseCell applies parse to the text of field. ok is false if the field is empty.
func (p *rowParser) parseCell[T any](field string, parse func(string) (T, error)) (value T, ok bool) {
	text := p.getValue(field).Text
	if text == "" {
		return value, false
	}
	value, err := parse(text)
	if err != nil {
		// An error of package cell is a predicate, such as "is not a number".
		p.setError(fmt.Errorf("%s %.60q %w", field, text, err))
	}
	return value, true
}

func (p *rowParser) parseDegrees(field string) float64 {
	degrees, ok := p.parseCell(field, cell.ParseDegrees)
	if !ok {
		p.setError(fmt.Errorf("%s is missing; a place needs coordinates", field))
	}
	return degrees
}

func (p *rowParser) parseTime(field string) *time.Time {
	t, ok := p.parseCell(field, func(text string) (time.Time, error) { return cell.ParseTime(text, p.dateOrder, p.zone) })
	if !ok {
		return nil
	}
	micros, err := validate.ToMicros(field, t)
	p.setError(err)
	return new(validate.FromMicros(micros))
}

func (p *rowParser) parsePastTime(field string) *time.Time {
	t := p.parseTime(field)
	if t != nil {
		p.setError(validate.NotInFuture(field, t.UnixMicro(), p.startTime.UnixMicro()))
	}
	return t
}

// parseList accepts a JSON array of strings, or text separated by semicolons.
func (p *rowParser) parseList(field string) (list []string) {
	value := p.getValue(field)
	if strings.HasPrefix(value.Text, "[") {
		var array []string
		if json.Unmarshal([]byte(value.Text), &array) == nil {
			return array
		}
	}
	if value.IsComposite() {
		p.setError(fmt.Errorf("%s must be text or an array of strings", field))
	}
	for text := range strings.SplitSeq(value.Text, ";") {
		text = strings.TrimSpace(text)
		if text != "" {
			list = append(list, text)
		}
	}
	return list
}

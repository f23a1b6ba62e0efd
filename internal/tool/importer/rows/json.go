package rows

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (f *File) openJSON(t *textSource, prefix []byte, options Options) error {
	if isJSONLines(prefix) {
		f.Format, f.ForEachRow = "JSON Lines", func(visit func(*Row) error) error { return f.readJSONLines(t, visit) }
		return nil
	}
	listName, err := findRowList(t, options)
	switch listName {
	case "":
		f.Format = "JSON"
	case "features":
		f.Format = "GeoJSON"
	default:
		f.Format = fmt.Sprintf("JSON, the list %.40q", listName)
	}
	f.ForEachRow = func(visit func(*Row) error) error { return f.readJSONDocument(t, listName, visit) }
	return err
}

// isJSONLines distinguishes JSON Lines from a JSON document. If the first line is invalid JSON, the second decides.
func isJSONLines(prefix []byte) bool {
	_, first, _ := splitLines(prefix, true)
	_, second, _ := splitLines(bytes.TrimSpace(prefix[len(first):]), true)
	first = bytes.TrimSpace(first)
	opensDocument := first[0] == '[' || strings.IndexByte("[{,:", first[len(first)-1]) >= 0
	return !opensDocument && len(second) > 0 && (jsontext.Value(first).IsValid() || second[0] == '{')
}

func (f *File) readJSONLines(t *textSource, visit func(*Row) error) error {
	lines, objects := t.openLines(), objectReader{columns: &f.Columns}
	for lines.scanLine() {
		if strings.TrimSpace(lines.line) == "" {
			continue
		}
		if err := objects.readRow(Position{Line: lines.number}, []byte(lines.line), visit); err != nil {
			return err
		}
	}
	return lines.err
}

// readJSONDocument reads an array of rows, an object whose member listName is such an array, or concatenated objects.
func (f *File) readJSONDocument(t *textSource, listName string, visit func(*Row) error) error {
	source := &lineCounter{Reader: t.open()}
	dec := jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true)) // objectReader rejects only the affected row
	objects, position := objectReader{columns: &f.Columns}, Position{}
	for {
		var err error
		depth, kind := dec.StackDepth(), dec.PeekKind()
		container, tokenCount := dec.StackIndex(depth)
		switch {
		case kind == ']' || kind == '}', depth == 0 && (kind == '[' || listName != ""), container == '{' && tokenCount%2 == 0,
			container == '{' && kind == '[' && dec.StackPointer().LastToken() == listName:
			_, err = dec.ReadToken()
		case container == '{':
			_, err = dec.ReadValue()
		default:
			var value jsontext.Value
			if value, err = dec.ReadValue(); err == nil {
				position.Line, position.Record = source.advanceTo(dec.InputOffset()-int64(len(value))), position.Record+1
				if err := objects.readRow(position, value, visit); err != nil {
					return err
				}
			}
		}
		syntaxErr, isSyntaxErr := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case err == nil:
		case errors.Is(err, errLargeValue):
			return fmt.Errorf("record %d is over 16 MiB; a row must be smaller", position.Record+1)
		case source.readErr != nil && errors.Is(err, source.readErr):
			return t.describeError(source.readErr, source.advanceTo(source.readOffset))
		case isSyntaxErr:
			return fmt.Errorf("line %d is not JSON: %w", source.advanceTo(syntaxErr.ByteOffset), syntaxErr.Err)
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
	}
}

var errLargeValue = errors.New("a value is too large")

// lineCounter converts non-decreasing byte offsets to line numbers. It also limits the input that the decoder can
// buffer for one value to 16 MiB.
type lineCounter struct {
	io.Reader
	readOffset, countedOffset int64
	uncounted                 []byte
	newlineCount              int
	readErr                   error
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if len(c.uncounted) > 16*maxRowBytes {
		return 0, errLargeValue
	}
	n, err := c.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		c.readErr = err
	}
	c.readOffset, c.uncounted = c.readOffset+int64(n), append(c.uncounted, p[:n]...)
	return n, err
}

func (c *lineCounter) advanceTo(offset int64) int {
	n := min(max(0, offset-c.countedOffset), int64(len(c.uncounted)))
	c.newlineCount += bytes.Count(c.uncounted[:n], []byte("\n"))
	c.countedOffset, c.uncounted = c.countedOffset+n, c.uncounted[n:]
	return c.newlineCount + 1
}

// ParseJSONValue converts a JSON value to a Value. A string is unquoted, and null is empty.
func ParseJSONValue(value jsontext.Value) Value {
	switch value.Kind() {
	case 'n', 0:
		return Value{}
	case '"':
		var buffer [128]byte
		text, _ := jsontext.AppendUnquote(buffer[:0], value)
		return Value{Text: string(text)}
	}
	return Value{Text: string(value), JSON: true}
}

type member struct {
	name  string
	value Value
}

// objectReader converts JSON objects to rows.
type objectReader struct {
	columns *Columns
	dec     jsontext.Decoder
	members []member
	row     Row
}

func (o *objectReader) readRow(position Position, object []byte, visit func(*Row) error) error {
	o.row, o.members = Row{Position: position, Cells: o.row.Cells[:0]}, o.members[:0]
	o.row.Err = o.readMembers(object)
	if o.row.Err == nil && slices.Contains(o.members, member{"type", Value{Text: "Feature"}}) {
		o.row.Err = o.flattenFeature()
	}
	if o.row.Err != nil {
		return visit(&o.row)
	}
	for _, m := range o.members {
		column, known := o.columns.exact[m.name]
		if !known {
			column = o.columns.add(m.name)
			if column >= maxColumns {
				return errTooManyColumns
			}
		}
		if m.value.Text != "" {
			o.row.Cells = append(o.row.Cells, Cell{column, m.value})
		}
	}
	return visit(&o.row)
}

func (o *objectReader) readMembers(object []byte) error {
	if len(object) > maxRowBytes {
		return errors.New("the row is over 1 MiB")
	}
	o.dec.Reset(bytes.NewBuffer(object))
	if o.dec.PeekKind() != '{' {
		return errors.New("the row is not a JSON object")
	}
	_, err := o.dec.ReadToken()
	for err == nil && o.dec.PeekKind() != '}' {
		var value jsontext.Value
		if value, err = o.dec.ReadValue(); err == nil {
			name := ParseJSONValue(value).Text
			value, err = o.dec.ReadValue()
			o.members = append(o.members, member{name, ParseJSONValue(value)})
		}
	}
	if err == nil {
		_, err = o.dec.ReadToken()
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the row is not JSON: %w", syntaxErr.Err)
	}
	if len(bytes.TrimSpace(object[o.dec.InputOffset():])) > 0 {
		return errors.New("the row is not JSON: there is trailing text after the object")
	}
	return err
}

// flattenFeature replaces a GeoJSON feature's members by its properties, its id, and lat and lon.
func (o *objectReader) flattenFeature() error {
	id, geometry, properties := o.findMember("id").value, o.findMember("geometry").value, o.findMember("properties").value
	var point struct {
		Type        string           `json:"type"`
		Coordinates []jsontext.Value `json:"coordinates"`
	}
	if json.Unmarshal([]byte(geometry.Text), &point) != nil || point.Type != "Point" || len(point.Coordinates) < 2 {
		if point.Type != "" && point.Type != "Point" {
			return fmt.Errorf("the geometry is a %.20q; only points are read", point.Type)
		}
		return errors.New("the geometry has no coordinates")
	}
	o.members = o.members[:0]
	if properties.JSON {
		if err := o.readMembers([]byte(properties.Text)); err != nil {
			return err
		}
	}
	lon, lat := ParseJSONValue(point.Coordinates[0]), ParseJSONValue(point.Coordinates[1])
	for _, field := range []member{{"id", id}, {"lon", lon}, {"lat", lat}} {
		if field.value.Text != "" {
			o.findMember(field.name).name = "properties." + field.name
			o.members = append(o.members, field)
		}
	}
	return nil
}

// findMember returns the member called name, or an empty member that is not in o.members.
func (o *objectReader) findMember(name string) *member {
	i := slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
	if i >= 0 {
		return &o.members[i]
	}
	return &member{}
}

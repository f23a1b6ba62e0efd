package importer

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// member is a member of a data object.
type member struct {
	name string
	rows.Value
}

var decimalCommaReplacer = strings.NewReplacer(",", ".", ".", "", " ", "", "\u00a0", "", "\u202f", "")

// parseData merges the object in the data field with the cells that no field consumes. It also sets p.dataMembers.
func (p *rowParser) parseData() (data wire.Data) {
	value := p.getValue("data")
	p.dataMembers = p.dataMembers[:0]
	if strings.HasPrefix(value.Text, "{") {
		if members, err := decodeMembers(wire.Data(value.Text)); err == nil {
			p.dataMembers, data = append(p.dataMembers, members...), wire.Data(value.Text)
		}
	}
	objectMemberCount := len(p.dataMembers)
	if value.Text != "" && data == nil {
		p.dataMembers = append(p.dataMembers, member{"data", value}) // an ordinary column that is named "data"
	}
	for _, c := range p.row.Cells {
		if p.binding.isConsumed(p.row, c.Column) {
			continue
		}
		if p.decimalMark == cell.Comma && !c.JSON && hasDecimalComma(c.Text) {
			c.Text = decimalCommaReplacer.Replace(c.Text)
		}
		p.dataMembers = append(p.dataMembers, member{p.file.Columns.Names[c.Column], c.Value})
	}
	if len(p.dataMembers) > objectMemberCount {
		data = encodeMembers(p.dataMembers)
	}
	p.validateData(data)
	return data
}

func hasDecimalComma(text string) bool {
	if strings.Count(text, ",") != 1 || strings.LastIndexByte(text, '.') > strings.IndexByte(text, ',') {
		return false
	}
	_, err := cell.NormalizeNumber(text, cell.Comma)
	return err == nil
}

// validateData checks the size of a well-formed object. That parses it, so data far below the limit is not checked.
func (p *rowParser) validateData(data wire.Data) {
	if len(data) > 8<<10 {
		_, err := validate.CompactData("data", data)
		p.setError(err)
	}
}

func decodeMembers(object wire.Data) (members []member, err error) {
	var rawValues map[string]jsontext.Value
	if err := json.Unmarshal(object, &rawValues); err != nil {
		return nil, err
	}
	for name, raw := range rawValues {
		value := rows.ParseJSONValue(raw)
		if value.Text == "" {
			value = rows.Value{Text: string(raw), JSON: true} // preserves null and ""
		}
		members = append(members, member{name, value})
	}
	return members, nil
}

// encodeMembers sorts members and encodes them as an object. Duplicate names get "_2" appended.
func encodeMembers(members []member) wire.Data {
	compareNames := func(a, b member) int { return cmp.Compare(a.name, b.name) }
	slices.SortStableFunc(members, compareNames)
	for i := 1; i < len(members); i++ {
		if members[i].name == members[i-1].name {
			members[i].name += "_2"
			slices.SortStableFunc(members[i:], compareNames)
		}
	}
	e := jsonenc.Encoder{Buffer: append(make([]byte, 0, 256), '{')}
	for _, m := range members {
		e.WriteSeparator()
		e.WriteString("", m.name)
		if m.JSON {
			e.WriteOptionalRaw(":", m.Text)
		} else {
			e.WriteString(":", m.Text)
		}
	}
	return append(e.Buffer, '}')
}

const maxCachedHours = 4096

// validatePlace applies the server's validation. A place is usable without hours and time_zone, so an invalid value of
// either is moved to data and recorded as a correction. Any other error skips the row.
func (p *rowParser) validatePlace(place *wire.PlaceItem) {
	for p.result.err == nil {
		body := place.PlaceBody
		body.Data = nil // checked by validateData
		if p.validHours[body.Hours] {
			body.Hours = ""
		}
		err := places.ValidatePlace(place.ID, &body)
		if err == nil {
			if len(p.validHours) < maxCachedHours {
				p.validHours[place.Hours] = true
			}
			return
		}
		field := problem.FieldOf(err)
		text := map[string]*string{"hours": &place.Hours, "time_zone": &place.TimeZone}[field]
		if text == nil {
			p.setError(err)
			return
		}
		members, _ := decodeMembers(place.Data) // fails only for a place without data
		place.Data, *text = encodeMembers(append(members, member{field, rows.Value{Text: *text}})), ""
		p.result.corrections = append(p.result.corrections, err)
		p.validateData(place.Data)
	}
}

package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/json/jsontext"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/internal/tool/importer/rows"
)

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// deriveContentID hashes fields and p.dataMembers, which it overwrites, into the id of a row that has none.
// These ids are stored: after any change to the hash input, the next import of a file would duplicate every row.
func (p *rowParser) deriveContentID(fields ...string) string {
	if len(p.foldedNames) > 1<<16 {
		clear(p.foldedNames)
	}
	var nonCanonicalNumbers []string
	hasNumber := false
	for i, m := range p.dataMembers {
		name, ok := p.foldedNames[m.name]
		if !ok {
			name = rows.FoldName(m.name)
			p.foldedNames[m.name] = name
		}
		text := p.canonicalizeValue(m.Value)
		p.dataMembers[i] = member{name, rows.Value{Text: text}}
		isNumber := !m.JSON && strings.Trim(text, "0123456789.-") == ""
		hasNumber = hasNumber || isNumber
		if isNumber && text != m.Text {
			nonCanonicalNumbers = append(nonCanonicalNumbers, name+"="+m.Text)
		}
	}
	slices.SortFunc(p.dataMembers, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.Text, b.Text))
	})

	p.hashInput = p.hashInput[:0]
	appendText := func(text string) {
		text = norm.NFC.String(text)
		p.hashInput = append(binary.AppendUvarint(p.hashInput, uint64(len(text))), text...)
	}
	for _, text := range fields {
		appendText(text)
	}
	for _, m := range p.dataMembers {
		appendText(m.name)
		appendText(m.Text)
	}
	sum := sha256.Sum256(p.hashInput)
	if hasNumber {
		// A spreadsheet saves 1.10 as 1.1, so in separate files both get the same id. If one file has both in otherwise
		// equal rows, they are distinct values, and the format that comes second is hashed too.
		slices.Sort(nonCanonicalNumbers)
		formats := strings.Join(nonCanonicalNumbers, "\x00")
		rowHash, checksum := binary.LittleEndian.Uint64(sum[:]), crc32.ChecksumIEEE([]byte(formats))
		if firstChecksum, ok := p.numberFormats[rowHash]; !ok {
			p.numberFormats[rowHash] = checksum
		} else if firstChecksum != checksum {
			appendText(formats)
			sum = sha256.Sum256(p.hashInput)
		}
	}
	return idEncoding.EncodeToString(sum[:])[:20]
}

// canonicalizeValue normalizes what differs between file formats: numbers, dates, booleans and the order of JSON keys.
func (p *rowParser) canonicalizeValue(value rows.Value) string {
	text := value.Text
	switch {
	case value.IsComposite():
		raw := jsontext.Value(text)
		_ = raw.Format(jsontext.ReorderRawObjects(true))
		return string(raw)
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return strings.ToLower(text)
	case len(text) > 40:
		return text
	}
	if number, err := cell.NormalizeNumber(text, cell.Point); err == nil { // parseData has replaced decimal commas
		return number
	}
	if cell.MayBeDate(text) {
		if t, err := cell.ParseTime(text, p.dataDateOrder, time.UTC); err == nil {
			return t.UTC().Format(time.RFC3339Nano)
		}
	}
	return text
}

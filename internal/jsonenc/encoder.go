// Package jsonenc writes the JSON of responses that are too frequent for reflection, and the envelope of every page.
package jsonenc

import (
	"encoding/json/jsontext"
	"strconv"
)

// Encoder appends JSON to Buffer. It does not check the syntax: each caller has a test that decodes its output into
// the wire type. A prefix parameter is literal JSON that precedes the value, such as `,"name":`.
type Encoder struct {
	Buffer []byte
}

// WriteRaw appends literal JSON.
func (e *Encoder) WriteRaw(text string) { e.Buffer = append(e.Buffer, text...) }

// WriteRawBytes appends literal JSON.
func (e *Encoder) WriteRawBytes(text []byte) { e.Buffer = append(e.Buffer, text...) }

// WriteSeparator appends the comma before an array element or object member, unless it is the first.
func (e *Encoder) WriteSeparator() {
	if last := e.Buffer[len(e.Buffer)-1]; last != '[' && last != '{' {
		e.Buffer = append(e.Buffer, ',')
	}
}

// WriteString appends prefix and the quoted value. Invalid UTF-8 becomes U+FFFD.
func (e *Encoder) WriteString(prefix, value string) {
	e.Buffer, _ = jsontext.AppendQuote(append(e.Buffer, prefix...), value)
}

// WriteStringBytes is WriteString for a value in a byte slice.
func (e *Encoder) WriteStringBytes(prefix string, value []byte) {
	e.Buffer, _ = jsontext.AppendQuote(append(e.Buffer, prefix...), value)
}

// WriteOptionalString is WriteString, but appends nothing if value is empty.
func (e *Encoder) WriteOptionalString(prefix, value string) {
	if value != "" {
		e.WriteString(prefix, value)
	}
}

// WriteOptionalRaw appends prefix and value, which is JSON. It appends nothing if value is empty.
func (e *Encoder) WriteOptionalRaw(prefix, value string) {
	if value != "" {
		e.Buffer = append(append(e.Buffer, prefix...), value...)
	}
}

// WriteInt appends prefix and value.
func (e *Encoder) WriteInt(prefix string, value int64) {
	e.Buffer = strconv.AppendInt(append(e.Buffer, prefix...), value, 10)
}

// WriteFloat appends prefix and the shortest exact form of a finite value. format is that of strconv.AppendFloat.
func (e *Encoder) WriteFloat(prefix string, value float64, format byte) {
	e.Buffer = strconv.AppendFloat(append(e.Buffer, prefix...), value, format, -1, 64)
}

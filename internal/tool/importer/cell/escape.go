// Package cell parses the numbers, times and text of table cells, in the formats that people and spreadsheets write.
package cell

import (
	"encoding/json/jsontext"
	"strings"
)

const formulaPrefixes = "=+-@"

// Escape returns text as a CSV cell that a spreadsheet does not evaluate as a formula. Unescape restores it exactly.
func Escape(text string) string {
	switch {
	case text == "":
		return ""
	case text != strings.TrimSpace(text) || strings.Contains(text, "\r") || Unescape(text) != text:
		// CSV readers trim cells and normalize line endings, so such text is written as a JSON string.
		quoted, _ := jsontext.AppendQuote([]byte("'"), text)
		return string(quoted)
	case strings.IndexByte(formulaPrefixes, text[0]) >= 0:
		return "'" + text
	}
	return text
}

// Unescape reverses Escape.
func Unescape(text string) string {
	if len(text) < 2 || text[0] != '\'' {
		return text
	}
	if strings.IndexByte(formulaPrefixes, text[1]) >= 0 {
		return text[1:]
	}
	if unquoted, err := jsontext.AppendUnquote(nil, text[1:]); err == nil {
		return string(unquoted)
	}
	return text
}

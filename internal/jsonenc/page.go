package jsonenc

import "github.com/throng/throng/internal/cursor"

// BeginItems starts the items of a page, inside an object that the caller has opened and later closes:
//
//	e.WriteRaw("{")
//	e.BeginItems()
//	for ... { e.BeginItem(); ... }
//	e.EndItems(hasMore, kind, text, numbers...)
//	e.WriteRaw("}")
func (e *Encoder) BeginItems() {
	e.WriteSeparator()
	e.WriteRaw(`"items":[`)
}

// BeginItem precedes each item of a page.
func (e *Encoder) BeginItem() { e.WriteSeparator() }

// EndItems closes the items and writes the member next: the cursor of kind, text and numbers if hasMore, else null.
func (e *Encoder) EndItems(hasMore bool, kind, text string, numbers ...int64) {
	if hasMore {
		e.WriteCursor(`],"next":`, kind, text, numbers...)
	} else {
		e.WriteRaw(`],"next":null`)
	}
}

// WriteCursor appends prefix and the quoted result of cursor.Append.
func (e *Encoder) WriteCursor(prefix, kind, text string, numbers ...int64) {
	e.Buffer = append(cursor.Append(append(append(e.Buffer, prefix...), '"'), kind, text, numbers...), '"')
}

// Package cursor encodes and decodes opaque pagination cursors. A cursor contains all the state for the next page, so
// it works on any node. Its checksum covers the kind of list, so a truncated or mistyped cursor, or one from another
// list, is rejected.
package cursor

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/varint"
)

// ErrInvalid is the error for every rejected cursor.
var ErrInvalid = problem.InvalidField("cursor", "is not valid for this list; pass it unchanged, or omit it to start over")

// Append appends a cursor that contains text and numbers to dst. It needs no escaping in JSON or in a URL.
func Append(dst []byte, kind, text string, numbers ...int64) []byte {
	raw := slices.Grow(make([]byte, 0, 64), len(text)+6*len(numbers))
	raw = append(binary.AppendUvarint(raw, uint64(len(text))), text...)
	for _, n := range numbers {
		raw = binary.AppendVarint(raw, n)
	}
	raw = binary.LittleEndian.AppendUint32(raw, computeChecksum(kind, raw))
	return base64.RawURLEncoding.AppendEncode(dst, raw)
}

// Encode returns a cursor as a pointer, which is the type of a page's Next field.
func Encode(kind, text string, numbers ...int64) *string {
	return new(string(Append(nil, kind, text, numbers...)))
}

// Parse returns the contents of a cursor of the given kind.
func Parse(cursor, kind string) (text string, numbers []int64, err error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	end := len(raw) - 4
	if err != nil || end < 1 || binary.LittleEndian.Uint32(raw[end:]) != computeChecksum(kind, raw[:end]) {
		return "", nil, ErrInvalid
	}
	reader := varint.NewReader(raw[:end])
	text = string(reader.ReadBytes(reader.ReadUint()))
	for reader.Len() > 0 {
		numbers = append(numbers, reader.ReadInt())
	}
	if reader.Failed() {
		return "", nil, ErrInvalid
	}
	return text, numbers, nil
}

// Decode is Parse for exactly len(targets) numbers. An empty cursor does not change the targets, so initialize them to
// the start of the list.
func Decode(cursor, kind string, targets ...*int64) (text string, err error) {
	if cursor == "" {
		return "", nil
	}
	text, numbers, err := Parse(cursor, kind)
	// A client can construct a cursor, and text may be sent to PostgreSQL, which accepts only UTF-8 without NUL.
	if err != nil || len(numbers) != len(targets) || !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return "", ErrInvalid
	}
	for i, n := range numbers {
		*targets[i] = n
	}
	return text, nil
}

// SplitPage truncates items, which were read with limit+1, to limit. If there were more, next is the result of
// encodeCursor for the last item of the page.
func SplitPage[T any](items []T, limit int, encodeCursor func(last T) *string) (page []T, next *string) {
	if len(items) <= limit {
		return items, nil
	}
	return items[:limit], encodeCursor(items[limit-1])
}

// computeChecksum is FNV-1a over four bytes at a time. Package hash/fnv would make raw escape to the heap.
func computeChecksum(kind string, raw []byte) uint32 {
	const prime = 1099511628211
	sum := uint64(14695981039346656037)
	for i := range len(kind) {
		sum = (sum ^ uint64(kind[i])) * prime
	}
	for ; len(raw) >= 4; raw = raw[4:] {
		sum = (sum ^ uint64(binary.LittleEndian.Uint32(raw))) * prime
	}
	for _, b := range raw {
		sum = (sum ^ uint64(b)) * prime
	}
	return uint32(sum ^ sum>>32)
}

package varint

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
)

type record struct {
	signed   int64
	unsigned uint64
	text     string
	flags    uint8
	fixed    uint64
}

func (r record) encode() []byte {
	data := AppendPrefixed(binary.AppendUvarint(binary.AppendVarint(nil, r.signed), r.unsigned), r.text)
	return binary.LittleEndian.AppendUint64(append(data, r.flags), r.fixed)
}

func decodeRecord(r *Reader) record {
	return record{r.ReadInt(), r.ReadUint(), string(r.ReadPrefixed()), r.ReadUint8(), r.ReadUint64()}
}

func TestReaderDecodesWhatEncodingBinaryWroteAndFailsOnEveryPrefix(t *testing.T) {
	for _, expected := range []record{{}, {-1, 127, "a", 1, 1}, {64, 128, "é", 7, 1 << 40},
		{math.MinInt64, math.MaxUint64, "text", 255, math.MaxUint64}, {signed: math.MaxInt64}} {
		data := expected.encode()
		reader := NewReader(data)
		actual := decodeRecord(&reader)
		if actual != expected || reader.Failed() || reader.Len() != 0 {
			t.Errorf("expected %v, got %v with %d unread bytes", expected, actual, reader.Len())
		}
		for length := range data {
			reader = NewReader(data[:length])
			decodeRecord(&reader)
			if !reader.Failed() {
				t.Errorf("%v truncated to %d bytes: expected a failure", expected, length)
			}
		}
	}
}

func TestNegativeLengthFails(t *testing.T) {
	reader := NewReader(append(binary.AppendVarint(nil, -1), "text"...))
	actual := reader.ReadPrefixed()
	if actual != nil || !reader.Failed() {
		t.Errorf("expected a failure, got %q", actual)
	}
}

func TestReadUintAcceptsSameInputAsBinaryUvarint(t *testing.T) {
	for _, continuation := range []byte{0x80, 0x81, 0xff} {
		for continuationCount := range binary.MaxVarintLen64 + 2 {
			for lastByte := range 256 {
				data := append(bytes.Repeat([]byte{continuation}, continuationCount), byte(lastByte))
				expected, width := binary.Uvarint(data)
				reader := NewReader(data)
				actual := reader.ReadUint()
				if actual != expected || reader.Failed() != (width <= 0) || reader.Len() != 0 {
					t.Fatalf("%x: expected %d with width %d, got %d with %+v", data, expected, width, actual, reader)
				}
			}
		}
	}
}

// Package varint decodes the packed binary records that Throng stores: varints as encoding/binary writes them,
// fixed-width integers and length-prefixed bytes.
package varint

import "encoding/binary"

// AppendPrefixed appends the length of value as a signed varint, then value. Reader.ReadPrefixed decodes it.
func AppendPrefixed[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// Reader decodes a record from start to end. After a truncated or malformed value, Failed is true, Len is 0 and
// every read returns zero, so a caller can decode a whole record and check once.
type Reader struct {
	data []byte
	// offset advances in place of data, because storing a slice for each value needs a write barrier.
	offset int
	failed bool
}

// NewReader returns a Reader at the start of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.data) - r.offset }

// Failed reports whether any read has failed.
func (r *Reader) Failed() bool { return r.failed }

func (r *Reader) fail() { r.offset, r.failed = len(r.data), true }

// ReadUint decodes what binary.AppendUvarint wrote. It accepts the same input as binary.Uvarint, but does not call it,
// so that ReadUint and ReadInt stay within the inlining budget.
func (r *Reader) ReadUint() (value uint64) {
	for i, b := range r.data[r.offset:] {
		if i == binary.MaxVarintLen64-1 && b > 1 {
			break // more than 64 bits
		}
		value |= uint64(b&0x7f) << (7 * i & 63)
		if b < 0x80 {
			r.offset += i + 1
			return value
		}
	}
	r.fail()
	return 0
}

// ReadInt decodes what binary.AppendVarint wrote.
func (r *Reader) ReadInt() int64 {
	zigzag := r.ReadUint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// ReadBytes returns the next byteCount bytes, which alias the record.
func (r *Reader) ReadBytes(byteCount uint64) []byte {
	if byteCount > uint64(r.Len()) {
		r.fail()
		return nil
	}
	start := r.offset
	r.offset += int(byteCount)
	return r.data[start:r.offset]
}

// ReadPrefixed decodes what AppendPrefixed wrote. The result aliases the record.
func (r *Reader) ReadPrefixed() []byte { return r.ReadBytes(uint64(r.ReadInt())) }

// ReadUint8 decodes one byte.
func (r *Reader) ReadUint8() uint8 {
	data := r.ReadBytes(1)
	if r.failed {
		return 0
	}
	return data[0]
}

// ReadUint64 decodes what binary.LittleEndian.AppendUint64 wrote.
func (r *Reader) ReadUint64() uint64 {
	data := r.ReadBytes(8)
	if r.failed {
		return 0
	}
	return binary.LittleEndian.Uint64(data)
}

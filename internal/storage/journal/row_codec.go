package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/varint"
)

// rowCodec maps a Go type to columns. In its methods, row is a pointer to a value of that type.
type rowCodec []field

type field struct {
	column string
	index  []int // as in reflect.StructField; empty if the type is not a struct
	kind   reflect.Kind
}

func newRowCodec[T any](scalarColumn string) (codec rowCodec) {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return rowCodec{{column: scalarColumn, kind: getStoredKind(t)}}
	}
	for _, f := range reflect.VisibleFields(t) {
		if column, ok := f.Tag.Lookup("db"); ok {
			codec = append(codec, field{column: column, index: f.Index, kind: getStoredKind(f.Type)})
		}
	}
	return codec
}

func getStoredKind(t reflect.Type) reflect.Kind {
	zero, kind := reflect.Zero(t), t.Kind()
	switch {
	case zero.CanInt():
		return reflect.Int64
	case zero.CanUint():
		return reflect.Uint64
	case kind == reflect.Bool, kind == reflect.Float64, kind == reflect.String, t == reflect.TypeFor[[]byte]():
		return kind
	}
	panic(fmt.Sprintf("journal: unsupported column type %v", t))
}

func (f *field) getValue(row any) reflect.Value {
	value := reflect.ValueOf(row).Elem()
	for _, i := range f.index {
		value = value.Field(i)
	}
	return value
}

// getInteger returns a field that is stored as INTEGER.
func (f *field) getInteger(row any) int64 {
	value := f.getValue(row)
	switch {
	case f.kind == reflect.Int64:
		return value.Int()
	case f.kind == reflect.Uint64:
		return int64(value.Uint())
	case value.Bool():
		return 1
	}
	return 0
}

func (c rowCodec) getColumnNames() []string {
	return makeSlice(len(c), func(i int) string { return c[i].column })
}

func computeColumnChecksum(key, value rowCodec) uint64 {
	hash := crc32.NewIEEE()
	for _, f := range slices.Concat(key, rowCodec{{}}, value) { // the empty field marks the end of the key
		fmt.Fprintln(hash, f.column, f.kind)
	}
	return uint64(hash.Sum32())
}

func (c rowCodec) scanRow(row any, r database.Row, firstColumn int) {
	for i := range c {
		value, column := c[i].getValue(row), firstColumn+i
		switch c[i].kind {
		case reflect.Int64:
			value.SetInt(r.Int(column))
		case reflect.Uint64:
			value.SetUint(uint64(r.Int(column)))
		case reflect.Bool:
			value.SetBool(r.Int(column) != 0)
		case reflect.Float64:
			value.SetFloat(r.Float(column))
		case reflect.String:
			value.SetString(r.Text(column))
		default:
			value.SetBytes(r.Bytes(column))
		}
	}
}

func (c rowCodec) toColumns(rowCount int, getRow func(int) any) []database.Column {
	columns := make([]database.Column, len(c))
	for index := range c {
		f := &c[index]
		switch f.kind {
		case reflect.Float64:
			columns[index] = makeSlice(rowCount, func(i int) float64 { return f.getValue(getRow(i)).Float() })
		case reflect.String:
			columns[index] = makeSlice(rowCount, func(i int) string { return f.getValue(getRow(i)).String() })
		case reflect.Slice:
			columns[index] = makeSlice(rowCount, func(i int) []byte {
				blob := f.getValue(getRow(i)).Bytes()
				if blob == nil {
					return []byte{} // nil would be stored as NULL
				}
				return blob
			})
		default:
			columns[index] = makeSlice(rowCount, func(i int) int64 { return f.getInteger(getRow(i)) })
		}
	}
	return columns
}

func makeSlice[T any](length int, getItem func(int) T) []T {
	items := make([]T, length)
	for i := range items {
		items[i] = getItem(i)
	}
	return items
}

func (c rowCodec) weighRow(row any) int {
	sizeBytes := int(reflect.TypeOf(row).Elem().Size())
	for i := range c {
		if c[i].kind == reflect.String || c[i].kind == reflect.Slice {
			sizeBytes += c[i].getValue(row).Len()
		}
	}
	return sizeBytes
}

// appendRow encodes row for a journal entry.
func (c rowCodec) appendRow(data []byte, row any) []byte {
	for i := range c {
		f := &c[i]
		switch f.kind {
		case reflect.Float64:
			data = binary.AppendVarint(data, int64(math.Float64bits(f.getValue(row).Float())))
		case reflect.String:
			data = varint.AppendPrefixed(data, f.getValue(row).String())
		case reflect.Slice:
			data = varint.AppendPrefixed(data, f.getValue(row).Bytes())
		default:
			data = binary.AppendVarint(data, f.getInteger(row))
		}
	}
	return data
}

// rowDecoder decodes what appendRow wrote. It is a database.Row whose columns must be read in order.
type rowDecoder struct{ varint.Reader }

func (d *rowDecoder) Int(int) int64     { return d.ReadInt() }
func (d *rowDecoder) Float(int) float64 { return math.Float64frombits(uint64(d.ReadInt())) }
func (d *rowDecoder) Text(int) string   { return string(d.ReadPrefixed()) }
func (d *rowDecoder) Bytes(int) []byte  { return bytes.Clone(d.ReadPrefixed()) }
func (d *rowDecoder) InputIndex() int   { return 0 }

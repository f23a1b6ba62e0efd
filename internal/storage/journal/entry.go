package journal

import (
	"encoding/binary"
	"slices"

	"github.com/throng/throng/internal/varint"
)

// An encoded entry is entryFormat, the writer's schema version, and a section for each changed table:
//
//	section: table name, byte length of the body, body
//	body:    column checksum, change count, changes; empty if the writer does not observe the table
//	change:  flags, key, row before, row after
//
// A node skips the tables that it does not observe. It reloads its caches if it cannot apply an entry exactly: the
// format differs, the writer's schema version is lower than its own, or a table that it observes has other columns or
// an empty body.
const (
	entryFormat = 2
	hasBefore   = 1
	hasAfter    = 2
)

// changeSet is the part of an entry that belongs to one table.
type changeSet interface {
	applyChanges()
	appendEncoded([]byte) []byte
}

type anyTable interface {
	decodeChanges(body []byte, setsByIndex []changeSet) (ok bool)
}

type tableChanges[K comparable, V any] struct {
	table   *Table[K, V]
	changes []rowChange[K, V]
}

type rowChange[K comparable, V any] struct {
	key           K
	before, after *V
}

func (c *tableChanges[K, V]) applyChanges() {
	t := c.table
	for _, change := range c.changes {
		switch t.cachePolicy {
		case CacheOnReadWrite:
			t.cache.Set(change.key, change.after)
		case CacheOnRead:
			t.cache.Update(change.key, func(*V) *V { return change.after })
		case CacheNone:
		}
		for _, fn := range t.onApply {
			fn(change.key, change.before, change.after)
		}
	}
}

func (j *Journal) encodeEntry(sets []changeSet) []byte {
	data := binary.AppendVarint([]byte{entryFormat}, j.config.SchemaVersion)
	for _, set := range sets {
		data = set.appendEncoded(data)
	}
	return data
}

func (c *tableChanges[K, V]) appendEncoded(data []byte) []byte {
	t := c.table
	// The body length has a fixed width, so that it can be set after the body is appended.
	data = binary.LittleEndian.AppendUint64(varint.AppendPrefixed(data, t.schema.Name), 0)
	if !t.isObserved() {
		return data
	}
	bodyOffset := len(data)
	data = binary.AppendUvarint(binary.AppendUvarint(data, t.columnChecksum), uint64(len(c.changes)))
	for i := range c.changes {
		change := &c.changes[i]
		var flags int64
		if change.before != nil {
			flags |= hasBefore
		}
		if change.after != nil {
			flags |= hasAfter
		}
		data = t.keyCodec.appendRow(binary.AppendVarint(data, flags), &change.key)
		if change.before != nil {
			data = t.valueCodec.appendRow(data, change.before)
		}
		if change.after != nil {
			data = t.valueCodec.appendRow(data, change.after)
		}
	}
	binary.LittleEndian.PutUint64(data[bodyOffset-8:], uint64(len(data)-bodyOffset))
	return data
}

// decodeEntry returns the changes of the observed tables, in this node's declaration order.
func (j *Journal) decodeEntry(data []byte) (sets []changeSet, ok bool) {
	reader := varint.NewReader(data)
	if reader.ReadUint8() != entryFormat || reader.ReadInt() < j.config.SchemaVersion {
		return nil, false
	}
	sets = make([]changeSet, len(j.tables))
	for reader.Len() > 0 {
		name := reader.ReadPrefixed()
		body := reader.ReadBytes(reader.ReadUint64())
		if table, ok := j.tables[string(name)]; ok && !table.decodeChanges(body, sets) {
			return nil, false
		}
	}
	return slices.DeleteFunc(sets, func(set changeSet) bool { return set == nil }), !reader.Failed()
}

func (t *Table[K, V]) decodeChanges(body []byte, setsByIndex []changeSet) (ok bool) {
	if !t.isObserved() {
		return true
	}
	d := &rowDecoder{varint.NewReader(body)}
	checksum, changeCount := d.ReadUint(), d.ReadUint()
	if checksum != t.columnChecksum || changeCount > uint64(d.Len()) {
		return false
	}
	set := &tableChanges[K, V]{table: t, changes: make([]rowChange[K, V], changeCount)}
	for i := range set.changes {
		change, flags := &set.changes[i], d.ReadInt()
		t.keyCodec.scanRow(&change.key, d, 0)
		if flags&hasBefore != 0 {
			change.before = t.scanValue(d)
		}
		if flags&hasAfter != 0 {
			change.after = t.scanValue(d)
		}
	}
	setsByIndex[t.index] = set
	return !d.Failed() && d.Len() == 0
}

package counterstore

import (
	"bytes"

	"github.com/throng/throng/internal/domain/rankings/decay"
)

// A key is the day (4 characters), the group, separator, the item, separator and the kind's slot (1 character). Ids
// have no control characters, so keys sort by these fields on both databases, and a group's keys for a day are adjacent.
const (
	dayPrefixBytes = 4
	separator      = "\x01"
	// allGroups is the group that stores the sum of all named groups. A whole ranking is allGroups plus the group "".
	allGroups = "\x02"
	// maxKey sorts after every key.
	maxKey = "\x7f"
)

var allGroupsBytes = []byte(allGroups)

// Day is a day number from 1 to MaxDay, or AllTime.
type Day int32

// The range of Day.
const (
	AllTime Day = 0 // the day under which totals are stored
	MaxDay  Day = 1<<24 - 1
)

// Amount is the value of a counter, or a delta to it.
type Amount struct {
	Count        int64
	DecayedCount float64
}

func (a Amount) add(b Amount) Amount {
	return Amount{a.Count + b.Count, decay.Add(a.DecayedCount, b.DecayedCount)}
}

// Cell is the decoded key of a counter. A scan reuses it, so it is valid only until the next cell.
type Cell struct {
	Day         Day
	Slot        int // index of the event kind
	Group, Item []byte
}

func appendDay(key []byte, d Day) []byte {
	return append(key, '0'+byte(d>>18), '0'+byte(d>>12&63), '0'+byte(d>>6&63), '0'+byte(d&63))
}

func encodeDay(d Day) string { return string(appendDay(nil, d)) }

func decodeDay[T string | []byte](key T) Day {
	return Day(key[0]-'0')<<18 | Day(key[1]-'0')<<12 | Day(key[2]-'0')<<6 | Day(key[3]-'0')
}

func appendKey[T string | []byte](key []byte, d Day, group, item T, slot int) []byte {
	key = append(append(appendDay(key, d), group...), separator[0])
	return append(append(key, item...), separator[0], '0'+byte(slot))
}

// AppendKey appends the encoded key of c.
func (c *Cell) AppendKey(key []byte) []byte { return appendKey(key, c.Day, c.Group, c.Item, c.Slot) }

func (c *Cell) decodeKey(key []byte) {
	groupEnd := dayPrefixBytes + bytes.IndexByte(key[dayPrefixBytes:], separator[0])
	c.Day, c.Slot = decodeDay(key), int(key[len(key)-1]-'0')
	c.Group, c.Item = key[dayPrefixBytes:groupEnd], key[groupEnd+1:len(key)-2]
}

// hasItemSuffix reports whether the item of key ends with suffix, without decoding key.
func hasItemSuffix(key []byte, suffix string) bool {
	end := len(key) - 2
	return end >= len(suffix) && string(key[end-len(suffix):end]) == suffix
}

// trimSlot returns the key prefix that all kinds of an item share. A page never ends between them.
func trimSlot(key []byte) []byte { return key[:len(key)-1] }

// expandDelta visits the counters that a pending delta adds to: those of its day and of AllTime, in its group and,
// unless that is "", in allGroups. Only AllTime has a decayed count. It modifies c.
func (c *Cell) expandDelta(delta Amount, visit func(*Cell, Amount)) {
	day := c.Day
	for {
		c.Day = day
		visit(c, Amount{Count: delta.Count})
		c.Day = AllTime
		visit(c, delta)
		if len(c.Group) == 0 || string(c.Group) == allGroups {
			return
		}
		c.Group = allGroupsBytes
	}
}

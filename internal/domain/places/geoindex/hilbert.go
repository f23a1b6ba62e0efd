package geoindex

// sortKey orders entries along a Hilbert curve, so that nearby points tend to share a subtree.
type sortKey struct {
	hilbertIndex uint64
	number       int64
}

func (e Entry) toSortKey() sortKey { return sortKey{e.toHilbertIndex(), e.Number} }

func (k sortKey) less(other sortKey) bool {
	return k.hilbertIndex < other.hilbertIndex || k.hilbertIndex == other.hilbertIndex && k.number < other.number
}

// hilbertTable computes 4 levels of the curve in one lookup. It maps an orientation (2 bits) and 4 bits of each
// coordinate to the next orientation and 8 bits of the Hilbert index.
var hilbertTable = func() (table [4 << 8]uint16) {
	for i := range table {
		swapped, flipped, index := i>>8&1, i>>9, 0
		for level := 3; level >= 0; level-- {
			x, y := i>>(4+level)&1^flipped, i>>level&1^flipped
			if swapped == 1 {
				x, y = y, x
			}
			index = index<<2 | (3*x ^ y)
			if y == 0 {
				swapped, flipped = swapped^1, flipped^x
			}
		}
		table[i] = uint16(flipped<<9 | swapped<<8 | index)
	}
	return table
}()

func (p Point) toHilbertIndex() (index uint64) {
	x, y := uint32(p.Lon)+degrees180, uint32(p.Lat)+degrees90
	var state uint32
	for range 8 {
		state = uint32(hilbertTable[state&0x300|x>>28<<4|y>>28])
		index, x, y = index<<8|uint64(state&0xff), x<<4, y<<4
	}
	return index
}

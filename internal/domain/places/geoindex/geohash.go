package geoindex

import "strings"

const (
	geohashAlphabet    = "0123456789bcdefghjkmnpqrstuvwxyz"
	uppercaseAlphabet  = "0123456789BCDEFGHJKMNPQRSTUVWXYZ"
	geohashLength      = 12
	geohashBitsPerAxis = geohashLength * 5 / 2
)

// AppendGeohash appends the 12-character geohash of p.
func (p Point) AppendGeohash(dst []byte) []byte {
	toCell := func(units int32, span int64) uint64 {
		return uint64(min((int64(units)+span/2)<<geohashBitsPerAxis/span, 1<<geohashBitsPerAxis-1))
	}
	mortonCode := spreadBits(toCell(p.Lon, degrees360))<<1 | spreadBits(toCell(p.Lat, degrees180))
	for shift := 2*geohashBitsPerAxis - 5; shift >= 0; shift -= 5 {
		dst = append(dst, geohashAlphabet[mortonCode>>shift&31])
	}
	return dst
}

// spreadBits moves bit i of a 32-bit value to bit 2i.
func spreadBits(x uint64) uint64 {
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	x = (x | x<<2) & 0x3333333333333333
	return (x | x<<1) & 0x5555555555555555
}

// DecodeGeohash returns the box of the points whose geohash starts with prefix. ok is false for an invalid prefix.
func DecodeGeohash(prefix string) (box Box, ok bool) {
	if prefix == "" || len(prefix) > geohashLength {
		return nil, false
	}
	var cells [2]int64 // longitude, latitude
	for i, character := range prefix {
		digit := strings.IndexRune(geohashAlphabet+uppercaseAlphabet, character) % len(geohashAlphabet)
		if digit < 0 {
			return nil, false
		}
		for bit := range 5 {
			axis := (i + bit) % 2
			cells[axis] = cells[axis]<<1 | int64(digit>>(4-bit)&1)
		}
	}
	west, east := getCellEdges(cells[0], 1<<((5*len(prefix)+1)/2), degrees360)
	south, north := getCellEdges(cells[1], 1<<(5*len(prefix)/2), degrees180)
	return Box{{south, north, west, east}}, true
}

// getCellEdges returns the inclusive coordinate range of a cell. Only the last cell includes its upper edge.
func getCellEdges(cell, cellCount, span int64) (first, last int32) {
	getStart := func(cell int64) int32 { return int32((cell*span+cellCount-1)/cellCount - span/2) }
	if cell+1 < cellCount {
		return getStart(cell), getStart(cell+1) - 1
	}
	return getStart(cell), getStart(cell + 1)
}

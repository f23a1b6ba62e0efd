package places

import "bytes"

// encodedPlace is the immutable output of writePlaceMembers.
type encodedPlace struct {
	number  int64
	placeID string
	members []byte
}

// encodedHeaderBytes is the size of the struct encodedPlace.
const encodedHeaderBytes = 48

func newEncodedPlace(id string, row *placeRow) *encodedPlace {
	e := acquireEncoder()
	defer encoderPool.Put(e)
	writePlaceMembers(e, id, row)
	return &encodedPlace{number: row.Number, placeID: id, members: bytes.Clone(e.Buffer)}
}

func (p *encodedPlace) sizeBytes() int { return encodedHeaderBytes + len(p.placeID) + len(p.members) }

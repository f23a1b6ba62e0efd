package places

import (
	"math"
	"strings"
	"sync"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/domain/places/hours"
	"github.com/throng/throng/internal/jsonenc"
)

func beginPage(dst []byte) jsonenc.Encoder {
	e := jsonenc.Encoder{Buffer: append(dst, '{')}
	e.BeginItems()
	return e
}

func endPage(e *jsonenc.Encoder, hasMore bool, cursorKind, cursorText string, cursorNumbers ...int64) []byte {
	e.EndItems(hasMore, cursorKind, cursorText, cursorNumbers...)
	return append(e.Buffer, '}')
}

// encodePlace returns the JSON of a wire.Place.
func encodePlace(id string, row *placeRow) []byte {
	var e jsonenc.Encoder
	writePlaceMembers(&e, id, row)
	return append(e.Buffer, '}')
}

// writePlaceMembers writes a wire.Place without the closing brace, so that a search can add members.
func writePlaceMembers(e *jsonenc.Encoder, id string, row *placeRow) {
	lat, lon := row.point().ToDegrees()
	e.WriteString(`{"id":`, id)
	e.WriteOptionalString(`,"name":`, row.Name)
	e.WriteFloat(`,"lat":`, lat, 'f')
	e.WriteFloat(`,"lon":`, lon, 'f')
	e.WriteRaw(`,"geohash":"`)
	e.Buffer = append(row.point().AppendGeohash(e.Buffer), '"')
	if row.Categories != "" {
		e.WriteRaw(`,"categories":[`)
		for category := range strings.SplitSeq(row.Categories, categorySeparator) {
			e.WriteSeparator()
			e.WriteString("", category)
		}
		e.WriteRaw("]")
	}
	e.WriteOptionalString(`,"hours":`, row.Hours)
	e.WriteOptionalString(`,"time_zone":`, row.TimeZone)
	e.WriteOptionalString(`,"holidays":`, row.Holidays)
	e.WriteOptionalRaw(`,"data":`, row.Data)
}

// writeDistance writes meters with two decimals, which is faster in integers than with WriteFloat.
func writeDistance(e *jsonenc.Encoder, distance geoindex.DistanceKey) {
	centimeters := uint64(math.Floor(distance.Meters()*100 + 0.5))
	e.WriteInt(`,"distance":`, int64(centimeters/100))
	e.Buffer = append(e.Buffer, '.', '0'+byte(centimeters/10%10), '0'+byte(centimeters%10))
}

func writeScore(e *jsonenc.Encoder, score float64) {
	format := byte('f')
	if score != 0 && math.Abs(score) < 1e-6 {
		format = 'e' // a trending score decays indefinitely, and would need hundreds of digits
	}
	e.WriteFloat(`,"score":`, score, format)
}

// foundPlaceSuffixes has the last member and the closing brace of a wire.FoundPlace, by hours.State.
var foundPlaceSuffixes = [...]string{
	hours.Unknown: `,"open":null}`, hours.Closed: `,"open":false}`, hours.Open: `,"open":true}`,
}

// encoderPool holds scratch buffers, which would otherwise escape to the heap through jsonenc.Encoder.
var encoderPool = sync.Pool{New: func() any { return new(jsonenc.Encoder) }}

func acquireEncoder() *jsonenc.Encoder {
	e := encoderPool.Get().(*jsonenc.Encoder)
	e.Buffer = e.Buffer[:0]
	return e
}

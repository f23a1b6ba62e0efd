package drops

import (
	"encoding/binary"
	"fmt"

	"github.com/throng/throng/internal/varint"
)

const maxChangesPerRow = 128

// An encoded change is a header byte, the drop's serial and id if hasDropFlag is set, four varints and the reference.
const (
	stateMask   = 7
	hasCodeFlag = 8
	hasDropFlag = 16 // the drop differs from the previous change's
)

// claimChange is a claim after a state change. User, CreatedAt and Secret are stored only in the claim's row.
type claimChange struct {
	key     claimKey
	dropID  string
	claim   claimRow
	ahead   int64
	hasCode bool // set by decodeChanges
}

// changeWriter is the changesRow that a transaction is filling.
type changeWriter struct {
	timestamp      int64
	encoded        []byte
	count          int
	lastDropSerial int64
}

func (t *dropTransaction) appendChange(change claimChange) {
	w := &t.batch.changes
	if w.count%maxChangesPerRow == 0 {
		*w = changeWriter{timestamp: change.claim.UpdatedAt, encoded: make([]byte, 0, cap(w.encoded))}
	}
	header := byte(change.claim.State)
	if change.claim.Secret != 0 {
		header |= hasCodeFlag
	}
	if change.key.DropSerial == w.lastDropSerial {
		w.encoded = append(w.encoded, header)
	} else {
		w.encoded = binary.AppendVarint(append(w.encoded, header|hasDropFlag), change.key.DropSerial)
		w.encoded = varint.AppendPrefixed(w.encoded, change.dropID)
	}
	for _, n := range [...]int64{change.key.Position, change.claim.UpdatedAt - w.timestamp, change.claim.ExpiresAt, change.ahead} {
		w.encoded = binary.AppendVarint(w.encoded, n)
	}
	w.encoded = varint.AppendPrefixed(w.encoded, change.claim.Reference)
	w.count, w.lastDropSerial = w.count+1, change.key.DropSerial
	t.d.changes.Insert(t.tx, w.timestamp, &changesRow{w.encoded})
}

func decodeChanges(timestamp int64, encoded []byte) (changes []claimChange, _ error) {
	r := varint.NewReader(encoded)
	var change claimChange // carries the drop over to the next change
	for r.Len() > 0 {
		header := r.ReadUint8()
		if header&hasDropFlag != 0 {
			change.key.DropSerial, change.dropID = r.ReadInt(), string(r.ReadPrefixed())
		}
		change.claim.State, change.hasCode = claimState(header&stateMask), header&hasCodeFlag != 0
		change.key.Position, change.claim.UpdatedAt = r.ReadInt(), timestamp+r.ReadInt()
		change.claim.ExpiresAt, change.ahead, change.claim.Reference = r.ReadInt(), r.ReadInt(), string(r.ReadPrefixed())
		changes = append(changes, change)
	}
	if r.Failed() {
		return nil, fmt.Errorf("row %d of drops_changes is malformed", timestamp)
	}
	return changes, nil
}

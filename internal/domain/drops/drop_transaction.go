package drops

import (
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// A hold starts at its claim's UpdatedAt, which leads the clock after the clock steps back. This bounds that lead.
const maxTimestampLeadMicros = 1_000_000

// batchState is shared by the commands of one transaction.
type batchState struct {
	drops   map[string]*dropTransaction
	dueWork int64 // the sum of dueWork over all drops
	changes changeWriter
}

// dropTransaction is one drop inside a write transaction. Every change of a claim's state goes through setClaimState.
type dropTransaction struct {
	dropRow
	d     *Drops
	tx    *journal.Tx
	batch *batchState
	id    string
	now   int64

	filter             journal.Lookup[claimantFilter]
	newPositions       map[string]int64 // by user: this transaction's claims, which filter and latestPositions lack
	waitlist           *waitlistBitmap  // nil until countWaitingBefore needs it
	enqueued, dequeued waitlistBitmap   // changes that waitlist lacks

	dueWork        int64        // rows that processDueClaims has handled
	waitlistHead   []claimEntry // read ahead by dequeueWaitingClaim
	readAheadCount int64
}

// openDrop returns the drop after processDueClaims, or nil if it does not exist.
func (d *Drops) openDrop(tx *journal.Tx, id string) *dropTransaction {
	batch := tx.GetBatchState[batchState]()
	drop := batch.drops[id]
	if drop == nil {
		row := d.drops.Get(tx, id)
		if row == nil {
			return nil
		}
		drop = &dropTransaction{dropRow: *row, d: d, tx: tx, batch: batch, id: id, now: tx.Now()}
		drop.filter, drop.newPositions = d.claimantFilters.Peek(row.Serial), map[string]int64{}
		if batch.drops == nil {
			batch.drops = map[string]*dropTransaction{}
		}
		batch.drops[id] = drop
	}
	drop.processDueClaims()
	return drop
}

// openCurrentDrop is openDrop for a command that requires the drop to exist and to have no overdue claims.
func (d *Drops) openCurrentDrop(tx *journal.Tx, id string) (*dropTransaction, error) {
	drop := d.openDrop(tx, id)
	switch {
	case drop == nil:
		return nil, errDropNotFound
	case drop.hasOverdueClaims(drop.now):
		return nil, errExpirationBacklog
	}
	return drop, nil
}

func (t *dropTransaction) saveDrop() { t.d.drops.Put(t.tx, t.id, new(t.dropRow)) }

func (t *dropTransaction) getClaim(position int64) claimEntry {
	key := claimKey{t.Serial, position}
	return claimEntry{Key: key, Value: t.d.claims.Get(t.tx, key)}
}

func (t *dropTransaction) getLatestClaim(user string) (entry claimEntry) {
	if position, ok := t.newPositions[user]; ok {
		entry = t.getClaim(position)
	} else {
		entry = t.d.getStoredLatestClaim(t.tx, t.filter, claimantKey{user, t.Serial})
	}
	if entry.Value != nil && entry.Value.User != user { // EraseUser ran earlier in this transaction
		return claimEntry{}
	}
	return entry
}

// getStoredLatestClaim ignores claims inserted by tx. Called from PrefetchRows, it only requests the rows.
func (d *Drops) getStoredLatestClaim(tx *journal.Tx, filter journal.Lookup[claimantFilter], claimant claimantKey) claimEntry {
	if !mayHaveClaimed(filter, claimant.User) {
		return claimEntry{}
	}
	latest := d.latestPositions.Get(tx, claimant)
	if latest == nil {
		return claimEntry{}
	}
	key := claimKey{claimant.DropSerial, latest.Position}
	return claimEntry{Key: key, Value: d.claims.Get(tx, key)}
}

// insertClaim adds a claim at the next position. It supersedes previous, the user's latest claim, if there is one.
func (t *dropTransaction) insertClaim(user string, state claimState, previous claimEntry) claimEntry {
	if previous.Value != nil {
		superseded := *previous.Value
		superseded.Superseded = superseded.CreatedAt
		t.d.claims.Put(t.tx, previous.Key, &superseded)
	}
	t.LastPosition++
	t.newPositions[user] = t.LastPosition
	key, claim := claimKey{t.Serial, t.LastPosition}, &claimRow{User: user}
	t.d.claims.Insert(t.tx, key, claim)
	return t.setClaimState(key, claim, state)
}

// updateClaim replaces entry with claim, a copy in which the caller may have changed fields, in a new state.
func (t *dropTransaction) updateClaim(entry claimEntry, claim claimRow, state claimState) claimEntry {
	if entry.Value.State == stateWaiting {
		t.dequeued.add(entry.Key.Position)
	}
	t.adjustCounts(entry.Value.State, -1)
	t.d.claims.Put(t.tx, entry.Key, &claim)
	return t.setClaimState(entry.Key, &claim, state)
}

// setClaimState completes a row that the caller has just buffered, and updates the drop's counts and the change log.
func (t *dropTransaction) setClaimState(key claimKey, claim *claimRow, state claimState) claimEntry {
	claim.State, claim.UpdatedAt = state, t.tx.NextTimestamp()
	if claim.CreatedAt == 0 {
		claim.CreatedAt = claim.UpdatedAt
	}
	switch state {
	case stateWaiting:
		t.enqueued.add(key.Position)
	case stateHeld:
		t.startHold(key.Position, claim)
	case stateRedeemed, stateReleased:
		claim.ExpiresAt = 0
	}
	// Evaluating at minTimestamp applies RedeemUntil to ExpiresAt and leaves State unchanged.
	t.appendChange(claimChange{key: key, dropID: t.id, claim: t.evaluateClaim(*claim, minTimestamp), ahead: t.Waiting})
	t.adjustCounts(state, 1)
	if t.heldCount() == 0 {
		t.NextExpiry = maxTimestamp
	}
	t.saveDrop()
	return claimEntry{Key: key, Value: claim}
}

func (t *dropTransaction) adjustCounts(state claimState, delta int64) {
	switch state {
	case stateWaiting:
		t.Waiting += delta
	case stateHeld:
		t.Claimed += delta
	case stateRedeemed:
		t.Claimed += delta
		t.Redeemed += delta
	}
}

func (t *dropTransaction) startHold(position int64, claim *claimRow) {
	if claim.Secret == 0 {
		claim.Secret = newSecret()
	}
	if t.HoldSeconds > 0 {
		claim.ExpiresAt = min(claim.UpdatedAt, t.now+maxTimestampLeadMicros) + t.HoldSeconds*1e6
		t.NextExpiry = min(t.NextExpiry, claim.ExpiresAt)
	}
	t.SweptThrough = min(t.SweptThrough, position-1)
}

func (t *dropTransaction) toWireClaim(entry claimEntry) *wire.Claim {
	claim := t.evaluateClaim(*entry.Value, t.now)
	result := toWireClaim(t.id, entry.Key.Position, &claim)
	if claim.State == stateWaiting {
		result.Ahead = new(t.countWaitingBefore(entry.Key.Position))
	}
	return result
}

func (t *dropTransaction) countWaitingBefore(position int64) int64 {
	if position == t.LastPosition {
		return t.Waiting - 1
	}
	if t.waitlist == nil {
		cached := t.d.waitlists.Peek(t.Serial)
		if cached.IsMiss() {
			waitlists, query := newWaitlistQuery(t.Serial)
			t.tx.Run(query) // includes this transaction's changes so far
			t.waitlist, t.enqueued, t.dequeued = waitlists[0], waitlistBitmap{}, waitlistBitmap{}
		} else {
			t.waitlist = cached.Value()
		}
	}
	netChange := t.enqueued.countPositionsBefore(position) - t.dequeued.countPositionsBefore(position)
	return t.waitlist.countPositionsBefore(position) + netChange
}

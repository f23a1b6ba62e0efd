package drops

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/wire"
)

// model is a brute-force implementation of one drop, in which every operation scans a list of claims.
// Its methods return results in the format of summarizeClaim and summarizeDrop.
type model struct {
	id            string
	settings      wire.NewDrop
	claims        []modelClaim
	now           time.Time
	holdCount     int
	onStateChange func(wire.Claim)
}

type modelClaim struct {
	user, state, reference, refundReference string
	heldUntil                               time.Time
	holdNumber                              int
}

func isReached(t *time.Time, now time.Time) bool { return t != nil && !now.Before(*t) }

func (m *model) isScheduled() bool {
	return m.settings.OpensAt != nil && m.now.Before(*m.settings.OpensAt)
}
func (m *model) isClosed() bool { return m.isClosedAt(m.now) }
func (m *model) isClosedAt(t time.Time) bool {
	return isReached(m.settings.ClosesAt, t) || isReached(m.settings.RedeemUntil, t)
}

func (m *model) findIndexesInState(states ...string) (found []int) {
	for i, c := range m.claims {
		if slices.Contains(states, c.state) {
			found = append(found, i)
		}
	}
	return found
}

func (m *model) countClaimed() int64 { return int64(len(m.findIndexesInState("held", "redeemed"))) }

func (m *model) toWireClaim(i int) *wire.Claim {
	c := m.claims[i]
	result := &wire.Claim{Drop: m.id, User: c.user, Position: int64(i + 1), State: c.state}
	switch c.state {
	case "waiting":
		result.Ahead = new(int64(slices.Index(m.findIndexesInState("waiting"), i)))
	case "redeemed":
		result.Reference = c.reference
	case "held":
		result.ExpiresAt = m.settings.RedeemUntil
		if !c.heldUntil.IsZero() && !isReached(result.ExpiresAt, c.heldUntil) {
			result.ExpiresAt = &c.heldUntil
		}
	}
	return result
}

func (m *model) setState(i int, to string) {
	c := &m.claims[i]
	c.state, c.heldUntil, c.holdNumber = to, time.Time{}, 0
	if to == "held" && m.settings.HoldSeconds != nil {
		m.holdCount++
		c.heldUntil, c.holdNumber = m.now.Add(time.Duration(*m.settings.HoldSeconds)*time.Second), m.holdCount
	}
	if m.onStateChange != nil {
		m.onStateChange(*m.toWireClaim(i))
	}
}

// advanceTo first processes the claims due just before ClosesAt, unless RedeemUntil has expired every hold.
func (m *model) advanceTo(now time.Time) {
	wasClosed := m.isClosed()
	m.now = now
	if !wasClosed && m.isClosed() && !isReached(m.settings.RedeemUntil, now) {
		m.processDueAt(m.settings.ClosesAt.Add(-time.Nanosecond))
	}
	m.processDue()
}

func (m *model) processDue() { m.processDueAt(m.now) }

func (m *model) processDueAt(t time.Time) {
	heldIndexes := m.findIndexesInState("held")
	if !isReached(m.settings.RedeemUntil, t) {
		slices.SortFunc(heldIndexes, func(a, b int) int {
			return cmp.Or(m.claims[a].heldUntil.Compare(m.claims[b].heldUntil), m.claims[a].holdNumber-m.claims[b].holdNumber)
		})
	}
	for _, i := range heldIndexes {
		if isReached(m.toWireClaim(i).ExpiresAt, t) {
			m.setState(i, "expired")
		}
	}
	for _, i := range m.findIndexesInState("waiting") {
		if m.isClosedAt(t) {
			m.setState(i, "expired")
		} else if m.countClaimed() < *m.settings.Quantity {
			m.setState(i, "held")
		}
	}
}

func (m *model) findLatestIndex(user string) int {
	for i, c := range slices.Backward(m.claims) {
		if c.user == user {
			return i
		}
	}
	return -1
}

func (m *model) getDrop() string {
	d := wire.Drop{
		State: "open", Claimed: m.countClaimed(),
		Redeemed: int64(len(m.findIndexesInState("redeemed"))), Waiting: int64(len(m.findIndexesInState("waiting"))),
	}
	d.Remaining = *m.settings.Quantity - d.Claimed
	switch {
	case m.isScheduled():
		d.State = "scheduled"
	case m.isClosed():
		d.State = "closed"
	case d.Remaining == 0:
		d.State = "sold_out"
	}
	return summarizeDrop(d, nil)
}

func (m *model) getClaim(user string) string {
	i := m.findLatestIndex(user)
	if i >= 0 {
		return summarizeClaim(m.toWireClaim(i), nil)
	}
	return "not_found"
}

func (m *model) claimUnit(user string) string {
	state := "held"
	i := m.findLatestIndex(user)
	switch {
	case slices.Contains(m.findIndexesInState("waiting", "held", "redeemed"), i):
		return m.getClaim(user)
	case m.isScheduled():
		return "not_open"
	case m.isClosed():
		return "closed"
	case m.countClaimed() < *m.settings.Quantity:
	case m.settings.Waitlist:
		state = "waiting"
	default:
		return "sold_out"
	}
	m.claims = append(m.claims, modelClaim{user: user})
	m.setState(len(m.claims)-1, state)
	return "new " + m.getClaim(user)
}

func (m *model) releaseClaim(user string, position int64) string {
	i := m.findLatestIndex(user)
	switch {
	case i < 0 || position != 0 && position != int64(i+1):
	case m.claims[i].state == "redeemed":
		return "already_redeemed"
	case m.claims[i].state == "held" || m.claims[i].state == "waiting":
		m.setState(i, "released")
		m.processDue()
	}
	return "ok"
}

func (m *model) redeemClaim(i int, reference string) string {
	switch {
	case i < 0:
		return "not_found"
	case m.claims[i].state == "held":
		m.claims[i].reference = reference
		m.setState(i, "redeemed")
	case m.claims[i].state != "redeemed":
		return "not_held"
	case m.claims[i].reference != reference:
		return "already_redeemed"
	}
	return summarizeClaim(m.toWireClaim(i), nil)
}

func (m *model) refundClaim(i int, reference string) string {
	switch {
	case i < 0:
		return "not_found"
	case m.claims[i].state == "redeemed" && m.claims[i].reference != reference:
		return "already_redeemed"
	case m.claims[i].state == "redeemed":
		m.claims[i].refundReference = reference
		m.setState(i, "held")
		m.processDue()
	case m.claims[i].refundReference != reference:
		return "not_redeemed"
	}
	return summarizeClaim(m.toWireClaim(i), nil)
}

func (m *model) editDrop(settings wire.NewDrop) string {
	switch {
	case settings.OpensAt != nil && (isReached(settings.ClosesAt, *settings.OpensAt) || isReached(settings.RedeemUntil, *settings.OpensAt)):
		return "invalid"
	case *settings.Quantity < m.countClaimed():
		return "quantity_below_claimed"
	}
	m.settings = settings
	m.processDue()
	return m.getDrop()
}

func (m *model) eraseUser(user string) {
	m.releaseClaim(user, 0)
	for i := range m.claims {
		if m.claims[i].user == user {
			m.claims[i].user = ""
		}
	}
}

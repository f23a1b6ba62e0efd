package drops

import (
	"math"

	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// Timestamps are microseconds since 1970. An unset start is minTimestamp, and an unset deadline is maxTimestamp.
const (
	minTimestamp = math.MinInt64
	maxTimestamp = math.MaxInt64
)

// Keys of drops_counters.
const (
	lastSerialCounter    = "last serial"
	prunedThroughCounter = "changes pruned through"
)

type tables struct {
	drops           *journal.Table[string, dropRow]
	details         *journal.Table[string, detailsRow]
	claims          *journal.Table[claimKey, claimRow]
	latestPositions *journal.Table[claimantKey, latestPositionRow] // an SQL view of claims, never written
	changes         *journal.Table[int64, changesRow]
	deletedDrops    *journal.Table[int64, deletedDropRow]
	counters        journal.Counters
}

func declareTables(j *journal.Journal) (t tables) {
	const cached = journal.CacheOnReadWrite
	t.drops = journal.NewTable[string, dropRow](j, journal.TableSpec{Name: "drops_drops", Key: "id", CachePolicy: cached})
	t.details = journal.NewTable[string, detailsRow](j, journal.TableSpec{Name: "drops_details", Key: "id", CachePolicy: cached})
	t.claims = journal.NewTable[claimKey, claimRow](j, journal.TableSpec{Name: "drops_claims"})
	t.latestPositions = journal.NewTable[claimantKey, latestPositionRow](j, journal.TableSpec{Name: "drops_latest"})
	t.changes = journal.NewTable[int64, changesRow](j, journal.TableSpec{Name: "drops_changes", Key: "stamp"})
	t.deletedDrops = journal.NewTable[int64, deletedDropRow](j, journal.TableSpec{Name: "drops_deleted", Key: "serial_no"})
	t.counters = journal.NewCounters(j, "drops_counters")
	return t
}

// dropRow holds a drop's settings and counts. Every batch of claims rewrites it, so large fields are in detailsRow.
type dropRow struct {
	Serial      int64  `db:"serial_no"` // claims refer to this, so a deleted drop's id can be reused immediately
	Quantity    int64  `db:"quantity"`
	OpensAt     int64  `db:"opens_at"`
	ClosesAt    int64  `db:"closes_at"`
	RedeemUntil int64  `db:"redeem_until"`
	HoldSeconds int64  `db:"hold_seconds"`
	Waitlist    bool   `db:"waitlist"`
	Place       string `db:"place"`

	LastPosition int64 `db:"last_position"`
	Claimed      int64 `db:"claimed"` // held and redeemed claims
	Redeemed     int64 `db:"redeemed"`
	Waiting      int64 `db:"waiting"`
	NextExpiry   int64 `db:"next_expiry"`   // lower bound of the held claims' ExpiresAt
	SweptThrough int64 `db:"swept_through"` // no claim at or below this position is held
	// IsWaitlistClosed is set once the drop has closed and the units freed before that have gone to waiting claims.
	IsWaitlistClosed bool `db:"waitlist_shut"`
}

type detailsRow struct {
	Title string `db:"title"`
	Data  string `db:"data"`
}

// claimState values are stored, and appear as literals in queries.go.
type claimState uint8

const (
	stateWaiting claimState = iota
	stateHeld
	stateRedeemed
	stateReleased
	stateExpired
)

var stateNames = [...]string{wire.ClaimWaiting, wire.ClaimHeld, wire.ClaimRedeemed, wire.ClaimReleased, wire.ClaimExpired}

type claimKey struct {
	DropSerial int64 `db:"drop_no"`
	Position   int64 `db:"position"`
}

type claimRow struct {
	User       string     `db:"user_id"`    // empty after EraseUser
	Superseded int64      `db:"superseded"` // 0 on a user's latest claim in a drop, CreatedAt on the others
	State      claimState `db:"state"`
	Secret     int64      `db:"secret"` // the random part of the claim code; 0 until the claim is first held
	CreatedAt  int64      `db:"created_at"`
	UpdatedAt  int64      `db:"updated_at"`
	// ExpiresAt is the end of the hold, or 0. While the claim is held it ignores dropRow.RedeemUntil, so that editing
	// RedeemUntil rewrites no claims.
	ExpiresAt int64  `db:"expires_at"`
	Reference string `db:"reference"` // kept after a refund, to recognize a retry of that refund
}

// claimEntry is a claim with its key. Value is nil if there is no claim.
type claimEntry = journal.Row[claimKey, claimRow]

type claimantKey struct {
	User       string `db:"user_id"`
	DropSerial int64  `db:"drop_no"`
}

type latestPositionRow struct {
	Position int64 `db:"position"`
}

// changesRow packs changes of one transaction, which avoids one insert per claim. Its key is the first one's timestamp.
type changesRow struct {
	Changes []byte `db:"changes"`
}

// deletedDropRow is a deleted drop whose claims up to LastPosition are not yet purged.
type deletedDropRow struct {
	DeletedAt    int64 `db:"deleted_at"`
	LastPosition int64 `db:"last_position"`
}

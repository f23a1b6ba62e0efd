-- Times are microseconds since 1970. One that is not set is the least or the greatest integer.
CREATE TABLE drops_drops (
	id            TEXT    NOT NULL PRIMARY KEY,
	serial_no     INTEGER NOT NULL UNIQUE,
	quantity      INTEGER NOT NULL,
	opens_at      INTEGER NOT NULL,
	closes_at     INTEGER NOT NULL,
	redeem_until  INTEGER NOT NULL,
	hold_seconds  INTEGER NOT NULL,
	waitlist      INTEGER NOT NULL,
	place         TEXT    NOT NULL,
	last_position INTEGER NOT NULL,
	claimed       INTEGER NOT NULL,
	redeemed      INTEGER NOT NULL,
	waiting       INTEGER NOT NULL,
	next_expiry   INTEGER NOT NULL,
	swept_through INTEGER NOT NULL,
	waitlist_shut INTEGER NOT NULL,
	CONSTRAINT never_oversold CHECK (claimed <= quantity),
	CONSTRAINT counts_agree CHECK (redeemed >= 0 AND redeemed <= claimed AND waiting >= 0 AND claimed + waiting <= last_position)
) STRICT, WITHOUT ROWID;

CREATE TABLE drops_details (
	id    TEXT NOT NULL PRIMARY KEY,
	title TEXT NOT NULL,
	data  TEXT NOT NULL
) STRICT;

-- state: 0 waiting, 1 held, 2 redeemed, 3 released, 4 expired.
CREATE TABLE drops_claims (
	drop_no    INTEGER NOT NULL,
	position   INTEGER NOT NULL,
	user_id    TEXT    NOT NULL,
	superseded INTEGER NOT NULL,
	state      INTEGER NOT NULL,
	secret     INTEGER NOT NULL,
	created_at INTEGER NOT NULL,
	updated_at INTEGER NOT NULL,
	expires_at INTEGER NOT NULL,
	reference  TEXT    NOT NULL,
	PRIMARY KEY (drop_no, position),
	CONSTRAINT live_claim_is_latest CHECK (superseded = 0 OR state > 2 OR user_id = '')
) STRICT, WITHOUT ROWID;

-- The only index that a win writes at a random place. With live_claim_is_latest it allows one live claim
-- to a user. Here and below, "+ 0" keeps a planner from walking a whole drop by the primary key.
CREATE UNIQUE INDEX drops_one_latest_claim ON drops_claims (user_id, superseded, (drop_no + 0));
CREATE VIEW drops_latest AS SELECT user_id, drop_no + 0 AS drop_no, position FROM drops_claims WHERE superseded = 0;

CREATE INDEX drops_claims_by_state ON drops_claims ((drop_no + 0), state, position) WHERE state <> 1;
CREATE INDEX drops_holds ON drops_claims (drop_no, expires_at, position) WHERE state = 1 AND expires_at > 0;

-- A row packs many changes. It names claims, not users, so erasing a user leaves it alone.
CREATE TABLE drops_changes (
	stamp   INTEGER PRIMARY KEY,
	changes BLOB NOT NULL
) STRICT;

-- A deleted drop's claims stay for as long as the changes that name them.
CREATE TABLE drops_deleted (
	serial_no     INTEGER PRIMARY KEY,
	deleted_at    INTEGER NOT NULL,
	last_position INTEGER NOT NULL
) STRICT;

CREATE TABLE drops_counters (
	name  TEXT    NOT NULL PRIMARY KEY,
	value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

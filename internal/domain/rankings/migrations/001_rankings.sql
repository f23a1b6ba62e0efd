-- A ranking's other rows hang from its number, which is never reused, so a delete is over at once.
CREATE TABLE rankings (
	id TEXT PRIMARY KEY,
	number INTEGER NOT NULL,
	kinds TEXT NOT NULL,
	time_zone TEXT NOT NULL,
	half_life_hours REAL NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE rankings_ledgers (
	ranking INTEGER PRIMARY KEY,
	written INTEGER NOT NULL,
	folded INTEGER NOT NULL,
	through INTEGER NOT NULL,
	reached TEXT NOT NULL,
	era INTEGER NOT NULL,
	deleted INTEGER NOT NULL,
	volumes BLOB NOT NULL
) STRICT;

CREATE TABLE rankings_pending (
	ranking INTEGER NOT NULL,
	start INTEGER NOT NULL,
	stamp INTEGER NOT NULL,
	forget TEXT NOT NULL,
	cells BLOB NOT NULL,
	PRIMARY KEY (ranking, start)
) STRICT;

CREATE TABLE rankings_pages (
	ranking INTEGER NOT NULL,
	tier INTEGER NOT NULL,
	first_key TEXT NOT NULL,
	cells BLOB NOT NULL,
	PRIMARY KEY (ranking, tier, first_key)
) STRICT;

-- The days that each tier has cells for, as the first characters of their keys.
CREATE TABLE rankings_days (
	ranking INTEGER NOT NULL,
	prefix TEXT NOT NULL,
	tier INTEGER NOT NULL,
	PRIMARY KEY (ranking, prefix, tier)
) STRICT, WITHOUT ROWID;

CREATE TABLE rankings_items (
	ranking INTEGER NOT NULL,
	item TEXT NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (ranking, item)
) STRICT;

CREATE TABLE rankings_receipts (
	ranking INTEGER NOT NULL,
	idempotency_key TEXT NOT NULL,
	digest BLOB NOT NULL,
	expires_at INTEGER NOT NULL,
	PRIMARY KEY (ranking, idempotency_key)
) STRICT, WITHOUT ROWID;

CREATE INDEX rankings_receipts_by_expiry ON rankings_receipts (expires_at);

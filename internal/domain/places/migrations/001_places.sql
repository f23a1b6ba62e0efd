CREATE TABLE places (
	-- The index in memory knows a place by its number, which is never used again.
	number INTEGER PRIMARY KEY,
	id TEXT NOT NULL UNIQUE,
	-- In ten-millionths of a degree.
	lat INTEGER NOT NULL,
	lon INTEGER NOT NULL,
	-- One on each line.
	categories TEXT NOT NULL,
	hours TEXT NOT NULL,
	time_zone TEXT NOT NULL,
	time_zone_given INTEGER NOT NULL,
	holidays TEXT NOT NULL,
	name TEXT NOT NULL,
	data TEXT NOT NULL
) STRICT;

CREATE TABLE places_counters (
	name TEXT PRIMARY KEY,
	value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE places_holidays (
	id TEXT PRIMARY KEY,
	-- YYYY-MM-DD, in order, with commas between.
	dates TEXT NOT NULL
) STRICT;

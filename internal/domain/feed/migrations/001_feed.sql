-- Times are microseconds since 1970. Users are known by number everywhere but here and in posts,
-- which keeps the graph small, and lets an erased id start afresh while its old rows are swept away.
CREATE TABLE feed_counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE feed_names (id TEXT PRIMARY KEY, number INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE feed_users (
	number       INTEGER PRIMARY KEY,
	id           TEXT NOT NULL,
	followers    INTEGER NOT NULL,
	following    INTEGER NOT NULL,
	posts        INTEGER NOT NULL,
	mutes        INTEGER NOT NULL,
	blocks       INTEGER NOT NULL,
	newest       INTEGER NOT NULL,
	newest_story INTEGER NOT NULL,
	revision     INTEGER NOT NULL
) STRICT;

CREATE TABLE feed_profiles (number INTEGER PRIMARY KEY, data TEXT NOT NULL) STRICT;

CREATE TABLE feed_follows (
	actor INTEGER NOT NULL, target INTEGER NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (actor, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_follows_by_target ON feed_follows (target, since, actor);

CREATE TABLE feed_mutes (
	actor INTEGER NOT NULL, target INTEGER NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (actor, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_mutes_by_target ON feed_mutes (target);

CREATE TABLE feed_blocks (
	actor INTEGER NOT NULL, target INTEGER NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (actor, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_blocks_by_target ON feed_blocks (target);

-- Keyed by a hash of the id, so that the mark left by a deleted post keeps none of its text.
CREATE TABLE feed_post_ids (
	high INTEGER NOT NULL, low INTEGER NOT NULL, seq INTEGER NOT NULL, author INTEGER NOT NULL, PRIMARY KEY (high, low)
) STRICT, WITHOUT ROWID;

-- kind is 0 for a post or a repost, 1 for a comment and 2 for a story.
CREATE TABLE feed_posts (
	seq           INTEGER PRIMARY KEY,
	author        INTEGER NOT NULL,
	kind          INTEGER NOT NULL,
	created_at    INTEGER NOT NULL,
	edited_at     INTEGER NOT NULL,
	target        INTEGER NOT NULL,
	target_author INTEGER NOT NULL,
	fingerprint   INTEGER NOT NULL,
	id            TEXT NOT NULL,
	author_id     TEXT NOT NULL,
	target_id     TEXT NOT NULL,
	body          TEXT NOT NULL,
	data          TEXT NOT NULL
) STRICT;
CREATE INDEX feed_posts_by_author ON feed_posts (author, kind, created_at, seq);
CREATE INDEX feed_posts_by_target ON feed_posts (target, kind, created_at, seq) WHERE target <> 0;
CREATE INDEX feed_posts_by_replier ON feed_posts (author, created_at, target_author) WHERE target_author > 0;
CREATE INDEX feed_stories_by_age ON feed_posts (created_at) WHERE kind = 2;

CREATE TABLE feed_counts (
	seq INTEGER PRIMARY KEY, likes INTEGER NOT NULL, comments INTEGER NOT NULL, reposts INTEGER NOT NULL,
	CHECK (likes >= 0 AND comments >= 0 AND reposts >= 0)
) STRICT;

CREATE TABLE feed_likes (
	actor INTEGER NOT NULL, post INTEGER NOT NULL, since INTEGER NOT NULL, author INTEGER NOT NULL, PRIMARY KEY (actor, post)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_likes_by_post ON feed_likes (post, since, actor);

CREATE TABLE feed_seen (
	actor INTEGER NOT NULL, post INTEGER NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (actor, post)
) STRICT, WITHOUT ROWID;
CREATE INDEX feed_seen_by_post ON feed_seen (post);

-- Deleted posts whose likes, seen marks and reposts are still to be deleted.
CREATE TABLE feed_debris (owner INTEGER NOT NULL, post INTEGER NOT NULL, PRIMARY KEY (owner, post)) STRICT, WITHOUT ROWID;

-- Users whose erasure has begun.
CREATE TABLE feed_erasures (number INTEGER PRIMARY KEY, id TEXT NOT NULL) STRICT;
CREATE INDEX feed_erasures_by_id ON feed_erasures (id);

package feed

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/throng/throng/internal/storage/journal"
)

// userNumber identifies a user in every table but feed_names. 0 means no user.
type userNumber = uint32

type userName struct {
	Number userNumber `db:"number"`
}

type user struct {
	ID        string `db:"id"`
	Followers int64  `db:"followers"`
	Following int64  `db:"following"`
	Posts     int64  `db:"posts"`
	Mutes     int64  `db:"mutes"`
	Blocks    int64  `db:"blocks"` // usually 0, which avoids a lookup in feed_blocks
	// Upper bounds of created_at, which let a page skip an inactive author without loading their posts.
	NewestPostAt  int64 `db:"newest"`
	NewestStoryAt int64 `db:"newest_story"`
	// OutboxRevision counts deleted and back-dated posts, which invalidate the cached outbox segments.
	OutboxRevision int64 `db:"revision"`
}

type profile struct {
	Data string `db:"data"`
}

// relationKey is the key of a follow, a mute or a block.
type relationKey struct {
	Actor  userNumber `db:"actor"`
	Target userNumber `db:"target"`
}

type relation struct {
	Since int64 `db:"since"`
}

// idHash is the key of a post's id. It is a hash so that the row of a deleted post retains no text.
type idHash struct {
	High int64 `db:"high"`
	Low  int64 `db:"low"`
}

// hashID derives the first 16 bits from the first third of id, where a version 7 UUID or a ULID has its timestamp.
// Posts that are written together then share index pages; with a uniform hash each would dirty its own page.
func hashID(id string) idHash {
	sum, prefixSum := sha256.Sum256([]byte(id)), sha256.Sum256([]byte(id[:len(id)/3]))
	copy(sum[:2], prefixSum[:])
	return idHash{int64(binary.BigEndian.Uint64(sum[:])), int64(binary.BigEndian.Uint64(sum[8:]))}
}

// postID remains after its post is deleted, so that a late retry cannot recreate the post.
type postID struct {
	Seq    int64      `db:"seq"`
	Author userNumber `db:"author"`
}

// postKind is stored, and its values appear in queries.go.
type postKind uint8

const (
	kindPost postKind = iota // a post or a repost: the kind that outboxes and timelines list
	kindComment
	kindStory
)

// post is keyed by seq, the journal timestamp of its creation. CreatedAt equals seq unless the post is back-dated.
type post struct {
	Author       userNumber `db:"author"`
	Kind         postKind   `db:"kind"`
	CreatedAt    int64      `db:"created_at"`
	EditedAt     int64      `db:"edited_at"`
	Target       int64      `db:"target"` // the seq of the post that it comments on or reposts
	TargetAuthor userNumber `db:"target_author"`
	Fingerprint  int64      `db:"fingerprint"` // a hash of the request, to distinguish a retry from an id conflict
	ID           string     `db:"id"`
	AuthorID     string     `db:"author_id"`
	TargetID     string     `db:"target_id"`
	Text         string     `db:"body"`
	Data         string     `db:"data"`
}

func (p *post) isRepost() bool { return p.Kind == kindPost && p.Target != 0 }

// postCounts has its own table, so that a like does not rewrite the post's text. An absent row means all zeros.
type postCounts struct {
	Likes    int64 `db:"likes"`
	Comments int64 `db:"comments"`
	Reposts  int64 `db:"reposts"`
}

// reactionKey is the key of a like or a story view.
type reactionKey struct {
	Actor userNumber `db:"actor"`
	Post  int64      `db:"post"`
}

type like struct {
	Since  int64      `db:"since"`
	Author userNumber `db:"author"`
}

// pendingCascadeKey identifies a deleted post whose likes, story views and reposts are not yet deleted. Owner is the
// user whose deletion or erasure request waits for them.
type pendingCascadeKey struct {
	Owner userNumber `db:"owner"`
	Post  int64      `db:"post"`
}

type erasure struct {
	ID string `db:"id"`
}

type tables struct {
	counters               journal.Counters
	names                  *journal.Table[string, userName]
	users                  *journal.Table[userNumber, user]
	profiles               *journal.Table[userNumber, profile]
	follows, mutes, blocks *journal.Table[relationKey, relation]
	postIDs                *journal.Table[idHash, postID]
	posts                  *journal.Table[int64, post]
	counts                 *journal.Table[int64, postCounts]
	likes                  *journal.Table[reactionKey, like]
	storyViews             *journal.Table[reactionKey, relation]
	pendingCascades        *journal.Table[pendingCascadeKey, struct{}]
	erasures               *journal.Table[userNumber, erasure]
}

// declareTables fixes the order in which changes are applied: users before posts, because fan-out reads the author's
// follower count, and posts before counts, because a count updates the encodedPost.
func declareTables(j *journal.Journal) (t tables) {
	type spec = journal.TableSpec
	const onRead, onReadWrite = journal.CacheOnRead, journal.CacheOnReadWrite
	t.counters = journal.NewCounters(j, "feed_counters")
	t.names = journal.NewTable[string, userName](j, spec{Name: "feed_names", Key: "id", CachePolicy: onReadWrite})
	t.users = journal.NewTable[userNumber, user](j, spec{Name: "feed_users", Key: "number", CachePolicy: onReadWrite})
	t.profiles = journal.NewTable[userNumber, profile](j, spec{Name: "feed_profiles", Key: "number", CachePolicy: onRead})
	t.follows = journal.NewTable[relationKey, relation](j, spec{Name: "feed_follows", CachePolicy: onRead})
	t.mutes = journal.NewTable[relationKey, relation](j, spec{Name: "feed_mutes"})
	t.blocks = journal.NewTable[relationKey, relation](j, spec{Name: "feed_blocks"})
	t.postIDs = journal.NewTable[idHash, postID](j, spec{Name: "feed_post_ids", CachePolicy: onRead})
	t.posts = journal.NewTable[int64, post](j, spec{Name: "feed_posts", Key: "seq"})
	t.counts = journal.NewTable[int64, postCounts](j, spec{Name: "feed_counts", Key: "seq"})
	t.likes = journal.NewTable[reactionKey, like](j, spec{Name: "feed_likes", CachePolicy: onRead})
	t.storyViews = journal.NewTable[reactionKey, relation](j, spec{Name: "feed_seen", CachePolicy: onRead})
	t.pendingCascades = journal.NewTable[pendingCascadeKey, struct{}](j, spec{Name: "feed_debris"})
	t.erasures = journal.NewTable[userNumber, erasure](j, spec{Name: "feed_erasures", Key: "number"})
	return t
}

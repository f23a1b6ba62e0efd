package feed

import (
	"context"
	"fmt"
	"math"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/wire"
)

// Queries that load caches. Each runs for many keys at once through Statement.Each.
const (
	selectOutbox        = `SELECT created_at, seq FROM feed_posts WHERE author = $1 AND kind = 0 `
	selectOutboxWindow  = selectOutbox + `ORDER BY created_at DESC, seq DESC LIMIT $2`
	selectOutboxRange   = selectOutbox + `AND (created_at, seq) > ($2, $3) AND (created_at, seq) < ($4, $5) `
	selectOldestSegment = selectOutboxRange + `ORDER BY created_at, seq LIMIT $6`
	selectNewestSegment = selectOutboxRange + `ORDER BY created_at DESC, seq DESC LIMIT $6`
	selectRecentLikes   = `SELECT post FROM feed_likes WHERE actor = $1 ORDER BY post DESC LIMIT $2`
	selectLiveStories   = `SELECT created_at, seq ` + fromLiveStories + ` ORDER BY created_at DESC, seq DESC`
	fromLiveStories     = `FROM feed_posts WHERE author = $1 AND kind = 2 AND created_at > $2`

	// The first column is an index into viewerState.relationSets.
	selectViewerRelations = `SELECT 0, target FROM feed_follows WHERE actor = $1
		UNION ALL SELECT 1, target FROM feed_mutes WHERE actor = $1
		UNION ALL SELECT 2, target FROM feed_blocks WHERE actor = $1
		UNION ALL SELECT 3, actor FROM feed_blocks WHERE target = $1`
	selectInteractions = `SELECT author, since FROM feed_likes WHERE actor = $1 AND since >= $2
		UNION ALL SELECT target_author, created_at FROM feed_posts
		WHERE author = $1 AND created_at >= $2 AND target_author > 0`
)

// Queries and clauses of commands, cleanup and export.
const (
	selectLiveStoryCount  = `SELECT count(*) ` + fromLiveStories
	selectErasures        = `SELECT number FROM feed_erasures ORDER BY number LIMIT 100`
	selectErasuresByID    = `SELECT number FROM feed_erasures WHERE id = $1`
	selectErasureByNumber = `SELECT number FROM feed_erasures WHERE number = $1`
	selectCascadeOwners   = `SELECT owner FROM feed_debris ORDER BY owner LIMIT $1`
	selectCascadeOwner    = `SELECT owner FROM feed_debris WHERE owner = $1 LIMIT 1`

	whereID               = `WHERE id = $1`
	whereActor            = `WHERE actor = $1`
	whereActorLimit       = whereActor + ` LIMIT $2`
	whereTargetLimit      = `WHERE target = $1 LIMIT $2`
	whereAuthorLimit      = `WHERE author = $1 ORDER BY kind DESC, created_at DESC LIMIT $2`
	whereExpiredLimit     = `WHERE kind = 2 AND created_at <= $1 LIMIT $2`
	whereCascadeOwner     = `WHERE owner = $1 ORDER BY post`
	cascadePosts          = `(SELECT post FROM feed_debris ` + whereCascadeOwner + ` LIMIT $2)`
	whereCascadeReactions = `WHERE post IN ` + cascadePosts
	whereCascadeReposts   = `WHERE target <> 0 AND target IN ` + cascadePosts + ` AND kind = 0 LIMIT $2`
)

// pagedQuery is a list that is read from SQL with keyset pagination, because it is rarely read and can have millions
// of rows. Its first two columns are its sort key, $1 and $2 are the key to start after, and $3 is the row limit.
type pagedQuery struct {
	cursorKind   string
	sql          string
	isDescending bool
}

var (
	// $4 is the post and $5 the viewer.
	commentsQuery = pagedQuery{cursorKind: "comments", sql: `SELECT created_at, seq FROM feed_posts p
		WHERE target <> 0 AND target = $4 AND kind = 1 AND (created_at, seq) > ($1, $2)
			AND ` + buildCanSeeUserSQL("$5", "p.author") + ` ORDER BY created_at, seq LIMIT $3`}
	allPostsQuery   = pagedQuery{cursorKind: "all posts", sql: `SELECT 0, seq FROM feed_posts WHERE seq > $2 ORDER BY seq LIMIT $3`}
	allFollowsQuery = pagedQuery{cursorKind: "all follows", sql: `SELECT actor, target, since,
			(SELECT id FROM feed_users WHERE number = actor), (SELECT id FROM feed_users WHERE number = target)
		FROM feed_follows WHERE (actor, target) > ($1, $2) ORDER BY actor, target LIMIT $3`}
	allLikesQuery = pagedQuery{cursorKind: "all likes", sql: `SELECT actor, post, since,
			(SELECT id FROM feed_users WHERE number = actor), (SELECT id FROM feed_posts WHERE seq = post)
		FROM feed_likes WHERE (actor, post) > ($1, $2) ORDER BY actor, post LIMIT $3`}
	exportPostsQuery = pagedQuery{cursorKind: "export", sql: `SELECT created_at, seq FROM feed_posts
		WHERE author = $4 AND kind = $5 AND (created_at, seq) > ($1, $2) ORDER BY created_at, seq LIMIT $3`}
	exportLikesQuery      = newExportReactionsQuery("feed_likes")
	exportStoryViewsQuery = newExportReactionsQuery("feed_seen")
)

func newExportReactionsQuery(table string) pagedQuery {
	return pagedQuery{cursorKind: "export", sql: `SELECT post, 0, since, (SELECT id FROM feed_posts WHERE seq = post)
		FROM ` + table + ` WHERE actor = $4 AND post > $1 ORDER BY post LIMIT $3`}
}

// RelationList is a list of users, newest first.
type RelationList = pagedQuery

// The lists of users.
var (
	Following = newRelationList("following", "feed_follows", "actor", "target")
	Followers = newRelationList("followers", "feed_follows", "target", "actor")
	Mutes     = newRelationList("mutes", "feed_mutes", "actor", "target")
	Blocks    = newRelationList("blocks", "feed_blocks", "actor", "target")
	likers    = newRelationList("likes", "feed_likes", "post", "actor")
)

// newRelationList builds a query in which $4 is the list's owner, $5 the viewer, and $6 is 1 to include profiles. It
// omits the profile of a user who blocks the owner, who could otherwise read it by muting that user.
func newRelationList(cursorKind, table, ownerColumn, listedColumn string) RelationList {
	since := "r.since"
	if ownerColumn == "actor" {
		since += " + 0" // otherwise PostgreSQL scans the whole index by target until the table is analyzed
	}
	sql := fmt.Sprintf(`
		SELECT since, listed, (SELECT id FROM feed_users WHERE number = listed),
			CASE WHEN $6 = 1 AND NOT EXISTS (SELECT 1 FROM feed_blocks b WHERE b.actor = listed AND b.target = $4)
				THEN (SELECT data FROM feed_profiles WHERE number = listed) END
		FROM (SELECT r.since, r.%[3]s AS listed FROM %[1]s r
			WHERE r.%[2]s = $4 AND (%[5]s, r.%[3]s) < ($1, $2) AND %[4]s
			ORDER BY r.since DESC, r.%[3]s DESC LIMIT $3) AS page
		ORDER BY since DESC, listed DESC`,
		table, ownerColumn, listedColumn, buildCanSeeUserSQL("$5", "r."+listedColumn), since)
	return RelationList{cursorKind: cursorKind, sql: sql, isDescending: true}
}

// buildCanSeeUserSQL returns viewerState.canSeeUser as an SQL condition on two expressions of user numbers.
func buildCanSeeUserSQL(viewer, other string) string {
	return fmt.Sprintf(`(%[1]s = 0 OR NOT EXISTS (SELECT 1 FROM feed_blocks b WHERE b.actor = %[1]s AND b.target = %[2]s)
		AND NOT EXISTS (SELECT 1 FROM feed_blocks b WHERE b.actor = %[2]s AND b.target = %[1]s))`, viewer, other)
}

// queryPage returns the page of list that q requests. args start at $4. It omits a row if scan returns false.
func (f *Feed) queryPage[T any](
	ctx context.Context, list pagedQuery, q Query, scan func(database.Row) (T, bool), args ...any,
) (page wire.Page[T], err error) {
	first, second := int64(math.MinInt64), int64(0)
	if list.isDescending {
		first = math.MaxInt64
	}
	if _, err := cursor.Decode(q.Cursor, list.cursorKind, &first, &second); err != nil {
		return page, err
	}
	rowCount := 0
	args = append([]any{first, second, int64(q.Limit + 1)}, args...)
	err = f.journal.Query(ctx, database.Statement{SQL: list.sql, Args: args, Scan: func(r database.Row) {
		rowCount++
		if rowCount > q.Limit {
			page.Next = cursor.Encode(list.cursorKind, "", first, second)
			return
		}
		first, second = r.Int(0), r.Int(1)
		if item, ok := scan(r); ok {
			page.Items = append(page.Items, item)
		}
	}})
	return page, err
}

func scanPostKey(r database.Row) (postKey, bool) { return postKey{r.Int(0), r.Int(1)}, true }

// scanUserNumbers returns a Statement.Scan function that appends the first column to numbers.
func scanUserNumbers(numbers *[]userNumber) func(database.Row) {
	return func(r database.Row) { *numbers = append(*numbers, userNumber(r.Int(0))) }
}

func toUserColumn(numbers []userNumber) []database.Column {
	column := make([]int64, len(numbers))
	for i, number := range numbers {
		column[i] = int64(number)
	}
	return []database.Column{column}
}

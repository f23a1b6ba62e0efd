package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// maxUsersPerChunk is the number of users whose deletions can share one commit.
const maxUsersPerChunk = 20

// toPartialWriteError converts the error of a later chunk, which would claim that nothing was written.
func toPartialWriteError(err error) error {
	if problem.CodeOf(err) == "" {
		return err
	}
	return problem.OutcomeUnknown("the writes were committed, but a deletion has not finished; send the deletes again")
}

// runCleanup deletes expired stories, and resumes the erasures and cascades that a crash or an outage interrupted.
func (f *Feed) runCleanup(ctx context.Context) error {
	for {
		var hasExpiredStories bool
		var owners, erased []userNumber
		expiryArgs, limit := []any{getStoryCutoff(f.store.Clock.NowMicros()), int64(1)}, []any{int64(journal.ChunkRowCount)}
		err := f.journal.Query(ctx,
			f.posts.SelectStatement(whereExpiredLimit, expiryArgs, func(int64, *post) { hasExpiredStories = true }),
			database.Statement{SQL: selectCascadeOwners, Args: limit, Scan: scanUserNumbers(&owners)},
			database.Statement{SQL: selectErasures, Scan: scanUserNumbers(&erased)})
		switch {
		case err != nil:
		case hasExpiredStories:
			err = f.journal.ExecuteInChunks(ctx, func(tx *journal.Tx) bool {
				return f.deletePostsChunk(tx, 0, whereExpiredLimit, getStoryCutoff(tx.Now()), journal.ChunkRowCount) > 0
			})
		case erased != nil:
			err = f.deleteForUsers(ctx, erased, selectErasureByNumber, f.deleteUserRowsChunk)
		case owners != nil:
			err = f.deleteForUsers(ctx, owners, selectCascadeOwner, f.deleteCascadeChunk)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// finishErasures also finishes the erasures of ids that an earlier request began.
func (f *Feed) finishErasures(ctx context.Context, ids []string) error {
	var numbers []userNumber
	statement := database.Statement{SQL: selectErasuresByID, Each: []database.Column{ids}, Scan: scanUserNumbers(&numbers)}
	if err := f.journal.Query(ctx, statement); err != nil {
		return err
	}
	return f.deleteForUsers(ctx, numbers, selectErasureByNumber, f.deleteUserRowsChunk)
}

// deleteForUsers calls deleteChunk for each of users until it returns false. Each commit divides ChunkRowCount among
// the users of a group for whom selectPending still returns a row.
func (f *Feed) deleteForUsers(
	ctx context.Context, users []userNumber, selectPending string, deleteChunk func(*journal.Tx, userNumber, int) bool,
) error {
	slices.Sort(users)
	for group := range slices.Chunk(slices.Compact(users), maxUsersPerChunk) {
		err := f.journal.ExecuteInChunks(ctx, func(tx *journal.Tx) (hasMore bool) {
			var pending []userNumber
			tx.Run(database.Statement{SQL: selectPending, Each: toUserColumn(group), Scan: scanUserNumbers(&pending)})
			for _, number := range pending {
				hasMore = deleteChunk(tx, number, journal.ChunkRowCount/len(pending)) || hasMore
			}
			return hasMore
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteCascadeChunk deletes up to rowLimit each of the likes, story views and reposts of owner's deleted posts, and
// then their pendingCascades rows. A deleted repost can add a cascade, so it returns true after deleting any repost.
func (f *Feed) deleteCascadeChunk(tx *journal.Tx, owner userNumber, rowLimit int) (hasMore bool) {
	return f.likes.DeleteChunk(tx, rowLimit, whereCascadeReactions, int64(owner), int64(rowLimit)) ||
		f.storyViews.DeleteChunk(tx, rowLimit, whereCascadeReactions, int64(owner), int64(rowLimit)) ||
		f.deletePostsChunk(tx, owner, whereCascadeReposts, int64(owner), rowLimit) > 0 ||
		f.pendingCascades.DeleteChunk(tx, rowLimit, whereCascadeOwner, int64(owner))
}

// deleteUserRowsChunk deletes up to rowLimit posts, relations, likes and story views of an erased user, then one
// chunk of their cascades, and last the user row. Posts are first, because other users see them.
func (f *Feed) deleteUserRowsChunk(tx *journal.Tx, number userNumber, rowLimit int) (hasMore bool) {
	remaining := rowLimit - f.deletePostsChunk(tx, number, whereAuthorLimit, int64(number), rowLimit)
	for _, kind := range []RelationKind{Follow, Mute, Block} {
		for _, clause := range []string{whereActorLimit, whereTargetLimit} {
			if remaining > 0 {
				remaining -= f.deleteRelationsChunk(tx, kind, clause, number, remaining)
			}
		}
	}
	if remaining > 0 {
		remaining -= f.deleteLikesChunk(tx, number, remaining)
	}
	if remaining == 0 || f.storyViews.DeleteChunk(tx, remaining, whereActor, int64(number)) ||
		f.deleteCascadeChunk(tx, number, rowLimit) {
		return true
	}
	f.users.Put(tx, number, nil)
	f.erasures.Put(tx, number, nil)
	return false
}

// deletePostsChunk deletes the posts that clause selects with arg and rowLimit, and returns their number. Unlike
// Table.DeleteChunk, it and the next two functions update counters. If cascadeOwner is 0, each author is the owner.
func (f *Feed) deletePostsChunk(tx *journal.Tx, cascadeOwner userNumber, clause string, arg int64, rowLimit int) int {
	rows := f.posts.Select(tx, clause, arg, int64(rowLimit))
	for _, row := range rows {
		f.prefetchForDeletePost(tx, row.Key, row.Value)
	}
	for _, row := range rows {
		f.deletePost(tx, row.Key, row.Value, cmp.Or(cascadeOwner, row.Value.Author))
	}
	return len(rows)
}

func (f *Feed) deleteRelationsChunk(tx *journal.Tx, kind RelationKind, clause string, number userNumber, rowLimit int) int {
	rows := f.getRelationTable(kind).Select(tx, clause, int64(number), int64(rowLimit))
	for _, row := range rows {
		f.users.Prefetch(tx, row.Key.Actor)
		f.users.Prefetch(tx, row.Key.Target)
	}
	for _, row := range rows {
		f.deleteRelation(tx, kind, row.Key)
	}
	return len(rows)
}

func (f *Feed) deleteLikesChunk(tx *journal.Tx, actor userNumber, rowLimit int) int {
	rows := f.likes.Select(tx, whereActorLimit, int64(actor), int64(rowLimit))
	for _, row := range rows {
		f.counts.Prefetch(tx, row.Key.Post)
	}
	for _, row := range rows {
		f.deleteLike(tx, row.Key)
	}
	return len(rows)
}

package feed

import (
	"context"

	"github.com/throng/throng/internal/cursor"
)

// AppendUserPosts appends a page of an author's posts and reposts to dst, as a wire.FeedPage.
func (f *Feed) AppendUserPosts(ctx context.Context, dst []byte, authorID string, q Query) ([]byte, error) {
	from := maxPostKey
	if _, err := cursor.Decode(q.Cursor, userPostsCursorKind, &from.createdAt, &from.seq); err != nil {
		return dst, err
	}
	return f.appendPage(ctx, dst, q, func(b *pageBuilder) {
		b.resetMerge(false)
		author := f.names.Read(b.snapshot, authorID)
		if author != nil && b.viewer.canSeeUser(author.Number) {
			b.addOutbox(author.Number, from)
		}
		if b.fillItems(q.Limit + 1) {
			b.endPage(b.beginDescendingPage(userPostsCursorKind))
		}
	})
}

// AppendPost appends one post to dst, as a wire.Post.
func (f *Feed) AppendPost(ctx context.Context, dst []byte, id, viewerID string) ([]byte, error) {
	return f.readPost(ctx, dst, id, viewerID, (*pageBuilder).writeItem)
}

// readPost calls visit with the post, or returns not_found if the viewer cannot see it.
func (f *Feed) readPost(ctx context.Context, dst []byte, id, viewerID string, visit func(*pageBuilder, *pageItem)) ([]byte, error) {
	var isVisible bool
	dst, err := f.appendPage(ctx, dst, Query{Viewer: viewerID}, func(b *pageBuilder) {
		row := f.postIDs.Read(b.snapshot, hashID(id))
		isVisible = row != nil && b.addIfVisible(row.Seq)
		if isVisible {
			visit(b, &b.items[0])
		}
	})
	if err == nil && !isVisible {
		err = newPostNotFoundError("id", id)
	}
	return dst, err
}

// resolvePost returns the seq of a visible post and the viewer's number, as arguments for a pagedQuery.
func (f *Feed) resolvePost(ctx context.Context, id, viewerID string) (seq, viewer int64, err error) {
	_, err = f.readPost(ctx, nil, id, viewerID, func(b *pageBuilder, item *pageItem) {
		seq, viewer = item.seq, int64(b.viewer.number)
	})
	return seq, viewer, err
}

// AppendComments appends a page of a post's comments to dst, oldest first, as a wire.FeedPage.
func (f *Feed) AppendComments(ctx context.Context, dst []byte, id string, q Query) ([]byte, error) {
	// An invalid cursor takes precedence over not_found.
	if _, err := cursor.Decode(q.Cursor, commentsQuery.cursorKind, new(int64), new(int64)); err != nil {
		return dst, err
	}
	seq, viewer, err := f.resolvePost(ctx, id, q.Viewer)
	if err != nil {
		return dst, err
	}
	return f.appendQueriedPosts(ctx, dst, commentsQuery, q, seq, viewer)
}

// AppendAllPosts appends a page of all posts to dst, in order of creation, as a wire.Page.
func (f *Feed) AppendAllPosts(ctx context.Context, dst []byte, q Query) ([]byte, error) {
	return f.appendQueriedPosts(ctx, dst, allPostsQuery, q)
}

// appendQueriedPosts appends a page of list, whose second column is the seq of a post.
func (f *Feed) appendQueriedPosts(ctx context.Context, dst []byte, list pagedQuery, q Query, args ...any) ([]byte, error) {
	keys, err := f.queryPage(ctx, list, q, scanPostKey, args...)
	if err != nil {
		return dst, err
	}
	return f.appendPage(ctx, dst, q, func(b *pageBuilder) {
		for _, key := range keys.Items {
			b.addIfVisible(key.seq)
		}
		last := lastOrZero(keys.Items)
		b.beginPage(b.items, keys.Next != nil, list.cursorKind, last.createdAt, last.seq)
		b.endPage(b.items)
	})
}

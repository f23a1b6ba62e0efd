package operation

import (
	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

type reactionPath struct {
	postPath
	userPath
}

func (r *registry) addReactionOperations() {
	newLikeHandler := func(isDelete bool) func(*Context, *reactionPath) (noContent, error) {
		return func(c *Context, in *reactionPath) (noContent, error) {
			_, err := journal.GetSingleResult(r.Feed.WriteLikes(c, []wire.LikeItem{{Post: in.ID, User: in.User, Delete: isDelete}}))
			return noContent{}, err
		}
	}
	r.add(Operation{
		ID: "like", Pattern: "PUT /v1/posts/{id}/likes/{user}", Tag: "Reactions", Summary: "Like a post",
		Description: "A repeated like changes nothing.",
		Permission:  auth.FeedWrite.OrToken(auth.OwnSocial), ErrorCodes: map[int]string{403: "blocked", 404: "not_found"},
	}, newLikeHandler(false))

	r.add(Operation{
		ID: "unlike", Pattern: "DELETE /v1/posts/{id}/likes/{user}", Tag: "Reactions", Summary: "Remove a like",
		Description: "Returns 204 whether or not the like exists.", Permission: auth.FeedWrite.OrToken(auth.OwnSocial),
	}, newLikeHandler(true))

	r.add(Operation{
		ID: "markSeen", Pattern: "PUT /v1/posts/{id}/seen/{user}", Tag: "Reactions", Summary: "Mark a story as seen",
		Description: "Decrements `unseen` in the user's story tray.",
		Permission:  auth.FeedWrite.OrToken(auth.OwnSocial), ErrorCodes: notFound,
	}, func(c *Context, in *reactionPath) (noContent, error) {
		return noContent{}, r.Feed.MarkStorySeen(c, in.ID, in.User)
	})

	r.add(Operation{
		ID: "listPostLikes", Pattern: "GET /v1/posts/{id}/likes", Tag: "Reactions", Summary: "List a post's likes",
		Description: "Newest first.", Permission: auth.FeedRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *postListInput) (wire.FeedPage[wire.Relation], error) {
		return r.Feed.ListLikes(c, in.ID, in.toQuery(in.Viewer))
	})

	r.add(Operation{
		ID: "listLikes", Pattern: "GET /v1/likes", Tag: "Reactions", Summary: "List all likes",
		Description: "In a stable order, as items of the batch operation.", Permission: auth.FeedRead,
	}, func(c *Context, in *pageParameters) (wire.Page[wire.LikeItem], error) {
		return r.Feed.ListAllLikes(c, feed.Query{Cursor: in.Cursor, Limit: in.Limit})
	})

	r.addBatch(Operation{
		ID: "batchLikes", Pattern: "POST /v1/batch/likes", Tag: "Reactions", Summary: "Write likes in bulk",
		Description: "Adds and removes likes.", Permission: auth.FeedWrite, WriteQueue: r.Feed,
	}, r.Feed.WriteLikes, toNoContentResult)
}

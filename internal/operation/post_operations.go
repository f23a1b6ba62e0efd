package operation

import (
	"context"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

var errBackdatedPost = problem.Forbidden("a user token cannot set created_at; omit it")

func (r *registry) addPostOperations() {
	r.add(Operation{
		ID: "createPost", Pattern: "POST /v1/posts", Tag: "Posts", Summary: "Create a post",
		Description: "Creates a post, a comment, a repost or a story. A retry with the same id returns 200 and the stored post.",
		Permission:  auth.FeedWrite.OrToken(auth.AnyAuthor), Statuses: okOrCreated,
		ErrorCodes: map[int]string{403: "blocked", 404: "not_found", 409: "id_taken, too_many_stories", 410: "deleted"},
	}, func(c *Context, in *struct{ Body wire.NewPost }) (wire.Post, error) {
		if err := c.principal.RequireUser(in.Body.Author); err != nil {
			return wire.Post{}, err
		}
		if c.principal.IsUser() && in.Body.CreatedAt != nil {
			return wire.Post{}, errBackdatedPost
		}
		result, err := journal.GetSingleResult(r.Feed.WritePosts(c, []wire.PostItem{{NewPost: in.Body}}, c.principal.User()))
		if err != nil {
			return wire.Post{}, err
		}
		return c.withCreatedStatus(result.Post(), result.Created, nil)
	})

	r.add(Operation{
		ID: "getPost", Pattern: "GET /v1/posts/{id}", Tag: "Posts", Summary: "Get a post",
		Description: "A deleted post, an expired story and a repost of either return 404.",
		Permission:  auth.FeedRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		postPath
		viewerParameter
	}) (encoded[wire.Post], error) {
		return r.Feed.AppendPost(c, c.borrowBuffer(), in.ID, in.Viewer)
	})

	r.add(Operation{
		ID: "editPost", Pattern: "PATCH /v1/posts/{id}", Tag: "Posts", Summary: "Edit a post",
		Description: "Changes only the given fields; null clears a field. The position of the post in timelines is unchanged.",
		Permission:  auth.FeedWrite.OrToken(auth.AnyAuthor), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		postPath
		Body wire.PostPatch
	}) (wire.Post, error) {
		return r.Feed.EditPost(c, in.ID, in.Body, c.principal.User())
	})

	r.add(Operation{
		ID: "deletePost", Pattern: "DELETE /v1/posts/{id}", Tag: "Posts", Summary: "Delete a post",
		Description: "Also deletes its reposts and likes, but not its comments. The id cannot be reused.",
		Permission:  auth.FeedWrite.OrToken(auth.AnyAuthor)}, func(c *Context, in *postPath) (noContent, error) {
		_, err := journal.GetSingleResult(r.Feed.WritePosts(c, []wire.PostItem{{ID: &in.ID, Delete: true}}, c.principal.User()))
		return noContent{}, err
	})

	r.add(Operation{
		ID: "listUserPosts", Pattern: "GET /v1/users/{user}/posts", Tag: "Posts", Summary: "List an author's posts",
		Description: "Posts and reposts, newest first, without comments and stories.",
		Permission:  auth.FeedRead.OrToken(auth.AnyReader),
	}, func(c *Context, in *userListInput) (encoded[wire.FeedPage[wire.Post]], error) {
		return r.Feed.AppendUserPosts(c, c.borrowBuffer(), in.User, in.toQuery(in.Viewer))
	})

	r.add(Operation{
		ID: "listComments", Pattern: "GET /v1/posts/{id}/comments", Tag: "Posts", Summary: "List a post's comments",
		Description: "Oldest first.", Permission: auth.FeedRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *postListInput) (encoded[wire.FeedPage[wire.Post]], error) {
		return r.Feed.AppendComments(c, c.borrowBuffer(), in.ID, in.toQuery(in.Viewer))
	})

	r.add(Operation{
		ID: "listPosts", Pattern: "GET /v1/posts", Tag: "Posts", Summary: "List all posts",
		Description: "All kinds, in write order, so a comment or a repost follows its target.", Permission: auth.FeedRead,
	}, func(c *Context, in *pageParameters) (encoded[wire.Page[wire.Post]], error) {
		return r.Feed.AppendAllPosts(c, c.borrowBuffer(), feed.Query{Cursor: in.Cursor, Limit: in.Limit})
	})

	r.addBatch(Operation{
		ID: "batchPosts", Pattern: "POST /v1/batch/posts", Tag: "Posts", Summary: "Write posts in bulk",
		Description: "Creates and deletes posts.", Permission: auth.FeedWrite, WriteQueue: r.Feed,
	}, func(ctx context.Context, items []wire.PostItem) ([]journal.Result[feed.PostResult], error) {
		return r.Feed.WritePosts(ctx, items, "")
	}, func(post feed.PostResult, err error) wire.Result {
		return toWriteResult(post.Created, post.Deleted, err)
	})
}

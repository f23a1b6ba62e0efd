package client

import (
	"context"
	"net/http"
	"uuid"

	"github.com/throng/throng/wire"
)

func withGeneratedID(post wire.NewPost) wire.NewPost {
	if post.ID == nil {
		post.ID = new(uuid.NewV7().String())
	}
	return post
}

// CreatePost creates a post, comment, repost or story. It generates a missing id, so that a retry is safe.
func (c *Client) CreatePost(ctx context.Context, post wire.NewPost) (wire.Post, error) {
	return c.fetchJSON[wire.Post](ctx, newRequest(http.MethodPost, "posts").withBody(withGeneratedID(post)))
}

// Post returns a post. The viewer may be "".
func (c *Client) Post(ctx context.Context, id, viewer string) (wire.Post, error) {
	return c.fetchJSON[wire.Post](ctx, newRequest(http.MethodGet, "posts", id).withQuery(View{Viewer: viewer}.toQuery()))
}

// EditPost changes a post's text or data.
func (c *Client) EditPost(ctx context.Context, id string, patch wire.PostPatch) (wire.Post, error) {
	return c.fetchJSON[wire.Post](ctx, newRequest(http.MethodPatch, "posts", id).withBody(patch))
}

// DeletePost deletes a post and its reposts.
func (c *Client) DeletePost(ctx context.Context, id string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "posts", id), nil)
}

// Posts lists an author's posts and reposts, newest first.
func (c *Client) Posts(author string, view View) *Pager[wire.Post] {
	return c.newPager[wire.Post](view.toQuery(), "users", author, "posts")
}

// AllPosts lists every post, comment, repost and story on the server, in insertion order.
func (c *Client) AllPosts() *Pager[wire.Post] { return c.newPager[wire.Post](nil, "posts") }

// Comments lists the comments on a post, oldest first.
func (c *Client) Comments(post string, view View) *Pager[wire.Post] {
	return c.newPager[wire.Post](view.toQuery(), "posts", post, "comments")
}

// Like makes user like a post.
func (c *Client) Like(ctx context.Context, post, user string) error {
	return c.Do(ctx, newRequest(http.MethodPut, "posts", post, "likes", user), nil)
}

// Unlike deletes a like, if there is one.
func (c *Client) Unlike(ctx context.Context, post, user string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "posts", post, "likes", user), nil)
}

// Likes lists the users that like a post, newest first.
func (c *Client) Likes(post string, view View) *Pager[wire.Relation] {
	return c.newPager[wire.Relation](view.toQuery(), "posts", post, "likes")
}

// AllLikes lists every like on the server.
func (c *Client) AllLikes() *Pager[wire.LikeItem] { return c.newPager[wire.LikeItem](nil, "likes") }

// TimelineOptions are the options of [Client.Timeline].
type TimelineOptions struct {
	// Ranked sorts the newest posts by score.
	Ranked bool
	// Profiles adds the profiles of all users that a page references.
	Profiles bool
}

// Timeline lists a user's home timeline, newest first. To poll, pass a page's Newer to [Pager.Page].
func (c *Client) Timeline(user string, options TimelineOptions) *Pager[wire.Post] {
	q := View{Profiles: options.Profiles}.toQuery()
	if options.Ranked {
		q.set("order", "ranked")
	}
	timeline := c.newPager[wire.Post](q, "users", user, "timeline")
	timeline.maxLimit = 100
	return timeline
}

// Stories lists the stories that are visible to user, grouped by author.
func (c *Client) Stories(user string, view View) *Pager[wire.StoryGroup] {
	return c.newPager[wire.StoryGroup](view.toQuery(), "users", user, "stories")
}

// MarkSeen records that user has seen a story.
func (c *Client) MarkSeen(ctx context.Context, story, user string) error {
	return c.Do(ctx, newRequest(http.MethodPut, "posts", story, "seen", user), nil)
}

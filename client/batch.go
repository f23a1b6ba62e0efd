package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/throng/throng/wire"
)

func (c *Client) sendBatch[Item any](ctx context.Context, name string, items []Item) ([]wire.Result, error) {
	r := newRequest(http.MethodPost, "batch", name).withBody(wire.Batch[Item]{Items: items})
	response, err := c.fetchJSON[wire.Results[wire.Result]](ctx, r)
	return response.Results, err
}

// BatchFollows applies up to wire.MaxBatchItems follows and unfollows in order. Like every batch it
// returns one result for each item; [ResultError] converts a result to an error.
func (c *Client) BatchFollows(ctx context.Context, items []wire.RelationItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "follows", items)
}

// BatchMutes applies mutes and unmutes in order.
func (c *Client) BatchMutes(ctx context.Context, items []wire.RelationItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "mutes", items)
}

// BatchBlocks applies blocks and unblocks in order.
func (c *Client) BatchBlocks(ctx context.Context, items []wire.RelationItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "blocks", items)
}

// BatchUsers sets profiles and erases users in order.
func (c *Client) BatchUsers(ctx context.Context, items []wire.UserItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "users", items)
}

// BatchPosts writes and deletes posts in order. A post without an id gets a generated one, so that a retry is safe.
func (c *Client) BatchPosts(ctx context.Context, items []wire.PostItem) ([]wire.Result, error) {
	items = slices.Clone(items)
	for i := range items {
		if !items[i].Delete {
			items[i].NewPost = withGeneratedID(items[i].NewPost)
		}
	}
	return c.sendBatch(ctx, "posts", items)
}

// BatchLikes applies likes and unlikes in order.
func (c *Client) BatchLikes(ctx context.Context, items []wire.LikeItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "likes", items)
}

// BatchPlaces stores and deletes places in order.
func (c *Client) BatchPlaces(ctx context.Context, items []wire.PlaceItem) ([]wire.Result, error) {
	return c.sendBatch(ctx, "places", items)
}

// BatchClaims applies claims and releases in order. A batch with a release is not retried when its
// outcome is unknown, since a second execution could create or release a different claim.
func (c *Client) BatchClaims(ctx context.Context, items []wire.ClaimItem) ([]wire.ClaimResult, error) {
	r := newRequest(http.MethodPost, "batch", "claims").withBody(wire.Batch[wire.ClaimItem]{Items: items})
	r.Repeatable = !slices.ContainsFunc(items, func(item wire.ClaimItem) bool { return item.Delete })
	response, err := c.fetchJSON[wire.Results[wire.ClaimResult]](ctx, r)
	return response.Results, err
}

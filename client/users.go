package client

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"iter"
	"net/http"

	"github.com/throng/throng/wire"
)

// View holds the options of a feed read. Its zero value has no viewer and no profiles.
type View struct {
	// Viewer is the user for whom posts have Liked set and blocks are applied.
	Viewer string
	// Profiles adds the profiles of all users that a page references.
	Profiles bool
}

func (v View) toQuery() queryParams {
	return queryParams{}.set("viewer", v.Viewer).set("profiles", v.Profiles)
}

// CreateToken returns a token that authenticates as one user.
func (c *Client) CreateToken(ctx context.Context, request wire.TokenRequest) (wire.Token, error) {
	return c.fetchJSON[wire.Token](ctx, newRequest(http.MethodPost, "tokens").withBody(request))
}

// User returns a user's profile and counts. The viewer may be "".
func (c *Client) User(ctx context.Context, user, viewer string) (wire.User, error) {
	return c.fetchJSON[wire.User](ctx, newRequest(http.MethodGet, "users", user).withQuery(View{Viewer: viewer}.toQuery()))
}

// PutUser sets a user's profile.
func (c *Client) PutUser(ctx context.Context, user string, data wire.Data) (wire.User, error) {
	return c.fetchJSON[wire.User](ctx, newRequest(http.MethodPut, "users", user).withBody(wire.Profile{Data: data}))
}

// EraseUser deletes all data stored about a user.
func (c *Client) EraseUser(ctx context.Context, user string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "users", user), nil)
}

// ExportUser yields all data stored about a user. The iteration ends after an error.
func (c *Client) ExportUser(ctx context.Context, user string) iter.Seq2[wire.UserRecord, error] {
	return func(yield func(wire.UserRecord, error) bool) {
		body, err := c.openStream(ctx, newRequest(http.MethodGet, "users", user, "export"))
		if err != nil {
			yield(wire.UserRecord{}, err)
			return
		}
		defer body.Close()
		for lines := jsontext.NewDecoder(body); ; {
			var record wire.UserRecord
			err := json.UnmarshalDecode(lines, &record)
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Follow makes user follow target.
func (c *Client) Follow(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodPut, "users", user, "following", target), nil)
}

// Unfollow deletes a follow, if there is one.
func (c *Client) Unfollow(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "users", user, "following", target), nil)
}

// FollowOf returns user's follow of target, or ErrNotFound.
func (c *Client) FollowOf(ctx context.Context, user, target string) (wire.Relation, error) {
	return c.fetchJSON[wire.Relation](ctx, newRequest(http.MethodGet, "users", user, "following", target))
}

// Following lists the users that user follows, newest first.
func (c *Client) Following(user string, view View) *Pager[wire.Relation] {
	return c.newPager[wire.Relation](view.toQuery(), "users", user, "following")
}

// Followers lists a user's followers, newest first.
func (c *Client) Followers(user string, view View) *Pager[wire.Relation] {
	return c.newPager[wire.Relation](view.toQuery(), "users", user, "followers")
}

// AllFollows lists every follow on the server.
func (c *Client) AllFollows() *Pager[wire.RelationItem] {
	return c.newPager[wire.RelationItem](nil, "follows")
}

// Mute hides target's posts from user.
func (c *Client) Mute(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodPut, "users", user, "mutes", target), nil)
}

// Unmute deletes a mute, if there is one.
func (c *Client) Unmute(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "users", user, "mutes", target), nil)
}

// Mutes lists the users that user mutes, newest first.
func (c *Client) Mutes(user string, view View) *Pager[wire.Relation] {
	return c.newPager[wire.Relation](view.toQuery(), "users", user, "mutes")
}

// Block hides two users from each other and deletes the follows between them.
func (c *Client) Block(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodPut, "users", user, "blocks", target), nil)
}

// Unblock deletes a block, if there is one.
func (c *Client) Unblock(ctx context.Context, user, target string) error {
	return c.Do(ctx, newRequest(http.MethodDelete, "users", user, "blocks", target), nil)
}

// Blocks lists the users that user blocks, newest first.
func (c *Client) Blocks(user string, view View) *Pager[wire.Relation] {
	return c.newPager[wire.Relation](view.toQuery(), "users", user, "blocks")
}

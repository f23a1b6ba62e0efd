package operation

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

func (r *registry) addUserOperations() {
	r.add(Operation{
		ID: "getUser", Pattern: "GET /v1/users/{user}", Tag: "Users", Summary: "Get a user",
		Description: "An unknown user has counts of zero. Returns 404 only if there is a block between the user and the viewer.",
		Permission:  auth.FeedRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		userPath
		viewerParameter
	}) (wire.User, error) {
		return r.Feed.GetUser(c, in.User, in.Viewer)
	})

	r.add(Operation{
		ID: "putUser", Pattern: "PUT /v1/users/{user}", Tag: "Users", Summary: "Set a user's profile",
		Description: "Lists include the profile with `profiles=true`. A user does not need a profile to follow or post.",
		Permission:  auth.FeedWrite, Statuses: okOrCreated,
	}, func(c *Context, in *struct {
		userPath
		Body wire.Profile
	}) (wire.User, error) {
		result, err := journal.GetSingleResult(r.writeUsers(c, []wire.UserItem{{ID: in.User, Data: in.Body.Data}}))
		return c.withCreatedStatus(result.User, result.Created, err)
	})

	r.add(Operation{
		ID: "eraseUser", Pattern: "DELETE /v1/users/{user}", Tag: "Users", Summary: "Erase a user",
		Description: "Deletes the user's profile, posts, likes and relations, and removes the user's id from claims. " +
			"It responds when the erasure is complete; retry after a failure.",
		Permission: auth.UsersErase,
	}, func(c *Context, in *userPath) (noContent, error) {
		_, err := journal.GetSingleResult(r.writeUsers(c, []wire.UserItem{{ID: in.User, Delete: true}}))
		return noContent{}, err
	})

	r.add(Operation{
		ID: "exportUser", Pattern: "GET /v1/users/{user}/export", Tag: "Users", Summary: "Export a user",
		Description: "All stored data about a user, one JSON object per line.",
		Permission:  auth.UsersExport, MediaType: "application/x-ndjson",
	}, func(c *Context, in *userPath) (stream[wire.UserRecord], error) {
		// A failure during the stream can only truncate it, so this read detects an outage while 503 can still be sent.
		if _, err := r.Feed.ListRelations(c, feed.Mutes, in.User, feed.Query{Limit: 1}); err != nil {
			return nil, err
		}
		return func(w *bufio.Writer, _ <-chan struct{}) error { return r.exportUser(r.shutdown, w, in.User) }, nil
	})

	r.addBatch(Operation{
		ID: "batchUsers", Pattern: "POST /v1/batch/users", Tag: "Users", Summary: "Write users in bulk",
		Description: "Sets profiles and erases users.", Permission: auth.FeedWrite, WriteQueue: r.Feed,
	}, r.writeUsers, func(user feed.UserResult, err error) wire.Result {
		return toWriteResult(user.Created, user.Erased, err)
	})
}

func (r *registry) writeUsers(ctx context.Context, items []wire.UserItem) ([]journal.Result[feed.UserResult], error) {
	return r.Feed.WriteUsers(ctx, items, r.Drops.EraseUser)
}

func (r *registry) exportUser(ctx context.Context, w *bufio.Writer, user string) error {
	writeRecord := func(record wire.UserRecord) error {
		return errors.Join(json.MarshalWrite(w, record), w.WriteByte('\n'))
	}
	err := r.Feed.ExportUser(ctx, user, writeRecord)
	page := wire.Page[wire.Claim]{Next: new("")}
	for err == nil && page.Next != nil {
		page, err = r.Drops.ListUserClaims(ctx, user, *page.Next, 1000)
		for i := 0; err == nil && i < len(page.Items); i++ {
			claim, _ := json.Marshal(page.Items[i])
			err = writeRecord(wire.UserRecord{Type: "claim", Value: claim})
		}
	}
	return err
}

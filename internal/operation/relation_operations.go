package operation

import (
	"context"
	"strings"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

type relationPath struct {
	userPath
	Target string `path:"target" example:"grace"`
}

func (r *registry) addRelationOperations() {
	r.addRelationWrites(feed.Follow, "following", map[int]string{403: "blocked", 409: "too_many_follows"},
		"The target's posts, including old ones, appear in the user's timeline immediately.")
	r.addRelationWrites(feed.Mute, "mutes", map[int]string{409: "too_many_mutes"},
		"Hides the target's posts and stories, and reposts of those posts, from the user's timeline and story tray.")
	r.addRelationWrites(feed.Block, "blocks", map[int]string{409: "too_many_blocks"},
		"Hides each user from the other, deletes their follows, and rejects follows, likes, comments and reposts between them.")

	r.add(Operation{
		ID: "getFollow", Pattern: "GET /v1/users/{user}/following/{target}", Tag: "Relations", Summary: "Get a follow",
		Description: "Returns 404 unless the user follows the target.",
		Permission:  auth.FeedRead.OrToken(auth.AnyReader), ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		relationPath
		viewerParameter
	}) (wire.Relation, error) {
		return r.Feed.GetFollow(c, in.User, in.Target, in.Viewer)
	})

	describeList := func(segment, summary string, rule auth.TokenRule) Operation {
		return Operation{
			ID: "list" + capitalizeWord(segment), Pattern: "GET /v1/users/{user}/" + segment, Tag: "Relations", Summary: summary,
			Description: "Newest first.", Permission: auth.FeedRead.OrToken(rule),
		}
	}
	addPublicList := func(segment, summary string, list feed.RelationList) {
		r.add(describeList(segment, summary, auth.AnyReader), func(c *Context, in *userListInput) (wire.FeedPage[wire.Relation], error) {
			return r.Feed.ListRelations(c, list, in.User, in.toQuery(in.Viewer))
		})
	}
	addPrivateList := func(segment, summary string, list feed.RelationList) {
		r.add(describeList(segment, summary, auth.OwnReader), func(c *Context, in *privateListInput) (wire.FeedPage[wire.Relation], error) {
			return r.Feed.ListRelations(c, list, in.User, in.toQuery(""))
		})
	}
	addPublicList("following", "List the accounts that a user follows", feed.Following)
	addPublicList("followers", "List a user's followers", feed.Followers)
	addPrivateList("mutes", "List the accounts that a user mutes", feed.Mutes)
	addPrivateList("blocks", "List the accounts that a user blocks", feed.Blocks)

	r.add(Operation{
		ID: "listFollows", Pattern: "GET /v1/follows", Tag: "Relations", Summary: "List all follows",
		Description: "In a stable order, as items of the batch operation.", Permission: auth.FeedRead,
	}, func(c *Context, in *pageParameters) (wire.Page[wire.RelationItem], error) {
		return r.Feed.ListAllFollows(c, feed.Query{Cursor: in.Cursor, Limit: in.Limit})
	})
}

// addRelationWrites registers the PUT, the DELETE and the bulk write of one kind of relation.
func (r *registry) addRelationWrites(kind feed.RelationKind, segment string, errorCodes map[int]string, description string) {
	verb, path := string(kind), "/v1/users/{user}/"+segment+"/{target}"
	writeRelations := func(ctx context.Context, items []wire.RelationItem) ([]journal.Result[feed.EmptyResult], error) {
		return r.Feed.WriteRelations(ctx, kind, items)
	}
	newHandler := func(isDelete bool) func(*Context, *relationPath) (noContent, error) {
		return func(c *Context, in *relationPath) (noContent, error) {
			_, err := journal.GetSingleResult(writeRelations(c, []wire.RelationItem{{User: in.User, Target: in.Target, Delete: isDelete}}))
			return noContent{}, err
		}
	}
	r.add(Operation{
		ID: verb, Pattern: "PUT " + path, Tag: "Relations", Summary: capitalizeWord(verb) + " a user",
		Description: description, Permission: auth.FeedWrite.OrToken(auth.OwnSocial), ErrorCodes: errorCodes,
	}, newHandler(false))

	r.add(Operation{
		ID: "un" + verb, Pattern: "DELETE " + path, Tag: "Relations", Summary: "Un" + verb + " a user",
		Description: "Returns 204 whether or not the " + verb + " exists.", Permission: auth.FeedWrite.OrToken(auth.OwnSocial),
	}, newHandler(true))

	r.addBatch(Operation{
		ID: "batch" + capitalizeWord(verb) + "s", Pattern: "POST /v1/batch/" + verb + "s", Tag: "Relations",
		Summary: "Write " + verb + "s in bulk", Description: "Creates and deletes " + verb + "s.",
		Permission: auth.FeedWrite, WriteQueue: r.Feed,
	}, writeRelations, toNoContentResult)
}

func capitalizeWord(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

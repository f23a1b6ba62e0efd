package feed

import (
	"context"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// GetUser returns a user's profile and counts, or not_found if the viewer cannot see the user.
func (f *Feed) GetUser(ctx context.Context, id, viewerID string) (result wire.User, err error) {
	err = f.journal.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		// Request the rows before getViewer, which can abort, so that they are loaded with the viewer.
		name := f.names.Lookup(s, id)
		var userRow journal.Lookup[user]
		var profileRow journal.Lookup[profile]
		if !name.IsMiss() && name.Value() != nil {
			userRow, profileRow = f.users.Lookup(s, name.Value().Number), f.profiles.Lookup(s, name.Value().Number)
		}
		viewer := f.getViewer(s, viewerID)
		switch {
		case name.Value() == nil:
			result = wire.User{ID: id}
		case !viewer.canSeeUser(name.Value().Number):
			return problem.NotFound("there is no user %q for this viewer", id)
		default:
			result = orZero(userRow.Value()).toWireUser(orZero(profileRow.Value()).Data)
		}
		return nil
	})
	return result, err
}

// GetFollow returns one follow, or not_found if it is absent or the viewer cannot see both users.
func (f *Feed) GetFollow(ctx context.Context, id, targetID, viewerID string) (result wire.Relation, err error) {
	err = f.journal.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		actor, target := f.names.Lookup(s, id), f.names.Lookup(s, targetID)
		var key relationKey
		var follow journal.Lookup[relation]
		if !actor.IsMiss() && !target.IsMiss() && actor.Value() != nil && target.Value() != nil {
			key = relationKey{actor.Value().Number, target.Value().Number}
			follow = f.follows.Lookup(s, key)
		}
		viewer := f.getViewer(s, viewerID) // last, as in GetUser
		if actor.Value() == nil || target.Value() == nil || follow.Value() == nil ||
			!viewer.canSeeUser(key.Actor) || !viewer.canSeeUser(key.Target) {
			return problem.NotFound("%q does not follow %q", id, targetID)
		}
		result = wire.Relation{User: targetID, Since: validate.FromMicros(follow.Value().Since)}
		return nil
	})
	return result, err
}

// ListRelations returns a page of one of a user's lists. It is empty if the viewer cannot see the user.
func (f *Feed) ListRelations(ctx context.Context, list RelationList, id string, q Query) (wire.FeedPage[wire.Relation], error) {
	var owner, viewerNumber userNumber
	err := f.journal.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		name := f.names.Lookup(s, id)
		viewer := f.getViewer(s, q.Viewer)
		owner, viewerNumber = orZero(name.Value()).Number, viewer.number
		if !viewer.canSeeUser(owner) {
			owner = 0
		}
		return nil
	})
	if err != nil {
		return wire.FeedPage[wire.Relation]{}, err
	}
	return f.queryRelationPage(ctx, list, q, int64(owner), int64(viewerNumber))
}

// ListLikes returns a page of the users who like a post.
func (f *Feed) ListLikes(ctx context.Context, id string, q Query) (wire.FeedPage[wire.Relation], error) {
	seq, viewer, err := f.resolvePost(ctx, id, q.Viewer)
	if err != nil {
		return wire.FeedPage[wire.Relation]{}, err
	}
	return f.queryRelationPage(ctx, likers, q, seq, viewer)
}

func (f *Feed) queryRelationPage(
	ctx context.Context, list RelationList, q Query, owner, viewer int64,
) (wire.FeedPage[wire.Relation], error) {
	var profiles wire.Profiles
	var includeProfiles int64
	if q.Profiles {
		profiles, includeProfiles = wire.Profiles{}, 1
	}
	page, err := f.queryPage(ctx, list, q, func(r database.Row) (wire.Relation, bool) {
		id, data := r.Text(2), r.Text(3)
		if data != "" {
			profiles[id] = wire.Data(data)
		}
		return wire.Relation{User: id, Since: validate.FromMicros(r.Int(0))}, true
	}, owner, viewer, includeProfiles)
	return wire.FeedPage[wire.Relation]{Items: page.Items, Next: page.Next, Profiles: profiles}, err
}

package feed

import (
	"context"
	"encoding/json/v2"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// An export reads each page in its own snapshot, because a long snapshot slows the whole database.
const (
	exportPageRowCount  = 1000
	exportPagePostCount = 100 // a post can be hundreds of times the size of a follow
)

// ListAllFollows returns a page of all follows.
func (f *Feed) ListAllFollows(ctx context.Context, q Query) (wire.Page[wire.RelationItem], error) {
	return f.queryPage(ctx, allFollowsQuery, q, func(r database.Row) (wire.RelationItem, bool) {
		return wire.RelationItem{User: r.Text(3), Target: r.Text(4), At: new(validate.FromMicros(r.Int(2)))}, true
	})
}

// ListAllLikes returns a page of all likes, except those whose post is deleted.
func (f *Feed) ListAllLikes(ctx context.Context, q Query) (wire.Page[wire.LikeItem], error) {
	return f.queryPage(ctx, allLikesQuery, q, func(r database.Row) (wire.LikeItem, bool) {
		return wire.LikeItem{User: r.Text(3), Post: r.Text(4), At: new(validate.FromMicros(r.Int(2)))}, r.Text(4) != ""
	})
}

// ExportUser calls emit for each record that the feed stores about a user.
func (f *Feed) ExportUser(ctx context.Context, id string, emit func(wire.UserRecord) error) error {
	u, err := f.GetUser(ctx, id, "")
	if err != nil {
		return err
	}
	value, _ := json.Marshal(u)
	if err := emit(wire.UserRecord{Type: "user", Value: value}); err != nil {
		return err
	}
	names, err := f.names.List(ctx, whereID, id)
	if err != nil || len(names) == 0 {
		return err
	}
	number := int64(names[0].Value.Number)
	for _, readPage := range []recordPageReader{
		f.newPostReader(kindPost), f.newPostReader(kindComment), f.newPostReader(kindStory),
		f.newRelationReader("following", Following), f.newRelationReader("follower", Followers),
		f.newRelationReader("mute", Mutes), f.newRelationReader("block", Blocks),
		f.newReactionReader("like", exportLikesQuery), f.newReactionReader("seen", exportStoryViewsQuery),
	} {
		for next := new(""); next != nil; {
			page, err := readPage(ctx, number, Query{Cursor: *next, Limit: exportPageRowCount})
			for i := 0; err == nil && i < len(page.Items); i++ {
				err = emit(page.Items[i])
			}
			if err != nil {
				return err
			}
			next = page.Next
		}
	}
	return nil
}

// recordPageReader reads one page of one kind of record of the user with number.
type recordPageReader = func(ctx context.Context, number int64, q Query) (wire.Page[wire.UserRecord], error)

func (f *Feed) newPostReader(kind postKind) recordPageReader {
	return func(ctx context.Context, number int64, q Query) (page wire.Page[wire.UserRecord], err error) {
		q.Limit = exportPagePostCount
		keys, err := f.queryPage(ctx, exportPostsQuery, q, scanPostKey, number, int64(kind))
		if err != nil {
			return page, err
		}
		_, err = f.appendPage(ctx, nil, q, func(b *pageBuilder) {
			page = wire.Page[wire.UserRecord]{Next: keys.Next}
			for _, key := range keys.Items {
				if b.addIfVisible(key.seq) {
					page.Items = append(page.Items, wire.UserRecord{Type: "post", Value: b.encodeItem(&b.items[len(b.items)-1])})
				}
			}
		})
		return page, err
	}
}

func (f *Feed) newRelationReader(recordType string, list RelationList) recordPageReader {
	return func(ctx context.Context, number int64, q Query) (wire.Page[wire.UserRecord], error) {
		const noViewer, noProfiles int64 = 0, 0
		return f.queryPage(ctx, list, q, func(r database.Row) (wire.UserRecord, bool) {
			return wire.UserRecord{Type: recordType, User: r.Text(2), Since: new(validate.FromMicros(r.Int(0)))}, true
		}, number, noViewer, noProfiles)
	}
}

func (f *Feed) newReactionReader(recordType string, list pagedQuery) recordPageReader {
	return func(ctx context.Context, number int64, q Query) (wire.Page[wire.UserRecord], error) {
		return f.queryPage(ctx, list, q, func(r database.Row) (wire.UserRecord, bool) {
			return wire.UserRecord{Type: recordType, Post: r.Text(3), Since: new(validate.FromMicros(r.Int(2)))}, r.Text(3) != ""
		}, number)
	}
}

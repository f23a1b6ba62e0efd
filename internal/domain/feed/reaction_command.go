package feed

import (
	"cmp"
	"context"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// reaction is a like or a story view as a command reads it.
type reaction struct {
	actor     account
	target    livePost
	exists    bool
	policyErr error // the result of checkInteraction
}

func (r *reaction) key() reactionKey { return reactionKey{r.actor.number, r.target.seq} }

func (f *Feed) findReaction[V any](tx *journal.Tx, table *journal.Table[reactionKey, V], id idHash, userID string) reaction {
	r := reaction{actor: f.findAccount(tx, userID), target: f.findPost(tx, id)}
	if r.target.post == nil || r.actor.number == 0 {
		return r
	}
	r.policyErr = f.checkInteraction(tx, r.actor, f.getAccount(tx, r.target.Author))
	if isNewInBatch(tx, r.actor.number) {
		table.MarkAbsent(tx, r.key())
	}
	r.exists = table.Get(tx, r.key()) != nil
	return r
}

// WriteLikes creates and deletes likes.
func (f *Feed) WriteLikes(ctx context.Context, items []wire.LikeItem) ([]journal.Result[EmptyResult], error) {
	return f.journal.ExecuteEach(ctx, items, func(item *wire.LikeItem) (journal.Command[EmptyResult], error) {
		since, timeErr := parseEventTime("at", item.At)
		err := cmp.Or(validate.ID("post", item.Post), validate.ID("user", item.User), timeErr)
		return &likeCommand{f, item, hashID(item.Post), since}, err
	})
}

type likeCommand struct {
	feed *Feed
	*wire.LikeItem
	id    idHash
	since eventTime
}

func (c *likeCommand) PrefetchRows(tx *journal.Tx) {
	c.feed.findReaction(tx, c.feed.likes, c.id, c.User)
}

func (c *likeCommand) Execute(tx *journal.Tx) (empty EmptyResult, _ error) {
	f := c.feed
	r := f.findReaction(tx, f.likes, c.id, c.User)
	if c.Delete {
		if r.exists {
			f.deleteLike(tx, r.key())
		}
		return empty, nil
	}
	_, since, err := c.since.assignTimestamp(tx)
	if r.target.post == nil {
		return empty, newPostNotFoundError("post", c.Post)
	}
	if err := cmp.Or(r.policyErr, err); err != nil || r.exists {
		return empty, err
	}
	if err := f.assignUserNumber(tx, &r.actor); err != nil {
		return empty, err
	}
	f.likes.Insert(tx, r.key(), &like{since, r.target.Author})
	f.addCounts(tx, r.target.seq, postCounts{Likes: +1})
	return empty, nil
}

func (f *Feed) deleteLike(tx *journal.Tx, key reactionKey) {
	f.likes.Put(tx, key, nil)
	f.addCounts(tx, key.Post, postCounts{Likes: -1})
}

// MarkStorySeen records that a user has seen a story. A block does not forbid it.
func (f *Feed) MarkStorySeen(ctx context.Context, storyID, userID string) error {
	_, err := f.journal.Execute(ctx, &storyViewCommand{f, storyID, userID})
	return err
}

type storyViewCommand struct {
	feed            *Feed
	storyID, userID string
}

func (c *storyViewCommand) PrefetchRows(tx *journal.Tx) {
	c.feed.findReaction(tx, c.feed.storyViews, hashID(c.storyID), c.userID)
}

func (c *storyViewCommand) Execute(tx *journal.Tx) (empty EmptyResult, _ error) {
	f := c.feed
	r := f.findReaction(tx, f.storyViews, hashID(c.storyID), c.userID)
	if r.target.post == nil || r.target.Kind != kindStory {
		return empty, problem.NotFound("id is %q, but there is no such story", c.storyID)
	}
	if err := f.assignUserNumber(tx, &r.actor); err != nil || r.exists {
		return empty, err
	}
	f.storyViews.Insert(tx, r.key(), &relation{tx.NextTimestamp()})
	return empty, nil
}

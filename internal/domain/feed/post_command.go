package feed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/http"
	"uuid"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

var errNotAuthor = problem.Forbidden("a user token can change only its own user's posts")

func newPostNotFoundError(field, id string) error {
	return problem.NotFound("%s is %q, but there is no such post", field, id)
}

// ValidatePostText returns an error if text cannot be the text of a post.
func ValidatePostText(text string) error { return validate.Text("text", text, maxTextCharacters) }

// livePost is a post as a command reads it, with what a response needs. Its post is nil if the post does not exist.
type livePost struct {
	*post
	seq      int64
	counts   postCounts
	original *livePost
}

func (f *Feed) findPost(tx *journal.Tx, id idHash) livePost {
	row := f.postIDs.Get(tx, id)
	if row == nil {
		return livePost{}
	}
	return f.getLivePost(tx, row.Seq)
}

// PostResult is the result of creating or deleting a post.
type PostResult struct {
	Created, Deleted bool
	post             livePost
	cascadeOwner     userNumber // not 0 if the deleted post has a pending cascade
}

// Post returns the post as stored.
func (r *PostResult) Post() wire.Post { return r.post.toWirePost() }

// WritePosts creates and deletes posts. If requiredAuthor is not empty, it has only that user's permissions.
func (f *Feed) WritePosts(ctx context.Context, items []wire.PostItem, requiredAuthor string) ([]journal.Result[PostResult], error) {
	results, err := f.journal.ExecuteEach(ctx, items, func(item *wire.PostItem) (journal.Command[PostResult], error) {
		if item.Delete {
			id := orZero(item.ID)
			return &deletePostCommand{f, hashID(id), requiredAuthor}, validate.ID("id", id)
		}
		return f.newCreatePostCommand(&item.NewPost, requiredAuthor)
	})
	var owners []userNumber
	for i := range results {
		if results[i].Value.cascadeOwner != 0 {
			owners = append(owners, results[i].Value.cascadeOwner)
		}
	}
	cascadeErr := f.deleteForUsers(ctx, owners, selectCascadeOwner, f.deleteCascadeChunk)
	return results, cmp.Or(err, toPartialWriteError(cascadeErr))
}

type createPostCommand struct {
	feed           *Feed
	draft          post // the fields that the request determines
	id             idHash
	isIDGenerated  bool
	createdAt      eventTime
	requiredAuthor string
}

func (f *Feed) newCreatePostCommand(request *wire.NewPost, requiredAuthor string) (*createPostCommand, error) {
	data, dataErr := validate.CompactData("data", request.Data)
	createdAt, timeErr := parseEventTime("created_at", request.CreatedAt)
	err := cmp.Or(validate.OptionalID("id", request.ID), validate.ID("author", request.Author),
		ValidatePostText(request.Text), dataErr, timeErr,
		validate.OptionalID("reply_to", request.ReplyTo), validate.OptionalID("repost_of", request.RepostOf))
	if err != nil {
		return nil, err
	}
	p := post{ID: orZero(request.ID), AuthorID: request.Author, Text: request.Text, Data: data}
	isComment, isRepost := request.ReplyTo != nil, request.RepostOf != nil
	switch {
	case isComment && isRepost || request.Story && (isComment || isRepost):
		return nil, problem.Invalid("reply_to, repost_of and story are mutually exclusive; set at most one")
	case isComment:
		p.Kind, p.TargetID = kindComment, *request.ReplyTo
	case isRepost:
		p.TargetID = *request.RepostOf
	case request.Story:
		p.Kind = kindStory
	}
	if request.ID == nil {
		p.ID = uuid.NewV7().String()
	}
	// No field can contain NUL, so different requests hash different bytes. The format is stored and must not change.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s\x00%d %t %d",
		p.AuthorID, p.Text, p.Data, p.TargetID, p.Kind, createdAt.isSet, createdAt.micros))
	p.Fingerprint = int64(binary.BigEndian.Uint64(sum[:]))
	return &createPostCommand{f, p, hashID(p.ID), request.ID == nil, createdAt, requiredAuthor}, nil
}

func (c *createPostCommand) SizeBytes() int { return len(c.draft.Text) + len(c.draft.Data) }

// findAuthorAndTarget also returns the result of checkInteraction for the target of a comment or repost. The
// target of a repost of a repost is the original.
func (c *createPostCommand) findAuthorAndTarget(tx *journal.Tx) (author account, target livePost, err error) {
	f := c.feed
	author = f.findAccount(tx, c.draft.AuthorID)
	if c.draft.TargetID == "" {
		return author, target, nil
	}
	target = f.findPost(tx, hashID(c.draft.TargetID))
	if c.draft.Kind == kindPost && target.original != nil {
		target = *target.original
	}
	if target.post != nil {
		err = f.checkInteraction(tx, author, f.getAccount(tx, target.Author))
	}
	return author, target, err
}

func (c *createPostCommand) PrefetchRows(tx *journal.Tx) {
	if c.isIDGenerated {
		c.feed.postIDs.MarkAbsent(tx, c.id)
	}
	c.feed.findPost(tx, c.id)
	_, _, _ = c.findAuthorAndTarget(tx)
}

func (c *createPostCommand) Execute(tx *journal.Tx) (empty PostResult, _ error) {
	f, p := c.feed, c.draft
	if f.postIDs.Get(tx, c.id) != nil {
		return c.resolveExistingID(tx)
	}
	author, target, policyErr := c.findAuthorAndTarget(tx)
	seq, createdAt, err := c.createdAt.assignTimestamp(tx)
	switch {
	case err != nil || policyErr != nil:
		return empty, cmp.Or(err, policyErr)
	case p.Kind == kindComment && target.post == nil:
		return empty, newPostNotFoundError("reply_to", p.TargetID)
	case p.TargetID != "" && target.post == nil:
		return empty, newPostNotFoundError("repost_of", p.TargetID)
	case p.Kind == kindStory && !isExpired(p.Kind, createdAt, tx.Now()) && countLiveStories(tx, author) >= maxLiveStories:
		return empty, problem.Conflict("too_many_stories",
			"author has %d live stories, which is the maximum; delete one first", maxLiveStories)
	}
	if err := f.assignUserNumber(tx, &author); err != nil {
		return empty, err
	}
	p.Author, p.CreatedAt = author.number, createdAt
	if target.post != nil {
		p.Target, p.TargetAuthor, p.TargetID = target.seq, target.Author, target.ID
	}
	f.postIDs.Put(tx, c.id, &postID{seq, p.Author})
	f.posts.Insert(tx, seq, &p)
	f.counts.MarkAbsent(tx, seq)
	f.updatePostCounters(tx, seq, &p, +1)

	created := livePost{post: &p, seq: seq}
	if p.isRepost() {
		created.original = new(f.getLivePost(tx, p.Target))
	}
	return PostResult{Created: true, post: created}, nil
}

// resolveExistingID returns the stored post if the request is a retry, and otherwise an error.
func (c *createPostCommand) resolveExistingID(tx *journal.Tx) (empty PostResult, _ error) {
	stored := c.feed.findPost(tx, c.id)
	switch {
	case stored.post == nil:
		return empty, problem.New(http.StatusGone, "deleted",
			"id is %q, which was a post that has been deleted; use a new id", c.draft.ID)
	case stored.Fingerprint != c.draft.Fingerprint:
		return empty, problem.Conflict("id_taken",
			"id is %q, which belongs to a different post; use a new id, or PATCH that post", c.draft.ID)
	case c.requiredAuthor != "" && c.feed.isHiddenFromAuthor(tx, stored):
		return empty, errBlocked
	}
	return PostResult{post: stored}, nil
}

func countLiveStories(tx *journal.Tx, author account) (count int64) {
	cutoff := getStoryCutoff(tx.Now())
	if author.NewestStoryAt > cutoff {
		args := []any{int64(author.number), cutoff}
		tx.Run(database.Statement{SQL: selectLiveStoryCount, Args: args, Scan: func(r database.Row) { count = r.Int(0) }})
	}
	return count
}

// EditPost changes a post's text or data. If requiredAuthor is not empty, it must be the post's author.
func (f *Feed) EditPost(ctx context.Context, id string, patch wire.PostPatch, requiredAuthor string) (wire.Post, error) {
	data, dataErr := validate.CompactData("data", patch.Data.Or(nil))
	if err := cmp.Or(ValidatePostText(patch.Text.Or("")), dataErr); err != nil {
		return wire.Post{}, err
	}
	dataPatch := wire.Patch[string]{Given: patch.Data.Given, Value: &data}
	edited, err := f.journal.Execute(ctx, &editPostCommand{f, id, requiredAuthor, patch.Text, dataPatch})
	if err != nil {
		return wire.Post{}, err
	}
	return edited.toWirePost(), nil
}

type editPostCommand struct {
	feed               *Feed
	id, requiredAuthor string
	text, data         wire.Patch[string]
}

func (c *editPostCommand) SizeBytes() int { return len(c.text.Or("")) + len(c.data.Or("")) }

func (c *editPostCommand) PrefetchRows(tx *journal.Tx) { c.feed.findPost(tx, hashID(c.id)) }

func (c *editPostCommand) Execute(tx *journal.Tx) (livePost, error) {
	p := c.feed.findPost(tx, hashID(c.id))
	switch {
	case p.post == nil:
		return p, newPostNotFoundError("id", c.id)
	case c.requiredAuthor != "" && p.AuthorID != c.requiredAuthor:
		return p, errNotAuthor
	case c.requiredAuthor != "" && c.feed.isHiddenFromAuthor(tx, p):
		return p, newPostNotFoundError("id", c.id)
	}
	edited := *p.post
	edited.Text, edited.Data = c.text.Or(edited.Text), c.data.Or(edited.Data)
	if edited != *p.post {
		edited.EditedAt, p.post = tx.NextTimestamp(), &edited
		c.feed.posts.Put(tx, p.seq, &edited)
	}
	return p, nil
}

type deletePostCommand struct {
	feed           *Feed
	id             idHash
	requiredAuthor string
}

func (c *deletePostCommand) PrefetchRows(tx *journal.Tx) {
	id := c.feed.postIDs.Get(tx, c.id)
	if id == nil {
		return
	}
	c.feed.pendingCascades.Prefetch(tx, pendingCascadeKey{id.Author, id.Seq})
	p := c.feed.posts.Get(tx, id.Seq)
	if p != nil {
		c.feed.prefetchForDeletePost(tx, id.Seq, p)
	}
}

func (c *deletePostCommand) Execute(tx *journal.Tx) (PostResult, error) {
	f, result := c.feed, PostResult{Deleted: true}
	id := f.postIDs.Get(tx, c.id)
	if id == nil {
		return result, nil
	}
	p := f.posts.Get(tx, id.Seq)
	if p != nil {
		if c.requiredAuthor != "" && p.AuthorID != c.requiredAuthor {
			return result, errNotAuthor
		}
		f.deletePost(tx, id.Seq, p, id.Author)
	}
	// Checked even if p is nil, so that a retry finishes the cascade of an interrupted request.
	if f.pendingCascades.Get(tx, pendingCascadeKey{id.Author, id.Seq}) != nil {
		result.cascadeOwner = id.Author
	}
	return result, nil
}

func (f *Feed) prefetchForDeletePost(tx *journal.Tx, seq int64, p *post) {
	f.users.Prefetch(tx, p.Author)
	f.counts.Prefetch(tx, seq)
	f.counts.Prefetch(tx, p.Target)
}

// deletePost records a pending cascade for the post's likes, story views and reposts, which may be too many for one
// commit. No read returns them once the post is deleted.
func (f *Feed) deletePost(tx *journal.Tx, seq int64, p *post, cascadeOwner userNumber) {
	counts := orZero(f.counts.Get(tx, seq))
	if counts.Likes > 0 || counts.Reposts > 0 || p.Kind == kindStory {
		f.pendingCascades.Insert(tx, pendingCascadeKey{cascadeOwner, seq}, &struct{}{})
	}
	f.posts.Put(tx, seq, nil)
	f.counts.Put(tx, seq, nil)
	f.updatePostCounters(tx, seq, p, -1)
}

// updatePostCounters updates the author's row and the target's counts. delta is +1 on creation and -1 on deletion.
func (f *Feed) updatePostCounters(tx *journal.Tx, seq int64, p *post, delta int64) {
	switch {
	case p.Kind == kindPost:
		f.updateUser(tx, p.Author, func(u *user) {
			if u.Posts == 0 || p.CreatedAt > u.NewestPostAt {
				u.NewestPostAt = p.CreatedAt
			}
			u.Posts += delta
			if delta < 0 || p.CreatedAt != seq {
				u.OutboxRevision++
			}
		})
	case p.Kind == kindComment:
		f.addCounts(tx, p.Target, postCounts{Comments: delta})
	case p.Kind == kindStory && delta > 0:
		f.updateUser(tx, p.Author, func(u *user) { u.NewestStoryAt = max(u.NewestStoryAt, p.CreatedAt) })
	}
	if p.isRepost() {
		f.addCounts(tx, p.Target, postCounts{Reposts: delta})
	}
}

// addCounts ignores a negative delta for a deleted post, whose counts were deleted with it.
func (f *Feed) addCounts(tx *journal.Tx, seq int64, delta postCounts) {
	stored := f.counts.Get(tx, seq)
	if stored == nil && min(delta.Likes, delta.Comments, delta.Reposts) < 0 {
		return
	}
	c := orZero(stored)
	f.counts.Put(tx, seq, &postCounts{c.Likes + delta.Likes, c.Comments + delta.Comments, c.Reposts + delta.Reposts})
}

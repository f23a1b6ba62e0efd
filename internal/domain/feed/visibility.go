package feed

import (
	"iter"
	"net/http"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

// This file is the visibility policy: it decides what a viewer can see and which writes a block forbids.
//
//   - An expired story does not exist, and neither does a repost whose original does not exist.
//   - A block in either direction hides two users from each other, and forbids a follow, like, comment or repost.
//   - A mute hides an author only from the viewer's timeline and story tray.
//   - A repost is visible only if its original is.
//
// queries.go repeats canSeeUser and isExpired in SQL, and visibility_test.go checks that they agree.

const storyLifetimeMicros = dayMicros

var errBlocked = problem.New(http.StatusForbidden, "blocked", "one of these two users has blocked the other")

// getStoryCutoff returns the greatest created_at of a story that has expired at now.
func getStoryCutoff(now int64) int64 { return now - storyLifetimeMicros }

func isExpired(kind postKind, createdAt, now int64) bool {
	return kind == kindStory && createdAt <= getStoryCutoff(now)
}

// canSeeUser governs a user's profile, lists and posts, and their entry in any list.
func (v *viewerState) canSeeUser(other userNumber) bool {
	return !v.blocks.contains(other) && !v.blockedBy.contains(other)
}

func (v *viewerState) canSeeInTimeline(author userNumber) bool {
	return !v.mutes.contains(author) && v.canSeeUser(author)
}

// isInTimeline reports whether p, a visible post, is in an outbox of timelineAuthors.
func (v *viewerState) isInTimeline(p *encodedPost) bool {
	return p.kind == kindPost && (p.author == v.number || v.follows.contains(p.author) && v.canSeeInTimeline(p.author))
}

// timelineAuthors yields the authors of the viewer's timeline and story tray, including the viewer.
func (v *viewerState) timelineAuthors() iter.Seq[userNumber] {
	return func(yield func(userNumber) bool) {
		if v.number == 0 || !yield(v.number) {
			return
		}
		for _, author := range v.follows {
			if v.canSeeInTimeline(author) && !yield(author) {
				return
			}
		}
	}
}

// canSeePost checks one post without its original. p is nil for a deleted post.
func (b *pageBuilder) canSeePost(p *encodedPost) bool {
	return p != nil && !isExpired(p.kind, p.createdAt, b.now) && b.viewer.canSeeUser(p.author) &&
		(!b.applyMuteFilter || !b.viewer.mutes.contains(p.author))
}

// addIfVisible is the only way in which a post enters b.items. On a cache miss it adds nothing and returns, so that
// all posts of a page are loaded together; the snapshot then needs a retry.
func (b *pageBuilder) addIfVisible(seq int64) (isAdded bool) {
	p, isMiss := b.feed.lookupEncodedPost(b.snapshot, seq)
	if isMiss || !b.canSeePost(p) {
		return false
	}
	var original *encodedPost
	if p.originalSeq != 0 {
		original, isMiss = b.feed.lookupEncodedPost(b.snapshot, p.originalSeq)
		if isMiss || !b.canSeePost(original) {
			return false
		}
	}
	b.items = append(b.items, pageItem{postKey: postKey{p.createdAt, seq}, post: p, original: original})
	return true
}

// getLivePost returns a post for a command. It treats an expired story and a repost of a deleted or expired post as
// absent, although their rows remain until cleanup deletes them.
func (f *Feed) getLivePost(tx *journal.Tx, seq int64) livePost {
	p := livePost{post: f.posts.Get(tx, seq), seq: seq, counts: orZero(f.counts.Get(tx, seq))}
	if p.post == nil || isExpired(p.Kind, p.CreatedAt, tx.Now()) {
		return livePost{}
	}
	if p.isRepost() {
		p.original = new(f.getLivePost(tx, p.Target))
		if p.original.post == nil {
			return livePost{}
		}
	}
	return p
}

// checkInteraction returns an error if actor may not follow target, or like, comment on or repost target's posts.
func (f *Feed) checkInteraction(tx *journal.Tx, actor, target account) error {
	if f.isBlocked(tx, actor, target) {
		return errBlocked
	}
	return nil
}

// isHiddenFromAuthor reports whether p is a repost whose author cannot see its original, which a response would embed.
func (f *Feed) isHiddenFromAuthor(tx *journal.Tx, p livePost) bool {
	return p.original != nil && f.isBlocked(tx, f.getAccount(tx, p.Author), f.getAccount(tx, p.original.Author))
}

// isBlocked is the negation of canSeeUser for a command, which must also see the uncommitted blocks of its batch.
func (f *Feed) isBlocked(tx *journal.Tx, a, b account) bool {
	return a.Blocks > 0 && f.hasRelation(tx, Block, relationKey{a.number, b.number}) ||
		b.Blocks > 0 && f.hasRelation(tx, Block, relationKey{b.number, a.number})
}

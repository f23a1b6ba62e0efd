package feed

import (
	"context"
	"math"
	"slices"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/problem"
)

// Cursor kinds are part of each cursor's checksum, so changing one invalidates the cursors that clients hold.
const (
	olderCursorKind     = "older"
	newerCursorKind     = "newer"
	rankedCursorKind    = "ranked"
	userPostsCursorKind = "posts"
	storyTrayCursorKind = "tray"
)

// pollCursor is the position from which a client polls for newer posts.
//
// Every later write has a timestamp greater than Snapshot.Timestamp, so polling from that misses no post. readTime can
// be much later than that timestamp. It excludes a post that is imported later with a created_at between the two.
type pollCursor struct {
	after    postKey
	readTime int64
}

func (c pollCursor) numbers() []int64 { return []int64{c.after.createdAt, c.after.seq, c.readTime} }

func (c pollCursor) encode() string { return *cursor.Encode(newerCursorKind, "", c.numbers()...) }

func parsePollCursor(text string) (c pollCursor, err error) {
	_, err = cursor.Decode(text, newerCursorKind, &c.after.createdAt, &c.after.seq, &c.readTime)
	return c, err
}

// getCurrentPollCursor returns the position after every post in the snapshot.
func (b *pageBuilder) getCurrentPollCursor() pollCursor {
	return pollCursor{getMaxKeyAt(b.snapshot.Timestamp()), b.now}
}

// AppendTimeline appends a page of the viewer's timeline to dst, as a wire.Timeline. The steps of a read are:
//
//  1. appendPage takes a snapshot of the caches and gets the viewerState (loaded by loadViewers).
//  2. addTimelineSources starts a merge of the inbox and of outboxes (loadOutboxes, loadOutboxSegments).
//  3. fillItems passes each merged key to addIfVisible, which gets its encodedPost (loadEncodedPosts).
//  4. beginPage and endPage concatenate the JSON of the items.
//
// A step that has a cache miss requests every other key that it can, and ends the attempt. The journal loads those
// keys from SQL together, and repeats the read from step 1.
func (f *Feed) AppendTimeline(ctx context.Context, dst []byte, q Query, isRanked bool) ([]byte, error) {
	if q.Cursor == "" && isRanked {
		return f.appendPage(ctx, dst, q, (*pageBuilder).buildFirstRankedPage)
	}
	from := maxPostKey
	if _, err := cursor.Decode(q.Cursor, olderCursorKind, &from.createdAt, &from.seq); err == nil {
		return f.appendPage(ctx, dst, q, func(b *pageBuilder) { b.buildOlderPage(from) })
	}
	if poll, err := parsePollCursor(q.Cursor); err == nil {
		return f.appendPage(ctx, dst, q, func(b *pageBuilder) { b.buildNewerPage(poll) })
	}
	ranked, err := parseRankedPageCursor(q.Cursor)
	if err != nil {
		return dst, err
	}
	if !isRanked {
		return dst, problem.InvalidField("cursor", "is from a ranked page; add order=ranked, or omit the cursor")
	}
	return f.appendPage(ctx, dst, q, func(b *pageBuilder) { b.buildNextRankedPage(ranked) })
}

func (b *pageBuilder) buildOlderPage(from postKey) {
	if !b.fillOlderItems(from, b.query.Limit+1) {
		return
	}
	items := b.beginDescendingPage(olderCursorKind)
	switch {
	case from == maxPostKey:
		b.endTimelinePage(items, b.getCurrentPollCursor())
	case len(items) == 0:
		b.endTimelinePage(items, pollCursor{from.predecessor(), math.MinInt64})
	default:
		b.endTimelinePage(items, pollCursor{items[0].postKey, math.MinInt64})
	}
}

// fillOlderItems is fillItems for the timeline's posts before from, newest first.
func (b *pageBuilder) fillOlderItems(from postKey, itemCount int) (isComplete bool) {
	b.applyMuteFilter = true
	b.resetMerge(false)
	b.addTimelineSources(from)
	if b.fillItems(itemCount) && from == maxPostKey && b.viewer != anonymousViewer && b.isInboxMiss {
		b.feed.fillInbox(b.snapshot, b.viewer, b.items, itemCount)
	}
	return !b.snapshot.NeedsRetry()
}

func (b *pageBuilder) buildNewerPage(from pollCursor) {
	newer, _ := b.fillNewerItems(from)
	slices.Reverse(b.items)
	itemCount, older := len(b.items), from.after.successor()
	if itemCount > 0 {
		older = b.items[itemCount-1].postKey
	}
	// One older item determines whether the page has a next cursor.
	if !b.snapshot.NeedsRetry() && b.fillOlderItems(older, itemCount+1) {
		b.beginPage(b.items[:itemCount], len(b.items) > itemCount, olderCursorKind, older.createdAt, older.seq)
		b.endTimelinePage(b.items[:itemCount], newer)
	}
}

// fillNewerItems adds up to Limit posts that directly follow from, oldest first.
func (b *pageBuilder) fillNewerItems(from pollCursor) (next pollCursor, hasMore bool) {
	b.applyMuteFilter, b.backdatedCutoff = true, from.readTime
	b.resetMerge(true)
	b.addTimelineSources(from.after)
	b.fillItems(b.query.Limit + 1)
	b.backdatedCutoff = math.MinInt64
	if len(b.items) > b.query.Limit {
		b.items = slices.Delete(b.items, b.query.Limit, len(b.items))
		return pollCursor{b.items[len(b.items)-1].postKey, from.readTime}, true
	}
	next = b.getCurrentPollCursor()
	if next.after.isBefore(from.after) {
		return from, false // this node lags the one that issued the cursor
	}
	return next, false
}

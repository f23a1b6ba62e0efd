package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/throng/throng/internal/cursor"
)

// storyGroupSortKey orders the groups of a story tray, descending.
type storyGroupSortKey struct {
	hasUnseen int64 // 0 or 1
	newest    postKey
}

func (k storyGroupSortKey) compare(other storyGroupSortKey) int {
	return cmp.Or(cmp.Compare(k.hasUnseen, other.hasUnseen), comparePostKeys(k.newest, other.newest))
}

// storyGroup is one author's unexpired stories.
type storyGroup struct {
	storyGroupSortKey
	authorID    string
	unseenCount int64
	stories     []postKey
}

// AppendStoryTray appends a page of the viewer's story tray to dst, as a wire.FeedPage of wire.StoryGroup.
func (f *Feed) AppendStoryTray(ctx context.Context, dst []byte, q Query) ([]byte, error) {
	from := storyGroupSortKey{1, maxPostKey}
	_, err := cursor.Decode(q.Cursor, storyTrayCursorKind, &from.hasUnseen, &from.newest.createdAt, &from.newest.seq)
	if err != nil {
		return dst, err
	}
	return f.appendPage(ctx, dst, q, func(b *pageBuilder) {
		groups := b.collectStoryGroups(from)
		if !b.snapshot.NeedsRetry() {
			slices.SortFunc(groups, func(x, y storyGroup) int { return y.compare(x.storyGroupSortKey) })
			b.writeStoryTray(groups)
		}
	})
}

// collectStoryGroups continues after a cache miss, so that the rows of all authors are loaded together.
func (b *pageBuilder) collectStoryGroups(from storyGroupSortKey) (groups []storyGroup) {
	f, cutoff := b.feed, getStoryCutoff(b.now)
	for author := range b.viewer.timelineAuthors() {
		row := f.users.Lookup(b.snapshot, author)
		if row.IsMiss() || row.Value() == nil || row.Value().NewestStoryAt <= cutoff {
			continue
		}
		stories := f.stories.Lookup(b.snapshot, author)
		if stories.IsMiss() {
			continue
		}
		g := storyGroup{authorID: row.Value().ID, stories: stories.Value().getKeysAfter(getMaxKeyAt(cutoff))}
		for _, key := range g.stories {
			storyView := f.storyViews.Lookup(b.snapshot, reactionKey{b.viewer.number, key.seq})
			if !storyView.IsMiss() && storyView.Value() == nil {
				g.unseenCount++
			}
		}
		g.storyGroupSortKey = storyGroupSortKey{min(g.unseenCount, 1), lastOrZero(g.stories)}
		if len(g.stories) > 0 && g.compare(from) < 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

func (b *pageBuilder) writeStoryTray(groups []storyGroup) {
	page := groups[:min(len(groups), b.query.Limit)]
	b.WriteRaw("{")
	b.BeginItems()
	for _, g := range page {
		start := len(b.items)
		for _, key := range g.stories {
			b.addIfVisible(key.seq)
		}
		b.BeginItem()
		b.WriteString(`{"author":`, g.authorID)
		b.WriteInt(`,"unseen":`, g.unseenCount)
		b.WriteRaw(`,"stories":[`)
		b.writeItems(b.items[start:])
		b.WriteRaw("]}")
	}
	last := lastOrZero(page)
	b.EndItems(len(page) < len(groups), storyTrayCursorKind, "", last.hasUnseen, last.newest.createdAt, last.newest.seq)
	b.endPage(b.items)
}

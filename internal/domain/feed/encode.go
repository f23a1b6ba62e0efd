package feed

import (
	"cmp"
	"encoding/json/v2"
	"slices"

	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/prefetch"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

func (u user) toWireUser(data string) wire.User {
	return wire.User{ID: u.ID, Data: validate.ToWireData(data), Followers: u.Followers, Following: u.Following, Posts: u.Posts}
}

func (p *livePost) toWirePost() wire.Post {
	result := wire.Post{
		ID: p.ID, Author: p.AuthorID, Text: p.Text, Data: validate.ToWireData(p.Data),
		CreatedAt: validate.FromMicros(p.CreatedAt),
		Likes:     p.counts.Likes, Comments: p.counts.Comments, Reposts: p.counts.Reposts,
	}
	if p.EditedAt != 0 {
		result.EditedAt = new(validate.FromMicros(p.EditedAt))
	}
	switch p.Kind {
	case kindPost:
		result.RepostOf = p.TargetID
	case kindComment:
		result.ReplyTo = p.TargetID
	case kindStory:
		result.Story, result.ExpiresAt = true, new(validate.FromMicros(p.CreatedAt+storyLifetimeMicros))
	}
	if p.original != nil {
		result.Original = new(p.original.toWirePost())
	}
	return result
}

func encodePost(seq int64, p *post, counts postCounts) *encodedPost {
	const suffix = `,"likes":0,"comments":0,"reposts":0}` // of a wire.Post without counts, original or viewer
	text, err := json.Marshal((&livePost{post: p}).toWirePost())
	if err != nil {
		panic(err) // every field was validated before it was stored
	}
	encoded := &encodedPost{seq: seq, json: text, countsOffset: len(text) - len(suffix),
		createdAt: p.CreatedAt, author: p.Author, authorID: p.AuthorID, kind: p.Kind}
	if p.isRepost() {
		encoded.originalSeq = p.Target
	}
	encoded.setCounts(counts)
	return encoded
}

func (p *encodedPost) setCounts(counts postCounts) {
	e := jsonenc.Encoder{Buffer: p.json[:p.countsOffset]}
	e.WriteInt(`,"likes":`, counts.Likes)
	e.WriteInt(`,"comments":`, counts.Comments)
	e.WriteInt(`,"reposts":`, counts.Reposts)
	p.json, p.counts, p.engagement, p.hasLikes = e.Buffer, counts, computeEngagement(counts), counts.Likes > 0
}

// beginPage opens a page and writes its items and, if hasMore, the next cursor. endPage closes it.
func (b *pageBuilder) beginPage(items []pageItem, hasMore bool, cursorKind string, cursorNumbers ...int64) {
	b.WriteRaw("{")
	b.BeginItems()
	b.writeItems(items)
	b.EndItems(hasMore, cursorKind, "", cursorNumbers...)
}

// beginDescendingPage is beginPage for b.items, filled with up to Limit+1 posts. It returns the items that it wrote.
func (b *pageBuilder) beginDescendingPage(cursorKind string) []pageItem {
	items := b.items[:min(len(b.items), b.query.Limit)]
	last := lastOrZero(items)
	b.beginPage(items, len(items) < len(b.items), cursorKind, last.createdAt, last.seq)
	return items
}

func (b *pageBuilder) writeItems(items []pageItem) {
	for i := range items {
		prefetch.Line(&items[i].post.json[0])
		prefetchLast(items[i].post.json)
	}
	for i := range items {
		b.BeginItem()
		b.writeItem(&items[i])
	}
}

// encodeItem returns the JSON of item in a new buffer.
func (b *pageBuilder) encodeItem(item *pageItem) []byte {
	b.Buffer = nil
	b.writeItem(item)
	return b.Buffer
}

func (b *pageBuilder) writeItem(item *pageItem) {
	b.beginPost(item.post)
	if item.original != nil {
		b.WriteRaw(`,"original":`)
		b.beginPost(item.original)
		b.WriteRaw("}")
	}
	if item.hasScore {
		b.WriteFloat(`,"score":`, item.score, 'g')
	}
	b.WriteRaw("}")
}

// beginPost writes a post without its closing brace. Like endPage, it continues after a cache miss, so that all rows
// of a page are loaded together; the output of that attempt is discarded.
func (b *pageBuilder) beginPost(p *encodedPost) {
	b.WriteRawBytes(p.json)
	if b.query.Viewer == "" {
		return
	}
	isLiked := p.hasLikes && p.seq >= b.viewer.likesFloor && b.viewer.likes.contains(p.seq)
	if p.hasLikes && p.seq < b.viewer.likesFloor {
		row := b.feed.likes.Lookup(b.snapshot, reactionKey{b.viewer.number, p.seq})
		isLiked = !row.IsMiss() && row.Value() != nil
	}
	if isLiked {
		b.WriteRaw(`,"liked":true`)
	} else {
		b.WriteRaw(`,"liked":false`)
	}
}

func (b *pageBuilder) endTimelinePage(items []pageItem, newer pollCursor) {
	b.WriteCursor(`,"newer":`, newerCursorKind, "", newer.numbers()...)
	b.endPage(items)
}

// endPage closes a page, after the profiles of the authors of items if the query requests them.
func (b *pageBuilder) endPage(items []pageItem) {
	if b.query.Profiles {
		var posts []*encodedPost
		for i := range items {
			posts = append(posts, items[i].post)
			if items[i].original != nil {
				posts = append(posts, items[i].original)
			}
		}
		slices.SortFunc(posts, func(x, y *encodedPost) int { return cmp.Compare(x.author, y.author) })
		b.WriteRaw(`,"profiles":{`)
		for _, p := range slices.CompactFunc(posts, func(x, y *encodedPost) bool { return x.author == y.author }) {
			row := b.feed.profiles.Lookup(b.snapshot, p.author)
			if !row.IsMiss() && orZero(row.Value()).Data != "" {
				b.WriteSeparator()
				b.WriteString("", p.authorID)
				b.WriteOptionalRaw(":", row.Value().Data)
			}
		}
		b.WriteRaw("}")
	}
	b.WriteRaw("}")
}

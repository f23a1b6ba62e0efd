package feed

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/wire"
)

// model is a brute-force implementation of the documented behavior of the feed.
type model struct {
	clock      *fakeClock
	posts      []*modelPost // in order of creation
	byID       map[string]*modelPost
	relations  map[RelationKind]map[[2]string]int // the value is the write index
	profiles   map[string]wire.Data
	writeCount int
}

type modelPost struct {
	wire.Post
	request     wire.NewPost
	writeIndex  int
	isBackdated bool
	isDeleted   bool
	target      *modelPost
	replies     []*modelPost // comments and reposts
	likes       map[string]modelLike
	seenBy      map[string]bool
}

type modelLike struct {
	createdAt  time.Time
	writeIndex int
}

func newModel(c *fakeClock) *model {
	return &model{clock: c, byID: map[string]*modelPost{}, profiles: map[string]wire.Data{},
		relations: map[RelationKind]map[[2]string]int{Follow: {}, Mute: {}, Block: {}}}
}

func (m *model) hasRelation(kind RelationKind, user, target string) bool {
	return m.relations[kind][[2]string{user, target}] != 0
}

func (m *model) isBlocked(a, b string) bool {
	return m.hasRelation(Block, a, b) || m.hasRelation(Block, b, a)
}

func (m *model) isLive(p *modelPost) bool {
	return p != nil && !p.isDeleted && (!p.Story || m.clock.now().Before(*p.ExpiresAt)) &&
		(p.RepostOf == "" || m.isLive(p.target))
}

// Each write returns the expected error code, or "".

func (m *model) writeRelation(kind RelationKind, item wire.RelationItem) string {
	k := [2]string{item.User, item.Target}
	switch {
	case item.User == item.Target:
		return "invalid"
	case item.Delete:
		delete(m.relations[kind], k)
	case kind == Follow && m.isBlocked(k[0], k[1]):
		return "blocked"
	case m.relations[kind][k] == 0:
		m.writeCount++
		m.relations[kind][k] = m.writeCount
		if kind == Block {
			delete(m.relations[Follow], k)
			delete(m.relations[Follow], [2]string{k[1], k[0]})
		}
	}
	return ""
}

// createPost takes nothing from the server but timestamp, the created_at of a post that is not back-dated.
func (m *model) createPost(request wire.NewPost, timestamp time.Time) string {
	existing := m.byID[*request.ID]
	if existing != nil {
		if !m.isLive(existing) {
			return "deleted"
		}
		if existing.request.Text != request.Text {
			return "id_taken"
		}
		return ""
	}
	m.writeCount++
	p := &modelPost{request: request, writeIndex: m.writeCount, likes: map[string]modelLike{}, seenBy: map[string]bool{},
		Post: wire.Post{ID: *request.ID, Author: request.Author, Text: request.Text, Data: request.Data,
			Story: request.Story, CreatedAt: timestamp}}
	p.isBackdated = request.CreatedAt != nil
	if p.isBackdated {
		p.CreatedAt = *request.CreatedAt
	}
	if p.Story {
		p.ExpiresAt = new(p.CreatedAt.Add(24 * time.Hour))
	}
	id := cmp.Or(request.ReplyTo, request.RepostOf)
	if id != nil {
		p.target = m.byID[*id]
		if !m.isLive(p.target) {
			return "not_found"
		}
		if request.ReplyTo != nil {
			p.ReplyTo = *id
		} else {
			if p.target.RepostOf != "" {
				p.target = p.target.target
			}
			p.RepostOf = p.target.ID
		}
		if m.isBlocked(p.Author, p.target.Author) {
			return "blocked"
		}
		p.target.replies = append(p.target.replies, p)
	}
	m.posts, m.byID[p.ID] = append(m.posts, p), p
	return ""
}

func (m *model) writeLike(item wire.LikeItem) string {
	p := m.byID[item.Post]
	switch {
	case item.Delete && p != nil:
		delete(p.likes, item.User)
	case item.Delete:
	case !m.isLive(p):
		return "not_found"
	case m.isBlocked(item.User, p.Author):
		return "blocked"
	case p.likes[item.User].writeIndex == 0:
		m.writeCount++
		p.likes[item.User] = modelLike{*item.At, m.writeCount}
	}
	return ""
}

func (m *model) eraseUser(user string) {
	delete(m.profiles, user)
	for _, pairs := range m.relations {
		maps.DeleteFunc(pairs, func(k [2]string, _ int) bool { return k[0] == user || k[1] == user })
	}
	for _, p := range m.posts {
		p.isDeleted = p.isDeleted || p.Author == user
		delete(p.likes, user)
		delete(p.seenBy, user)
		if p.target != nil && p.target.Author == user {
			p.target = &modelPost{isDeleted: true} // a later user with this id is a different author
		}
	}
}

func (m *model) renderPost(p *modelPost, viewer string) wire.Post {
	post := p.Post
	post.Likes = int64(len(p.likes))
	for _, reply := range p.replies {
		if m.isLive(reply) && reply.ReplyTo != "" {
			post.Comments++
		} else if m.isLive(reply) {
			post.Reposts++
		}
	}
	if viewer != "" {
		post.Liked = new(p.likes[viewer].writeIndex != 0)
	}
	if p.RepostOf != "" {
		post.Original = new(m.renderPost(p.target, viewer))
	}
	return post
}

func (m *model) renderPosts(posts []*modelPost, viewer string) (rendered []wire.Post) {
	for _, p := range posts {
		rendered = append(rendered, m.renderPost(p, viewer))
	}
	return rendered
}

func comparePosts(a, b *modelPost) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), a.writeIndex-b.writeIndex)
}

// findVisiblePosts returns the posts that a viewer can see, newest first.
func (m *model) findVisiblePosts(viewer string, matches func(*modelPost) bool) (found []*modelPost) {
	for _, p := range m.posts {
		if m.isLive(p) && matches(p) && !m.isBlocked(viewer, p.Author) &&
			(p.RepostOf == "" || !m.isBlocked(viewer, p.target.Author)) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *modelPost) int { return comparePosts(b, a) })
	return found
}

func (p *modelPost) isPostOrRepost() bool { return !p.Story && p.ReplyTo == "" }

func (m *model) isTimelineAuthor(user, author string) bool {
	return (author == user || m.hasRelation(Follow, user, author)) && !m.hasRelation(Mute, user, author)
}

func (m *model) buildTimeline(user string) []*modelPost {
	return m.findVisiblePosts(user, func(p *modelPost) bool {
		return p.isPostOrRepost() && m.isTimelineAuthor(user, p.Author) &&
			(p.RepostOf == "" || !m.hasRelation(Mute, user, p.target.Author))
	})
}

func (m *model) newScorer(user string) func(*modelPost) float64 {
	now, interactions := m.clock.now(), map[string]float64{}
	isRecent := func(at time.Time) bool { return now.Sub(at) <= 30*24*time.Hour }
	for _, p := range m.posts {
		like := p.likes[user]
		if m.isLive(p) && like.writeIndex != 0 && isRecent(like.createdAt) {
			interactions[p.Author]++
		}
		if m.isLive(p) && p.Author == user && p.target != nil && isRecent(p.CreatedAt) {
			interactions[p.target.Author]++
		}
	}
	return func(p *modelPost) float64 {
		post, n := m.renderPost(p, ""), interactions[p.Author]
		return 0.5*math.Exp(-max(now.Sub(p.CreatedAt).Hours(), 0)/24) +
			0.3*math.Log(float64(1+post.Likes+2*post.Comments+3*post.Reposts)) + 0.2*n/(n+5)
	}
}

func (m *model) buildStoryTray(user string, users []string) (groups []wire.StoryGroup) {
	newest := map[string]*modelPost{}
	for _, author := range users {
		stories := m.findVisiblePosts(user, func(p *modelPost) bool {
			return p.Story && p.Author == author && m.isTimelineAuthor(user, author)
		})
		if len(stories) == 0 {
			continue
		}
		newest[author] = stories[0]
		slices.Reverse(stories)
		g := wire.StoryGroup{Author: author, Stories: m.renderPosts(stories, user)}
		for _, story := range stories {
			if !story.seenBy[user] {
				g.Unseen++
			}
		}
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b wire.StoryGroup) int {
		return cmp.Or(min(b.Unseen, 1)-min(a.Unseen, 1), comparePosts(newest[b.Author], newest[a.Author]))
	})
	return groups
}

// listRelatedUsers returns the other user of each relation, newest first. side is 0 if user is the actor, else 1.
func (m *model) listRelatedUsers(kind RelationKind, user string, side int, viewer string) (others []string) {
	pairs := m.relations[kind]
	for _, k := range slices.SortedFunc(maps.Keys(pairs), func(a, b [2]string) int { return pairs[b] - pairs[a] }) {
		if k[side] == user && !m.isBlocked(viewer, k[1-side]) && !m.isBlocked(viewer, user) {
			others = append(others, k[1-side])
		}
	}
	return others
}

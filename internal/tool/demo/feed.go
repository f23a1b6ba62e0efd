package demo

import (
	"context"
	"strings"
	"time"

	"github.com/throng/throng/wire"
)

var (
	nameAdjectives = strings.Fields("Amber Brisk Cosy Dappled Early Fuzzy Gentle Hazy Jolly Lucky Mellow Nimble Plucky Quiet Rusty Sunny")
	nameNouns      = strings.Fields("Otter Finch Badger Moth Lynx Newt Puffin Hare Marten Plover Vole Gecko Stoat Ibis Toad")
	bios           = []string{
		"Cycles everywhere, arrives damp.", "Ranking every bun in town.", "Allotment 14. Mostly courgettes.",
		"Night shifts and early coffee.", "Draws the same bridge every week.", "Here for the dogs.",
		"Choir on Tuesdays, quiz on Thursdays.", "Fixes radios, slowly.",
	}
)

func (s *Simulation) addUsers(ctx context.Context, now time.Time) error {
	profiles := []wire.UserItem{{ID: UserID, Data: encodeData(object{"name": "Demo", "bio": "New to the neighbourhood."})}}
	for _, i := range s.random.Perm(len(nameAdjectives) * len(nameNouns)) {
		name := nameAdjectives[i%len(nameAdjectives)] + " " + nameNouns[i/len(nameAdjectives)]
		s.userIDs = append(s.userIDs, toSlug(name))
		profiles = append(profiles, wire.UserItem{ID: toSlug(name), Data: encodeData(object{"name": name, "bio": s.pickUniform(bios)})})
	}
	if err := checkBatchResults(s.client.BatchUsers(ctx, profiles)); err != nil {
		return err
	}

	var follows []wire.RelationItem
	follow := func(user, target string) {
		if user != target {
			at := s.randomTimeBetween(now.AddDate(-1, 0, 0), now.AddDate(0, 0, -8))
			follows = append(follows, wire.RelationItem{User: user, Target: target, At: &at})
		}
	}
	for _, target := range s.userIDs[:60] {
		follow(UserID, target)
	}
	for _, user := range s.userIDs {
		for range 8 + s.random.IntN(24) {
			follow(user, s.pickSkewed(s.userIDs))
		}
		if s.randomBool(0.15) {
			follow(user, UserID)
		}
	}
	return checkBatchResults(s.client.BatchFollows(ctx, follows))
}

type recentPost struct {
	id             string
	unusedComments []string // comment texts that have not been posted yet
}

func (s *Simulation) addPosts(ctx context.Context, now time.Time) error {
	const week, count = 7 * 24 * time.Hour, 400
	posts := []wire.PostItem{{NewPost: wire.NewPost{
		ID: new("hello"), Author: UserID, CreatedAt: new(now.Add(-week)),
		Text: "Just moved in by the river. Where should I get my coffee?",
	}}}
	var likes []wire.LikeItem
	for i := count; i > 0; i-- {
		// Post density increases toward now, so that the first page has recent posts.
		age := float64(i) / count
		at := now.Add(-time.Minute*time.Duration(i) - time.Duration(age*age*float64(week-24*time.Hour)))
		newPost := s.generatePost()
		newPost.CreatedAt = &at
		posts = append(posts, wire.PostItem{NewPost: newPost})
		for range int(30 * s.random.Float64() * s.random.Float64()) {
			likes = append(likes, wire.LikeItem{Post: *newPost.ID, User: s.pickUniform(s.userIDs), At: new(s.randomTimeBetween(at, now))})
		}
		for commentTime := at; s.randomBool(0.5); {
			if comment, ok := s.generateComment(&s.recentPosts[len(s.recentPosts)-1]); ok {
				commentTime = s.randomTimeBetween(commentTime, now)
				comment.CreatedAt = new(commentTime)
				posts = append(posts, wire.PostItem{NewPost: comment})
			}
		}
		if s.randomBool(0.08) {
			repost := wire.NewPost{Author: s.pickUniform(s.userIDs), RepostOf: newPost.ID, CreatedAt: new(s.randomTimeBetween(at, now))}
			posts = append(posts, wire.PostItem{NewPost: repost})
		}
	}
	for i, text := range storyTexts {
		at := s.randomTimeBetween(now.Add(-6*time.Hour), now)
		posts = append(posts, wire.PostItem{NewPost: wire.NewPost{Author: s.userIDs[i%7], Text: text, Story: true, CreatedAt: &at}})
	}
	if err := checkBatchResults(s.client.BatchPosts(ctx, posts)); err != nil {
		return err
	}
	return checkBatchResults(s.client.BatchLikes(ctx, likes))
}

// generatePost returns a new post, and adds it to recentPosts for later likes and comments.
func (s *Simulation) generatePost() wire.NewPost {
	if len(s.unusedTemplates) == 0 {
		s.unusedTemplates = s.random.Perm(len(postTemplates))
	}
	template := postTemplates[s.unusedTemplates[0]]
	s.unusedTemplates = s.unusedTemplates[1:]
	cafeName, itemName := s.pickSkewed(s.cafes).name, strings.ToLower(s.pickSkewed(menu).name)
	text := strings.NewReplacer("{cafe}", cafeName, "{item}", itemName).Replace(template[0])
	id := s.newID("post")
	s.recentPosts = append(s.recentPosts[max(0, len(s.recentPosts)-20):], recentPost{id, template[1:]})
	return wire.NewPost{ID: &id, Author: s.pickSkewed(s.userIDs), Text: text}
}

func (s *Simulation) generateComment(to *recentPost) (comment wire.NewPost, ok bool) {
	if len(to.unusedComments) == 0 {
		return comment, false
	}
	comment = wire.NewPost{Author: s.pickUniform(s.userIDs), Text: to.unusedComments[0], ReplyTo: new(to.id)}
	to.unusedComments = to.unusedComments[1:]
	return comment, true
}

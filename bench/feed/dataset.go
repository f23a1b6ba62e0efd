package feed

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// Users 0 to readerCount-1 read and post. The celebrities come next, and then extra followers, who only follow them
// so that they exceed the default --celebrity-followers.
const (
	readerCount        = 10_000
	celebrityCount     = 20
	extraFollowerCount = 8_000
	ordinaryFollows    = 95
	celebrityFollows   = 5
	postsPerReader     = 10
	postsPerCelebrity  = 50
	pageSize           = 20
)

// dataset is the generated data, with a brute-force model of its timelines.
type dataset struct {
	name    string
	follows [][]int // by reader
	mutes   [][]int
	posts   []post // oldest first
	byUser  map[int][]int
	likes   [][]int // by reader
}

type post struct {
	wire.Post
	author   int
	original int // -1 unless it is a repost
}

func generateText(random *rand.Rand) string {
	words := strings.Fields("the a morning coffee train late city light rain friends new photo today walk river best small market music home")
	var text strings.Builder
	for length := 40 + random.IntN(160); text.Len() < length; {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	return text.String()
}

func sampleDistinct(random *rand.Rand, count, from, span, except int) (picked []int) {
	for len(picked) < count {
		if n := from + random.IntN(span); n != except && !slices.Contains(picked, n) {
			picked = append(picked, n)
		}
	}
	return picked
}

// newDataset makes the graph and the posts. With hasReactions it adds reposts, likes, mutes and profiles.
func newDataset(r *rig.Rig, hasReactions bool) *dataset {
	random := r.NewRandom(1)
	w := &dataset{name: fmt.Sprint("feed-lively-", hasReactions), byUser: map[int][]int{}, mutes: make([][]int, readerCount), likes: make([][]int, readerCount)}
	var authors []int
	for user := range readerCount {
		w.follows = append(w.follows, append(sampleDistinct(random, ordinaryFollows, 0, readerCount, user), sampleDistinct(random, celebrityFollows, readerCount, celebrityCount, -1)...))
		authors = append(authors, slices.Repeat([]int{user}, postsPerReader)...)
	}
	for celebrity := range celebrityCount {
		authors = append(authors, slices.Repeat([]int{readerCount + celebrity}, postsPerCelebrity)...)
	}
	random.Shuffle(len(authors), func(a, b int) { authors[a], authors[b] = authors[b], authors[a] })
	start := time.Now().UTC().Truncate(24 * time.Hour).Add(-72 * time.Hour)
	for i, author := range authors {
		p := post{author: author, original: -1, Post: wire.Post{ID: fmt.Sprint("post-", i), Author: formatUserID(author), Text: generateText(random),
			CreatedAt: start.Add(time.Duration(i)*2*time.Second + time.Duration(random.IntN(1e6))*time.Microsecond)}}
		if original := i - 1 - random.IntN(2000); hasReactions && original >= 0 && w.posts[original].original < 0 && random.IntN(10) == 0 {
			p.original, p.RepostOf, p.Text = original, w.posts[original].ID, ""
			w.posts[original].Reposts++
		}
		w.posts, w.byUser[author] = append(w.posts, p), append(w.byUser[author], i)
	}
	for user := 0; hasReactions && user < readerCount; user++ {
		if user%5 == 0 {
			w.mutes[user] = w.follows[user][:3]
		}
		recent := w.listTimeline(user, 100)
		for _, i := range sampleDistinct(random, 20, 0, len(recent), -1) {
			w.likes[user] = append(w.likes[user], recent[i])
			w.posts[recent[i]].Likes++
		}
	}
	return w
}

func (w *dataset) isVisible(user, i int) bool {
	p := &w.posts[i]
	return !slices.Contains(w.mutes[user], p.author) && (p.original < 0 || !slices.Contains(w.mutes[user], w.posts[p.original].author))
}

// listNewestPosts returns the newest posts of some authors that a reader has not muted.
func (w *dataset) listNewestPosts(user int, authors []int, count int) (posts []int) {
	for _, author := range authors {
		posts = append(posts, w.byUser[author]...)
	}
	posts = slices.DeleteFunc(posts, func(i int) bool { return !w.isVisible(user, i) })
	slices.Sort(posts)
	slices.Reverse(posts)
	return posts[:min(count, len(posts))]
}

func (w *dataset) listTimeline(user, count int) []int {
	return w.listNewestPosts(user, append([]int{user}, w.follows[user]...), count)
}

// toWirePost is a post with its counts and its original, as a peer stores it.
func (w *dataset) toWirePost(i int) wire.Post {
	p := w.posts[i].Post
	if original := w.posts[i].original; original >= 0 {
		p.Original = new(w.toWirePost(original))
	}
	return p
}

// verifyPages compares first pages with the brute-force model. A peer may omit liked on an original,
// and everywhere if the dataset has no likes.
func (w *dataset) verifyPages(side string, page func(user int) []byte) {
	for user := 0; user < readerCount; user += 47 {
		actual, expected := rig.Decode[wire.Page[wire.Post]](page(user)).Items, []wire.Post(nil)
		for _, i := range w.listTimeline(user, pageSize) {
			p := w.toWirePost(i)
			p.Liked = new(slices.Contains(w.likes[user], i))
			expected = append(expected, p)
		}
		for i := range actual {
			if actual[i].Liked == nil && w.likes[user] == nil {
				actual[i].Liked = new(false)
			}
			if actual[i].Original != nil {
				actual[i].Original.Liked = nil
			}
		}
		if g, w := rig.Must(json.Marshal(actual)), rig.Must(json.Marshal(expected)); string(g) != string(w) {
			rig.Failf("%s, timeline of user %d:\ngot %.700s\nexpected %.700s", side, user, g, w)
		}
	}
}

func (w *dataset) verifyHTTPPages(side string, server *rig.Process) {
	w.verifyPages(side, func(user int) []byte { return server.Request("GET", formatTimelinePath(user), nil) })
}

func (w *dataset) loadInto(server *rig.Process) {
	var follows, mutes []wire.RelationItem
	var likes []wire.LikeItem
	var profiles []wire.UserItem
	for user := range readerCount {
		for _, target := range w.follows[user] {
			follows = append(follows, wire.RelationItem{User: formatUserID(user), Target: formatUserID(target)})
		}
		for _, target := range w.mutes[user] {
			mutes = append(mutes, wire.RelationItem{User: formatUserID(user), Target: formatUserID(target)})
		}
		for _, i := range w.likes[user] {
			likes = append(likes, wire.LikeItem{User: formatUserID(user), Post: w.posts[i].ID})
		}
		if w.likes[user] != nil {
			profiles = append(profiles, wire.UserItem{ID: formatUserID(user), Data: fmt.Appendf(nil, `{"name":"Reader %d","avatar":"/avatars/%d.png"}`, user, user)})
		}
	}
	for i := range extraFollowerCount * celebrityCount {
		follows = append(follows, wire.RelationItem{User: formatUserID(readerCount + celebrityCount + i/celebrityCount), Target: formatUserID(readerCount + i%celebrityCount)})
	}
	posts := make([]wire.PostItem, len(w.posts))
	for i := range w.posts {
		p := &w.posts[i]
		if posts[i].NewPost = (wire.NewPost{ID: &p.ID, Author: p.Author, Text: p.Text, CreatedAt: &p.CreatedAt}); p.original >= 0 {
			posts[i].RepostOf = &p.RepostOf
		}
	}
	rig.SendBatches(server, "follows", follows)
	rig.SendBatches(server, "posts", posts)
	rig.SendBatches(server, "mutes", mutes)
	rig.SendBatches(server, "likes", likes)
	rig.SendBatches(server, "users", profiles)
}

// newDataDirectory includes the date in its cache key, because the posts' timestamps depend on it.
func (w *dataset) newDataDirectory(r *rig.Rig) string {
	return r.NewDataDirectory(w.name+w.posts[0].CreatedAt.Format("-2006-01-02"), w.loadInto)
}

// startWarmThrong returns a server that has every reader in memory.
func (w *dataset) startWarmThrong(r *rig.Rig, flags ...string) *rig.Process {
	server := r.StartThrong(append(flags, "--data", w.newDataDirectory(r))...)
	warmUp(server, "")
	w.verifyHTTPPages("Throng", server)
	return server
}

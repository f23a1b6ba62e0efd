package feed

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

func measureCelebrity(r *rig.Rig) {
	const followers, celebrityPostCount = 1_000_000, 100_000
	throng := r.StartThrong("--data", r.NewDataDirectory("feed-million", func(server *rig.Process) {
		var follows []wire.RelationItem
		for user := range followers {
			if follows = append(follows, wire.RelationItem{User: formatUserID(user), Target: "star"}); user < 10 {
				follows = append(follows, wire.RelationItem{User: formatUserID(user), Target: "local"})
			}
		}
		rig.SendBatches(server, "follows", follows)
		posts := make([]wire.PostItem, celebrityPostCount)
		for i := range posts {
			posts[i].NewPost = wire.NewPost{Author: "star", Text: "An old post"}
		}
		rig.SendBatches(server, "posts", posts)
	}))
	warmUp(throng, "")
	random := r.NewRandom(7)
	postBy := func(name, author string, followerCount int) rig.Side {
		return rig.Side{Name: name, Run: func() rig.Measurement {
			var last wire.Post
			m := rig.MeasureSequential(1000, func(int) {
				last = rig.Decode[wire.Post](throng.Request("POST", "/v1/posts", wire.NewPost{Author: author, Text: "Hello"}))
			})
			for i := range 200 { // warm readers and cold ones
				user := random.IntN(min(followerCount, []int{readerCount, followers}[i%2]))
				if rig.Decode[wire.Timeline](throng.Request("GET", formatTimelinePath(user), nil)).Items[0].ID != last.ID {
					rig.Failf("the post is not on user %d's timeline", user)
				}
			}
			return m
		}}
	}
	r.Compare("Posts, one at a time", postBy("1,000,000 followers", "star", followers), postBy("10 followers", "local", 10))

	erased := make(chan time.Duration, 1)
	go func() { erased <- rig.MeasureDuration(func() { throng.Request("DELETE", "/v1/users/star", nil) }) }()
	concurrentPosts := rig.MeasureSequential(300, func(int) { throng.Request("POST", "/v1/posts", wire.NewPost{Author: "local"}) })
	if len(erased) > 0 {
		rig.Failf("the erasure ended before the other writes did")
	}
	elapsed := <-erased
	if u := rig.Decode[wire.User](throng.Request("GET", "/v1/users/"+formatUserID(3), nil)); u.Following != 1 {
		rig.Failf("after the erasure a follower has %+v", u)
	}
	rig.PrintTable("Erasing a user with 1,000,000 followers and 100,000 posts", []string{"", "Time"},
		[]string{"The erasure", rig.FormatSeconds(elapsed)},
		[]string{"Another user's post meanwhile, median", rig.FormatMillis(concurrentPosts.P50)}, []string{"p99", rig.FormatMillis(concurrentPosts.P99)})
}

func measureStreams(r *rig.Rig) {
	throng := newDataset(r, false).startWarmThrong(r)
	before := throng.ReadStatusBytes("VmRSS")
	var open []*bufio.Reader
	awaitLine := func(stream *bufio.Reader, prefix string) {
		for !strings.HasPrefix(rig.Must(stream.ReadString('\n')), prefix) {
			continue
		}
	}
	for user := range readerCount {
		conn := rig.Must(net.Dial("tcp", throng.Address))
		r.Cleanup(func() { _ = conn.Close() })
		rig.RequireNoError(conn.SetDeadline(time.Now().Add(time.Minute)))
		rig.Must(conn.Write(rig.FormatRequest("GET", formatTimelinePath(user)+"/stream", nil)))
		open = append(open, bufio.NewReader(conn))
		awaitLine(open[user], "id: ")
	}
	const idle = 10 * time.Second // one heartbeat each
	cpu := throng.ReadCPUTime()
	time.Sleep(idle)
	cpu = throng.ReadCPUTime() - cpu
	perStream := (throng.ReadStatusBytes("VmRSS") - before) / readerCount
	delivery := rig.MeasureSequential(200, func(user int) {
		id := fmt.Sprint("live-", user)
		throng.Request("POST", "/v1/posts", wire.NewPost{ID: &id, Author: formatUserID(user)})
		awaitLine(open[user], `data: {"id":"`+id+`"`)
	})
	rig.PrintTable("10,000 idle streams", []string{"", "Cost"},
		[]string{"Memory for each", rig.FormatBytes(perStream)},
		[]string{"CPU", fmt.Sprintf("%.1f%% of a core", 100*cpu.Seconds()/idle.Seconds())},
		[]string{"From sending a post to its event, with 100 subscribed streams, median", rig.FormatMillis(delivery.P50)})
}

func measureMemory(r *rig.Rig) {
	const budget, users, follows, postsEach = 128 << 20, 100_000, 20, 10
	directory := r.NewDataDirectory("feed-large", func(server *rig.Process) {
		random := r.NewRandom(8)
		data := fmt.Appendf(nil, `{"attachment":%q}`, strings.Repeat("x", 1000))
		for first := 0; first < users; first += 10_000 {
			var relations []wire.RelationItem
			var posts []wire.PostItem
			for user := first; user < first+10_000; user++ {
				for _, target := range sampleDistinct(random, follows, 0, users, user) {
					relations = append(relations, wire.RelationItem{User: formatUserID(user), Target: formatUserID(target)})
				}
				for range postsEach {
					posts = append(posts, wire.PostItem{NewPost: wire.NewPost{Author: formatUserID(random.IntN(users)), Text: generateText(random), Data: data}})
				}
			}
			rig.SendBatches(server, "follows", relations)
			rig.SendBatches(server, "posts", posts)
		}
	})
	throng, random := r.StartThrong("--data", directory, "--memory", fmt.Sprint(budget)), r.NewRandom(9)
	var m rig.Measurement
	for range 3 {
		m = r.NewScript(users, func(i int) []byte {
			if i%76 == 0 {
				return formatPostRequest(random.IntN(users), generateText(random))
			}
			return rig.FormatRequest("GET", formatTimelinePath(random.IntN(users)), nil)
		}).RunWrk(throng, connections)
	}
	peak := throng.ReadStatusBytes("VmHWM")
	rig.PrintTable("Data far larger than memory", []string{"--memory", "Database", "Peak resident", "Peak ÷ budget", "Requests/s"}, []string{
		rig.FormatBytes(budget), rig.FormatBytes(rig.Must(os.Stat(filepath.Join(directory, "feed.db"))).Size()), rig.FormatBytes(peak),
		fmt.Sprintf("%.2f", float64(peak)/budget), rig.FormatCount(m.Rate),
	})
}

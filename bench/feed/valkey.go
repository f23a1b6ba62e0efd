package feed

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"

	"github.com/valkey-io/valkey-go"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
)

// valkeyInboxSize stays within the size that Valkey keeps in its compact, faster encoding.
const valkeyInboxSize = 100

//go:embed page.lua
var pageScript string

type valkeyPeer struct {
	*rig.Process
	script, mode string
}

func dialValkey(address string) valkey.Client {
	return rig.Must(valkey.NewClient(valkey.ClientOption{InitAddress: []string{address}, DisableCache: true, AlwaysPipelining: true, ForceSingleClient: true}))
}

// formatPostKey has a fixed width, so that the script can compare keys as they are.
func formatPostKey(i int) string { return strconv.Itoa(1_000_000 + i) }

func (w *dataset) startValkey(r *rig.Rig) valkeyPeer {
	peer, ctx := valkeyPeer{Process: r.StartValkey(), mode: "plain"}, context.Background()
	client := dialValkey(peer.Address)
	defer client.Close()
	var commands []valkey.Completed
	add := func(name, key string, args ...string) {
		commands = append(commands, client.B().Arbitrary(name).Keys(key).Args(args...).Build())
	}
	addSorted := func(key string, posts []int) {
		var args []string
		for _, i := range posts {
			args = append(args, formatPostKey(i), formatPostKey(i))
		}
		add("ZADD", key, args...)
	}
	for i := range w.posts {
		body := rig.Must(json.Marshal(w.toWirePost(i)))
		add("SET", formatPostKey(i), string(body[:len(body)-1]))
	}
	for celebrity := readerCount; celebrity < readerCount+celebrityCount; celebrity++ {
		addSorted(fmt.Sprint("outbox:", celebrity), w.byUser[celebrity])
	}
	for user := range readerCount {
		pushed := append([]int{user}, w.follows[user][:ordinaryFollows]...)
		for _, celebrity := range w.follows[user][ordinaryFollows:] {
			// The script does not filter, so a celebrity who has reposted someone muted is pushed instead.
			if slices.ContainsFunc(w.byUser[celebrity], func(i int) bool { return !w.isVisible(user, i) }) {
				pushed = append(pushed, celebrity)
			} else {
				add("SADD", "stars:"+formatUserID(user), fmt.Sprint("outbox:", celebrity))
			}
		}
		addSorted("inbox:"+formatUserID(user), w.listNewestPosts(user, pushed, valkeyInboxSize))
		for _, i := range w.likes[user] {
			add("SADD", "likes:"+formatUserID(user), formatPostKey(i))
			peer.mode = "liked"
		}
	}
	for _, result := range client.DoMulti(ctx, commands...) {
		rig.RequireNoError(result.Error())
	}
	peer.script = rig.Must(client.Do(ctx, client.B().ScriptLoad().Script(pageScript).Build()).ToString())
	w.verifyPages("Valkey", func(user int) []byte {
		return rig.Must(readValkeyPage(client, peer.script, formatUserID(user), peer.mode))
	})
	return peer
}

func readValkeyPage(client valkey.Client, script, user, mode string) ([]byte, error) {
	return client.Do(context.Background(), client.B().Evalsha().Sha1(script).Numkeys(0).Arg(user, mode).Build()).AsBytes()
}

func (p valkeyPeer) newDirectSide(r *rig.Rig) rig.Side {
	return rig.Side{Name: "(a) Valkey alone, no HTTP", Run: func() rig.Measurement {
		return rig.RunValkeyBenchmark(p.Process, connections, "-n", fmt.Sprint(int(25_000*r.Duration.Seconds())), "-r", fmt.Sprint(readerCount),
			"EVALSHA", p.script, "0", "__rand_int__", p.mode)
	}}
}

func newValkeyHandler(args []string) fasthttp.RequestHandler {
	client := dialValkey(args[0])
	return func(c *fasthttp.RequestCtx) {
		path := c.Path()
		page, err := readValkeyPage(client, args[1], string(path[len("/v1/users/"):len(path)-len("/timeline")]), args[2])
		if err != nil {
			c.Error(err.Error(), fasthttp.StatusInternalServerError)
			return
		}
		c.SetContentType("application/json")
		c.Response.SetBodyRaw(page)
	}
}

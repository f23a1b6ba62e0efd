package operation

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/wire"
)

func (r *registry) addTimelineOperations() {
	r.add(Operation{
		ID: "getTimeline", Pattern: "GET /v1/users/{user}/timeline", Tag: "Feed", Summary: "Get a home timeline",
		Description: "The posts and reposts of the user and of the accounts they follow, except muted and blocked ones. " +
			"Pass `next` as the cursor for older posts, or `newer` to poll.",
		Permission: auth.FeedRead.OrToken(auth.OwnReader),
	}, func(c *Context, in *struct {
		userPath
		Order    string `query:"order" enum:"latest,ranked" default:"latest" doc:"ranked sorts the newest 300 posts by score."`
		Limit    int    `query:"limit" default:"20" minimum:"1" maximum:"100" doc:"The maximum number of posts in the page."`
		Cursor   string `query:"cursor" doc:"The value of next or newer in an earlier page."`
		Profiles bool   `query:"profiles" doc:"Include the profiles of the authors."`
	}) (encoded[wire.Timeline], error) {
		query := feed.Query{Viewer: in.User, Cursor: in.Cursor, Limit: in.Limit, Profiles: in.Profiles}
		return r.Feed.AppendTimeline(c, c.borrowBuffer(), query, in.Order == "ranked")
	})

	r.add(Operation{
		ID: "getStories", Pattern: "GET /v1/users/{user}/stories", Tag: "Feed", Summary: "Get a story tray",
		Description: "Unexpired stories grouped by author: authors with unseen stories first, then by newest story.",
		Permission:  auth.FeedRead.OrToken(auth.OwnReader),
	}, func(c *Context, in *privateListInput) (encoded[wire.FeedPage[wire.StoryGroup]], error) {
		return r.Feed.AppendStoryTray(c, c.borrowBuffer(), in.toQuery(in.User))
	})

	r.add(Operation{
		ID: "streamTimeline", Pattern: "GET /v1/users/{user}/timeline/stream", Tag: "Feed", Summary: "Stream new posts",
		Description: "Server-sent `post` events, oldest first, with a heartbeat comment every 10 seconds. " +
			"The id of an event resumes the stream after it, on any node.",
		Permission: auth.FeedRead.OrToken(auth.OwnReader), AllowsQueryToken: true, MediaType: EventStreamMediaType,
	}, func(c *Context, in *struct {
		userPath
		Cursor      string `query:"cursor" doc:"The value of newer in a timeline page. Without it, the stream starts now."`
		LastEventID string `header:"Last-Event-ID" doc:"Overrides cursor on a reconnect."`
		Token       string `query:"token" doc:"A user token, for clients that cannot set a header."`
	}) (stream[wire.Post], error) {
		posts, err := r.Feed.OpenStream(c, in.User, cmp.Or(in.LastEventID, in.Cursor), c.principal.IsUser())
		if err != nil {
			return nil, err
		}
		ctx, cancel := r.shutdown, func() {}
		if c.principal.IsUser() {
			ctx, cancel = context.WithDeadline(ctx, c.principal.ExpiresAt())
		}
		return func(w *bufio.Writer, disconnected <-chan struct{}) error {
			defer cancel()
			defer posts.Close()
			r.writePostEvents(ctx, posts, w, disconnected)
			return nil
		}, nil
	})
}

// writePostEvents returns on any failure. The client then reconnects with its last event id, so it misses no post.
func (r *registry) writePostEvents(ctx context.Context, posts *feed.Stream, w *bufio.Writer, disconnected <-chan struct{}) {
	heartbeat := time.NewTicker(r.HeartbeatInterval)
	defer heartbeat.Stop()
	// The id lets a client resume even if it disconnects before the first post.
	fmt.Fprintf(w, ": connected\nid: %s\n\n", posts.Cursor())
	for w.Flush() == nil {
		select {
		case <-ctx.Done():
			return
		case <-disconnected:
			return
		case <-heartbeat.C:
			fmt.Fprint(w, ": heartbeat\n\n")
		case <-posts.Ready():
			events, err := posts.Next(ctx)
			if err != nil {
				return
			}
			for _, event := range events {
				fmt.Fprintf(w, "event: post\nid: %s\ndata: %s\n\n", event.Cursor, event.Post)
			}
		}
	}
}

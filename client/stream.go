package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/throng/throng/wire"
)

// streamIdleTimeout is how long a stream can deliver no data, heartbeats included, before the client reconnects.
const streamIdleTimeout = time.Minute

// StreamedPost is a post delivered by a timeline stream.
type StreamedPost struct {
	wire.Post
	// Cursor resumes the stream after this post.
	Cursor string
}

// StreamTimeline yields the posts added to a user's timeline after cursor, oldest first. cursor is a page's Newer,
// a streamed post's Cursor, or "" for the time that the iteration starts. After a disconnection it resumes with no
// gap and no duplicate. It ends with an error: ctx's, an [*Error], or that of the last retry.
func (c *Client) StreamTimeline(ctx context.Context, user, cursor string) iter.Seq2[StreamedPost, error] {
	return func(yield func(StreamedPost, error) bool) {
		if err := c.consumeTimelineStream(ctx, user, cursor, yield); err != nil {
			yield(StreamedPost{}, err)
		}
	}
}

// consumeTimelineStream returns nil only when yield has returned false.
func (c *Client) consumeTimelineStream(ctx context.Context, user, cursor string, yield func(StreamedPost, error) bool) error {
	if cursor == "" {
		// Without an explicit cursor, a reconnection before the first post would skip the posts created in between.
		page, err := c.Timeline(user, TimelineOptions{}).Page(ctx, "", 1)
		if err != nil {
			return err
		}
		cursor = page.Newer
	}
	for {
		r := newRequest(http.MethodGet, "users", user, "timeline", "stream")
		body, err := c.openStream(ctx, r.withQuery(queryParams{}.set("cursor", cursor)))
		if err != nil {
			return err
		}
		for e := range readServerEvents(body) {
			cursor = cmp.Or(e.id, cursor)
			if e.name != "post" {
				continue
			}
			post := StreamedPost{Cursor: cursor}
			if err := json.Unmarshal(e.data, &post.Post); err != nil {
				return fmt.Errorf("decoding a post from the timeline stream: %w", err)
			}
			if !yield(post, nil) {
				return nil
			}
		}
		if !waitBeforeRetry(ctx, 1, nil) {
			<-ctx.Done() // ctx is canceled, or its deadline is earlier than the end of the backoff
			return ctx.Err()
		}
	}
}

type serverEvent struct {
	name, id string
	data     []byte
}

// readServerEvents yields complete server-sent events until EOF, a read error or streamIdleTimeout. It closes body.
func readServerEvents(body io.ReadCloser) iter.Seq[serverEvent] {
	return func(yield func(serverEvent) bool) {
		defer body.Close()
		idleTimer := time.AfterFunc(streamIdleTimeout, func() { _ = body.Close() })
		defer idleTimer.Stop()
		var e serverEvent
		for lines := bufio.NewReader(body); ; idleTimer.Reset(streamIdleTimeout) {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			line = bytes.TrimRight(line, "\r\n")
			if len(line) == 0 {
				if !yield(e) {
					return
				}
				e = serverEvent{}
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			switch string(field) {
			case "event":
				e.name = strings.TrimSpace(string(value))
			case "id":
				e.id = strings.TrimSpace(string(value))
			case "data":
				e.data = append(e.data, value...)
			}
		}
	}
}

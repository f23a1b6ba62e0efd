package feed

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	streamPagePostCount = 100
	maxStreamsPerUser   = 16 // so that one user token cannot take all of a node's connections
)

var errTooManyStreams = problem.New(http.StatusTooManyRequests, "rate_limited",
	"this user has %d streams open, which is the maximum; close one first", maxStreamsPerUser)

// Stream delivers the new posts of one user's timeline. It polls only after a signal that an author has posted, so
// an idle stream uses no CPU and a slow one buffers no posts.
type Stream struct {
	feed     *Feed
	userID   string
	position pollCursor
	ready    chan struct{}
	// id and authors change only under the journal's exclusive lock, like streamRegistry.
	id      uint32
	authors []userNumber
}

// StreamEvent is a post, with the cursor that resumes directly after it.
type StreamEvent struct {
	Cursor string
	Post   []byte
}

// streamRegistry indexes the open streams of this node.
type streamRegistry struct {
	subscribers subscriberIndex
	byID        map[uint32]*Stream
	byUser      map[string][]*Stream
	lastID      uint32
	openCount   prometheus.Gauge
}

func (f *Feed) declareStreamRegistry() {
	r := &f.streams
	r.subscribers, r.byID, r.byUser = newSubscriberIndex(f.store.Budget), map[uint32]*Stream{}, map[string][]*Stream{}
	r.openCount = f.store.Metrics.NewGauge(prometheus.GaugeOpts{Name: "throng_streams", Help: "Open timeline streams."})
	f.onPostAddedOrDeleted(func(_ postKey, p *post, isAdded bool) {
		if isAdded && p.Kind == kindPost {
			for _, id := range r.subscribers.byAuthor[p.Author] {
				r.byID[id].signalReady()
			}
		}
	})
	// A user's own posts and follows change their row, so this covers the changes that subscribers does not.
	f.users.OnApply(func(_ userNumber, _, after *user) {
		if after != nil {
			for _, s := range r.byUser[after.ID] {
				s.signalReady()
			}
		}
	})
	f.journal.OnReset(func() {
		for _, s := range r.byID {
			s.signalReady()
		}
	})
}

func (s *Stream) signalReady() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// OpenStream starts at from, the newer cursor of a timeline, or at the current position if from is empty. If
// isUserToken, it enforces maxStreamsPerUser. The caller must close the stream.
func (f *Feed) OpenStream(ctx context.Context, userID, from string, isUserToken bool) (*Stream, error) {
	position, err := parsePollCursor(from)
	if err != nil {
		return nil, err
	}
	s := &Stream{feed: f, userID: userID, position: position, ready: make(chan struct{}, 1)}
	s.signalReady()
	return s, f.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		if !snapshot.RequestExclusiveLock() {
			return nil
		}
		if from == "" {
			s.position = pollCursor{getMaxKeyAt(snapshot.Timestamp()), f.store.Clock.NowMicros()}
		}
		r := &f.streams
		if isUserToken && len(r.byUser[userID]) >= maxStreamsPerUser {
			return errTooManyStreams
		}
		r.openCount.Inc()
		r.lastID++
		s.id = r.lastID
		r.byID[s.id], r.byUser[userID] = s, append(r.byUser[userID], s)
		return nil
	})
}

// Cursor returns the cursor that resumes the stream at its current position.
func (s *Stream) Cursor() string { return s.position.encode() }

// Ready receives a value when Next may return events.
func (s *Stream) Ready() <-chan struct{} { return s.ready }

// Next returns the posts after the stream's position, oldest first, and advances the position.
func (s *Stream) Next(ctx context.Context) (events []StreamEvent, err error) {
	b := pageBuilderPool.Get().(*pageBuilder)
	defer b.release()
	var next pollCursor
	var hasMore bool
	err = s.feed.journal.ReadLocalSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		events = nil
		b.reset(s.feed, snapshot, nil, Query{Viewer: s.userID, Limit: streamPagePostCount})
		if !slices.Equal(s.authors, b.viewer.follows) {
			if !snapshot.RequestExclusiveLock() {
				return nil
			}
			s.setAuthors(b.viewer.follows)
		}
		next, hasMore = b.fillNewerItems(s.position)
		for i := range b.items {
			position := pollCursor{b.items[i].postKey, s.position.readTime}
			events = append(events, StreamEvent{position.encode(), b.encodeItem(&b.items[i])})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.position = next
	if hasMore {
		s.signalReady()
	}
	return events, nil
}

func (s *Stream) setAuthors(authors []userNumber) {
	for _, author := range s.authors {
		s.feed.streams.subscribers.setSubscribed(author, s.id, false)
	}
	s.authors = slices.Clone(authors)
	for _, author := range s.authors {
		s.feed.streams.subscribers.setSubscribed(author, s.id, true)
	}
}

// Close unregisters the stream.
func (s *Stream) Close() {
	_ = s.feed.journal.ReadLocalSnapshot(context.Background(), func(snapshot *journal.Snapshot) error {
		if !snapshot.RequestExclusiveLock() {
			return nil
		}
		r := &s.feed.streams
		r.openCount.Dec()
		s.setAuthors(nil)
		delete(r.byID, s.id)
		r.byUser[s.userID] = slices.DeleteFunc(r.byUser[s.userID], func(other *Stream) bool { return other == s })
		if len(r.byUser[s.userID]) == 0 {
			delete(r.byUser, s.userID)
		}
		return nil
	})
}

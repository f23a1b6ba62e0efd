// Package feed stores users, their relations and posts, and serves home timelines.
//
// A timeline is exact: it has every post of every followed account, except those that visibility.go excludes. Each
// author's list of posts, the outbox, is the source of truth. A viewer's inbox only caches the merge of outboxes, so
// the fan-out strategy changes the cost of a page and never its content. AppendTimeline describes the read path.
package feed

import (
	"cmp"
	"context"
	"embed"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/journal"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	maxFollows        = 10_000
	maxMutes          = 100_000 // viewerState holds all of a user's mutes and blocks in memory
	maxBlocks         = 100_000
	maxLiveStories    = 500 // bounds a story group, which has all of an author's unexpired stories
	maxTextCharacters = 10_000
	dayMicros         = int64(24 * time.Hour / time.Microsecond)
	cleanupInterval   = 10 * time.Second
)

// Options are the feed's settings. The zero value selects the defaults.
type Options struct {
	Fanout  FanoutStrategy
	Weights *Weights
}

// FanoutStrategy reports whether an author's posts are pushed to a reader's inbox when they are written. Otherwise
// each read pulls them from the author's outbox.
type FanoutStrategy func(readerFollows int, authorFollowers int64) bool

// The default thresholds, from the measurements in docs/benchmarks/feed.md.
const (
	DefaultCelebrityFollowers = 10_000
	DefaultHeavyReaderFollows = 20
)

// Pull never pushes.
func Pull(int, int64) bool { return false }

// Push always pushes.
func Push(int, int64) bool { return true }

// HeavyReader pushes to readers who follow at least minFollows accounts.
func HeavyReader(minFollows int) FanoutStrategy {
	return func(readerFollows int, _ int64) bool { return readerFollows >= minFollows }
}

// Celebrity pushes the posts of authors who have fewer than followerLimit followers.
func Celebrity(followerLimit int64) FanoutStrategy {
	return func(_ int, authorFollowers int64) bool { return authorFollowers < followerLimit }
}

// Feed is the feed domain.
type Feed struct {
	tables
	store      *storage.Store
	journal    *journal.Journal
	shouldPush FanoutStrategy
	weights    Weights

	encodedPosts   *journal.Cache[int64, encodedPost]
	hotPosts       cache.DirectMapped[encodedPost] // in front of encodedPosts
	outboxes       *journal.Cache[userNumber, postWindow]
	outboxSegments *journal.Cache[outboxSegmentKey, []postKey]
	viewers        *journal.Cache[userNumber, viewerState]
	affinities     *journal.Cache[userNumber, affinity]
	stories        *journal.Cache[userNumber, postWindow]

	inboxSubscribers subscriberIndex
	streams          streamRegistry
	fanoutSizes      prometheus.Histogram
}

// Open opens the feed's database.
func Open(ctx context.Context, config storage.Config, options Options) (*Feed, error) {
	store, err := storage.Open(ctx, "feed", migrations, config)
	if err != nil {
		return nil, err
	}
	f := &Feed{tables: declareTables(store.Journal), store: store, journal: store.Journal, shouldPush: options.Fanout}
	if f.shouldPush == nil {
		f.shouldPush = Celebrity(DefaultCelebrityFollowers)
	}
	f.weights = *cmp.Or(options.Weights, &DefaultWeights)
	f.declarePostCache()
	f.declareOutboxCaches()
	f.declareViewerCache()
	f.declareInboxFanout()
	f.declareAffinityCache()
	f.declareStreamRegistry()
	f.journal.Start()
	store.Scheduler.SchedulePeriodicTask(cleanupInterval, "finish deletions", f.runCleanup)
	return f, nil
}

// Close commits the queued writes and disconnects.
func (f *Feed) Close() error { return f.store.Close() }

// CheckQueueCapacity returns an error if the write queue is full.
func (f *Feed) CheckQueueCapacity() error { return f.journal.CheckQueueCapacity() }

// EmptyResult is the result of a write that returns no value.
type EmptyResult = struct{}

package demo

import (
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/wire"
)

const tickInterval = 50 * time.Millisecond

// activities are the simulated user actions. Each runs once per interval on average.
var activities = []struct {
	interval time.Duration
	run      func(*Simulation, context.Context) error
}{
	{90 * time.Millisecond, (*Simulation).readTimeline},
	{180 * time.Millisecond, (*Simulation).searchNearby},
	{400 * time.Millisecond, (*Simulation).readRanking},
	{400 * time.Millisecond, (*Simulation).readDrop},
	{time.Second, (*Simulation).recordEvent},
	{time.Second, (*Simulation).likePost},
	{4 * time.Second, (*Simulation).claimOpenDrop},
	{5 * time.Second, (*Simulation).createPost},
	{10 * time.Second, (*Simulation).createComment},
	{2 * time.Minute, (*Simulation).restockDrop},
}

// Run sends about 25 requests per second through c, until ctx is done.
func (s *Simulation) Run(ctx context.Context, c *client.Client, log *slog.Logger) {
	s.client = c
	ticks := time.Tick(tickInterval)
	for tickCount := 0.0; ; tickCount++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		rateFactor := 1 + 0.35*math.Sin(tickCount/90)
		for _, action := range activities {
			if !s.randomBool(rateFactor * float64(tickInterval) / float64(action.interval)) {
				continue
			}
			// Errors are expected, since the user of the demo may have deleted anything.
			if err := action.run(s, ctx); err != nil {
				log.Debug("demo activity", "error", err)
			}
		}
	}
}

func (s *Simulation) readTimeline(ctx context.Context) error {
	_, err := s.client.Timeline(s.pickSkewed(s.userIDs), client.TimelineOptions{Ranked: s.randomBool(0.2)}).Page(ctx, "", 20)
	return err
}

func (s *Simulation) searchNearby(ctx context.Context) error {
	lat, lon := s.pickStreetPosition()
	filter := client.Filter{Categories: []string{s.pickSkewed(businessTypes).category}, OpenNow: s.randomBool(0.5)}
	_, err := s.client.Nearby(lat, lon, client.NearbyOptions{Filter: filter, Radius: new(500.0)}).Page(ctx, "", 20)
	return err
}

func (s *Simulation) readRanking(ctx context.Context) error {
	_, err := s.client.Top(menuRanking, client.Board{Period: s.pickUniform([]string{"day", "7d", "trending"})}).Page(ctx, "", 10)
	return err
}

func (s *Simulation) readDrop(ctx context.Context) error {
	_, err := s.client.Drop(ctx, openDropID)
	return err
}

func (s *Simulation) recordEvent(ctx context.Context) error {
	cafe, kind := s.pickSkewed(s.cafes), s.pickUniform([]string{"view", "view", "view", "order"})
	event := wire.Event{Item: toSlug(s.pickSkewed(menu).name), Kind: kind, Group: &cafe.id}
	if err := s.client.AddEvents(ctx, menuRanking, event); err != nil {
		return err
	}
	return s.client.AddEvents(ctx, cafeRanking, wire.Event{Item: cafe.id, Kind: kind})
}

func (s *Simulation) likePost(ctx context.Context) error {
	return s.client.Like(ctx, s.pickUniform(s.recentPosts).id, s.pickUniform(s.userIDs))
}

func (s *Simulation) claimOpenDrop(ctx context.Context) error {
	return s.claimDrop(ctx, openDropID, s.pickUniform(s.userIDs), s.randomBool(0.3))
}

func (s *Simulation) createPost(ctx context.Context) error {
	_, err := s.client.CreatePost(ctx, s.generatePost())
	return err
}

func (s *Simulation) createComment(ctx context.Context) (err error) {
	if comment, ok := s.generateComment(&s.recentPosts[s.random.IntN(len(s.recentPosts))]); ok {
		_, err = s.client.CreatePost(ctx, comment)
	}
	return err
}

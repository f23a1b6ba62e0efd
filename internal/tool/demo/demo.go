// Package demo generates sample data for a fictional town and simulates light traffic on it. It reaches the server
// only through package client.
package demo

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/wire"
)

// UserID is the user whose timeline the startup message links to.
const UserID = "demo"

// Simulation tracks the generated data on a server. It is not safe for concurrent use.
type Simulation struct {
	client          *client.Client
	random          *rand.Rand
	userIDs         []string     // by descending popularity
	cafes           []cafe       // by descending sales
	recentPosts     []recentPost // oldest first
	unusedTemplates []int        // shuffled indexes of postTemplates, so that posts rarely repeat
	lastID          int
}

// Populate fills an empty server with generated data whose history ends at now.
func Populate(ctx context.Context, c *client.Client, now time.Time) (*Simulation, error) {
	s := &Simulation{client: c, random: rand.New(rand.NewPCG(7, 70))}
	steps := []func(context.Context, time.Time) error{s.addPlaces, s.addUsers, s.addPosts, s.addDrops, s.addOrders}
	for _, step := range steps {
		if err := step(ctx, now); err != nil {
			return nil, fmt.Errorf("populating the demo: %w", err)
		}
	}
	return s, nil
}

func (s *Simulation) newID(prefix string) string {
	s.lastID++
	return fmt.Sprint(prefix, "-", s.lastID)
}

func (s *Simulation) randomBool(p float64) bool { return s.random.Float64() < p }

func (s *Simulation) randomTimeBetween(from, to time.Time) time.Time {
	return from.Add(time.Duration(s.random.Float64() * float64(to.Sub(from))))
}

func (s *Simulation) pickUniform[T any](list []T) T { return list[s.random.IntN(len(list))] }

// pickSkewed returns a random element, with a probability that decreases with the index.
func (s *Simulation) pickSkewed[T any](list []T) T {
	return list[int(s.random.Float64()*s.random.Float64()*float64(len(list)))]
}

type object = map[string]any

func encodeData(value object) wire.Data {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err) // unreachable: the values are literals of this package
	}
	return text
}

// checkBatchResults returns err, or else the error of the first rejected item.
func checkBatchResults(results []wire.Result, err error) error {
	for i := 0; err == nil && i < len(results); i++ {
		err = client.ResultError(results[i])
	}
	return err
}

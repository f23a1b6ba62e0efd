// This program demonstrates Throng's four domains with the Go client. It reads THRONG_URL and THRONG_ADMIN_KEY.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/throng/throng/client"
	"github.com/throng/throng/wire"
)

func main() {
	key := os.Getenv("THRONG_ADMIN_KEY")
	if key == "" {
		log.Fatal("set THRONG_ADMIN_KEY to the server's admin key")
	}
	c, err := client.New(cmp.Or(os.Getenv("THRONG_URL"), "http://127.0.0.1:7070"), key)
	if err != nil {
		log.Fatal(err)
	}
	examples := []func(context.Context, *client.Client) error{
		runFeedExample, runPlacesExample, runDropsExample, runRankingsExample,
	}
	for _, runExample := range examples {
		if err := runExample(context.Background(), c); err != nil {
			log.Fatal(err)
		}
	}
}

func runFeedExample(ctx context.Context, c *client.Client) error {
	if err := c.Follow(ctx, "example-ada", "example-grace"); err != nil {
		return err
	}
	if _, err := c.CreatePost(ctx, wire.NewPost{ID: new("example-hello"), Author: "example-grace", Text: "Hello"}); err != nil {
		return err
	}
	for post, err := range c.Timeline("example-ada", client.TimelineOptions{}).All(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("%s wrote: %s\n", post.Author, post.Text)
	}
	return nil
}

func runPlacesExample(ctx context.Context, c *client.Client) error {
	cafe := wire.PlaceBody{Name: "Corner Cafe", Lat: new(52.521), Lon: new(13.405), Categories: []string{"example"}, Hours: "24/7"}
	if _, err := c.PutPlace(ctx, "example-cafe", cafe); err != nil {
		return err
	}
	open := client.NearbyOptions{Radius: new(500.0), Filter: client.Filter{Categories: []string{"example"}, OpenNow: true}}
	page, err := c.Nearby(52.52, 13.405, open).Page(ctx, "", 20)
	for _, place := range page.Items {
		fmt.Printf("%s is open, %.0f m away\n", place.Name, *place.Distance)
	}
	return err
}

func runDropsExample(ctx context.Context, c *client.Client) error {
	if _, err := c.PutDrop(ctx, "example-coffee", wire.NewDrop{Quantity: new(int64(1))}); err != nil {
		return err
	}
	for _, user := range []string{"example-ada", "example-grace"} {
		claim, err := c.Claim(ctx, "example-coffee", user)
		switch {
		case errors.Is(err, client.ErrSoldOut):
			fmt.Println(user + ": sold out")
		case err != nil:
			return err
		default:
			fmt.Println(user, "holds coupon", claim.Position)
		}
	}
	return nil
}

func runRankingsExample(ctx context.Context, c *client.Client) error {
	settings := wire.RankingSettings{Weights: map[string]int64{"view": 1, "order": 5}}
	if _, err := c.PutRanking(ctx, "example-menu", settings); err != nil {
		return err
	}
	// The order id is the idempotency key, so a second run does not count the events again.
	events := []wire.Event{{Item: "latte", Kind: "order"}, {Item: "mocha", Kind: "view"}}
	if err := c.AddEventsOnce(ctx, "example-menu", "order-1042", events...); err != nil {
		return err
	}
	top, err := c.Top("example-menu", client.Board{Period: "all"}).Page(ctx, "", 10)
	for _, entry := range top.Items {
		fmt.Printf("#%d %s, score %v\n", entry.Rank, entry.Item, entry.Score)
	}
	return err
}

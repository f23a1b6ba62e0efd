package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/server"
)

const (
	clusterDrainDelay = 3 * time.Second
	// Longer than the keepalive_timeout in deploy/nginx.conf, so that nginx closes idle connections first.
	clusterLinger = 2 * time.Second
	// A connection with a request in flight uses about a third of this.
	memoryPerConnection = 128 << 10
)

// databaseFlags select the PostgreSQL database of each domain.
type databaseFlags struct {
	Database           string `placeholder:"URL" help:"PostgreSQL URL to use instead of SQLite. With several hosts, the primary is used."`
	FeedDatabase       string `placeholder:"URL" help:"A separate database for the feed."`
	PlacesDatabase     string `placeholder:"URL" help:"A separate database for places."`
	DropsDatabase      string `placeholder:"URL" help:"A separate database for drops."`
	RankingsDatabase   string `placeholder:"URL" help:"A separate database for rankings."`
	AllowAsyncFailover bool   `help:"Accept several hosts with no synchronous standby, though a failover may then lose acknowledged writes."`
}

func (d *databaseFlags) configureDatabases(config *server.Config) error {
	db := &config.Storage.Database
	db.URL, db.AllowAsyncFailover, db.Log = d.Database, d.AllowAsyncFailover, config.Storage.Log
	config.DomainURLs = map[string]string{
		server.FeedDomain: d.FeedDatabase, server.PlacesDomain: d.PlacesDatabase,
		server.DropsDomain: d.DropsDatabase, server.RankingsDomain: d.RankingsDatabase,
	}
	for domain, url := range config.DomainURLs {
		if url != "" && d.Database == "" { // the other domains would be in SQLite, and differ from node to node
			return fmt.Errorf("--%s-database requires --database, for the other domains", domain)
		}
	}
	return nil
}

type clusterFlags struct {
	databaseFlags
	Replica        []string       `placeholder:"URL" sep:" " help:"A standby of --database for cache loads. Repeatable."`
	Reads          string         `default:"fresh" enum:"fresh,local" help:"fresh sees every acknowledged write; local may lag other nodes by 200 ms."`
	DrainDelay     *time.Duration `placeholder:"DURATION" help:"After SIGTERM, how long to keep serving while /readyz returns 503. The default is 3s on PostgreSQL and 0s on SQLite."`
	MaxConnections int            `placeholder:"N" help:"Maximum open connections; additional ones receive 503. The default is 8 for each MiB of --memory."`
	TLSCert        string         `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain. A renewed certificate is reloaded within a minute."`
	TLSKey         string         `name:"tls-key" placeholder:"FILE" help:"The certificate's PEM private key."`
}

func (c *clusterFlags) configureCluster(config *server.Config) error {
	config.Storage.Database.Replicas, config.Storage.LocalReads = c.Replica, c.Reads == "local"
	config.API.MaxConnections = cmp.Or(c.MaxConnections, int(config.MemoryBytes/memoryPerConnection))
	if c.Database != "" {
		config.DrainDelay, config.API.Linger = clusterDrainDelay, clusterLinger
	}
	if c.DrainDelay != nil {
		config.DrainDelay = *c.DrainDelay
	}
	switch {
	case len(c.Replica) > 0 && c.Database == "":
		return errors.New("--replica requires --database, the URL of its primary")
	case config.DrainDelay < 0:
		return fmt.Errorf("--drain-delay is %v; the minimum is 0s", config.DrainDelay)
	case c.MaxConnections < 0:
		return fmt.Errorf("--max-connections is %d; the minimum is 1", c.MaxConnections)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key must be set together")
	}
	return c.configureDatabases(config)
}

type feedFlags struct {
	Fanout             string  `default:"celebrity" enum:"celebrity,heavy-reader,pull,push" help:"Which posts are pushed to inboxes: ${enum}. It changes cost, never results."`
	CelebrityFollowers int64   `default:"${celebrity_followers}" help:"With celebrity, authors with this many followers are pulled."`
	HeavyReaderFollows int     `default:"${heavy_reader_follows}" help:"With heavy-reader, readers who follow this many accounts are pushed to."`
	RankRecency        float64 `default:"${rank_recency}" help:"Weight of a post's age in a ranked timeline."`
	RankEngagement     float64 `default:"${rank_engagement}" help:"Weight of its likes, comments and reposts."`
	RankAffinity       float64 `default:"${rank_affinity}" help:"Weight of the reader's interactions with its author."`
}

var feedDefaults = kong.Vars{
	"celebrity_followers":  strconv.Itoa(feed.DefaultCelebrityFollowers),
	"heavy_reader_follows": strconv.Itoa(feed.DefaultHeavyReaderFollows),
	"rank_recency":         fmt.Sprint(feed.DefaultWeights.Recency),
	"rank_engagement":      fmt.Sprint(feed.DefaultWeights.Engagement),
	"rank_affinity":        fmt.Sprint(feed.DefaultWeights.Affinity),
}

func (c *feedFlags) configureFeed(config *server.Config) error {
	if c.CelebrityFollowers < 0 || c.HeavyReaderFollows < 0 {
		return errors.New("--celebrity-followers and --heavy-reader-follows must not be negative")
	}
	for _, weight := range []float64{c.RankRecency, c.RankEngagement, c.RankAffinity} {
		if !(math.Abs(weight) <= 1e6) {
			return errors.New("--rank-recency, --rank-engagement and --rank-affinity must be numbers from -1000000 to 1000000")
		}
	}
	config.Feed.Weights = &feed.Weights{Recency: c.RankRecency, Engagement: c.RankEngagement, Affinity: c.RankAffinity}
	config.Feed.Fanout = map[string]feed.FanoutStrategy{
		"celebrity":    feed.Celebrity(c.CelebrityFollowers),
		"heavy-reader": feed.HeavyReader(c.HeavyReaderFollows),
		"pull":         feed.Pull,
		"push":         feed.Push,
	}[c.Fanout]
	return nil
}

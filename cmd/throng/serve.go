package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/pprof"
	"time"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/tool/maintenance"
	"github.com/throng/throng/internal/transport/httpapi"
)

type serveCommand struct {
	Listen       string `default:"127.0.0.1:7070" help:"Address to listen on."`
	Data         string `default:"./throng-data" help:"Directory for the SQLite files and the admin key."`
	Memory       string `placeholder:"SIZE" help:"Memory limit, such as 2GiB. The default is half of the container's or machine's memory."`
	Demo         bool   `help:"Serve generated sample data from a temporary directory."`
	clusterFlags `group:"PostgreSQL and deployment"`
	feedFlags    `group:"Feed"`

	CORSOrigin []string      `name:"cors-origin" placeholder:"ORIGIN" group:"Apps" help:"Allow cross-origin requests from this origin. Repeatable."`
	TokenRate  float64       `default:"50" group:"Apps" help:"Rate limit of user tokens, in requests per second per user on each node."`
	TileURL    string        `name:"tile-url" placeholder:"URL" group:"Apps" help:"Tile URL template for the console's map, with {z}, {x} and {y}."`
	LogFormat  string        `default:"text" enum:"text,json" group:"Logs" help:"text or json."`
	LogLevel   slog.Level    `default:"info" group:"Logs" help:"debug, info, warn or error."`
	Profile    string        `placeholder:"FILE" group:"Logs" help:"Write a CPU profile of the whole run to this file."`
	Retention  time.Duration `name:"journal-retention" default:"5m" group:"PostgreSQL and deployment" help:"Retention period of journal entries. A node that lags by more reloads its caches."`
}

const readyMessage = `Throng is ready.
  Console  %[1]s/
  Try      curl -H "Authorization: Bearer %[2]s" %[1]s/v1/users/ada/timeline
`

func (*serveCommand) Help() string {
	return `Examples:

    throng serve --demo
    throng serve --data /var/lib/throng --memory 2GiB
    THRONG_ADMIN_KEY=... throng serve --database postgres://throng@db/throng`
}

func (c *serveCommand) Run(ctx context.Context) error {
	config, err := c.buildServerConfig()
	if err != nil {
		return err
	}
	if c.Profile != "" {
		file, err := os.Create(c.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if c.Demo {
		return c.serveDemo(ctx, config)
	}

	keyDir := c.Data
	if c.Database != "" {
		keyDir = "" // every node needs the same key, so none generates one
	} else if err := maintenance.CheckRestoreFinished(c.Data); err != nil {
		return err
	}
	if config.AdminKeys, err = loadOrCreateAdminKeys(keyDir); err != nil {
		return err
	}
	keyExpression := "$" + adminKeyVariable
	if os.Getenv(adminKeyVariable) == "" {
		keyExpression = fmt.Sprintf("$(cat %q)", getAdminKeyPath(c.Data))
	}
	node, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	// Listen only after Open, so that a load balancer skips this node until it can serve requests.
	listener, url, err := c.openListener(config.Storage.Log)
	if err != nil {
		return errors.Join(err, node.Close())
	}
	defer listener.Close()
	serveErr := node.Serve(ctx, listener, func() { fmt.Printf(readyMessage, url, keyExpression) })
	return errors.Join(serveErr, node.Close())
}

func (c *serveCommand) buildServerConfig() (config server.Config, err error) {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if c.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	config = server.Config{
		Storage:   storage.Config{Log: slog.New(handler), Retention: c.Retention},
		API:       httpapi.Config{Version: getVersion(), CORSOrigins: c.CORSOrigin, TileURL: c.TileURL},
		TokenRate: c.TokenRate,
	}
	config.Storage.Database.Directory = c.Data
	switch {
	case c.Retention < time.Second:
		return config, fmt.Errorf("--journal-retention is %v; the minimum is 1s", c.Retention)
	case !(c.TokenRate > 0):
		return config, fmt.Errorf("--token-rate is %v; it must be greater than 0", c.TokenRate)
	}
	if config.MemoryBytes, err = applyMemoryLimit(c.Memory); err != nil {
		return config, err
	}
	err = errors.Join(httpapi.ValidateOrigins(c.CORSOrigin), httpapi.ValidateTileURL(c.TileURL),
		c.configureFeed(&config), c.configureCluster(&config))
	return config, err
}

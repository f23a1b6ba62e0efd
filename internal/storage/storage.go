// Package storage opens one domain's database and assembles the journal, clock, scheduler and metrics around it.
package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/clock"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/database/postgres"
	"github.com/throng/throng/internal/storage/database/sqlite"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/storage/scheduler"
)

// Config holds the settings of a domain's storage. Only Database is required.
type Config struct {
	journal.Options
	Database database.Config
	// Budget is the memory that the caches of all domains share.
	Budget  *cache.Budget
	Metrics prometheus.Registerer
	Log     *slog.Logger
	// Clock, if set, replaces the database's clock.
	Clock func() time.Time
	// Connect, if set, replaces the function Connect.
	Connect func(context.Context, database.Config) (database.DB, error)
}

// Store is one domain's storage. Open it, declare tables and caches on its Journal, then call Journal.Start.
type Store struct {
	journal.Config
	Journal *journal.Journal
}

// Connect opens the PostgreSQL database at config.URL or, if that is empty, the SQLite file in config.Directory.
func Connect(ctx context.Context, config database.Config) (database.DB, error) {
	if config.URL != "" {
		return postgres.Open(ctx, config)
	}
	return sqlite.Open(config)
}

// Open connects to the database of domain and applies migrations, as database.Migrate describes.
func Open(ctx context.Context, domain string, migrations fs.FS, config Config) (*Store, error) {
	config.Database.Name = domain
	if config.Connect == nil {
		config.Connect = Connect
	}
	db, err := config.Connect(ctx, config.Database)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(config.Log, slog.Default()).With("domain", domain)
	config.DatabaseTimeout = cmp.Or(config.DatabaseTimeout, 4*time.Second)
	config.Retention = cmp.Or(config.Retention, 5*time.Minute)
	config.QueueBytes = cmp.Or(config.QueueBytes, 32<<20)
	s := &Store{Config: journal.Config{
		Options:       config.Options,
		Database:      config.Database,
		SchemaVersion: int64(len(database.ListMigrations(migrations))),
		Budget:        cmp.Or(config.Budget, cache.NewBudget(256<<20)),
		Clock:         &clock.Clock{Override: config.Clock},
		Log:           log,
		Metrics:       promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"domain": domain}, config.Metrics)),
		Scheduler:     scheduler.New(log),
	}}
	err = database.Migrate(ctx, db, domain, migrations)
	if err == nil {
		s.Journal, err = journal.Open(ctx, db, s.Config)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// Close stops background tasks, commits the queued writes and disconnects.
func (s *Store) Close() error { return s.Journal.Close() }

// Package server assembles one Throng process: the domains, their memory budget, the operations and the transport.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/drops"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/storage"
	"github.com/throng/throng/internal/storage/cache"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/transport/httpapi"
)

const shutdownTimeout = 10 * time.Second

// The names of the domains. Each names a SQLite file and a value of the metric label "domain".
const (
	FeedDomain     = "feed"
	PlacesDomain   = "places"
	DropsDomain    = "drops"
	RankingsDomain = "rankings"
)

// DomainNames lists every domain.
var DomainNames = []string{FeedDomain, PlacesDomain, DropsDomain, RankingsDomain}

// Config holds the settings of a Server. Open sets the memory limits, Metrics and API.Log in Storage and API.
type Config struct {
	Storage storage.Config
	// DomainURLs maps the name of a domain to its own PostgreSQL database.
	DomainURLs map[string]string
	Feed       feed.Options
	API        httpapi.Config
	AdminKeys  []string // the first also signs user tokens
	TokenRate  float64  // requests per second for each user, on this node
	// HeartbeatInterval is operation.Config.HeartbeatInterval.
	HeartbeatInterval time.Duration
	// MemoryBytes is the memory limit of the whole process.
	MemoryBytes int64
	// DrainDelay is how long /readyz responds 503 before the server stops accepting connections.
	DrainDelay time.Duration
}

// Server is one Throng node.
type Server struct {
	config    Config
	domains   []io.Closer
	places    *places.Places
	transport *httpapi.Server
	// endStreams also ends long polls. Both would otherwise delay a shutdown.
	endStreams context.CancelFunc
}

// Open connects to the databases and migrates them.
func Open(ctx context.Context, config Config) (*Server, error) {
	metrics := prometheus.NewRegistry()
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
	metrics.MustRegister(collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// The caches get half of the memory. The rest is for requests, SQLite's page cache and the garbage collector.
	config.Storage.Budget = cache.NewBudget(config.MemoryBytes / 2)
	config.Storage.Database.CacheBytes = min(config.MemoryBytes/32, 64<<20)
	config.Storage.Database.TimelineTracker = database.NewTimelineTracker()
	config.Storage.QueueBytes = int(min(config.MemoryBytes/32, 64<<20))
	config.API.BodyBytes = min(config.MemoryBytes/32, 256<<20)
	config.Storage.Metrics, config.API.Metrics, config.API.Log = metrics, metrics, config.Storage.Log

	s := &Server{config: config}
	authenticator := auth.NewAuthenticator(config.AdminKeys, config.TokenRate)
	dependencies := operation.Config{Authenticator: authenticator, Metrics: metrics, HeartbeatInterval: config.HeartbeatInterval}
	var err error
	dependencies.Feed, err = s.openDomain(ctx, FeedDomain, func(ctx context.Context, c storage.Config) (*feed.Feed, error) {
		return feed.Open(ctx, c, config.Feed)
	})
	if err == nil {
		dependencies.Places, err = s.openDomain(ctx, PlacesDomain, places.Open)
	}
	if err == nil {
		dependencies.Drops, err = s.openDomain(ctx, DropsDomain, drops.Open)
	}
	if err == nil {
		dependencies.Rankings, err = s.openDomain(ctx, RankingsDomain, rankings.Open)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	shutdown, endStreams := context.WithCancel(context.Background())
	s.places, s.endStreams = dependencies.Places, endStreams
	s.transport = httpapi.New(operation.NewRegistry(shutdown, dependencies), authenticator, config.API)
	return s, nil
}

func (s *Server) openDomain[D io.Closer](
	ctx context.Context, name string, open func(context.Context, storage.Config) (D, error),
) (D, error) {
	config := s.config.Storage
	if url := s.config.DomainURLs[name]; url != "" {
		config.Database.URL, config.Database.Replicas = url, nil
	}
	domain, err := open(ctx, config)
	if err != nil {
		return domain, fmt.Errorf("%s: %w", name, err)
	}
	s.domains = append(s.domains, domain)
	return domain, nil
}

// Serve handles requests until ctx is canceled, and then drains. It calls onReady when the places are loaded.
func (s *Server) Serve(ctx context.Context, listener net.Listener, onReady func()) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.transport.Serve(listener) })
	group.Go(func() error {
		defer listener.Close()
		if err := s.places.WaitUntilLoaded(ctx); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		s.transport.SetReady(true)
		onReady()
		<-ctx.Done()
		s.config.Storage.Log.Info("draining")
		s.transport.SetReady(false)
		time.Sleep(s.config.DrainDelay)
		return nil
	})
	err := group.Wait()
	s.endStreams()
	shutdownCtx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	return errors.Join(err, s.transport.Shutdown(shutdownCtx))
}

// Close commits the queued writes and disconnects from the databases.
func (s *Server) Close() error {
	var errs []error
	for _, domain := range s.domains {
		errs = append(errs, domain.Close())
	}
	return errors.Join(errs...)
}

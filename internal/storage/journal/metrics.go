package journal

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/storage/cache"
)

type metrics struct {
	batchSizes                             prometheus.Histogram
	resets, replicaLoads, replicaFallbacks prometheus.Counter
	lookups                                *prometheus.CounterVec
	errorLogLimiter                        rate.Sometimes
}

func newMetrics(j *Journal) *metrics {
	factory := j.config.Metrics
	addGauge := func(name, help string, getValue func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, getValue)
	}
	addCounter := func(factory promauto.Factory, name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	addGauge("throng_queue_depth", "Requests waiting for the writer.",
		func() float64 { return float64(j.queue.countJobs()) })
	addGauge("throng_journal_applied", "Sequence number of the last applied entry.",
		func() float64 { return float64(j.getPosition().seq) })
	addGauge("throng_journal_lag_seconds", "Time since this node last confirmed that it had applied every entry.",
		func() float64 { return j.getLag().Seconds() })
	var replicaFactory promauto.Factory // registers nothing, because SQLite has no replica metrics
	if j.db.IsMultiProcess() {
		replicaFactory = factory
	}
	return &metrics{
		batchSizes: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "throng_batch_commands", Help: "Commands in each commit.", Buckets: prometheus.ExponentialBuckets(1, 4, 8),
		}),
		resets:       addCounter(factory, "throng_journal_resets_total", "Times that this node cleared and reloaded its caches."),
		replicaLoads: addCounter(replicaFactory, "throng_replica_loads_total", "Loads that a replica served."),
		replicaFallbacks: addCounter(replicaFactory, "throng_replica_fallbacks_total",
			"Loads from the primary because no replica was reachable and current."),
		lookups: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "throng_cache_lookups_total", Help: "Cache lookups. Hits are estimated from a sample.",
		}, []string{"cache", "result"}),
		errorLogLimiter: rate.Sometimes{Interval: time.Second},
	}
}

func (j *Journal) registerCacheMetrics(name string, member cache.Member) (hits, misses prometheus.Counter) {
	j.config.Metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "throng_cache_bytes", Help: "Estimated size of each cache.", ConstLabels: prometheus.Labels{"cache": name},
	}, func() float64 { return float64(member.Weight()) })
	return j.metrics.lookups.WithLabelValues(name, "hit"), j.metrics.lookups.WithLabelValues(name, "miss")
}

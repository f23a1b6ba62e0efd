package database

import (
	"fmt"
	"sync"
)

// TimelineTracker distinguishes the PostgreSQL primary from a former one that was restarted after a failover. Both
// accept writes, but each promotion starts a higher timeline. A node's domains share one, so that they switch together.
type TimelineTracker struct {
	probedURLs sync.Map

	mu sync.Mutex
	// latestBySystem is keyed by system identifier, because a dump restored into a new cluster starts at timeline 1.
	latestBySystem map[string]string
}

// TimelineID identifies one primary's timeline. Timeline has a fixed width, so it compares as a string.
type TimelineID struct{ System, Timeline string }

// NewTimelineTracker returns a tracker that has recorded no timeline.
func NewTimelineTracker() *TimelineTracker {
	return &TimelineTracker{latestBySystem: map[string]string{}}
}

// MarkProbed reports whether this is the first call for url, in which case the caller probes all of its hosts.
func (t *TimelineTracker) MarkProbed(url string) (isFirst bool) {
	_, wasProbed := t.probedURLs.LoadOrStore(url, true)
	return !wasProbed
}

// RecordTimeline returns an error if a higher timeline of the same system has been recorded.
func (t *TimelineTracker) RecordTimeline(id TimelineID) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	latest := t.latestBySystem[id.System]
	if id.Timeline < latest {
		return fmt.Errorf("this is a former primary: it is on timeline %s, and a standby was promoted to timeline %s; "+
			"if the failback is intentional, restart Throng", id.Timeline, latest)
	}
	t.latestBySystem[id.System] = id.Timeline
	return nil
}

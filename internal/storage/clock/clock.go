// Package clock estimates the database's time, so that all nodes agree on deadlines.
package clock

import (
	"sync/atomic"
	"time"
)

// Clock is the local clock plus the last measured offset of the database's clock.
type Clock struct {
	// Override, if set, replaces both clocks. It is for tests.
	Override     func() time.Time
	offsetMicros atomic.Int64
}

// NowMicros returns the estimated time of the database, in Unix microseconds.
func (c *Clock) NowMicros() int64 {
	if c.Override != nil {
		return c.Override().UnixMicro()
	}
	return time.Now().UnixMicro() + c.offsetMicros.Load()
}

// Synchronize records a reading of the database's clock, and returns the current time in Unix microseconds.
// databaseMicros is 0 for an embedded database, which uses the local clock.
func (c *Clock) Synchronize(databaseMicros int64) int64 {
	if c.Override != nil || databaseMicros == 0 {
		return c.NowMicros()
	}
	c.offsetMicros.Store(databaseMicros - time.Now().UnixMicro())
	return databaseMicros
}

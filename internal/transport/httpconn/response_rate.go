package httpconn

import (
	"sync/atomic"
	"time"
)

// burstInterval is the CPU time of a few requests.
const burstInterval = 100 * time.Microsecond

var processStart = time.Now()

// Uptime returns the time since process start. It reads only the monotonic clock; time.Now also reads the wall clock.
func Uptime() time.Duration { return time.Since(processStart) }

// burstDetector holds the Uptime of a server's most recent response.
type burstDetector struct{ lastResponseAt atomic.Int64 }

// recordAndCheckBurst records a response at now, and reports whether another connection responded within
// burstInterval before it. connectionLast holds the time of this connection's previous response, and is updated.
func (d *burstDetector) recordAndCheckBurst(connectionLast *time.Duration, now time.Duration) bool {
	last, previousOwn := time.Duration(d.lastResponseAt.Swap(int64(now))), *connectionLast
	*connectionLast = now
	return last != previousOwn && now-last < burstInterval
}

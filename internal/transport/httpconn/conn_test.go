package httpconn

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestRejectedUploadIsDrainedWhileAboveMinimumRate(t *testing.T) {
	for name, c := range map[string]struct {
		bytesPerSecond int
		stopping       bool
		expected       time.Duration
	}{
		"steady":                 {100_000, false, drainTimeout},
		"below the minimum rate": {1000, false, discardTimeout},
		"during a shutdown":      {100_000, true, discardTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, socket := net.Pipe()
			server := &Server{}
			server.stopping.Store(c.stopping)
			go func() {
				newConn(server, socket).drainInput(drainTimeout)
				socket.Close()
			}()
			start := time.Now()
			for err := error(nil); err == nil; time.Sleep(time.Second / 10) {
				_, err = client.Write(make([]byte, c.bytesPerSecond/10))
			}
			elapsed := time.Since(start)
			if elapsed < c.expected || elapsed > c.expected+time.Second {
				t.Errorf("%s: expected close after %v, got %v", name, c.expected, elapsed)
			}
		})
	}
}

package httpconn

import (
	"testing"
	"time"
)

func TestBurstRequiresRecentResponseOnAnotherConnection(t *testing.T) {
	var detector burstDetector
	var first, second time.Duration
	for i, step := range []struct {
		connectionLast *time.Duration
		now            time.Duration
		expected       bool
	}{
		{&first, time.Second, false},
		{&first, time.Second + time.Microsecond, false},
		{&second, time.Second + 2*time.Microsecond, true},
		{&first, 2 * time.Second, false},
	} {
		actual := detector.recordAndCheckBurst(step.connectionLast, step.now)
		if actual != step.expected {
			t.Errorf("response %d: expected burst %t, got %t", i, step.expected, actual)
		}
	}
}

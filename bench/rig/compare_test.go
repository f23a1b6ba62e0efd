package rig

import "testing"

func TestRatioIsComputedWithinEachRound(t *testing.T) {
	runs := []Measurement{{Rate: 10}, {Rate: 40}, {Rate: 30}}
	referenceRuns := []Measurement{{Rate: 10}, {Rate: 20}, {Rate: 5}}
	// The ratio of the two medians would be 3.
	if expected, actual := "2.00× (1.00–6.00)", formatRatio(runs, referenceRuns); actual != expected {
		t.Errorf("expected %s, got %s", expected, actual)
	}
}

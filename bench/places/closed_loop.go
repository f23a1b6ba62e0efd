package places

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/bench/rig"
)

// runConcurrently runs work on each of workers goroutines, and propagates a panic.
func runConcurrently(workers int, work func(worker int)) {
	var group sync.WaitGroup
	var failure atomic.Pointer[any]
	for worker := range workers {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(&cause)
				}
			}()
			work(worker)
		})
	}
	if group.Wait(); failure.Load() != nil {
		panic(*failure.Load())
	}
}

// runClosedLoop is wrk for a peer that does not speak HTTP, so that it is sent the same centers.
func runClosedLoop(r *rig.Rig, workers int, call func(worker, i int)) rig.Measurement {
	var calls atomic.Int64
	times, start := make([][]time.Duration, workers), time.Now()
	runConcurrently(workers, func(worker int) {
		for time.Since(start) < r.Duration {
			times[worker] = append(times[worker], rig.MeasureDuration(func() { call(worker, int(calls.Add(1))) }))
		}
	})
	elapsed, all := time.Since(start), slices.Concat(times...)
	slices.Sort(all)
	return rig.Measurement{Rate: float64(len(all)) / elapsed.Seconds(), P50: all[len(all)/2], P99: all[len(all)*99/100]}
}

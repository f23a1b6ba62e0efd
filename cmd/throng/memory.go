package main

import (
	"fmt"
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

const minMemoryBytes = 64 << 20

// heapBallast is never written, so it uses no physical memory. It makes garbage collection of a small heap less frequent.
var heapBallast []byte //nolint:unused // it counts toward the heap size

// applyMemoryLimit parses --memory, sets the garbage collector's limit, and returns the size in bytes.
func applyMemoryLimit(size string) (int64, error) {
	bytes, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	bytes = max(bytes/2, minMemoryBytes)
	if size != "" {
		bytes, err = humanize.ParseBytes(size)
		if err != nil || bytes < minMemoryBytes || bytes > math.MaxInt64 {
			return 0, fmt.Errorf("--memory is %q; expected a size of at least 64MiB, such as 512MiB or 4GB", size)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("cannot detect the available memory; set --memory: %w", err)
	}
	// Reserve a quarter for SQLite's page cache and the executable, which the garbage collector does not count.
	debug.SetMemoryLimit(int64(bytes / 4 * 3))
	heapBallast = make([]byte, min(bytes/32, 16<<20))
	return int64(bytes), nil
}

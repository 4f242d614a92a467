package cli

import (
	"os"
	"runtime/debug"
)

// tightenHeap is for a process that mostly runs workers. Their memory is large arrays without pointers, which cost
// the collector next to nothing, so it may as well run before the heap has doubled. GOGC overrides it.
func tightenHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
}

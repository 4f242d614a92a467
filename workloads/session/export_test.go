package session

import "github.com/widerow/widerow/internal/engine/workload"

// Bound gives each partition so many bytes, if the workload is an assembler.
func Bound(w workload.Workload, bytes int) {
	if a, ok := w.(*Assembler); ok {
		a.partitionMemory = bytes
	}
}

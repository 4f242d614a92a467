package timeseries

import "github.com/widerow/widerow/internal/engine/workload"

// BoundIndex sets the size of a partition of the index, if the workload is a series.
func BoundIndex(w workload.Workload, bytes int) {
	if s, ok := w.(*Series); ok {
		s.indexBytes = bytes
	}
}

package attribution

import "github.com/widerow/widerow/internal/engine/workload"

// Bound sets the limits of histories and of paths, if the workload is an attribution.
func Bound(w workload.Workload, markBytes, fullMarks, touches int) {
	if a, ok := w.(*Attribution); ok {
		a.limits = limits{markBytes, fullMarks, touches / 2, touches, 20 * touches}
	}
}

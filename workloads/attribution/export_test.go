package attribution

import "github.com/widerow/widerow/internal/workload"

// Bound sets the limits of histories and of paths, if the workload is an attribution.
func Bound(w workload.Workload, markBytes, fullMarks, touches int) {
	if a, ok := w.(*attribution); ok {
		a.limits = limits{markBytes, fullMarks, touches}
	}
}

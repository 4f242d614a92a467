package document

import (
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
)

// SetClock gives a workload, which is a document store, another clock.
func SetClock(w workload.Workload, now func() time.Time) { w.(*Documents).now = now }

package cube

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// Shrink makes a cube cut its work finely, so that a few events take every path.
func Shrink(w workload.Workload, window time.Duration, roundBytes int) {
	w.(*cube).sizes = sizes{window: window, directoryBytes: 1 << 20, roundBytes: roundBytes, stagedBytes: roundBytes / 32}
}

// SetClock sets the clock of a cube's queries and roll-ups.
func SetClock(w workload.Workload, now func() time.Time) { w.(*cube).now = now }

// RollUp runs a roll-up without waiting for the others of this process.
func RollUp(ctx context.Context, w workload.Workload, keyspace store.Keyspace, thorough bool) error {
	return w.(*cube).cover(ctx, keyspace, thorough)
}

package cube

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// Shrink makes a cube cut its work finely, so that a few events take every path.
func Shrink(w workload.Workload, window time.Duration, roundBytes int) {
	w.(*Cube).sizes = sizes{window: window, directoryBytes: 1 << 20, roundBytes: roundBytes, stagedBytes: roundBytes / 32}
}

// SetClock sets the clock of a cube's queries and roll-ups.
func SetClock(w workload.Workload, now func() time.Time) { w.(*Cube).now = now }

// RollUp runs a roll-up without waiting for the others of this process.
func RollUp(ctx context.Context, w workload.Workload, keyspace store.Keyspace, thorough bool) error {
	snapshot, err := checkpoint.Load(ctx, keyspace)
	if err != nil {
		return err
	}
	return w.(*Cube).cover(ctx, keyspace, snapshot, thorough)
}

package archive

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
)

// Shrink makes an archive cut its work finely, so that a few events take every path.
func Shrink(w workload.Workload) {
	w.(*Archive).sizes = sizes{stagedShares: 4, stagedBytes: 1, fileBytes: 4000, smallBytes: 300, roundBytes: 20_000, roundDays: 100, pageFiles: 4, partRecords: 10}
}

// SetClock sets the clock of an archive's merges.
func SetClock(w workload.Workload, now func() time.Time) { w.(*Archive).now = now }

// Merge runs a merge without waiting for the others of this process.
func Merge(ctx context.Context, w workload.Workload, backend workload.Backend) error {
	return w.(*Archive).cover(ctx, storageOf(backend))
}

// Stored counts the pages of the catalog, and the writers, each of which may have an open window.
func Stored(ctx context.Context, backend workload.Backend) (pages, windows int, _ error) {
	r, err := loadRoot(ctx, backend.Keyspace)
	if err != nil {
		return 0, 0, err
	}
	return len(r.Pages), len(r.Covered), nil
}

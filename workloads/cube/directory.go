package cube

import (
	"context"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

const (
	parallelReads = 16
)

// writerState is what a cube's writer keeps in its checkpoint. A writer numbers its windows without gaps,
// and closes only one that holds a committed flush, so readers never look for a window in vain.
type writerState struct {
	// Window is the one that the next flush goes in. Those before it are closed.
	Window int64 `json:"window"`
	// Opened is the version of its first flush, and Bytes the size of its directory.
	Opened checkpoint.Version `json:"opened,omitempty"`
	Bytes  int                `json:"bytes,omitempty"`
	// Last is the version of the last flush that had slices.
	Last checkpoint.Version `json:"last,omitempty"`
}

var stateFormat = codec.JSON[writerState]{Name: "state of a cube's writer", Format: 1}

// flush is a row of the directory.
type flush struct {
	Revision aggregate.Revision `json:"revision"`
	Hours    []unix.Seconds     `json:"hours"`
	Runs     []*block.Run       `json:"runs"`

	version checkpoint.Version
	// uncovered says that the flush is committed, and not in the segments.
	uncovered bool
	// waiting says that a roll-up has left it for its next attempt.
	waiting bool
}

// window is a partition of the directory.
type window struct {
	writer checkpoint.Writer
	number int64
	closed bool

	checkpoint checkpoint.Checkpoint
	covered    checkpoint.Version
	flushes    []*flush
}

// windowsAfter returns, unread and in each writer's order, the windows that a root has not dropped.
// It leaves out an open window that holds nothing new, and gives at most limit for each writer.
func windowsAfter(r *root, snapshot checkpoint.Snapshot, limit int64) (windows []*window, _ error) {
	for _, writer := range slices.Sorted(maps.Keys(snapshot)) {
		state, err := stateFormat.Decode(snapshot[writer].State)
		if err != nil {
			return nil, err
		}
		covered, last := r.Covered[writer], state.Window
		if state.Opened == 0 || state.Last < covered.Version {
			last--
		}
		for number := covered.Window; number <= last && number-covered.Window < limit; number++ {
			windows = append(windows, &window{
				writer: writer, number: number, closed: number < state.Window, checkpoint: snapshot[writer], covered: covered.Version,
			})
		}
	}
	return windows, nil
}

// readWindows fills in windows with the flushes that keep wants, aborted and covered ones included.
func readWindows(ctx context.Context, keyspace store.Reader, windows []*window, keep func(*flush) (bool, error)) error {
	return parallel.Each(ctx, parallelReads, windows, func(ctx context.Context, w *window) error { return w.read(ctx, keyspace, keep) })
}

func (w *window) read(ctx context.Context, keyspace store.Reader, keep func(*flush) (bool, error)) error {
	committed := false
	query := store.Query{Table: directory, Partition: store.Key{store.Text(string(w.writer)), store.Int(w.number)}}
	err := keyspace.Read(ctx, query, func(row store.Row) error {
		f := &flush{version: checkpoint.Version(row.Clustering[0].Int)}
		counts := w.checkpoint.IsCommitted(f.version)
		committed, f.uncovered = committed || counts, counts && f.version >= w.covered
		if err := codec.Unmarshal(row.Value, f); err != nil {
			return err
		}
		wanted, err := keep(f)
		if wanted {
			w.flushes = append(w.flushes, f)
		}
		return err
	})
	if err == nil && !committed {
		return block.ErrReplaced
	}
	return err
}

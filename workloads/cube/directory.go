package cube

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

const (
	stateFormat   = 1
	parallelReads = 16
)

// writerState is what a cube's writer keeps in its checkpoint. A writer numbers its windows without gaps,
// and closes only one that holds a committed flush, so readers never look for a window in vain.
type writerState struct {
	Format int `json:"format"`
	// Window is the one that the next flush goes in. Those before it are closed.
	Window int64 `json:"window"`
	// Opened is the version of its first flush, and Bytes the size of its directory.
	Opened int64 `json:"opened,omitempty"`
	Bytes  int   `json:"bytes,omitempty"`
	// Last is the version of the last flush that had slices.
	Last int64 `json:"last,omitempty"`
}

func stateOf(c checkpoint.Checkpoint) (writerState, error) {
	state := writerState{Format: stateFormat}
	err := store.DecodeJSON("state of a cube's writer", c.State, &state, &state.Format)
	return state, err
}

// flush is a row of the directory.
type flush struct {
	Revision aggregate.Revision `json:"revision"`
	Hours    []int64            `json:"hours"`
	Runs     []*block.Run       `json:"runs"`

	version int64
	// uncovered says that the flush is committed, and not in the bases.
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
	covered    int64
	flushes    []*flush
}

// windowsAfter returns, unread and in each writer's order, the windows that a root has not dropped.
// It leaves out an open window that holds nothing new, and gives at most limit for each writer.
func windowsAfter(r *root, snapshot checkpoint.Snapshot, limit int64) (windows []*window, _ error) {
	for _, writer := range slices.Sorted(maps.Keys(snapshot)) {
		state, err := stateOf(snapshot[writer])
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

// readWindows fills in windows with the flushes that keep wants, void and covered ones included.
func readWindows(ctx context.Context, keyspace store.Keyspace, windows []*window, keep func(*flush) (bool, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, w := range windows {
		group.Go(func() error { return w.read(ctx, keyspace, keep) })
	}
	return group.Wait()
}

func (w *window) read(ctx context.Context, keyspace store.Keyspace, keep func(*flush) (bool, error)) error {
	committed := false
	query := store.Query{Table: directory, Partition: store.Key{store.Text(string(w.writer)), store.Int(w.number)}}
	err := keyspace.Read(ctx, query, func(row store.Row) error {
		f := &flush{version: row.Clustering[0].Int}
		counts := w.checkpoint.Counts(f.version)
		committed, f.uncovered = committed || counts, counts && f.version >= w.covered
		if err := wire.Unmarshal(row.Value, f); err != nil {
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

package checkpoint

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/store"
)

const parallelLoads = 32

// Snapshot holds the checkpoints of a workload. A writer that is absent has committed nothing.
// Readers load it before any data, so that they see whole flushes.
type Snapshot map[Writer]Checkpoint

// Load reads every checkpoint in a keyspace.
func Load(ctx context.Context, keyspace store.Keyspace) (Snapshot, error) {
	var listed []Writer
	err := keyspace.Read(ctx, store.Query{Table: writers, Partition: writerList}, func(row store.Row) error {
		listed = append(listed, Writer(row.Clustering[0].Text))
		return nil
	})
	if err != nil {
		return nil, err
	}
	loaded := make([]Checkpoint, len(listed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLoads)
	for i, writer := range listed {
		group.Go(func() (err error) {
			loaded[i], err = LoadOne(ctx, keyspace, writer)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	snapshot := make(Snapshot, len(listed))
	for i, writer := range listed {
		snapshot[writer] = loaded[i]
	}
	return snapshot, nil
}

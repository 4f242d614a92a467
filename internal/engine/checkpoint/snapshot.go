package checkpoint

import (
	"context"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/storage/store"
)

const parallelLoads = 32

// Snapshot holds the checkpoints of a workload. A writer that is absent has committed nothing.
// Readers load it before any data, so that they see whole flushes.
type Snapshot map[Writer]Checkpoint

// Load reads every checkpoint in a keyspace.
func Load(ctx context.Context, keyspace store.Reader) (Snapshot, error) {
	var listed []Writer
	err := keyspace.Read(ctx, store.Query{Table: writers, Partition: writerList}, func(row store.Row) error {
		listed = append(listed, Writer(row.Clustering[0].Text))
		return nil
	})
	if err != nil {
		return nil, err
	}
	loaded, err := parallel.Map(ctx, parallelLoads, listed, func(ctx context.Context, writer Writer) (Checkpoint, error) {
		return LoadOne(ctx, keyspace, writer)
	})
	if err != nil {
		return nil, err
	}
	snapshot := make(Snapshot, len(listed))
	for i, writer := range listed {
		snapshot[writer] = loaded[i]
	}
	return snapshot, nil
}

package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// windowFlushes is how many of a writer's flushes share a partition of the directory. It is part of the stored format.
const windowFlushes = 32

// flushNumber counts a writer's committed flushes that had records. It has no gaps, so a reader can tell that one is missing.
type flushNumber int64

// writerState is what an archive's writer keeps in its checkpoint.
type writerState struct {
	Flushes flushNumber `json:"flushes"`
}

var stateFormat = codec.JSON[writerState]{Name: "state of an archive's writer", Format: 1}

// window is a partition of the directory.
type window struct {
	Writer checkpoint.Writer `json:"writer"`
	Number int64             `json:"number"`
}

func windowOf(writer checkpoint.Writer, flush flushNumber) window {
	return window{writer, int64(flush / windowFlushes)}
}

func (w window) key() store.Key { return store.Key{store.Text(string(w.Writer)), store.Int(w.Number)} }

// listing is a flush's row of the directory.
func listing(writer checkpoint.Writer, flush flushNumber, version checkpoint.Version, files []file) store.Mutation {
	return store.Mutation{
		Table: directory, Partition: windowOf(writer, flush).key(), Timestamp: version.Timestamp(),
		Rows: []store.Row{{Clustering: store.Key{store.Int(flush), store.Int(version)}, Value: encodeList(files)}},
	}
}

// uncovered is the flushes of one window that are committed, and not in the merged files: those from first to end, excluded.
type uncovered struct {
	window
	checkpoint *checkpoint.Checkpoint
	first, end flushNumber
}

// uncoveredBy lists what a snapshot has and a root has not, in each writer's order.
func uncoveredBy(r *root, snapshot checkpoint.Snapshot) (all []uncovered, _ error) {
	for _, writer := range slices.Sorted(maps.Keys(snapshot)) {
		committed := snapshot[writer]
		state, err := stateFormat.Decode(committed.State)
		if err != nil {
			return nil, err
		}
		for first := r.Covered[writer]; first < state.Flushes; first = all[len(all)-1].end {
			end := min(first-first%windowFlushes+windowFlushes, state.Flushes)
			all = append(all, uncovered{windowOf(writer, first), &committed, first, end})
		}
	}
	return all, nil
}

// read returns the files that keep wants. It fails rather than miss a flush.
func (u uncovered) read(ctx context.Context, keyspace store.Reader, keep func(file) bool) (kept []file, _ error) {
	found := flushNumber(0)
	rows := store.Query{Table: directory, Partition: u.key(), From: store.Int(u.first), To: store.Int(u.end)}
	err := keyspace.Read(ctx, rows, func(row store.Row) error {
		if !u.checkpoint.IsCommitted(checkpoint.Version(row.Clustering[1].Int)) {
			return nil
		}
		found++
		files, err := decodeList(row.Value)
		for _, f := range files {
			if keep(f) {
				kept = append(kept, f)
			}
		}
		return err
	})
	if err == nil && found != u.end-u.first {
		err = fmt.Errorf("a flush in window %d of writer %s %w", u.Number, u.Writer, errGone)
	}
	return kept, err
}

package timeseries

import (
	"bytes"
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// openRow is a row of points that its writer can still overwrite.
type openRow struct {
	row
	begun checkpoint.Version
}

// flusher turns a recorder's batches into the writes of one flush.
type flusher struct {
	*recorder
	version checkpoint.Version
	now     time.Time

	mutations []store.Mutation
	// entries says which of the mutations has the new entries of a partition of the index.
	entries map[indexPartition]int
	// used are the rows of epochs that the flush has touched.
	used map[epochKey]*usage
}

func (w *flusher) store(ctx context.Context, b *batch) error {
	slots := b.table.Slots()
	b.table.Sort(slots)
	for len(slots) > 0 {
		slice, first := aggregate.CutBucket(b.table.Key(slots[0]))
		at := b.epochOf(first)
		n, last := 1, first
		for ; n < len(slots); n++ {
			next, bucket := aggregate.CutBucket(b.table.Key(slots[n]))
			if bucket >= at.epoch+b.resolution.epochSeconds() || !bytes.Equal(next, slice) {
				break
			}
			last = bucket
		}
		u, err := w.usageOf(ctx, at)
		if err != nil {
			return err
		}
		u.note(b, first, last, w.index(at, slice, b.shape, u))
		for column := range b.columns {
			if err := w.storeColumn(at, slice, b, column, slots[:n]); err != nil {
				return err
			}
		}
		slots = slots[n:]
	}
	return nil
}

// identity hashes what tells a slice's row, or its entry in the index, from all others.
func (r *recorder) identity(at shapeEpoch, slice []byte, metric aggregate.ID, t unix.Seconds) [16]byte {
	key := append(append(append(r.scratch[:0], at.shape...), 0), slice...)
	r.scratch = codec.AppendVarint(codec.AppendVarint(codec.AppendVarint(key, at.resolution.ID), metric), t)
	return xxh3.Hash128(r.scratch).Bytes()
}

// storeColumn writes one metric of one slice, for some slots that are in order and in one epoch.
func (w *flusher) storeColumn(at shapeEpoch, slice []byte, b *batch, column int, slots []uint32) error {
	metric, step := b.columns[column], at.resolution.step
	rowSeconds := step * unix.Seconds(rowSteps(metric.State))
	mutation := store.Mutation{Table: points, Partition: at.points(slice, metric.ID), Timestamp: w.version.Timestamp()}
	for len(slots) > 0 {
		_, first := aggregate.CutBucket(b.table.Key(slots[0]))
		start, added, n := at.epoch+unix.Floor(first-at.epoch, rowSeconds), steps{}, 0
		for ; n < len(slots); n++ {
			_, bucket := aggregate.CutBucket(b.table.Key(slots[n]))
			if bucket >= start+rowSeconds {
				break
			}
			added.present |= 1 << ((bucket - start) / step)
		}
		added.states, slots = b.table.Encode(nil, column, slots[:n]), slots[n:]
		stored, err := w.overwrite(w.identity(at, slice, metric.ID, start), start, metric.State, added)
		if err != nil {
			return err
		}
		mutation.Rows, mutation.TTL = append(mutation.Rows, stored), at.resolution.ttl(start+rowSeconds, w.now)
	}
	w.mutations = append(w.mutations, mutation)
	return nil
}

func (w *flusher) overwrite(identity [16]byte, start unix.Seconds, state aggregate.State, added steps) (_ store.Row, err error) {
	open, found := w.rows.Get(identity)
	if !found {
		open.begun = w.version
	} else if open.committed, err = w.adder.total(open.row, state); err != nil {
		return store.Row{}, err
	}
	open.version, open.pending = w.version, added
	w.rows.Put(identity, open, entryBytes+len(open.committed.states)+len(added.states))
	key := store.Key{store.Int(start), store.Int(w.writer.Partition), store.Int(open.begun)}
	return store.Row{Clustering: key, Value: open.encode(open.begun)}, nil
}

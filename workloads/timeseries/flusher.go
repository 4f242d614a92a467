package timeseries

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/store"
)

// openRow is a row of points that its writer can still overwrite.
type openRow struct {
	row
	begun int64
}

// flusher turns a recorder's batches into the writes of one flush.
type flusher struct {
	*recorder
	version int64
	now     time.Time

	mutations []store.Mutation
	// entries says which of the mutations has the new entries of a partition of the index.
	entries map[indexPartition]int
}

func (w *flusher) store(ctx context.Context, b *batch) error {
	slots := b.table.Slots()
	b.table.Sort(slots)
	for len(slots) > 0 {
		slice, first := aggregate.CutBucket(b.table.Key(slots[0]))
		at := b.placeOf(first)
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
func (r *recorder) identity(at place, slice []byte, metric aggregate.ID, t int64) [16]byte {
	key := append(append(append(r.scratch[:0], at.shape...), 0), slice...)
	r.scratch = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(key, int64(at.resolution.ID)), int64(metric)), t)
	return xxh3.Hash128(r.scratch).Bytes()
}

// storeColumn writes one metric of one slice, for some slots that are in order and in one epoch.
func (w *flusher) storeColumn(at place, slice []byte, b *batch, column int, slots []uint32) error {
	metric, step := b.columns[column], at.resolution.step
	rowSeconds := step * rowSteps(metric.State)
	mutation := store.Mutation{Table: points, Partition: at.points(slice, metric.ID), Timestamp: w.version}
	for len(slots) > 0 {
		_, first := aggregate.CutBucket(b.table.Key(slots[0]))
		start, added, n := at.epoch+floor(first-at.epoch, rowSeconds), steps{}, 0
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

func (w *flusher) overwrite(identity [16]byte, start int64, state aggregate.State, added steps) (_ store.Row, err error) {
	open, found := w.rows.get(identity)
	if !found {
		open.begun = w.version
	} else if open.committed, err = w.adder.total(open.row, state); err != nil {
		return store.Row{}, err
	}
	open.version, open.pending = w.version, added
	w.rows.put(identity, open, len(open.committed.states)+len(added.states))
	key := store.Key{store.Int(start), store.Int(int64(w.writer.Partition)), store.Int(open.begun)}
	return store.Row{Clustering: key, Value: open.encode(open.begun)}, nil
}

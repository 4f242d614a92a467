package timeseries

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// rowBytes is about what a flush holds for each row until it is written.
const rowBytes = 600

// recorder is the second stage: it merges the increments of its slices from all partitions, and stores them.
type recorder struct {
	*series
	writer  workload.Writer
	batches []*batch
	held    int

	state   recorderState
	rows    cache[openRow]
	indexed cache[struct{}]
	usages  map[epochKey]*usage
	adder   adder
}

// batch is the increments of one shape at one resolution since the last flush.
type batch struct {
	resolution *resolution
	shape      aggregate.Shape
	columns    []aggregate.Column
	// revision is the oldest of either stage, since what one's spec lacks is missing from the result.
	revision aggregate.Revision
	table    *aggregate.Table
	// series counts, roughly, the slices that have a run of steps in the table.
	series int
}

func (s *series) newRecorder(writer workload.Writer) (*recorder, error) {
	state, err := stateOf(writer.Checkpoint)
	return &recorder{
		series: s, writer: writer, state: state, usages: map[epochKey]*usage{}, adder: adder{cells: map[aggregate.State]aggregate.Cells{}},
	}, err
}

func (r *recorder) Apply(_ context.Context, ev *event.Event) error {
	in, err := decodeIncrements(ev.Raw)
	if err != nil {
		return fmt.Errorf("topic %s: %w", r.topic.Name, err)
	}
	if in.Incarnation != r.spec.Incarnation || r.spec.Removed(in.Shape.Grouping) {
		return nil
	}
	for _, res := range r.resolutions {
		if res.ID >= in.Revision || res.step%in.Step != 0 { // their router's spec lacks this resolution
			continue
		}
		if err := r.batchOf(res, in).add(in, r.spec, res.horizon(r.now())); err != nil {
			return err
		}
	}
	r.held = 0
	for _, b := range r.batches {
		r.held += b.table.Held() + b.series*rowBytes*len(b.columns)
	}
	return nil
}

func (r *recorder) batchOf(res *resolution, in *increments) *batch {
	for _, b := range r.batches {
		if b.resolution == res && b.shape.Equal(in.Shape) {
			return b
		}
	}
	b := &batch{resolution: res, shape: in.Shape, revision: r.spec.Revision, table: aggregate.NewTable(nil)}
	r.batches = append(r.batches, b)
	return b
}

func (b *batch) add(in *increments, spec *aggregate.Spec, horizon int64) error {
	b.revision = min(b.revision, in.Revision)
	slots := make([]uint32, len(in.keys))
	var key, counted []byte
	for i, routed := range in.keys {
		slice, bucket := aggregate.CutBucket(routed)
		if slots[i] = aggregate.Skip; bucket < horizon {
			continue
		}
		key = aggregate.AppendBucket(append(key[:0], slice...), floor(bucket, b.resolution.step))
		known := b.table.Len()
		if slots[i] = b.table.Slot(key); b.table.Len() > known && string(slice) != string(counted) {
			b.series, counted = b.series+1, slice
		}
	}
	for i, column := range in.Columns {
		if len(in.columns[i]) == 0 || spec.Removed(column.ID) {
			continue
		}
		if !slices.Contains(b.columns, column) {
			if err := b.table.AddColumn(column.State); err != nil {
				return err
			}
			b.columns = append(b.columns, column)
		}
		if err := b.table.Merge(slices.Index(b.columns, column), in.columns[i], slots); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) Held() int { return r.held }

func (r *recorder) Flush(ctx context.Context, f *workload.Flush) error {
	w := &flusher{recorder: r, version: f.Version, now: r.now(), entries: map[string]*store.Mutation{}}
	for _, b := range r.batches {
		if err := w.store(ctx, b); err != nil {
			return err
		}
	}
	r.batches, r.held = nil, 0
	r.rows.trim(f.Share)
	r.indexed.trim(f.Share)
	mutations, err := w.finish()
	if err != nil {
		return err
	}
	f.Stages = [][]store.Mutation{mutations}
	f.State, err = json.Marshal(r.state)
	return err
}

package cube

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// merger reads the blocks of some runs in order and emits the slices that it has passed, so it holds a few blocks of each run at a time.
type merger struct {
	keyspace store.Reader
	columns  []aggregate.Column
	// Unless keepsBuckets is set, a slice's buckets are merged into one.
	keepsBuckets bool
	// omits, if set, tells the slices to leave out.
	omits func(slice []byte, bucket unix.Seconds) bool
	// emit takes sorted slots, about batchBytes at a time.
	emit       func(_ context.Context, _ *aggregate.Table, slots []uint32, last bool) error
	batchBytes int
	// spill, if set, stores sorted slots as a run for the merge to read back. That is for so many runs that more
	// than carriedBytes of their slices are not yet passed: the merge then holds one block in place of all those.
	spill        func(context.Context, *aggregate.Table, []uint32) (*block.Source, error)
	carriedBytes int
}

var errCarriesTooMuch = errors.New("a merge holds too many slices that it has not passed")

func (m merger) merge(ctx context.Context, runs []*block.Source) error {
	var blocks []*block.Block
	for spilled := map[*block.Source]bool{}; ; spilled[runs[0]] = true {
		listed, err := block.List(ctx, m.keyspace, nil, runs, everySlice)
		if err != nil {
			return err
		}
		blocks = append(blocks, listed...)
		block.SortByFirst(blocks)
		carried, read, err := m.pass(ctx, blocks, spilled)
		if !errors.Is(err, errCarriesTooMuch) {
			return err
		}
		slots := carried.Slots()
		carried.Sort(slots)
		run, err := m.spill(ctx, carried, slots)
		if err != nil {
			return err
		}
		blocks, runs = blocks[read:], []*block.Source{run}
	}
}

// pass reads blocks to their end, or until errCarriesTooMuch. It then returns the slices that it has not emitted, and how many blocks it has read.
func (m merger) pass(ctx context.Context, blocks []*block.Block, spilled map[*block.Source]bool) (table *aggregate.Table, read int, err error) {
	if table, err = aggregate.NewTableOf(m.columns); err != nil {
		return nil, 0, err
	}
	carried, advanced := 0, false // a pass that had read only what was spilled could spill it for ever
	var key []byte
	err = block.Scan{Keyspace: m.keyspace, Columns: m.columns}.Each(ctx, blocks, func(d *block.Decoded, next []byte) error {
		read, advanced = read+1, advanced || !spilled[d.Source]
		err := d.MergeInto(table, func(slice []byte, bucket unix.Seconds) uint32 {
			if m.omits != nil && m.omits(slice, bucket) {
				return aggregate.Skip
			}
			if !m.keepsBuckets {
				bucket = 0
			}
			key = aggregate.AppendBucket(append(key[:0], slice...), bucket)
			return table.Slot(key)
		})
		if err != nil || next != nil && table.Bytes() < max(m.batchBytes+carried, 2*carried) {
			return err
		}
		if table, err = m.emitBelow(ctx, table, next); err != nil {
			return err
		}
		carried = table.Bytes()
		if m.spill != nil && carried > m.carriedBytes && advanced {
			return errCarriesTooMuch
		}
		return nil
	})
	return table, read, err
}

// emitBelow emits a table's slices that are below next, or all if that is nil, and returns the rest.
func (m merger) emitBelow(ctx context.Context, table *aggregate.Table, next []byte) (*aggregate.Table, error) {
	var passed, rest []uint32
	for slot := range uint32(table.Len()) {
		if slice, _ := aggregate.CutBucket(table.Key(slot)); next == nil || bytes.Compare(slice, next) < 0 {
			passed = append(passed, slot)
		} else {
			rest = append(rest, slot)
		}
	}
	if len(passed) == 0 && next != nil {
		return table, nil
	}
	table.Sort(passed)
	err := m.emit(ctx, table, passed, next == nil)
	return table.Keep(rest), err
}

// columnsOf returns those of some runs whose metrics have not been removed.
func (c *Cube) columnsOf(runs []*block.Source) (columns []aggregate.Column) {
	for _, run := range runs {
		for _, column := range run.Columns {
			if !slices.Contains(columns, column) && !c.spec.Removed(column.ID, c.now()) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// writeMerged stores the merge of some runs of one shape as the run of one bucket. Several may run at once.
func (a *attempt) writeMerged(ctx context.Context, g calendar.Grain, runs []*block.Source, omits func([]byte, unix.Seconds) bool) (*block.Run, error) {
	w := a.newRunWriter(ctx, segmentTables[g], &block.Run{Shape: runs[0].Shape, Columns: a.columnsOf(runs)})
	m := merger{keyspace: a.keyspace, columns: w.run.Columns, omits: omits, batchBytes: a.sizes.roundBytes / 8}
	m.emit = func(ctx context.Context, table *aggregate.Table, slots []uint32, _ bool) error {
		if err := w.add(encodeBucket(table, w.run.Columns, slots)); err != nil {
			return err
		}
		return a.keyspace.Write(ctx, w.take()...)
	}
	if err := m.merge(ctx, runs); err != nil {
		return nil, err
	}
	w.finish()
	return w.run, a.keyspace.Write(ctx, w.take()...)
}

// encodeBucket returns the blocks of sorted slots, for a run of one bucket.
func encodeBucket(table *aggregate.Table, columns []aggregate.Column, slots []uint32) []block.Encoded {
	blocks := (&block.Encoder{Effort: codec.Thorough}).Encode(table, len(columns), slots)
	block.Summarize(blocks, table, columns, slots)
	return blocks
}

// runWriter lays a run out in shards of its own, so that they can be deleted with it.
type runWriter struct {
	run       *block.Run
	packer    *block.Packer
	timestamp unix.Micros
}

func (a *attempt) newRunWriter(ctx context.Context, table *store.Table, run *block.Run) *runWriter {
	return &runWriter{run, block.NewPacker(table, func() (block.Address, error) { return a.newShard(ctx, table) }), a.timestamp}
}

func (w *runWriter) add(blocks []block.Encoded) error {
	for _, b := range blocks {
		if err := w.packer.Add(w.run, b); err != nil {
			return err
		}
	}
	return nil
}

func (w *runWriter) finish() { w.packer.Finish(w.run, true) }

// take returns what has yet to be written.
func (w *runWriter) take() []store.Mutation { return w.packer.Take(w.timestamp) }

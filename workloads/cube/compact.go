package cube

import (
	"cmp"
	"context"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// roundWindows bounds the windows whose directories one attempt holds.
const roundWindows = 128

// round is the staged flushes that one attempt brings into the segments, merged in memory by shape.
type round struct {
	shapes []*shapeTable
	// revisions gives each hour the oldest revision that it was counted under.
	revisions map[unix.Seconds]aggregate.Revision
}

type shapeTable struct {
	aggregate.Shape
	columns []aggregate.Column
	table   *aggregate.Table
}

// compact covers as many of a snapshot's flushes as fit in memory, oldest first, and drops the windows that it finishes.
func (a *attempt) compact(ctx context.Context, snapshot checkpoint.Snapshot) error {
	windows, err := windowsAfter(a.root, snapshot, int64(max(roundWindows/max(len(snapshot), 1), 1)))
	if err != nil {
		return err
	}
	if err := readWindows(ctx, a.keyspace, windows, func(*flush) (bool, error) { return true, nil }); err != nil {
		return err
	}
	var waiting []*flush
	for _, w := range windows {
		waiting = append(waiting, w.flushes...)
	}
	waiting = slices.DeleteFunc(waiting, func(f *flush) bool { return !f.uncovered })
	slices.SortStableFunc(waiting, func(x, y *flush) int { return cmp.Compare(x.version, y.version) })
	r, err := a.newRound(waiting)
	if err != nil {
		return err
	}
	for len(waiting) > 0 && r.bytes() < a.sizes.roundBytes {
		n := batchLength(waiting, a.sizes.roundBytes/8)
		if err := a.read(ctx, r, waiting[:n]); err != nil {
			return err
		}
		waiting = waiting[n:]
	}
	if err := a.distribute(ctx, r); err != nil {
		return err
	}
	a.advance(windows, waiting)
	return nil
}

func (a *attempt) newRound(flushes []*flush) (r *round, err error) {
	r = &round{revisions: map[unix.Seconds]aggregate.Revision{}}
	for _, f := range flushes {
		for _, run := range f.Runs {
			if a.spec.Removed(run.Grouping, a.now()) {
				continue
			}
			i := slices.IndexFunc(r.shapes, func(s *shapeTable) bool { return s.Equal(run.Shape) })
			if i < 0 {
				i, r.shapes = len(r.shapes), append(r.shapes, &shapeTable{Shape: run.Shape})
			}
			r.shapes[i].columns = a.addColumns(r.shapes[i].columns, run)
		}
	}
	for _, s := range r.shapes {
		if s.table, err = aggregate.NewTableOf(s.columns); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// addColumns adds those of a run's columns whose metrics have not been removed.
func (c *Cube) addColumns(columns []aggregate.Column, run *block.Run) []aggregate.Column {
	for _, column := range run.Columns {
		if !slices.Contains(columns, column) && !c.spec.Removed(column.ID, c.now()) {
			columns = append(columns, column)
		}
	}
	return columns
}

func (r *round) bytes() (bytes int) {
	for _, s := range r.shapes {
		bytes += s.table.Bytes()
	}
	return bytes
}

// batchLength counts the first flushes, at least one, that take about a number of bytes in memory.
func batchLength(flushes []*flush, bytes int) (n int) {
	for ; n < len(flushes) && (bytes > 0 || n == 0); n++ {
		for _, run := range flushes[n].Runs {
			bytes -= run.Bytes() + run.Rows()*32*(1+len(run.Columns))
		}
	}
	return n
}

func (a *attempt) read(ctx context.Context, r *round, flushes []*flush) error {
	for _, f := range flushes {
		for _, hour := range f.Hours {
			r.revisions[hour] = min(cmp.Or(r.revisions[hour], f.Revision), f.Revision)
		}
	}
	var key []byte
	for _, s := range r.shapes {
		var sources []*block.Source
		for _, f := range flushes {
			if i := slices.IndexFunc(f.Runs, func(run *block.Run) bool { return run.Equal(s.Shape) }); i >= 0 {
				sources = append(sources, &block.Source{Table: staged, Run: f.Runs[i]})
			}
		}
		blocks, err := block.List(ctx, a.keyspace, sources, everySlice)
		if err != nil {
			return err
		}
		err = block.Scan{Keyspace: a.keyspace, Columns: s.columns}.Each(ctx, blocks, func(d *block.Decoded, _ []byte) error {
			return d.MergeInto(s.table, func(slice []byte, hour unix.Seconds) uint32 {
				key = aggregate.AppendBucket(append(key[:0], slice...), hour)
				return s.table.Slot(key)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func everySlice(*block.Source) []string { return []string{""} }

// advance moves each writer's coverage up to its first flush that is still waiting.
func (a *attempt) advance(windows []*window, waiting []*flush) {
	for _, f := range waiting {
		f.waiting = true
	}
	for _, w := range windows {
		covered, whole := a.root.Covered[w.writer], true
		for _, f := range w.flushes {
			if whole = whole && !f.waiting; whole && f.uncovered {
				covered.Version = f.version + 1
			}
		}
		if whole && w.closed && covered.Window == w.number {
			covered.Window++
			a.drop(w)
		}
		a.changed = a.changed || covered != a.root.Covered[w.writer]
		a.root.Covered[w.writer] = covered
	}
}

// drop lists a window for deletion, with the shards of all its flushes, aborted ones included.
func (a *attempt) drop(w *window) {
	listed := map[block.Address]bool{}
	for _, f := range w.flushes {
		for _, run := range f.Runs {
			for _, part := range run.Parts {
				if !listed[part.Address] {
					listed[part.Address], a.replaced = true, append(a.replaced, partition{staged.Name, part.Address})
				}
			}
		}
	}
	a.replaced = append(a.replaced, partition{directory.Name, block.Address{Writer: string(w.writer), Version: checkpoint.Version(w.number)}})
}

package cube

import (
	"context"
	"math"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// search finds the slices that an erasure would cover, each time in the finest grain that keeps it.
type search struct {
	purging
	// shown has the times that each grain stands for.
	shown [calendar.Grains]calendar.Spans
	// named are a person's slices. A tenant's are only counted, once for each run that has them.
	named   []namedSlices
	counted int
}

type namedSlices struct {
	aggregate.Shape
	grain calendar.Grain
	table *aggregate.Table
}

// search reports nothing until it has read all, since it may have to start again.
func (p purging) search(ctx context.Context) error {
	var s *search
	if err := untilCurrent(func() error { s = &search{purging: p}; return s.read(ctx) }); err != nil {
		return err
	}
	for _, found := range s.named {
		if err := p.erased.Show(found.Dimensions, found.grain.String(), found.table); err != nil {
			return err
		}
	}
	return p.erased.Count(s.counted)
}

func (s *search) read(ctx context.Context) error {
	r, err := loadRoot(ctx, s.keyspace)
	if err != nil {
		return err
	}
	s.divide(s.horizons(r))
	if err := s.readStaged(ctx, r); err != nil {
		return err
	}
	for g := range calendar.Grains {
		if len(s.shown[g]) == 0 {
			continue
		}
		err := s.eachRun(ctx, r, g, s.calendar.Widen(g, s.shown[g].Hull()), func(source *block.Source) error {
			return s.readRun(ctx, source, func(bucket unix.Seconds) (calendar.Grain, unix.Seconds, bool) { return g, bucket, true })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// divide gives a grain the buckets that no finer one keeps whole, and that are not within those of a coarser.
func (s *search) divide(horizons [calendar.Grains]unix.Seconds) {
	var taken calendar.Spans
	for g := calendar.Month; g >= calendar.Hour; g-- {
		own := calendar.Span{From: horizons[g], To: calendar.AllTime.To}
		if g > calendar.Hour {
			own.To = s.calendar.Ceil(g, slices.Min(horizons[:g]))
		}
		s.shown[g] = calendar.SpansOf(own).Without(taken)
		taken = taken.Union(s.shown[g])
	}
}

func (s *search) readStaged(ctx context.Context, r *root) error {
	snapshot, err := checkpoint.Load(ctx, s.keyspace)
	if err != nil {
		return err
	}
	windows, err := windowsAfter(r, snapshot, math.MaxInt64)
	if err != nil {
		return err
	}
	place := func(hour unix.Seconds) (calendar.Grain, unix.Seconds, bool) {
		for g := range calendar.Grains {
			if s.shown[g].Contains(hour) {
				return g, s.calendar.Floor(g, hour), true
			}
		}
		return 0, 0, false
	}
	for _, w := range windows {
		if err := w.read(ctx, s.keyspace, func(f *flush) (bool, error) { return f.uncovered, nil }); err != nil {
			return err
		}
		for _, f := range w.flushes {
			for _, run := range f.Runs {
				if err := s.readRun(ctx, &block.Source{Table: staged, Run: run}, place); err != nil {
					return err
				}
			}
		}
		w.flushes = nil
	}
	return nil
}

// readRun takes what gives the bucket in which a stored one is shown, if in any.
func (s *search) readRun(ctx context.Context, source *block.Source, place func(stored unix.Seconds) (calendar.Grain, unix.Seconds, bool)) error {
	if !s.erased.CoversTenants() && !s.erased.CanName(source.Dimensions) {
		return nil
	}
	blocks, err := block.List(ctx, s.keyspace, nil, []*block.Source{source}, everySlice)
	if err != nil {
		return err
	}
	var unknown, naming []*block.Block
	for _, b := range blocks {
		switch {
		case hasOneTenant(b) && s.erased.OfTenant(b.First) != 0 && source.Omits == nil:
			s.counted += b.Rows
		case !hasOneTenant(b) || s.erased.OfTenant(b.First) != 0 || s.erased.CanName(source.Dimensions):
			unknown = append(unknown, b)
		}
	}
	err = block.Scan{Keyspace: s.keyspace}.Each(ctx, unknown, func(d *block.Decoded, _ []byte) error {
		return d.Slices(func(slice []byte, _ unix.Seconds) {
			if s.erased.OfTenant(slice) != 0 {
				s.counted++
			} else if s.erased.Named(source.Dimensions, slice) != 0 {
				naming = append(naming, d.Block)
			}
		})
	})
	if err != nil {
		return err
	}
	var key []byte
	return block.Scan{Keyspace: s.keyspace, Columns: aggregate.ColumnsOf(s.spec.Stored)}.Each(ctx, slices.Compact(naming), func(d *block.Decoded, _ []byte) error {
		for g := range calendar.Grains {
			table := s.tableOf(source.Shape, g)
			err := d.MergeInto(table, func(slice []byte, stored unix.Seconds) uint32 {
				grain, bucket, shown := place(stored)
				if !shown || grain != g || s.erased.Named(source.Dimensions, slice) == 0 {
					return aggregate.Skip
				}
				key = aggregate.AppendBucket(append(key[:0], slice...), bucket)
				return table.Slot(key)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *search) tableOf(shape aggregate.Shape, g calendar.Grain) *aggregate.Table {
	i := slices.IndexFunc(s.named, func(n namedSlices) bool { return n.grain == g && n.Equal(shape) })
	if i < 0 {
		i, s.named = len(s.named), append(s.named, namedSlices{shape, g, aggregate.NewTable(s.spec.Stored)})
	}
	return s.named[i].table
}

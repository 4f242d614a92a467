package cube

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/aggregation"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// purging writes anew the runs that have erased slices. Each page of the catalog is one attempt, so a job that is killed keeps those that it has done.
type purging struct {
	*Cube
	keyspace store.Keyspace
	erased   *aggregation.Erased
}

func (c *Cube) purge(ctx context.Context, backend workload.Backend, e workload.Erasure) error {
	erased, err := c.spec.Erased(e)
	if err != nil {
		return err
	}
	p := purging{c, backend.Keyspace, erased}
	if e.Searching() {
		return p.search(ctx)
	}
	return c.exclusively(ctx, backend, func() error {
		snapshot, err := c.coverAll(ctx, p.keyspace)
		if err != nil {
			return err
		}
		r, err := loadRoot(ctx, p.keyspace)
		if err != nil {
			return err
		}
		for g := range calendar.Grains { // days come before the weeks and months that are merged from them
			for _, key := range r.pagesWithin(g, calendar.AllTime) {
				if err := untilCurrent(func() error { return p.purgePage(ctx, key) }); err != nil {
					return err
				}
			}
		}
		return untilCurrent(func() error { return p.purgeCaps(ctx, snapshot) })
	})
}

// coverAll is a roll-up for the holder of the restatement's lease.
func (c *Cube) coverAll(ctx context.Context, keyspace store.Keyspace) (checkpoint.Snapshot, error) {
	snapshot, err := checkpoint.Load(ctx, keyspace)
	if err != nil {
		return nil, err
	}
	return snapshot, c.cover(ctx, keyspace, snapshot, false)
}

// untilCurrent repeats some work if a roll-up has overtaken it, as one can that began before the job.
func untilCurrent(work func() error) error {
	for tries := 1; ; tries++ {
		if err := work(); !errors.Is(err, block.ErrReplaced) || tries == maxStarts {
			return err
		}
	}
}

func (p purging) purgePage(ctx context.Context, key pageKey) error {
	a, err := p.begin(ctx, p.keyspace)
	if err != nil {
		return err
	}
	listed, err := a.page(ctx, key)
	if err != nil {
		return err
	}
	fromDays := map[unix.Seconds]bool{}
	for _, row := range slices.Sorted(maps.Keys(listed.segments)) {
		for _, l := range listed.segments[row].within(key.Grain, row, calendar.AllTime) {
			if err := p.purgeRun(ctx, a, listed, row, l.Source, fromDays); err != nil {
				return err
			}
		}
	}
	for _, bucket := range slices.Sorted(maps.Keys(fromDays)) {
		if err := a.mergeDays(ctx, key.Grain, p.calendar.Bucket(key.Grain, bucket)); err != nil {
			return err
		}
	}
	return a.commit(ctx)
}

// purgeRun writes a run anew if it has erased slices, and notes the buckets that must then be merged from their days.
func (p purging) purgeRun(ctx context.Context, a *attempt, listed *page, row unix.Seconds, source *block.Source, fromDays map[unix.Seconds]bool) error {
	g, named := listed.Grain, p.namedBuckets(listed.Grain, source)
	if len(named) == 0 && !p.erased.CoversTenants() {
		return nil
	}
	markerOf := func(slice []byte, bucket unix.Seconds) unix.Millis {
		if named[bucket] {
			return max(p.erased.OfTenant(slice), p.erased.Named(source.Dimensions, slice))
		}
		return p.erased.OfTenant(slice)
	}
	markers, err := p.findErased(ctx, source, len(named) > 0, markerOf)
	if err != nil || len(markers) == 0 {
		return err
	}
	for start, marker := range markers {
		// Someone who has come back can have slices in days that were restated, and those must add up to the week and the month.
		if named[start] && g > calendar.Day && p.calendar.Bucket(g, start).To > marker.Nanos().Seconds() && start >= a.horizons[calendar.Day] {
			fromDays[start] = true
		}
	}
	omits := func(slice []byte, bucket unix.Seconds) bool { return markerOf(slice, bucket) != 0 }
	if listed.isShared() {
		return a.reshare(ctx, listed, []*block.Run{source.Run}, omits)
	}
	if fromDays[row] {
		return nil
	}
	rest, err := a.writeMerged(ctx, g, []*block.Source{source}, omits)
	if err != nil {
		return err
	}
	b := listed.segments[row]
	a.remove(listed, row, source.Run)
	if len(rest.Parts) > 0 {
		listed.add(row, rest, b.Revision)
	} else if len(b.Runs) == 0 {
		delete(listed.segments, row)
	}
	return nil
}

// namedBuckets returns those of a run in which slices that name a person must go, as no restatement can remove them.
func (p purging) namedBuckets(g calendar.Grain, source *block.Source) map[unix.Seconds]bool {
	named, buckets := map[unix.Seconds]bool{}, source.Buckets
	if !p.erased.CanName(source.Dimensions) {
		return named
	}
	if len(buckets) == 0 {
		buckets = buckets.Append(p.calendar.Bucket(g, source.Bucket), 0)
	}
	for bucket := range p.eachBucket(g, buckets) {
		if p.erased.Blocked.Overlaps(bucket) {
			named[bucket.From] = true
		}
	}
	return named
}

// findErased returns, for each bucket of a run that has an erased slice, the marker of one. Unless named, it looks only for tenants.
func (p purging) findErased(ctx context.Context, source *block.Source, named bool, markerOf func([]byte, unix.Seconds) unix.Millis) (map[unix.Seconds]unix.Millis, error) {
	blocks, err := block.List(ctx, p.keyspace, nil, []*block.Source{source}, everySlice)
	if err != nil {
		return nil, err
	}
	if !named {
		blocks = slices.DeleteFunc(blocks, func(b *block.Block) bool { return hasOneTenant(b) && p.erased.OfTenant(b.First) == 0 })
	}
	markers := map[unix.Seconds]unix.Millis{}
	err = block.Scan{Keyspace: p.keyspace}.Each(ctx, blocks, func(d *block.Decoded, _ []byte) error {
		err := d.Slices(func(slice []byte, bucket unix.Seconds) {
			if marker := markerOf(slice, bucket); marker != 0 {
				markers[bucket] = max(markers[bucket], marker)
			}
		})
		if err == nil && len(markers) > 0 && len(source.Buckets) == 0 {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return markers, err
}

var errFound = errors.New("the run's only bucket has an erased slice")

func hasOneTenant(b *block.Block) bool {
	tenant, _ := aggregate.CutValue(b.First)
	return tenant != nil && bytes.HasPrefix(b.Last, tenant)
}

// purgeCaps learns which values are in use from the grain that is kept longest, as that has them all in the fewest slices.
func (p purging) purgeCaps(ctx context.Context, snapshot checkpoint.Snapshot) error {
	caps, err := aggregation.NewCapsPurge(ctx, p.keyspace, snapshot)
	if err != nil || caps.Hours.From >= caps.Hours.To {
		return err
	}
	r, err := loadRoot(ctx, p.keyspace)
	if err != nil {
		return err
	}
	horizons, longest := p.horizons(r), calendar.Month
	for g := range calendar.Grains {
		if horizons[g] < horizons[longest] && horizons[longest] > caps.Hours.From {
			longest = g
		}
	}
	err = p.eachRun(ctx, r, longest, p.calendar.Widen(longest, caps.Hours), func(source *block.Source) error {
		if !caps.Concerns(source.Dimensions) {
			return nil
		}
		blocks, err := block.List(ctx, p.keyspace, nil, []*block.Source{source}, everySlice)
		if err != nil {
			return err
		}
		return block.Scan{Keyspace: p.keyspace}.Each(ctx, blocks, func(d *block.Decoded, _ []byte) error {
			return d.Slices(func(slice []byte, _ unix.Seconds) { caps.Keep(source.Dimensions, slice) })
		})
	})
	if err != nil {
		return err
	}
	return caps.Finish(ctx, p.erased.Timestamp())
}

// eachRun visits the runs of the buckets that start within a span.
func (p purging) eachRun(ctx context.Context, r *root, g calendar.Grain, span calendar.Span, visit func(*block.Source) error) error {
	for _, key := range r.pagesWithin(g, span) {
		var sources []*block.Source
		err := readPage(ctx, p.keyspace, r, key, span, func(row unix.Seconds, b *segment) error {
			for _, l := range b.within(g, row, span) {
				sources = append(sources, l.Source)
			}
			return nil
		})
		for i := 0; err == nil && i < len(sources); i++ {
			err = visit(sources[i])
		}
		if err != nil {
			return err
		}
	}
	return r.checkCurrent(ctx, p.keyspace) // a page that is gone reads as an empty one
}

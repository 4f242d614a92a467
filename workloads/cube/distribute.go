package cube

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// parallelMerges hides the store's latency when a round touches many buckets.
const parallelMerges = 4

// distribute adds a round's hours to their bucket of every grain that is still kept. Each grain is made from
// the staged hours and not from a finer grain, so a late event reaches a day whose hours have expired.
func (a *attempt) distribute(ctx context.Context, r *round) error {
	hours := slices.Sorted(maps.Keys(r.revisions))
	for _, s := range r.shapes {
		if s.table.Len() > 0 && !slices.Contains(a.root.Groupings, s.Grouping) {
			a.root.Groupings = append(a.root.Groupings, s.Grouping)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelMerges)
		cutter := newCutter(s)
		err := a.eachBucket(ctx, hours, func(g calendar.Grain, bucket unix.Seconds, b *segment, hours []unix.Seconds) {
			if fresh := cutter.blocks(hours); len(fresh) > 0 {
				run, older := &block.Run{Shape: s.Shape, Columns: s.columns}, a.displace(g, bucket, b, s.Shape, fresh)
				b.Runs = append(b.Runs, run)
				group.Go(func() error { return a.write(ctx, segmentTables[g], run, fresh, sourcesOf(g, older)) })
			}
		})
		if err := cmp.Or(group.Wait(), err); err != nil {
			return err
		}
		s.table = nil
	}
	return a.eachBucket(ctx, hours, func(_ calendar.Grain, _ unix.Seconds, b *segment, hours []unix.Seconds) {
		for _, hour := range hours {
			b.Revision = min(cmp.Or(b.Revision, r.revisions[hour]), r.revisions[hour])
		}
	})
}

// eachBucket calls visit with the segment of every kept bucket that holds some of the sorted hours, and those hours.
func (a *attempt) eachBucket(ctx context.Context, hours []unix.Seconds, visit func(_ calendar.Grain, bucket unix.Seconds, _ *segment, hours []unix.Seconds)) error {
	for g := range calendar.Grains {
		for rest := hours; len(rest) > 0; {
			bucket := a.calendar.Bucket(g, rest[0])
			n, _ := slices.BinarySearch(rest, bucket.To)
			held := rest[:n]
			if rest = rest[n:]; bucket.From < a.horizons[g] {
				a.root.Expired[g] = a.horizons[g]
				continue
			}
			if !a.takes(bucket) {
				continue
			}
			p, err := a.page(ctx, g, pageOf(g, bucket.From))
			if err != nil {
				return err
			}
			if p.changed = true; p.segments[bucket.From] == nil {
				p.segments[bucket.From] = &segment{}
			}
			visit(g, bucket.From, p.segments[bucket.From], held)
		}
	}
	return nil
}

// displace takes out of a segment the runs that fresh blocks are to be merged with: the newest, for as long as each
// is small or not much larger than all after it. So a slice is rewritten a logarithmic number of times,
// however large its month grows, and a bucket has a logarithmic number of runs.
func (a *attempt) displace(g calendar.Grain, bucket unix.Seconds, b *segment, shape aggregate.Shape, fresh []block.Encoded) []*block.Run {
	bytes := 0
	for i := range fresh {
		bytes += fresh[i].Bytes()
	}
	var displaced []*block.Run
	for _, run := range slices.Backward(b.Runs) {
		if !run.Equal(shape) {
			continue
		}
		if run.Bytes() > max(2*bytes, a.sizes.smallRunBytes) {
			a.root.Unmerged = slices.DeleteFunc(a.root.Unmerged, func(u unmerged) bool { return u.Grain == g && u.Bucket == bucket })
			a.root.Unmerged = append(a.root.Unmerged, unmerged{g, bucket, a.now().UTC()})
			break
		}
		displaced, bytes = append(displaced, run), bytes+run.Bytes()
	}
	return a.remove(g, b, func(run *block.Run) bool { return slices.Contains(displaced, run) })
}

// cutter makes the blocks of a shape for one bucket after another.
type cutter struct {
	*shapeTable
	encoder block.Encoder
	byHour  map[unix.Seconds][]uint32
	// made holds blocks by their first and last hour. Live traffic has one hour in a round, which serves all four grains.
	made map[[2]unix.Seconds][]block.Encoded
}

func newCutter(s *shapeTable) *cutter {
	c := &cutter{shapeTable: s, encoder: block.Encoder{Effort: codec.Thorough}, byHour: map[unix.Seconds][]uint32{}, made: map[[2]unix.Seconds][]block.Encoded{}}
	slots := s.table.Slots()
	s.table.Sort(slots)
	for _, slot := range slots {
		_, hour := aggregate.CutBucket(s.table.Key(slot))
		c.byHour[hour] = append(c.byHour[hour], slot)
	}
	return c
}

// blocks returns the slices of some hours together.
func (c *cutter) blocks(hours []unix.Seconds) []block.Encoded {
	span := [2]unix.Seconds{hours[0], hours[len(hours)-1]}
	if made, found := c.made[span]; found {
		return made
	}
	table, slots := c.table, c.byHour[hours[0]]
	if len(hours) > 1 {
		table = c.table.Keep(nil)
		var key []byte
		for _, hour := range hours {
			table.MergeFrom(c.table, c.byHour[hour], func(hourly []byte) []byte {
				slice, _ := aggregate.CutBucket(hourly)
				key = aggregate.AppendBucket(append(key[:0], slice...), 0)
				return key
			})
		}
		slots = table.Slots()
		table.Sort(slots)
	}
	c.made[span] = c.encoder.Encode(table, len(c.columns), slots)
	return c.made[span]
}

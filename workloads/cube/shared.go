package cube

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// A run costs a query a row of the catalog and a read, however few slices it has. So neighbouring buckets that are small
// share runs, which are in the order of slice and bucket as staged ones are. A reader takes a bucket's slices from
// wherever they are. It is only for speed that merges leave them in one place.

// leastWeight is that of a slice, so that a bucket which fills a block is not small.
const leastWeight = 64

// weighed is some slots of a table, and about the bytes that they take.
type weighed struct {
	table  *aggregate.Table
	slots  []uint32
	weight int
}

func weigh(table *aggregate.Table, slots []uint32) weighed {
	w := weighed{table: table, slots: slots}
	for _, size := range table.Sizes(slots) {
		w.weight += max(int(size), leastWeight)
	}
	return w
}

// isSmall says whether slices of some weight go in a shared run. They do not if their bucket already has a run of its own.
func (a *attempt) isSmall(ctx context.Context, bucket bucketKey, shape aggregate.Shape, weight int) (bool, error) {
	if weight > a.sizes.smallBucketBytes {
		return false, nil
	}
	p, err := a.page(ctx, pageOf(bucket.grain, bucket.start))
	return err == nil && len(p.segments[bucket.start].runsOf(shape)) == 0, err
}

// eachBucket yields those of a shared run, with their revisions.
func (c *Cube) eachBucket(g calendar.Grain, buckets block.Buckets) iter.Seq2[calendar.Span, aggregate.Revision] {
	return func(yield func(calendar.Span, aggregate.Revision) bool) {
		for _, stretch := range buckets {
			for bucket := c.calendar.Bucket(g, stretch.From); bucket.From < stretch.To; bucket = c.calendar.Bucket(g, bucket.To) {
				if !yield(bucket, stretch.Revision) {
					return
				}
			}
		}
	}
}

// sharer gathers small buckets, in order, into shared runs.
type sharer struct {
	*attempt
	grain   calendar.Grain
	shape   aggregate.Shape
	columns []aggregate.Column

	// run is nil until a bucket is added. It goes in page, and takes no bucket from end on.
	run   *block.Run
	table *aggregate.Table
	page  *page
	end   unix.Seconds
}

func (a *attempt) newSharer(g calendar.Grain, shape aggregate.Shape, columns []aggregate.Column) *sharer {
	return &sharer{attempt: a, grain: g, shape: shape, columns: columns}
}

func (s *sharer) add(ctx context.Context, bucket calendar.Span, revision aggregate.Revision, added weighed) (err error) {
	key := pageOf(s.grain, bucket.From).sharing()
	if s.run != nil && (key != s.page.pageKey || bucket.From >= s.end || s.run.Weight+added.weight > s.sizes.sharedRunBytes) {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	if s.run == nil {
		if s.page, err = s.attempt.page(ctx, key); err != nil {
			return err
		}
		s.run, s.table, s.end = &block.Run{Shape: s.shape, Columns: s.columns}, added.table.Keep(nil), math.MaxInt64
		// A run that reached past the start of another would have to be merged with it, and one late event could then rewrite a whole page.
		for _, other := range sharedRuns(s.page, s.shape) {
			if start := other.Buckets.Hull().From; start > bucket.From {
				s.end = min(s.end, start)
			}
		}
	}
	s.table.MergeFrom(added.table, added.slots, inBucket(bucket.From))
	s.run.Buckets, s.run.Weight = s.run.Buckets.Append(bucket, revision), s.run.Weight+added.weight
	return nil
}

// flush writes the run that has been gathered, if there is one.
func (s *sharer) flush(ctx context.Context) error {
	if s.run == nil {
		return nil
	}
	w, slots := s.newRunWriter(ctx, segmentTables[s.grain], s.run), s.table.Slots()
	s.table.Sort(slots)
	if err := w.add((&block.Encoder{Effort: codec.Thorough, Buckets: true}).Encode(s.table, len(s.columns), slots)); err != nil {
		return err
	}
	w.packer.Finish(w.run, listedBytes(w.run) > maxListedBytes)
	s.page.add(rowOf(s.run), s.run, 0)
	s.run, s.table = nil, nil
	return s.keyspace.Write(ctx, w.take()...)
}

// maxListedBytes bounds a shared run's list of blocks in its page, and so the page. A longer one becomes an index, which costs a query a read.
const maxListedBytes = 1 << 10

func listedBytes(run *block.Run) (bytes int) {
	for _, part := range run.Parts {
		for _, b := range part.Blocks {
			bytes += len(b.First) + len(b.Last) + len(b.Summary) + 4*len(b.Sizes)
		}
	}
	return bytes
}

// sharedRuns returns a page's runs of one shape, in the order of their first buckets.
func sharedRuns(p *page, shape aggregate.Shape) (runs []*block.Run) {
	for _, b := range p.segments {
		runs = append(runs, b.runsOf(shape)...)
	}
	slices.SortFunc(runs, func(x, y *block.Run) int { return cmp.Compare(x.Buckets.Hull().From, y.Buckets.Hull().From) })
	return runs
}

// mergeShared merges the shared runs of a shape that overlap, or that are neighbours and fit in one. It also
// rewrites one with a bucket that now has a run of its own: one of owned.
func (a *attempt) mergeShared(ctx context.Context, p *page, shape aggregate.Shape, owned []unix.Seconds) error {
	for rest := sharedRuns(p, shape); len(rest) > 0; {
		n, end, weight := 1, rest[0].Buckets.Hull().To, rest[0].Weight
		for ; n < len(rest) && (rest[n].Buckets.Hull().From < end || weight+rest[n].Weight <= a.sizes.sharedRunBytes); n++ {
			end, weight = max(end, rest[n].Buckets.Hull().To), weight+rest[n].Weight
		}
		holds := func(bucket unix.Seconds) bool {
			return len(rest[0].Buckets.Overlapping(calendar.Span{From: bucket, To: bucket + 1})) > 0
		}
		if n > 1 || slices.ContainsFunc(owned, holds) {
			if err := a.reshare(ctx, p, rest[:n], nil); err != nil {
				return err
			}
		}
		rest = rest[n:]
	}
	return nil
}

// dropShared takes the matching buckets out of a page's shared runs, and says whether it had any.
func (a *attempt) dropShared(ctx context.Context, p *page, match func(bucket calendar.Span) bool) (found bool, _ error) {
	for _, run := range p.runs() {
		dropped := map[unix.Seconds]bool{}
		var kept block.Buckets
		for bucket, revision := range a.eachBucket(p.Grain, run.Buckets) {
			if match(bucket) {
				dropped[bucket.From], found = true, true
			} else {
				kept = kept.Append(bucket, revision)
			}
		}
		switch {
		case len(dropped) == 0:
		case len(kept) == 0:
			a.remove(p, rowOf(run), run)
		case len(run.Parts) == 0:
			a.remove(p, rowOf(run), run)
			empty := &block.Run{Shape: run.Shape, Buckets: kept}
			p.add(rowOf(empty), empty, 0)
		default:
			if err := a.reshare(ctx, p, []*block.Run{run}, func(_ []byte, bucket unix.Seconds) bool { return dropped[bucket] }); err != nil {
				return false, err
			}
		}
	}
	return found, nil
}

// reshare replaces shared runs, which are in the order of their first buckets. It writes the buckets that it has
// passed as it goes, so it holds only runs that overlap.
//
// With omits it leaves slices out, and keeps the rest shared. Without, a bucket that is no longer small gets a run of its own.
func (a *attempt) reshare(ctx context.Context, p *page, runs []*block.Run, omits func(slice []byte, bucket unix.Seconds) bool) error {
	sources := sourcesOf(p.Grain, 0, runs)
	shared, revisions := a.newSharer(p.Grain, runs[0].Shape, a.columnsOf(sources)), map[unix.Seconds]aggregate.Revision{}
	table, err := aggregate.NewTableOf(shared.columns)
	if err != nil {
		return err
	}
	for _, run := range runs {
		a.remove(p, rowOf(run), run)
	}
	for i, source := range sources {
		for bucket, revision := range a.eachBucket(p.Grain, source.Buckets) {
			revisions[bucket.From] = min(cmp.Or(revisions[bucket.From], revision), revision)
		}
		if err := a.readInto(ctx, table, shared.columns, source, omits); err != nil {
			return err
		}
		next := unix.Seconds(math.MaxInt64)
		if i+1 < len(runs) {
			next = runs[i+1].Buckets.Hull().From
		}
		if next == source.Buckets.Hull().From || i+1 < len(runs) && table.Bytes() < 2*a.sizes.sharedRunBytes {
			continue
		}
		buckets := byBucket(table, table.Slots())
		var rest []uint32
		for _, start := range slices.Sorted(maps.Keys(buckets)) {
			if start >= next {
				rest = append(rest, buckets[start]...)
			} else if err := shared.place(ctx, start, revisions[start], weigh(table, buckets[start]), omits == nil); err != nil {
				return err
			}
		}
		table = table.Keep(rest)
	}
	return shared.flush(ctx)
}

func (a *attempt) readInto(ctx context.Context, table *aggregate.Table, columns []aggregate.Column, run *block.Source, omits func([]byte, unix.Seconds) bool) error {
	blocks, err := block.List(ctx, a.keyspace, nil, []*block.Source{run}, everySlice)
	if err != nil {
		return err
	}
	var key []byte
	return block.Scan{Keyspace: a.keyspace, Columns: columns}.Each(ctx, blocks, func(d *block.Decoded, _ []byte) error {
		return d.MergeInto(table, func(slice []byte, bucket unix.Seconds) uint32 {
			if omits != nil && omits(slice, bucket) {
				return aggregate.Skip
			}
			key = aggregate.AppendBucket(append(key[:0], slice...), bucket)
			return table.Slot(key)
		})
	})
}

// place adds a bucket to the shared run, or gives it a run of its own if it may leave and is not small.
func (s *sharer) place(ctx context.Context, start unix.Seconds, revision aggregate.Revision, added weighed, mayLeave bool) error {
	key := bucketKey{s.grain, start}
	small, err := s.isSmall(ctx, key, s.shape, added.weight)
	if err != nil {
		return err
	}
	if small || !mayLeave {
		return s.add(ctx, s.calendar.Bucket(s.grain, start), revision, added)
	}
	p, err := s.attempt.page(ctx, pageOf(s.grain, start))
	if err != nil {
		return err
	}
	w := s.newRunWriter(ctx, segmentTables[s.grain], &block.Run{Shape: s.shape, Columns: s.columns})
	added.table.Sort(added.slots)
	if err := w.add(encodeBucket(added.table, s.columns, added.slots)); err != nil {
		return err
	}
	w.finish()
	p.add(start, w.run, revision)
	s.notePending(key, s.shape)
	return s.keyspace.Write(ctx, w.take()...)
}

package timeseries

import (
	"cmp"
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
)

const (
	parallelReads = 32
	// maxReads bounds the partitions that one query reads, to about half a minute's worth.
	maxReads = 250_000
	// foundBytes is about the memory that a found slice takes beside its values.
	foundBytes = 96
	// sketchPage bounds the rows of sketches that one read holds.
	sketchPage = 64
)

// found is a slice that may have points at a site.
type found struct {
	*site
	slice string
	// sure says that the slice is known to have points in the query's range.
	sure bool
}

// spend accounts for reads that are about to be made.
func (q *question) spend(reads int) error {
	if q.reads += reads; q.reads > maxReads {
		return problem.New(http.StatusUnprocessableEntity, "the query would read more than %d partitions, one for each slice, metric and epoch; "+
			"ask for fewer of those or for a coarser grain, declare a smaller grouping, or use a CubeDefinition for reports on all slices", maxReads)
	}
	return nil
}

// findSlices returns the slices that the query wants. Those that it names whole need no index.
func (q *question) findSlices(ctx context.Context, access *query.Access, sites []*site) ([]found, error) {
	type lookup struct {
		at        *site
		partition store.Key
	}
	var lookups []lookup
	var all []found
	seen, projectors := map[found]bool{}, map[string]func(dst, slice []byte) ([]byte, bool){}
	add := func(f found) error {
		if _, wanted := projectors[f.shape](nil, []byte(f.slice)); !wanted || seen[f] {
			return nil
		}
		seen[f], all = true, append(all, f)
		if err := q.budget.Charge(foundBytes + len(f.slice)); err != nil || q.listing && f.sure {
			return err
		}
		return q.spend(max(len(q.rows.Metrics), 1))
	}
	for _, at := range sites {
		projectors[at.shape] = access.Projector(at.Dimensions)
		fixed, subsets := q.subsets(at.Shape)
		for _, subset := range subsets {
			if fixed == entriesOf(at.Shape) {
				if err := add(found{site: at, slice: subset}); err != nil {
					return nil, err
				}
				continue
			}
			if err := q.spend(at.shards); err != nil {
				return nil, err
			}
			for shard := range at.shards {
				lookups = append(lookups, lookup{at, at.index([]byte(subset), fixed, shard)})
			}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, l := range lookups {
		group.Go(func() error {
			return readIndex(ctx, q.keyspace, l.partition, func(slice string) error {
				q.mutex.Lock()
				defer q.mutex.Unlock()
				return add(found{l.at, slice, l.at.whole})
			})
		})
	}
	err := group.Wait()
	return all, err
}

// gather reads the points of slices within a span into the rows of the result.
func (q *question) gather(ctx context.Context, all []found, span query.Span) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, f := range all {
		if ctx.Err() != nil {
			return cmp.Or(group.Wait(), ctx.Err())
		}
		if q.listing && f.sure {
			q.mutex.Lock()
			q.rows.Finder(f.Dimensions)([]byte(f.slice), 0)
			q.mutex.Unlock()
		} else if q.listing {
			group.Go(func() error { return q.readSeries(ctx, f, span, q.witness(), -1) })
		}
		for column, metric := range q.rows.Metrics {
			group.Go(func() error { return q.readSeries(ctx, f, span, metric, column) })
		}
	}
	return group.Wait()
}

// readSeries merges one partition of points into a column of the rows. With no column it only makes the rows.
func (q *question) readSeries(ctx context.Context, f found, span query.Span, metric *aggregate.Metric, column int) error {
	slice, step := []byte(f.slice), f.resolution.step
	rows := store.Query{
		Table: points, Partition: f.points(slice, metric.ID),
		From: store.Int(f.epoch + floor(span.From-f.epoch, step*rowSteps(metric.Type))), To: store.Int(span.To),
	}
	if isSketch(metric.Type) {
		rows.PageRows = sketchPage
	}
	find := q.rows.Finder(f.Dimensions)
	var slots []uint32
	merge := func(start int64, s steps) error {
		slots = s.offsets(slots[:0])
		for i, offset := range slots {
			slots[i] = aggregate.Skip
			if t := start + int64(offset)*step; t >= span.From && t < span.To {
				slots[i] = find(slice, q.bucketOf(t))
			}
		}
		if column < 0 || len(slots) == 0 {
			return nil
		}
		return q.rows.Table.Merge(column, s.states, slots)
	}
	return q.keyspace.Read(ctx, rows, func(stored store.Row) error {
		start, writer, begun := stored.Clustering[0].Int, stored.Clustering[1].Int, stored.Clustering[2].Int
		r, err := decodeRow(stored.Value, begun)
		if err != nil {
			return err
		}
		if !q.snapshot[checkpoint.WriterOf(routedInput, int32(writer))].Counts(r.version) {
			r.pending = steps{}
		}
		q.mutex.Lock()
		defer q.mutex.Unlock()
		return cmp.Or(merge(start, r.committed), merge(start, r.pending), q.rows.Progress(nil))
	})
}

func (q *question) bucketOf(t int64) int64 {
	if q.grain == 0 {
		return 0
	}
	return floor(t, q.grain)
}

package timeseries

import (
	"context"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/storage/store"
)

// found is a slice that may have points at a partition.
type found struct {
	*partition
	slice string
	// sure says that the slice is known to have points in the query's range.
	sure bool
}

// spend accounts for reads that are about to be made.
func (q *seriesQuery) spend(reads int) error {
	q.reads += reads
	if q.reads > maxReads {
		return problem.TooExpensive.Errorf("the query would read more than %d partitions, one for each slice, metric and epoch; "+
			"ask for fewer of those or for a coarser grain, declare a smaller grouping, or use a CubeDefinition for reports on all slices", maxReads)
	}
	return nil
}

// findSlices returns the slices that the query wants. Those that it names whole need no index.
func (q *seriesQuery) findSlices(ctx context.Context, access *query.Access, partitions []*partition) ([]found, error) {
	type lookup struct {
		at        *partition
		partition store.Key
	}
	var lookups []lookup
	var all []found
	type sighting struct {
		at    *partition
		slice string
	}
	seen, projectors := map[sighting]bool{}, map[string]func(dst, slice []byte) ([]byte, bool){}
	add := func(f found) error {
		if _, wanted := projectors[f.shape](nil, []byte(f.slice)); !wanted || seen[sighting{f.partition, f.slice}] {
			return nil
		}
		seen[sighting{f.partition, f.slice}], all = true, append(all, f)
		if err := q.budget.Charge(foundBytes + len(f.slice)); err != nil || q.listing && f.sure {
			return err
		}
		return q.spend(max(len(q.rows.Metrics), 1))
	}
	for _, at := range partitions {
		projectors[at.shape] = access.Projector(at.Dimensions)
		fixed, subsets := q.subsets(at.Shape)
		for _, subset := range subsets {
			if fixed == entriesOf(at.Shape) {
				if err := add(found{partition: at, slice: subset}); err != nil {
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
	err := parallel.Each(ctx, parallelReads, lookups, func(ctx context.Context, l lookup) error {
		return readIndex(ctx, q.keyspace, l.partition, func(slice string, restated bool) error {
			q.mutex.Lock()
			defer q.mutex.Unlock()
			return add(found{l.at, slice, l.at.whole && !restated})
		})
	})
	return all, err
}

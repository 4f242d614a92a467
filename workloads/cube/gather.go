package cube

import (
	"cmp"
	"context"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// gather reads a grouping's blocks into the rows of the result.
func (q *cubeQuery) gather(ctx context.Context, grouping *aggregate.Grouping) (*query.Rows, error) {
	access, shape := q.plan.Access(grouping), grouping.Shape()
	// Batches of runs come in no order, so all their rows are kept.
	var spilled *query.Rows
	spill := func(sources []*block.Source) error {
		if spilled == nil {
			spilled = access.NewRows(q.plan.Stored(), q.budget)
			if err := q.budget.Charge(block.ScanBytes); err != nil {
				return err
			}
		}
		blocks, err := q.list(ctx, sources, access, shape)
		if err != nil {
			return err
		}
		return q.merge(ctx, blocks, spilled, false)
	}
	sources, err := q.view.runs(ctx, q.keyspace, grouping, spill)
	if err != nil {
		return nil, err
	}
	if spilled != nil {
		return spilled, spill(sources)
	}
	blocks, err := q.list(ctx, sources, access, shape)
	if err != nil {
		return nil, err
	}
	return q.rank(ctx, blocks, access, shape)
}

func (q *cubeQuery) list(ctx context.Context, sources []*block.Source, access *query.Access, shape aggregate.Shape) ([]*block.Block, error) {
	return block.List(ctx, q.keyspace, q.indexes, sources, func(s *block.Source) []string {
		if s.Equal(shape) {
			return access.Prefixes
		}
		tenants, _ := q.plan.Tenants()
		return tenants
	})
}

// rank reads all the blocks of a result.
//
// Where the result's rows come in the order of the stored slices, it reads the blocks in that order and keeps only
// the best rows so far, so memory follows the limit and not the data. It then also ranks first, and reads
// the other metrics only from the blocks of the winners.
func (q *cubeQuery) rank(ctx context.Context, blocks []*block.Block, access *query.Access, shape aggregate.Shape) (_ *query.Rows, err error) {
	bytes := 0
	for _, b := range blocks {
		bytes += b.Bytes()
	}
	held := min(bytes, block.ScanBytes)
	if err := q.budget.Charge(held); err != nil {
		return nil, err
	}
	defer func() { _ = q.budget.Charge(-held) }() // returning bytes never fails
	ordered := access.Ordered && !slices.ContainsFunc(blocks, func(b *block.Block) bool { return !b.Source.Equal(shape) })
	few := max(q.sizes.rankFirstRows, 4*q.plan.Limit)
	if ordered && wantedRows(blocks) > few {
		if blocks, err = q.shortlist(ctx, access, blocks); err != nil {
			return nil, err
		}
	}
	if !ordered || wantedRows(blocks) <= few {
		rows := access.NewRows(q.plan.Stored(), q.budget)
		return rows, q.merge(ctx, blocks, rows, ordered)
	}
	ranked := access.NewRows(q.plan.Ranking(), q.budget)
	if err := q.merge(ctx, blocks, ranked, true); err != nil || len(ranked.Metrics) == len(q.plan.Stored()) {
		return ranked, err
	}
	winners, prefixes := ranked.Winners()
	return winners, q.merge(ctx, slices.DeleteFunc(blocks, func(b *block.Block) bool { return !b.Overlaps(prefixes) }), winners, false)
}

func wantedRows(blocks []*block.Block) (rows int) {
	for _, b := range blocks {
		rows += cmp.Or(len(b.Only), b.Rows)
	}
	return rows
}

func (q *cubeQuery) merge(ctx context.Context, blocks []*block.Block, rows *query.Rows, ordered bool) error {
	if ordered {
		block.SortByFirst(blocks)
	}
	bucketOf := q.resultBuckets()
	scan := block.Scan{Keyspace: q.keyspace, Columns: aggregate.ColumnsOf(rows.Metrics)}
	return scan.Each(ctx, blocks, func(d *block.Decoded, next []byte) error {
		if err := rows.LookUp(ctx, d.Source.Dimensions, d.Slices); err != nil {
			return err
		}
		find, isStaged := rows.Finder(d.Source.Dimensions), d.Source.Table == staged
		err := d.MergeInto(rows.Table, func(slice []byte, stored unix.Seconds) uint32 {
			if isStaged && !q.view.cover.holds(stored) {
				return aggregate.Skip
			}
			return find(slice, bucketOf(stored))
		})
		if err != nil {
			return err
		}
		if !ordered {
			next = nil
		}
		return rows.Progress(next)
	})
}

// resultBuckets returns a function that gives the bucket of the result that holds a stored one.
func (q *cubeQuery) resultBuckets() func(stored unix.Seconds) unix.Seconds {
	switch q.grain {
	case total:
		return func(unix.Seconds) unix.Seconds { return 0 }
	case calendar.Hour:
		return func(hour unix.Seconds) unix.Seconds { return hour }
	}
	known, last := map[unix.Seconds]calendar.Span{}, calendar.Span{}
	return func(stored unix.Seconds) unix.Seconds {
		if last.Contains(stored) {
			return last.From
		}
		var found bool
		if last, found = known[stored]; !found {
			last = q.calendar.Bucket(q.grain, stored)
			known[stored] = last
		}
		return last.From
	}
}

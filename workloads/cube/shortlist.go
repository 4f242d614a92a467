package cube

import (
	"bytes"
	"context"
	"slices"

	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/number"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// shortlist drops the blocks that cannot hold a row of the result, by reading nothing but the metric that
// ranks them. That works where the blocks are of one segment run, so that each slice is a whole row.
func (q *cubeQuery) shortlist(ctx context.Context, access *query.Access, blocks []*block.Block) ([]*block.Block, error) {
	leader, ok := access.Leader()
	if !ok || blocks[0].Source.Table == staged || slices.ContainsFunc(blocks, func(b *block.Block) bool { return b.Source != blocks[0].Source }) {
		return blocks, nil
	}
	// A block at either end may hold slices that the query does not want, so it is kept and not ranked.
	prefix := []byte(access.Prefixes[0])
	atAnEnd := func(b *block.Block) bool {
		return !bytes.HasPrefix(b.First, prefix) || !bytes.HasPrefix(b.Last, prefix)
	}
	r := ranking{Leader: leader, wanted: q.plan.Limit + 1, best: map[*block.Block]number.Number{}}
	scan := block.Scan{Keyspace: q.keyspace, Columns: aggregate.ColumnsOf([]*aggregate.Metric{leader.Metric}), Nameless: true}
	if err := scan.Each(ctx, slices.DeleteFunc(slices.Clone(blocks), atAnEnd), r.add); err != nil {
		return nil, err
	}
	if r.trim(); len(r.rows) < r.wanted {
		return blocks, nil
	}
	listed := map[*block.Block]bool{}
	for _, row := range r.rows {
		listed[row.block] = true
	}
	last := r.rows[len(r.rows)-1].value
	return slices.DeleteFunc(blocks, func(b *block.Block) bool {
		return !atAnEnd(b) && !listed[b] && (leader.TiesInOrder || r.compare(r.best[b], last) > 0)
	}), nil
}

// ranking finds the blocks of the best rows. Of equal rows, it keeps the earlier.
type ranking struct {
	query.Leader
	wanted int
	rows   []rankedRow
	// full says that the first wanted rows are in order, so a row that does not beat the last of them is out.
	full bool
	best map[*block.Block]number.Number
}

type rankedRow struct {
	value number.Number
	block *block.Block
}

func (r *ranking) compare(a, b number.Number) int { return query.CompareValues(a, b, r.Descending) }

func (r *ranking) add(d *block.Decoded, _ []byte) error {
	values, err := d.Values(r.Metric)
	if err != nil {
		return err
	}
	best := number.None()
	for row := range uint32(d.Rows) {
		value := values(row)
		if r.compare(value, best) < 0 {
			best = value
		}
		if r.full && r.compare(value, r.rows[r.wanted-1].value) >= 0 {
			continue
		}
		if r.rows = append(r.rows, rankedRow{value, d.Block}); len(r.rows) >= 2*r.wanted {
			r.trim()
		}
	}
	r.best[d.Block] = best
	return nil
}

func (r *ranking) trim() {
	slices.SortStableFunc(r.rows, func(a, b rankedRow) int { return r.compare(a.value, b.value) })
	r.full = len(r.rows) >= r.wanted
	r.rows = r.rows[:min(len(r.rows), r.wanted)]
}

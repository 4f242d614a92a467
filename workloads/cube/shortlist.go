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

// shortlist narrows blocks down to the rows that can be in the result, without reading their names. That works where the
// blocks are one bucket's only run, so that each slice is a whole row.
func (q *cubeQuery) shortlist(ctx context.Context, access *query.Access, blocks []*block.Block) ([]*block.Block, error) {
	leader, ok := access.Leader()
	source := blocks[0].Source
	if !ok || source.Table == staged || len(source.Buckets) > 0 || slices.ContainsFunc(blocks, func(b *block.Block) bool { return b.Source != source }) {
		return blocks, nil
	}
	// A block at either end may hold slices that the query does not want, so it is kept and not ranked.
	prefix := []byte(access.Prefixes[0])
	atAnEnd := func(b *block.Block) bool {
		return !bytes.HasPrefix(b.First, prefix) || !bytes.HasPrefix(b.Last, prefix)
	}
	r := ranking{Leader: leader, wanted: q.plan.Limit + 1}
	scan := block.Scan{Keyspace: q.keyspace, Columns: aggregate.ColumnsOf([]*aggregate.Metric{leader.Metric}), Nameless: true}
	if err := scan.Each(ctx, r.contenders(slices.DeleteFunc(slices.Clone(blocks), atAnEnd)), r.add); err != nil {
		return nil, err
	}
	r.trim()
	for _, row := range r.rows {
		row.block.Only = append(row.block.Only, row.row)
	}
	for b := range r.tied {
		b.Only = nil
	}
	return slices.DeleteFunc(blocks, func(b *block.Block) bool {
		slices.Sort(b.Only)
		return b.Only == nil && !r.tied[b] && !atAnEnd(b)
	}), nil
}

// ranking finds the best rows of some blocks, which it is given in order. Of equal rows, it keeps the earlier.
type ranking struct {
	query.Leader
	wanted int
	rows   []rankedRow
	// last is the value of the last wanted row so far, once full is set. A row that does not beat it is out.
	last number.Number
	full bool
	// tied has the blocks with a row that is out though it equals last, where ties are settled by more than their order.
	tied map[*block.Block]bool
}

type rankedRow struct {
	value number.Number
	block *block.Block
	row   uint32
}

func (r *ranking) compare(a, b number.Number) int { return query.CompareValues(a, b, r.Descending) }

// contenders drops the blocks whose summaries show that enough others each have a better row than any of theirs.
func (r *ranking) contenders(blocks []*block.Block) []*block.Block {
	bests := ranking{Leader: r.Leader, wanted: r.wanted}
	for _, b := range blocks {
		best, known := b.Extreme(r.Metric, r.Descending)
		if !known {
			return blocks
		}
		bests.offer(rankedRow{value: best, block: b})
	}
	bests.trim()
	return slices.DeleteFunc(blocks, func(b *block.Block) bool {
		return bests.full && !bests.tied[b] && !slices.ContainsFunc(bests.rows, func(row rankedRow) bool { return row.block == b })
	})
}

func (r *ranking) add(d *block.Decoded, _ []byte) error {
	values, err := d.Values(r.Metric)
	if err != nil {
		return err
	}
	for row := range uint32(d.Rows) {
		if value := values(row); !r.full || r.compare(value, r.last) <= 0 {
			r.offer(rankedRow{value, d.Block, row})
		}
	}
	return nil
}

func (r *ranking) offer(row rankedRow) {
	if r.full && r.compare(row.value, r.last) >= 0 {
		r.turnAway(row)
		return
	}
	r.rows = append(r.rows, row)
	if len(r.rows) >= 2*r.wanted {
		r.trim()
	}
}

func (r *ranking) turnAway(row rankedRow) {
	if !r.TiesInOrder && r.compare(row.value, r.last) == 0 {
		r.tied[row.block] = true
	}
}

func (r *ranking) trim() {
	if len(r.rows) < r.wanted {
		return
	}
	slices.SortStableFunc(r.rows, func(a, b rankedRow) int { return r.compare(a.value, b.value) })
	if last := r.rows[r.wanted-1].value; !r.full || r.compare(last, r.last) != 0 {
		r.last, r.full, r.tied = last, true, map[*block.Block]bool{}
	}
	for _, row := range r.rows[r.wanted:] {
		r.turnAway(row)
	}
	r.rows = r.rows[:r.wanted]
}

package cube

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// A description takes about this much memory for each of its blocks.
const describedBytes = 1 << 10

// view is every run that holds a committed event of a cover: each such event is in one run of each grouping.
type view struct {
	cover    cover
	snapshot checkpoint.Snapshot
	wanted   []*aggregate.Grouping
	budget   *query.Budget

	mutex   sync.Mutex
	sources []*block.Source
	// oldest is the oldest revision that an event in the view was counted under.
	oldest aggregate.Revision
}

// load reads the root before the checkpoints, and both before any data, so that it sees whole flushes, each once.
func (v *view) load(ctx context.Context, keyspace store.Keyspace, r *root) (err error) {
	v.oldest = math.MaxInt
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	group.Go(func() error { return v.loadStaged(ctx, keyspace, r) })
	for _, p := range v.cover.pieces {
		for number, page := range r.Pages[p.grain] {
			if number < pageOf(p.grain, p.From) || number > pageOf(p.grain, p.To-1) {
				continue
			}
			group.Go(func() error {
				return readPage(ctx, keyspace, page, p.Span, func(bucket int64, b *base) error {
					return v.add(bases[p.grain], bucket, b.Revision, b.Runs)
				})
			})
		}
	}
	return group.Wait()
}

func (v *view) loadStaged(ctx context.Context, keyspace store.Keyspace, r *root) (err error) {
	if v.snapshot, err = checkpoint.Load(ctx, keyspace); err != nil {
		return err
	}
	windows, err := windowsAfter(r, v.snapshot, math.MaxInt64)
	if err != nil {
		return err
	}
	return readWindows(ctx, keyspace, windows, func(f *flush) (bool, error) {
		if !f.uncovered || !slices.ContainsFunc(f.Hours, v.cover.holds) {
			return false, nil
		}
		return false, v.add(staged, 0, f.Revision, f.Runs)
	})
}

func (v *view) add(table *store.Table, bucket int64, revision aggregate.Revision, runs []*block.Run) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.oldest = min(v.oldest, revision)
	blocks := 0
	for _, run := range runs {
		if slices.ContainsFunc(v.wanted, func(g *aggregate.Grouping) bool { return g.ID == run.Grouping }) {
			v.sources = append(v.sources, &block.Source{Table: table, Run: run, Bucket: bucket})
			for _, part := range run.Parts {
				blocks += max(len(part.Blocks), 1)
			}
		}
	}
	return v.budget.Charge(blocks * describedBytes)
}

// candidate is a grouping that can answer a query, with its runs in the view.
type candidate struct {
	grouping *aggregate.Grouping
	sources  []*block.Source
	rows     int
	// late says that some of the view's events were counted before the grouping was added.
	late bool
	// lacks are the query's dimensions that some of its runs were stored without.
	lacks []*aggregate.Dimension
}

// choose picks the cheapest of the groupings that have the most of what a query asks for.
func (v *view) choose(dimensions []*aggregate.Dimension) *candidate {
	var candidates []*candidate
	for _, g := range v.wanted {
		c := &candidate{grouping: g, late: g.ID >= v.oldest}
		for _, source := range v.sources {
			if source.Grouping == g.ID {
				c.sources, c.rows = append(c.sources, source), c.rows+source.Rows()
			}
		}
		for _, d := range dimensions {
			if slices.ContainsFunc(c.sources, func(s *block.Source) bool { return !slices.Contains(s.Dimensions, d.ID) }) {
				c.lacks = append(c.lacks, d)
			}
		}
		candidates = append(candidates, c)
	}
	return slices.MinFunc(candidates, func(a, b *candidate) int { return slices.Compare(a.cost(), b.cost()) })
}

func (c *candidate) cost() []int {
	added := 0
	if c.late {
		added = int(c.grouping.ID) // the earlier that it was added, the more it has
	}
	return []int{added, len(c.lacks), c.rows, len(c.grouping.Dimensions)}
}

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

// stored tells what the view has of a grouping.
func (v *view) stored(g *aggregate.Grouping) (stored query.Stored) {
	for _, source := range v.sources {
		if source.Grouping == g.ID {
			stored.Add(source.Shape, source.Rows())
		}
	}
	return stored
}

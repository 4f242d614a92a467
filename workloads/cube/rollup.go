package cube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// A bucket's runs are merged into one when it has ended, and nothing has been added for this long.
const settleTime = time.Hour

// rolling lets a process run one roll-up at a time, which bounds their memory.
var rolling = make(chan struct{}, 1)

func (c *cube) scheduledRollup(ctx context.Context, backend workload.Backend) error {
	return c.rollup(ctx, backend.Keyspace, false)
}

func (c *cube) rollup(ctx context.Context, keyspace store.Keyspace, thorough bool) error {
	select {
	case rolling <- struct{}{}:
		defer func() { <-rolling }()
		return c.cover(ctx, keyspace, thorough)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// cover brings into the bases all that was committed when it began, and tidies them. If thorough, it leaves
// every bucket as one run, which is the quickest to read; otherwise only those that have settled.
//
// It works in attempts, each of which either replaces the root or has no effect. So it is safe to kill,
// and of two at once one wins each root, and the other goes on from there.
func (c *cube) cover(ctx context.Context, keyspace store.Keyspace, thorough bool) error {
	snapshot, err := checkpoint.Load(ctx, keyspace)
	if err != nil {
		return err
	}
	for failedAt := int64(-1); ; {
		a, err := c.begin(ctx, keyspace)
		if err != nil {
			return err
		}
		if a.root.generation == failedAt {
			return fmt.Errorf("rows that the roll-up needs are missing, and no other roll-up has replaced them; "+
				"repair the keyspace, or start afresh with a new spec.storageName: %w", block.ErrReplaced)
		}
		finished, err := a.run(ctx, snapshot, thorough)
		switch {
		case errors.Is(err, block.ErrReplaced):
			failedAt = a.root.generation
		case err != nil || finished:
			return err
		}
	}
}

// run takes one step, and says whether it was the last.
func (a *attempt) run(ctx context.Context, snapshot checkpoint.Snapshot, thorough bool) (finished bool, err error) {
	if err := a.sweep(ctx); err != nil {
		return false, err
	}
	if err := a.absorb(ctx, snapshot); err != nil {
		return false, err
	}
	if finished = !a.changed; finished {
		if err := a.expire(ctx); err != nil {
			return false, err
		}
		if err := a.settle(ctx, thorough); err != nil {
			return false, err
		}
	}
	return finished, a.commit(ctx)
}

// expire drops the buckets that are past their retention, and the runs of groupings that were removed.
func (a *attempt) expire(ctx context.Context) error {
	purge := slices.ContainsFunc(a.root.Groupings, a.spec.Removed)
	for g := range grains {
		for _, number := range slices.Sorted(maps.Keys(a.root.Pages[g])) {
			if !purge && (a.retention[g] == 0 || number > pageOf(g, a.horizons[g]-1)) {
				break
			}
			p, err := a.page(ctx, g, number)
			if err != nil {
				return err
			}
			for bucket, b := range p.bases {
				expired := bucket < a.horizons[g]
				dropped := a.remove(g, b, func(run *block.Run) bool { return expired || a.spec.Removed(run.Grouping) })
				if expired {
					delete(p.bases, bucket)
					a.root.Expired[g] = a.horizons[g]
				}
				p.changed = p.changed || expired || len(dropped) > 0
			}
			if err := a.release(ctx, p); err != nil {
				return err
			}
		}
	}
	a.root.Groupings = slices.DeleteFunc(a.root.Groupings, a.spec.Removed)
	a.changed = a.changed || purge
	return nil
}

// settle merges into one the runs of each bucket that is unlikely to grow, or of every bucket.
func (a *attempt) settle(ctx context.Context, all bool) error {
	var rest []unmerged
	for _, u := range a.root.Unmerged {
		now := a.now()
		if !all && (now.Sub(u.Changed) < settleTime || a.calendar.bucket(u.Grain, u.Bucket).To > now.Unix()) {
			rest = append(rest, u)
			continue
		}
		a.changed = true
		p, err := a.page(ctx, u.Grain, pageOf(u.Grain, u.Bucket))
		if err != nil {
			return err
		}
		b := p.bases[u.Bucket]
		for b != nil {
			shape, found := splitShape(b)
			if !found {
				break
			}
			p.changed = true
			merged, runs := &block.Run{Shape: shape}, a.remove(u.Grain, b, func(run *block.Run) bool { return run.Equal(shape) })
			b.Runs = append(b.Runs, merged)
			if err := a.write(ctx, bases[u.Grain], merged, nil, runs); err != nil {
				return err
			}
		}
	}
	a.root.Unmerged = rest
	return nil
}

// splitShape finds a shape that has more than one run in a base.
func splitShape(b *base) (aggregate.Shape, bool) {
	for i, run := range b.Runs {
		if slices.ContainsFunc(b.Runs[:i], func(earlier *block.Run) bool { return earlier.Equal(run.Shape) }) {
			return run.Shape, true
		}
	}
	return aggregate.Shape{}, false
}

package cube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// A bucket's runs are merged into one when it has ended, and nothing has been added for this long.
const quietPeriod = time.Hour

// rolling lets a process run one roll-up at a time, which bounds their memory.
var rolling = make(chan struct{}, 1)

func (c *Cube) scheduledRollup(ctx context.Context, backend workload.Backend) error {
	return c.rollup(ctx, backend, false)
}

// rollup that is thorough waits for a restatement. Any other leaves the work to that.
func (c *Cube) rollup(ctx context.Context, backend workload.Backend, thorough bool) error {
	for {
		held := false
		err := c.exclusively(ctx, backend, func() error {
			snapshot, err := snapshotToCover(ctx, backend)
			if held = snapshot == nil; held {
				return err
			}
			return c.cover(ctx, backend.Keyspace, snapshot, thorough)
		})
		if err != nil || !held || !thorough {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (c *Cube) exclusively(ctx context.Context, backend workload.Backend, work func() error) error {
	// By a clock that is ahead, buckets would expire early, and nothing brings them back.
	if err := store.CheckClock(ctx, backend.Store); err != nil {
		return err
	}
	select {
	case rolling <- struct{}{}:
		defer func() { <-rolling }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// cover brings into the segments all that a snapshot has committed, and merges them. If thorough, it leaves
// every bucket as one run, which is the quickest to read; otherwise only those that have been quiet.
//
// It works in attempts, each of which either replaces the root or has no effect. So it is safe to kill,
// and of two at once one wins each root, and the other goes on from there.
func (c *Cube) cover(ctx context.Context, keyspace store.Keyspace, snapshot checkpoint.Snapshot, thorough bool) error {
	for failedAt := store.Revision(-1); ; {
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
	if err := a.compact(ctx, snapshot); err != nil {
		return false, err
	}
	if finished = !a.changed; finished {
		if err := a.expire(ctx); err != nil {
			return false, err
		}
		if err := a.mergeRuns(ctx, thorough); err != nil {
			return false, err
		}
	}
	return finished, a.commit(ctx)
}

// expire drops the buckets that are past their retention, and the runs of groupings that were removed.
func (a *attempt) expire(ctx context.Context) error {
	began := a.now()
	removed := func(grouping aggregate.ID) bool { return a.spec.Removed(grouping, began) }
	purge := slices.ContainsFunc(a.root.Groupings, removed)
	for g := range calendar.Grains {
		for _, number := range slices.Sorted(maps.Keys(a.root.Pages[g])) {
			if !purge && (a.retention[g] == 0 || number > pageOf(g, a.horizons[g]-1)) {
				break
			}
			p, err := a.page(ctx, g, number)
			if err != nil {
				return err
			}
			for bucket, b := range p.segments {
				expired := bucket < a.horizons[g]
				dropped := a.remove(g, b, func(run *block.Run) bool { return expired || removed(run.Grouping) })
				if expired {
					delete(p.segments, bucket)
					a.root.Expired[g] = a.horizons[g]
				}
				p.changed = p.changed || expired || len(dropped) > 0
			}
			if err := a.release(ctx, p); err != nil {
				return err
			}
		}
	}
	a.root.Groupings = slices.DeleteFunc(a.root.Groupings, removed)
	a.changed = a.changed || purge
	return nil
}

// mergeRuns merges into one the runs of each bucket that is unlikely to grow, or of every bucket.
func (a *attempt) mergeRuns(ctx context.Context, all bool) error {
	var rest []unmerged
	for _, u := range a.root.Unmerged {
		now := a.now()
		if !all && (now.Sub(u.Changed) < quietPeriod || a.calendar.Bucket(u.Grain, u.Bucket).To > unix.SecondsOf(now)) {
			rest = append(rest, u)
			continue
		}
		a.changed = true
		p, err := a.page(ctx, u.Grain, pageOf(u.Grain, u.Bucket))
		if err != nil {
			return err
		}
		b := p.segments[u.Bucket]
		for b != nil {
			shape, found := splitShape(b)
			if !found {
				break
			}
			p.changed = true
			merged, runs := &block.Run{Shape: shape}, a.remove(u.Grain, b, func(run *block.Run) bool { return run.Equal(shape) })
			b.Runs = append(b.Runs, merged)
			if err := a.write(ctx, segmentTables[u.Grain], merged, nil, sourcesOf(u.Grain, runs)); err != nil {
				return err
			}
		}
	}
	a.root.Unmerged = rest
	return nil
}

// splitShape finds a shape that has more than one run in a segment.
func splitShape(b *segment) (aggregate.Shape, bool) {
	for i, run := range b.Runs {
		if slices.ContainsFunc(b.Runs[:i], func(earlier *block.Run) bool { return earlier.Equal(run.Shape) }) {
			return run.Shape, true
		}
	}
	return aggregate.Shape{}, false
}

package cube

import (
	"context"
	"errors"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

const (
	// total stands for the grain of a query that has none.
	total calendar.Grain = -1

	maxStarts = 5
)

// cubeQuery is one query of a cube.
type cubeQuery struct {
	*Cube
	keyspace store.Reader
	budget   *query.Budget
	plan     *query.Plan
	grain    calendar.Grain
	span     calendar.Span
	lookups  map[*aggregate.Dimension]query.Lookup

	view *view
}

func (c *Cube) newQuery(keyspace store.Reader, request *query.Request, tenant string, budget *query.Budget) (*cubeQuery, error) {
	q := &cubeQuery{Cube: c, keyspace: keyspace, budget: budget, grain: total}
	if grain, found := calendar.ParseGrain(request.Grain); found {
		q.grain = grain
	} else if request.Grain != "" {
		return nil, problem.Invalid.Errorf("grain is %q; use one of %s, or leave it out for one total", request.Grain, calendar.GrainNames())
	}
	if request.Fills() {
		return nil, problem.Invalid.Errorf("fill is for a TimeSeriesStore, and a cube has no row for an empty bucket; leave it out")
	}
	var err error
	if q.span, err = request.Span(c.calendar.Zone, c.now()); err != nil {
		return nil, err
	}
	q.plan, err = query.NewPlan(c.spec.Spec, request, tenant)
	return q, err
}

// answer starts again whenever a roll-up has deleted what it was reading.
func (q *cubeQuery) answer(ctx context.Context) (*query.Result, error) {
	for range maxStarts {
		result, err := q.try(ctx)
		if !errors.Is(err, block.ErrReplaced) {
			return result, err
		}
		q.budget.Release()
	}
	return nil, problem.Unavailable.Errorf("the query's data was gone each of the %d times that it started, as happens when it takes longer "+
		"than the roll-up's grace period of %v; narrow the query, or raise spec.rollup.gracePeriod", maxStarts, q.grace)
}

func (q *cubeQuery) try(ctx context.Context) (*query.Result, error) {
	if err := q.look(ctx); err != nil {
		return nil, err
	}
	q.plan.Join(q.lookups)
	grouping, warnings := q.plan.Choose(q.view.oldest, q.view.stored)
	rows, err := q.gather(ctx, grouping)
	if err != nil {
		return nil, err
	}
	span := q.view.cover.Span
	if q.span.From == calendar.AllTime.From {
		span.From = calendar.AllTime.From
	}
	for _, gap := range q.view.cover.gaps {
		if gap.From > calendar.AllTime.From {
			warnings = append(warnings, query.Expired(gap, q.calendar.Zone))
		}
	}
	return &query.Result{Rows: rows, Zone: q.calendar.Zone, Span: span, Warnings: warnings}, nil
}

// look loads the view. A block that has been deleted is noticed when it is read, but a deleted page looks like an
// empty one. So if looking took long enough for that to be possible, the root must still be the same.
func (q *cubeQuery) look(ctx context.Context) error {
	began := time.Now()
	r, err := loadRoot(ctx, q.keyspace)
	if err != nil {
		return err
	}
	q.view = &view{wanted: q.plan.Groupings, budget: q.budget, stagedBytes: q.sizes.stagedBytes}
	if c := (coverer{q.calendar, q.horizons(r)}); q.grain == total {
		q.view.cover = c.whole(q.span)
	} else {
		q.view.cover = c.atGrain(q.grain, q.span)
	}
	if err := q.view.load(ctx, q.keyspace, r); err != nil || time.Since(began) < q.grace/4 {
		return err
	}
	return r.checkCurrent(ctx, q.keyspace)
}

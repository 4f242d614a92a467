package cube

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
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

// cubeQuery reads the rows of one plan and span.
type cubeQuery struct {
	*Cube
	keyspace store.Reader
	indexes  *block.IndexCache
	budget   *query.Budget
	plan     *query.Plan
	grain    calendar.Grain
	span     calendar.Span

	view *view
}

func readGrain(request *query.Request) (calendar.Grain, error) {
	if request.Fills() {
		return 0, problem.Invalid.Errorf("fill is for a TimeSeriesStore, and a cube has no row for an empty bucket; leave it out")
	}
	grain, found := calendar.ParseGrain(request.Grain)
	if !found && request.Grain != "" {
		return 0, problem.Invalid.Errorf("grain is %q; use one of %s, or leave it out for one total", request.Grain, calendar.GrainNames())
	}
	if !found {
		return total, nil
	}
	return grain, nil
}

func (q *cubeQuery) read(ctx context.Context) (*query.Result, error) {
	if err := q.look(ctx); err != nil {
		return nil, err
	}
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
		// Of an open range's gap, only what is missing from a quarter or a year that has a row is worth telling.
		if gap.From <= calendar.AllTime.From && q.grain > calendar.Month && q.view.earliest < q.calendar.Ceil(q.grain, gap.To) {
			gap.From = q.calendar.Floor(q.grain, gap.To)
		}
		if gap.From > calendar.AllTime.From {
			warnings = append(warnings, query.Expired(gap, q.calendar.Zone))
		}
	}
	return &query.Result{Rows: rows, Coverage: query.Coverage{Span: span, Warnings: warnings}}, nil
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

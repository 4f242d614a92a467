package timeseries

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/storage/store"
)

// seriesQuery is one query of a series, or one listing of its slices.
type seriesQuery struct {
	*Series
	keyspace store.Reader
	budget   *query.Budget
	plan     *query.Plan
	listing  bool
	asked    time.Time
	grain    unix.Seconds // zero for none
	span     calendar.Span
	snapshot checkpoint.Snapshot
	// restated is as of the query's start, and newest is its latest round.
	restated rounds
	newest   checkpoint.Round

	mutex sync.Mutex // over what follows, which parallel reads add to
	rows  *query.Rows
	reads int
}

func (q *seriesQuery) read(request *query.Request, tenant string) (err error) {
	newPlan := query.NewPlan
	if q.listing {
		newPlan = query.NewListing
	}
	if q.plan, err = newPlan(q.spec.Spec, request, tenant); err != nil {
		return err
	}
	if q.grain, err = q.readGrain(request.Grain); err != nil {
		return err
	}
	if q.span, err = request.Span(time.UTC, q.asked); err != nil {
		return err
	}
	if q.grain > 0 {
		q.span = widen(q.span, q.grain)
	}
	return request.CheckFill()
}

func (q *seriesQuery) answer(ctx context.Context, fill string) (_ *query.Result, err error) {
	if q.snapshot, err = checkpoint.Load(ctx, q.keyspace); err != nil {
		return nil, err
	}
	state, err := restate.Load(ctx, q.keyspace)
	if err != nil {
		return nil, err
	}
	q.restated = rounds(state.Overshadows)
	q.newest = q.restated.newest()
	s, warnings, err := q.chooseResolution(ctx)
	if err != nil {
		return nil, err
	}
	grouping, lacks := q.plan.Choose(s.oldest, s.stored)
	access := q.plan.Access(grouping)
	q.rows = access.NewRows(q.plan.Stored(), q.budget)
	partitions := slices.DeleteFunc(s.partitions, func(at *partition) bool { return at.Grouping != grouping.ID })
	found, err := q.findSlices(ctx, access, partitions)
	if err != nil {
		return nil, err
	}
	if err := q.gather(ctx, found, s.span); err != nil {
		return nil, err
	}
	fillable := q.span
	if fillable.From > calendar.AllTime.From {
		fillable.From = s.span.From
	}
	err = q.rows.Fill(fill, fillable, q.grain)
	return &query.Result{Rows: q.rows, Zone: time.UTC, Span: q.span, Warnings: append(warnings, lacks...)}, err
}

// probe is the metric that shows where a slice has points: every event is stored under every metric, and this is the oldest.
func (q *seriesQuery) probe() *aggregate.Metric {
	return slices.MinFunc(q.spec.Stored, func(a, b *aggregate.Metric) int { return int(a.Since - b.Since) })
}

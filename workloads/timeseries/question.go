package timeseries

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// question is one query of a series, or one listing of its slices.
type question struct {
	*series
	keyspace store.Keyspace
	budget   *query.Budget
	plan     *query.Plan
	listing  bool
	asked    time.Time
	grain    int64 // in seconds; zero for none
	span     query.Span
	snapshot checkpoint.Snapshot

	mutex sync.Mutex // over what follows, which parallel reads add to
	rows  *query.Rows
	reads int
}

func (s *series) Routes(backend workload.Backend) []workload.Route {
	meter := progress.NewMeter(backend.Log, s.inputs())
	answerer := func(listing bool) query.Answerer {
		return func(ctx context.Context, request *query.Request, tenant string, budget *query.Budget) (*query.Result, error) {
			q := &question{series: s, keyspace: backend.Keyspace, budget: budget, listing: listing, asked: s.now()}
			if err := q.read(request, tenant); err != nil {
				return nil, err
			}
			result, err := q.answer(ctx, request.Fill)
			if err == nil {
				result.LagSeconds = meter.LagSeconds(ctx, q.snapshot)
			}
			return result, err
		}
	}
	return slices.Concat(query.Routes("/query", answerer(false)), query.Routes("/slices", answerer(true)))
}

func (q *question) read(request *query.Request, tenant string) (err error) {
	newPlan := query.NewPlan
	if q.listing {
		newPlan = query.NewListing
	}
	if q.plan, err = newPlan(q.spec, request, tenant); err != nil {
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

func (q *question) answer(ctx context.Context, fill string) (_ *query.Result, err error) {
	if q.snapshot, err = checkpoint.Load(ctx, q.keyspace); err != nil {
		return nil, err
	}
	s, warnings, err := q.chooseResolution(ctx)
	if err != nil {
		return nil, err
	}
	grouping, lacks := q.plan.Choose(s.oldest, s.stored)
	access := q.plan.Access(grouping)
	q.rows = access.NewRows(q.plan.Stored(), q.budget)
	sites := slices.DeleteFunc(s.sites, func(at *site) bool { return at.Grouping != grouping.ID })
	found, err := q.findSlices(ctx, access, sites)
	if err != nil {
		return nil, err
	}
	if err := q.gather(ctx, found, s.span); err != nil {
		return nil, err
	}
	fillable := q.span
	if fillable.From > query.AllTime.From {
		fillable.From = s.span.From
	}
	err = q.rows.Fill(fill, fillable, q.grain)
	return &query.Result{Rows: q.rows, Zone: time.UTC, Span: q.span, Warnings: append(warnings, lacks...)}, err
}

// witness is the metric that shows where a slice has points: every event is stored under every metric, and this is the oldest.
func (q *question) witness() *aggregate.Metric {
	return slices.MinFunc(q.spec.Stored, func(a, b *aggregate.Metric) int { return int(a.ID - b.ID) })
}

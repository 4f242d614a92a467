package cube

import (
	"cmp"
	"context"
	"errors"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// Service is a cube's operations on one backend. It is safe for concurrent use, and has caches, so it should be kept.
type Service struct {
	cube    *Cube
	backend workload.Backend
	meter   *progress.Meter
	lookups map[*aggregate.Dimension]query.Lookup
	indexes *block.IndexCache
}

// Open does no I/O.
func (c *Cube) Open(backend workload.Backend) *Service {
	return &Service{
		cube: c, backend: backend, indexes: &block.IndexCache{},
		meter: progress.NewMeter(backend.Log, []workload.Input{c.spec.Input}), lookups: c.openLookups(backend.Store),
	}
}

// Query is a query.Operation. It starts again whenever a roll-up has deleted what it was reading.
func (s *Service) Query(ctx context.Context, tenant string, request *query.Request, budget *query.Budget) (*query.Table, error) {
	plan, err := query.NewPlan(s.cube.spec.Spec, request, tenant)
	if err != nil {
		return nil, err
	}
	grain, err := readGrain(request)
	if err != nil {
		return nil, err
	}
	for range maxStarts {
		table, err := s.try(ctx, plan, grain, budget)
		if !errors.Is(err, block.ErrReplaced) {
			return table, err
		}
		budget.Release()
	}
	return nil, problem.Unavailable.Errorf("the query's data was gone each of the %d times that it started, as happens when it takes longer "+
		"than the roll-up's grace period of %v; narrow the query, or raise spec.rollup.gracePeriod", maxStarts, s.cube.grace)
}

func (s *Service) try(ctx context.Context, plan *query.Plan, grain calendar.Grain, budget *query.Budget) (*query.Table, error) {
	var first *cubeQuery // whose checkpoints are the oldest
	source := query.Source{
		Calendar: s.cube.calendar, Now: s.cube.now(),
		Bucket: func(t unix.Seconds) calendar.Span { return s.cube.calendar.Bucket(grain, t) },
		Floor:  func(t unix.Seconds) unix.Seconds { return s.cube.calendar.Floor(calendar.Hour, t) },
		Read: func(ctx context.Context, plan *query.Plan, span calendar.Span, budget *query.Budget) (*query.Result, error) {
			q := &cubeQuery{Cube: s.cube, keyspace: s.backend.Keyspace, indexes: s.indexes, budget: budget, plan: plan, grain: grain, span: span}
			if plan.IsListing() {
				q.grain = total
			}
			first = cmp.Or(first, q)
			return q.read(ctx)
		},
	}
	plan.Join(s.lookups)
	table, err := plan.Answer(ctx, source, budget)
	if err != nil {
		return nil, err
	}
	table.LagSeconds = s.meter.LagSeconds(ctx, first.view.snapshot)
	return table, nil
}

// RollUp returns once the segments cover all that was committed, with every bucket as one run.
func (s *Service) RollUp(ctx context.Context) error { return s.cube.rollup(ctx, s.backend, true) }

func (c *Cube) relation(backend workload.Backend) workload.Relation {
	horizon := func(g calendar.Grain, _ unix.Seconds) unix.Seconds {
		return c.horizons(&root{})[min(g, calendar.Month)]
	}
	return workload.Relation{Report: &query.Report{Spec: c.spec.Spec, Queue: query.NewQueue(c.Open(backend).Query), Zone: c.calendar.Zone, Calendar: &c.calendar, Horizon: horizon}}
}

package cube

import (
	"context"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
)

// Service is a cube's operations on one backend. It is safe for concurrent use, and has caches, so it should be kept.
type Service struct {
	cube    *Cube
	backend workload.Backend
	meter   *progress.Meter
	lookups map[*aggregate.Dimension]query.Lookup
}

// Open does no I/O.
func (c *Cube) Open(backend workload.Backend) *Service {
	return &Service{
		cube: c, backend: backend,
		meter: progress.NewMeter(backend.Log, []workload.Input{c.spec.Input}), lookups: c.openLookups(backend.Store),
	}
}

// Query is a query.Operation.
func (s *Service) Query(ctx context.Context, tenant string, request *query.Request, budget *query.Budget) (*query.Table, error) {
	q, err := s.cube.newQuery(s.backend.Keyspace, request, tenant, budget)
	if err != nil {
		return nil, err
	}
	q.lookups = s.lookups
	result, err := q.answer(ctx)
	if err != nil {
		return nil, err
	}
	result.LagSeconds = s.meter.LagSeconds(ctx, q.view.snapshot)
	return result.Table(ctx)
}

// RollUp returns once the segments cover all that was committed, with every bucket as one run.
func (s *Service) RollUp(ctx context.Context) error { return s.cube.rollup(ctx, s.backend, true) }

func (c *Cube) relation(backend workload.Backend) workload.Relation {
	horizon := func(g calendar.Grain, _ unix.Seconds) unix.Seconds { return c.horizons(&root{})[g] }
	return workload.Relation{Report: &query.Report{Spec: c.spec.Spec, Query: c.Open(backend).Query, Calendar: &c.calendar, Horizon: horizon}}
}

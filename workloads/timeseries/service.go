package timeseries

import (
	"context"
	"errors"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// Service is a series' operations on one backend. It is safe for concurrent use.
type Service struct {
	series   *Series
	keyspace store.Reader
	meter    *progress.Meter
}

// Open does no I/O.
func (s *Series) Open(backend workload.Backend) *Service {
	return &Service{series: s, keyspace: backend.Keyspace, meter: progress.NewMeter(backend.Log, s.inputs())}
}

// Query is the query.Operation that reads points.
func (s *Service) Query(ctx context.Context, tenant string, request *query.Request, budget *query.Budget) (*query.Table, error) {
	return s.answer(ctx, tenant, request, budget, false)
}

// Slices is the query.Operation that lists the slices that have points.
func (s *Service) Slices(ctx context.Context, tenant string, request *query.Request, budget *query.Budget) (*query.Table, error) {
	return s.answer(ctx, tenant, request, budget, true)
}

// maxStarts bounds how often restatements may overtake a query.
const maxStarts = 4

func (s *Service) answer(ctx context.Context, tenant string, request *query.Request, budget *query.Budget, listing bool) (*query.Table, error) {
	for range maxStarts {
		q := &seriesQuery{Series: s.series, keyspace: s.keyspace, asked: s.series.now(), budget: budget, listing: listing}
		if table, err := s.try(ctx, tenant, request, q); !errors.Is(err, errRestated) {
			return table, err
		}
	}
	return nil, problem.Unavailable.Errorf("the series is restated faster than this query can read it; try again, or ask for a shorter range")
}

func (s *Service) try(ctx context.Context, tenant string, request *query.Request, q *seriesQuery) (*query.Table, error) {
	if err := q.read(request, tenant); err != nil {
		return nil, err
	}
	result, err := q.answer(ctx, request.Fill)
	if err != nil {
		return nil, err
	}
	result.LagSeconds = s.meter.LagSeconds(ctx, q.snapshot)
	return result.Table(ctx)
}

func (s *Series) relation(backend workload.Backend) workload.Relation {
	report := &query.Report{Spec: s.spec.Spec, Query: s.Open(backend).Query}
	for _, r := range s.resolutions {
		report.Steps = append(report.Steps, r.step)
	}
	report.Horizon = func(_ calendar.Grain, step unix.Seconds) unix.Seconds {
		horizon := calendar.AllTime.To
		for _, r := range s.resolutions {
			if step%r.step == 0 {
				horizon = min(horizon, r.horizon(s.now()))
			}
		}
		return horizon
	}
	return workload.Relation{Report: report}
}

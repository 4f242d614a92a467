package tracing

import (
	"context"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
)

const (
	// DefaultLimit and MaxLimit are for the traces of one result.
	DefaultLimit, MaxLimit = 10, 10_000
	// maxEnd is in the year 10000, and far from an overflow in microseconds.
	maxEnd unix.Millis = 253_402_300_800_000
)

// Service is a trace store's operations on one backend. A tenant is empty unless the store is PerTenant.
// It is safe for concurrent use.
type Service struct {
	traces  *Traces
	backend workload.Backend
}

// Open does no I/O.
func (t *Traces) Open(backend workload.Backend) *Service { return &Service{t, backend} }

// Services lists the names of the services.
func (s *Service) Services(ctx context.Context, tenant string) ([]string, error) {
	return s.list(ctx, tenant, service, "")
}

// SpanNames lists those of a service.
func (s *Service) SpanNames(ctx context.Context, tenant, of string) ([]string, error) {
	return s.list(ctx, tenant, spanName, strings.ToLower(of))
}

// RemoteServices lists those that a service calls.
func (s *Service) RemoteServices(ctx context.Context, tenant, of string) ([]string, error) {
	return s.list(ctx, tenant, remoteService, strings.ToLower(of))
}

// TagKeys lists the tags that are indexed.
func (s *Service) TagKeys() []string { return slices.Clone(s.traces.indexed) }

// TagValues lists those of an indexed tag.
func (s *Service) TagValues(ctx context.Context, tenant, key string) ([]string, error) {
	return s.list(ctx, tenant, tagValue, key)
}

func (s *Service) list(ctx context.Context, tenant string, c class, of string) ([]string, error) {
	return readList(ctx, s.backend.Keyspace, digestOf(tenant, c, of, ""), s.traces.listed)
}

// Trace is an array of spans in Zipkin's JSON, which takes far less memory than the decoded spans.
type Trace []byte

// Trace returns the trace that has an id in hexadecimal, or problem.NotFound.
func (s *Service) Trace(ctx context.Context, tenant, id string) (Trace, error) {
	found, err := s.Traces(ctx, tenant, []string{id})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, problem.NotFound.Errorf("there is no trace %s; it may not have been flushed yet, or have been sampled out or expired", id)
	}
	return found[0], nil
}

// Traces returns those of some traces that exist, in the order that they were asked for.
func (s *Service) Traces(ctx context.Context, tenant string, hexadecimal []string) ([]Trace, error) {
	if len(hexadecimal) > MaxLimit {
		return nil, problem.Invalid.Errorf("there are more than %d ids; ask for fewer at once", MaxLimit)
	}
	var ids []traceID
	asked := map[traceID]bool{}
	for _, text := range hexadecimal {
		var id traceID
		if err := id.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return nil, problem.Invalid.Errorf("%v", err)
		}
		if !asked[id] {
			asked[id], ids = true, append(ids, id)
		}
	}
	found := hits{limit: len(ids)}
	err := s.traces.fetch(ctx, s.backend.Keyspace, tenant, ids, func(i int, t *trace) error { return found.add(position{start: -unix.Micros(i)}, t) })
	return tracesOf(found.all), err
}

func tracesOf(found []hit) []Trace {
	traces := make([]Trace, len(found))
	for i, each := range found {
		traces[i] = each.json
	}
	return traces
}

// Period is the traces that start within Lookback before End.
type Period struct{ End, Lookback unix.Millis }

// Now is the End of a Period that lasts until the present.
const Now unix.Millis = -1

func (s *Service) intervalOf(p Period) (interval, error) {
	if p.End == Now {
		p.End = unix.MillisOf(s.traces.now()) + 1
	}
	if p.End > maxEnd {
		return interval{}, problem.Invalid.Errorf("endTs is %d, which is after the year 9999; give it in milliseconds", p.End)
	}
	return interval{From: max(max(p.End-p.Lookback, 0).Micros(), 1), To: p.End.Micros()}, nil
}

// Search asks for traces. Each condition may be met by another span, but only by those of the Service, if one is named.
type Search struct {
	Service, RemoteService, SpanName string
	Tags                             []Tag
	// One span must last from MinDuration to MaxDuration.
	MinDuration, MaxDuration unix.Micros
	Period
	Limit int
}

// Tag is a condition of a Search. One without a Value is met by a tag of any value, or by an annotation.
type Tag struct{ Key, Value string }

// Search returns the latest traces that match.
func (s *Service) Search(ctx context.Context, tenant string, search Search) (_ []Trace, err error) {
	if err := problem.CheckCount("limit", search.Limit, MaxLimit); err != nil {
		return nil, err
	}
	if search.MaxDuration < search.MinDuration {
		return nil, problem.Invalid.Errorf("maxDuration is below minDuration; raise it")
	}
	c := criteria{
		service: strings.ToLower(search.Service), remoteService: strings.ToLower(search.RemoteService), spanName: strings.ToLower(search.SpanName),
		shortest: search.MinDuration, longest: search.MaxDuration, limit: search.Limit,
	}
	for _, t := range search.Tags {
		c.tags = append(c.tags, tag{t.Key, t.Value})
	}
	if c.times, err = s.intervalOf(search.Period); err != nil {
		return nil, err
	}
	found, err := s.traces.search(ctx, s.backend.Keyspace, tenant, c)
	return tracesOf(found), err
}

// Dependencies counts the calls between services.
func (s *Service) Dependencies(ctx context.Context, tenant string, period Period) ([]Dependency, error) {
	times, err := s.intervalOf(period)
	if err != nil {
		return nil, err
	}
	return s.traces.dependencies(ctx, s.backend.Keyspace, tenant, times)
}

package timeseries

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
)

// survey is where one resolution has points within a span.
type survey struct {
	resolution *resolution
	// span is whole steps that are still kept.
	span query.Span

	mutex sync.Mutex
	sites []*site
	// oldest is the oldest revision that an event in the span was counted under.
	oldest aggregate.Revision
}

// site is one shape in one epoch.
type site struct {
	place
	aggregate.Shape
	shards, slices int
	// whole says that all its points are within the span.
	whole bool
}

func (q *question) survey(ctx context.Context, r *resolution, span query.Span) (*survey, error) {
	span = widen(span, r.step)
	span.From = max(span.From, r.horizon(q.asked))
	s := &survey{resolution: r, span: span, oldest: math.MaxInt}
	var eras []int64
	for _, c := range q.snapshot {
		state, err := stateOf(c)
		if err != nil {
			return nil, err
		}
		eras = append(eras, state.Eras[r.ID]...)
	}
	slices.Sort(eras)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, era := range slices.Compact(eras) {
		if span.From < span.To && era >= r.eraOf(span.From) && era < span.To {
			group.Go(func() error { return s.readEra(ctx, q.keyspace, era) })
		}
	}
	return s, group.Wait()
}

func (s *survey) readEra(ctx context.Context, keyspace store.Keyspace, era int64) error {
	r := s.resolution
	var sites []*site
	oldest, first := aggregate.Revision(math.MaxInt), 0 // first is the first site of the epoch that is being read
	rows := store.Query{Table: epochs, Partition: epochKey{r, era}.partition(), From: store.Int(r.epochOf(s.span.From)), To: store.Int(s.span.To)}
	err := keyspace.Read(ctx, rows, func(row store.Row) error {
		u, err := decodeUsage(row.Value)
		if err != nil {
			return err
		}
		epoch := row.Clustering[0].Int
		if first < len(sites) && sites[first].epoch != epoch {
			first = len(sites)
		}
		for _, c := range u.Contents {
			i := slices.IndexFunc(sites[first:], func(known *site) bool { return known.Equal(c.Shape) })
			if i < 0 {
				i, sites = len(sites)-first, append(sites, &site{place: place{shapeName(c.Shape), r, epoch}, Shape: c.Shape, whole: true})
			}
			at := sites[first+i]
			at.whole = at.whole && c.First >= s.span.From && c.Last < s.span.To
			if c.overlaps(s.span, r.step) {
				at.shards, at.slices, oldest = max(at.shards, u.Shard+1), at.slices+c.Slices, min(oldest, c.Revision)
			}
		}
		return nil
	})
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sites = append(s.sites, slices.DeleteFunc(sites, func(at *site) bool { return at.shards == 0 })...)
	s.oldest = min(s.oldest, oldest)
	return err
}

// stored tells what the survey has of a grouping.
func (s *survey) stored(g *aggregate.Grouping) (stored query.Stored) {
	for _, at := range s.sites {
		if at.Grouping == g.ID {
			stored.Add(at.Shape, at.slices)
		}
	}
	return stored
}

package tracing

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/store"
)

const (
	// maxAnswerBytes bounds the JSON of the traces that a request holds at once.
	maxAnswerBytes = 128 << 20
	maxRound       = 512
)

var (
	errTooWide = problem.New(http.StatusUnprocessableEntity, "the search passed over too many traces that do not match; "+
		"shorten lookback, name a service or a span, or add the tags that you search by to the store's indexedTags")
	errAnswerTooLarge = problem.New(http.StatusUnprocessableEntity, "the traces take more than %d MiB; ask for fewer at once", maxAnswerBytes>>20)
)

// hits gathers the first so many traces, in order and as JSON, from many goroutines.
type hits struct {
	sync.Mutex
	limit int
	all   []hit
	bytes int
}

type hit struct {
	place
	json []byte
}

func (h *hits) add(at place, t *trace) error {
	text, err := t.json()
	if err != nil {
		return err
	}
	h.Lock()
	defer h.Unlock()
	before, _ := slices.BinarySearchFunc(h.all, at, hit.compare)
	if h.all, h.bytes = slices.Insert(h.all, before, hit{at, text}), h.bytes+len(text); len(h.all) > h.limit {
		h.bytes -= len(h.all[h.limit].json)
		h.all = slices.Delete(h.all, h.limit, len(h.all))
	}
	if h.bytes > maxAnswerBytes {
		return errAnswerTooLarge
	}
	return nil
}

// search returns the latest traces that match. The index proposes them, and their spans decide.
func (t *traces) search(ctx context.Context, keyspace store.Keyspace, tenant string, c criteria) ([]hit, error) {
	candidates, err := t.candidatesFor(ctx, keyspace, tenant, c)
	if err != nil {
		return nil, err
	}
	found, fetched := &hits{limit: c.limit}, map[traceID]bool{}
	for round := 0; ; round++ {
		// Rounds grow, so that a rare match costs few round trips, and a common one no wasted reads.
		wanted := min(max(c.limit-len(found.all), 1)<<min(2*round, 10), maxRound)
		var ids []traceID
		for len(ids) < wanted {
			next, more, err := candidates.next(ctx)
			if err != nil {
				return nil, err
			}
			if !more || len(found.all) == c.limit && next.compare(found.all[c.limit-1].place) > 0 {
				break
			}
			if !fetched[next.id] {
				fetched[next.id], ids = true, append(ids, next.id)
			}
		}
		if len(fetched)-len(ids) > t.candidates && len(ids) > 0 {
			return nil, errTooWide
		}
		err := t.fetch(ctx, keyspace, tenant, ids, func(_ int, candidate *trace) error {
			if start := startOf(candidate.spans); c.times.holds(start) && c.matches(candidate.spans) {
				return found.add(place{start, candidate.id}, candidate)
			}
			return nil
		})
		if err != nil || len(ids) < wanted {
			return found.all, err
		}
	}
}

func (t *traces) candidatesFor(ctx context.Context, keyspace store.Keyspace, tenant string, c criteria) (*intersection, error) {
	shards, err := t.findShards(ctx, keyspace, c.times)
	if err != nil {
		return nil, err
	}
	x, allowed := &intersection{target: place{start: c.times.To}}, &atomic.Int64{}
	allowed.Store(int64(t.entries))
	for _, term := range c.terms(tenant, shards) {
		x.walks = append(x.walks, newWalk(keyspace, term, shards, c.times.From, allowed))
	}
	return x, inParallel(ctx, len(x.walks), func(ctx context.Context, i int) error { return x.walks[i].fill(ctx, c.times.To) })
}

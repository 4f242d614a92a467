package tracing

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// maxAnswerBytes bounds the JSON of the traces that a request holds at once.
	maxAnswerBytes = 128 << 20
	maxRound       = 512
)

var (
	errTooWide = problem.TooExpensive.Errorf("the search passed over too many traces that do not match; " +
		"shorten lookback, name a service or a span, or add the tags that you search by to the store's indexedTags")
	errAnswerTooLarge = problem.TooExpensive.Errorf("the traces take more than %d MiB; ask for fewer at once", maxAnswerBytes>>20)
)

// hits gathers the first so many traces, in order and as JSON, from many goroutines.
type hits struct {
	sync.Mutex
	limit int
	all   []hit
	bytes int
}

type hit struct {
	position
	json []byte
}

func (h *hits) add(at position, t *trace) error {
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
func (t *Traces) search(ctx context.Context, keyspace store.Reader, tenant string, c criteria) ([]hit, error) {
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
			if !more || len(found.all) == c.limit && next.compare(found.all[c.limit-1].position) > 0 {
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
				return found.add(position{start, candidate.id}, candidate)
			}
			return nil
		})
		if err != nil || len(ids) < wanted {
			return found.all, err
		}
	}
}

func (t *Traces) candidatesFor(ctx context.Context, keyspace store.Reader, tenant string, c criteria) (*intersection, error) {
	shards, err := t.findShards(ctx, keyspace, c.times)
	if err != nil {
		return nil, err
	}
	x, allowed := &intersection{target: position{start: c.times.To}}, &atomic.Int64{}
	allowed.Store(int64(t.entries))
	for _, term := range c.terms(tenant, shards) {
		x.walks = append(x.walks, newWalk(keyspace, term, shards, c.times.From, allowed))
	}
	return x, parallel.Range(ctx, parallelReads, len(x.walks), func(ctx context.Context, i int) error { return x.walks[i].fill(ctx, c.times.To) })
}

func (t *trace) json() ([]byte, error) {
	if t.truncated {
		t.spans[0].Tags = t.spans[0].Tags.with(truncatedTag, "the trace is over the limits, and its later spans were dropped")
	}
	return json.Marshal(t.spans, lenient)
}

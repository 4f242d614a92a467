package tracing

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/base/cache"
	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// traceOverhead and spanGrowth estimate what a flush holds for a trace, and for each byte of its spans.
	traceOverhead, spanGrowth = 600, 4
	maxFullTraces             = 5000
)

// recorder is the processor of one writer.
type recorder struct {
	*Traces
	writer workload.Writer

	pending  map[ref]*arrived
	buffered int
	// full are traces that take no more spans, so that a runaway one is not read again at each flush.
	full cache.Cache[ref, struct{}]

	shard   shardState
	tallies tallies
	lists   lists
}

// arrived is the spans of one trace since the last flush, each after its length.
type arrived struct {
	spans []byte
	last  unix.Millis
}

func newRecorder(t *Traces, writer workload.Writer) (*recorder, error) {
	shard, err := stateFormat.Decode(writer.Checkpoint.State)
	return &recorder{Traces: t, writer: writer, pending: map[ref]*arrived{}, shard: shard}, err
}

func (r *recorder) Apply(_ context.Context, ev *event.Event) error {
	if r.expired(ev.Arrival) {
		return nil
	}
	return readRecord(ev.Raw, func(trace ref, encoded []byte) {
		if _, full := r.full.Get(trace); full {
			return
		}
		a := r.pending[trace]
		if a == nil {
			a = &arrived{}
			r.pending[trace], r.buffered = a, r.buffered+traceOverhead
		}
		a.spans, a.last, r.buffered = codec.AppendBytes(a.spans, encoded), max(a.last, ev.Arrival), r.buffered+spanGrowth*len(encoded)
	})
}

func (r *recorder) Buffered() (bytes int, full bool) { return r.buffered, false }

// changes is what one flush adds.
type changes struct {
	sync.Mutex
	version  checkpoint.Version
	spans    []store.Mutation
	postings postings
	names    newNames
	calls    map[slotRef]calls
	// times covers the starts of the traces, before and after.
	times interval
}

func (r *recorder) Flush(ctx context.Context, f *workload.Flush) (err error) {
	if len(r.pending) == 0 {
		return nil
	}
	c := &changes{version: f.Version, postings: postings{}, names: newNames{}, calls: map[slotRef]calls{}}
	refs := slices.Collect(maps.Keys(r.pending))
	err = parallel.Range(ctx, parallelReads, len(refs), func(ctx context.Context, i int) error {
		return r.withTrace(ctx, r.writer.Keyspace, refs[i], r.writer.IsCommitted, func(stored *trace) error { return r.extend(stored, c) })
	})
	if err != nil {
		return err
	}
	var last unix.Millis
	for _, a := range r.pending {
		last = max(last, a.last)
	}
	if r.advance(last) {
		r.tallies.Clear()
	}
	template := store.Mutation{Timestamp: f.Version.Timestamp(), TTL: r.ttl(r.shard.End)}
	names, err := r.lists.add(ctx, r.writer.Keyspace, c.names, r.shard.End, r.listed, template)
	if err != nil {
		return err
	}
	blocks, indexBytes := c.postings.mutations(r.shard.shard, r.writer.Partition, template)
	links, linkBytes := r.tallies.add(c.calls, r.shard.shard, r.writer.Partition, template)
	r.shard.IndexBytes, r.shard.LinkBytes = r.shard.IndexBytes+indexBytes, r.shard.LinkBytes+linkBytes
	r.shard.Times.cover(c.times.From, c.times.To)
	f.Add(slices.Concat(c.spans, blocks, links, names)...)
	f.Add(r.shard.mutation(r.writer.Partition, template))
	r.pending, r.buffered = map[ref]*arrived{}, 0
	f.State, err = stateFormat.Encode(r.shard)
	return err
}

// extend adds the pending spans of a trace to those that are stored, and notes what that changes.
func (r *recorder) extend(t *trace, c *changes) error {
	earlier := len(t.spans)
	rows, err := r.admit(t, c.version)
	if err != nil {
		return err
	}
	var before, after calls
	if len(rows) > 0 {
		before, after = link(t.spans[:earlier]), link(t.spans)
	}
	c.Lock()
	defer c.Unlock()
	if t.truncated {
		r.refuseMore(t)
	}
	if len(rows) == 0 {
		return nil
	}
	c.spans = append(c.spans, store.Mutation{Table: spansTable, Partition: t.key(), Timestamp: c.version.Timestamp(), TTL: r.ttl(r.pending[t.ref].last), Rows: rows})
	c.names.note(t.tenant, t.spans[earlier:], r.indexed)
	was, start := startOf(t.spans[:earlier]), startOf(t.spans)
	c.count(t.tenant, was, before, -1)
	c.count(t.tenant, start, after, 1)
	if start != was { // all the trace's entries need its new position
		earlier = 0
	}
	if start != 0 {
		c.postings.add(t.ref, t.spans[earlier:], start, r.indexed)
	}
	return nil
}

// admit adds to a trace its pending spans that are new and within the limits, and returns their rows.
func (r *recorder) admit(t *trace, version checkpoint.Version) (rows []store.Row, _ error) {
	if t.truncated {
		return nil, nil
	}
	var (
		row   []byte
		flags uint64
		a     = r.pending[t.ref]
	)
	for in := codec.NewReader(a.spans); in.Len() > 0; {
		encoded := in.Bytes()
		fresh, err := t.add(encoded)
		if err != nil {
			return nil, err
		}
		if len(t.spans) > r.traceSpans || t.bytes > r.traceBytes {
			t.spans, t.truncated, flags = t.spans[:len(t.spans)-1], true, truncatedFlag
			break
		}
		if fresh {
			row = codec.AppendBytes(row, encoded)
		}
		if len(row) >= rowBytes {
			rows, row = append(rows, spansRow(version, len(rows), a.last, row, 0)), row[:0]
		}
	}
	if len(row) > 0 || t.truncated {
		rows = append(rows, spansRow(version, len(rows), a.last, row, flags))
	}
	return rows, nil
}

func (r *recorder) refuseMore(t *trace) {
	r.full.Put(t.ref, struct{}{}, 1)
	r.full.Trim(maxFullTraces)
	id, _ := t.id.MarshalText()
	r.writer.Logger.Warn("a trace is over the limits, and its further spans are dropped; have its service start a new trace for each unit of work",
		"trace", string(id), "maxSpans", r.traceSpans, "maxBytes", r.traceBytes)
}

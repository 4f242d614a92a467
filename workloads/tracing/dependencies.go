package tracing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/cache"
	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// Calls are counted in slots of this length, by the start of their trace.
	slotLength = unix.Micros(5 * time.Minute / time.Microsecond)
	rowEdges   = 1000
	// maxTalliedEdges bounds what a writer remembers of the rows that it may add to.
	maxTalliedEdges = 25_000
)

type slotRef struct {
	tenant string
	slot   unix.Micros
}

// count adds a trace's calls, or takes them back.
func (c *changes) count(tenant string, start unix.Micros, found calls, sign int64) {
	if start == 0 {
		return
	}
	c.times.cover(start, start)
	at := slotRef{tenant, start / slotLength}
	for e, t := range found {
		if c.calls[at] == nil {
			c.calls[at] = calls{}
		}
		if _, known := c.calls[at][e]; !known {
			e = edge{strings.Clone(e.parent), strings.Clone(e.child)} // a span's texts share their memory
		}
		c.calls[at].add(e, t, sign)
	}
}

// tallies are the rows of links that a writer has begun since its lease began, and goes on overwriting. A row holds what
// is known to be committed and, apart from that, what its last flush added. So it is right whether or not that one counts.
type tallies struct {
	cache.Cache[slotRef, *tallied]
}

type tallied struct {
	since     unix.Micros
	committed calls
	bytes     int
}

func linksKey(tenant string, s shard) store.Key {
	return s.key(digestOf(tenant, everything, "", "").value())
}

// add returns the mutations for a flush's calls, and the bytes by which they grow the partitions.
func (t *tallies) add(added map[slotRef]calls, s shard, writer int32, m store.Mutation) (mutations []store.Mutation, growth int) {
	t.Trim(maxTalliedEdges)
	for at, fresh := range added {
		m.Table, m.Partition, m.Rows = linksTable, linksKey(at.tenant, s), nil
		for part := range slices.Chunk(slices.Collect(maps.Keys(fresh)), rowEdges) {
			row, _ := t.Get(at)
			if row == nil || len(m.Rows) > 0 || len(row.committed)+len(part) > rowEdges {
				row = &tallied{since: m.Timestamp, committed: calls{}, bytes: -store.RowOverhead}
			}
			value := appendCalls(codec.AppendVarint([]byte{format}, m.Timestamp), row.committed, slices.Collect(maps.Keys(row.committed)))
			value = appendCalls(value, fresh, part)
			for _, e := range part {
				row.committed.add(e, fresh[e], 1)
			}
			growth, row.bytes = growth+max(len(value)-row.bytes, 0), max(len(value), row.bytes)
			if len(m.Rows) == 0 {
				t.Put(at, row, 1+len(row.committed))
			}
			name := store.Key{store.Int(at.slot), store.Int(writer), store.Int(row.since), store.Int(len(m.Rows))}
			m.Rows = append(m.Rows, store.Row{Clustering: name, Value: value})
		}
		if len(m.Rows) > 0 {
			mutations = append(mutations, m)
		}
	}
	return mutations, growth
}

func appendCalls(dst []byte, from calls, edges []edge) []byte {
	dst = codec.AppendVarint(dst, len(edges))
	for _, e := range edges {
		dst = codec.AppendVarint(codec.AppendVarint(codec.AppendBytes(codec.AppendBytes(dst, e.parent), e.child), from[e].calls), from[e].errors)
	}
	return dst
}

func (c calls) read(in *codec.Reader) {
	for left := in.Varint(); left > 0 && in.Err() == nil; left-- {
		c.add(edge{string(in.Bytes()), string(in.Bytes())}, tally{in.Varint(), in.Varint()}, 1)
	}
}

// Dependency counts the calls from one service to another.
type Dependency struct {
	Parent     string `json:"parent"`
	Child      string `json:"child"`
	CallCount  int64  `json:"callCount"`
	ErrorCount int64  `json:"errorCount,omitzero"`
}

// dependencies sums the slots that overlap some times.
func (t *Traces) dependencies(ctx context.Context, keyspace store.Reader, tenant string, times interval) ([]Dependency, error) {
	snapshot, err := checkpoint.Load(ctx, keyspace)
	if err != nil {
		return nil, err
	}
	first, end := times.From/slotLength, times.To/slotLength+1
	shards, err := t.findShards(ctx, keyspace, interval{first * slotLength, end*slotLength - 1})
	if err != nil {
		return nil, err
	}
	var summing sync.Mutex
	sum := calls{}
	err = parallel.Range(ctx, parallelReads, len(shards), func(ctx context.Context, i int) error {
		query := store.Query{Table: linksTable, Partition: linksKey(tenant, shards[i].shard), From: store.Int(first), To: store.Int(end), PageRows: 200}
		return keyspace.Read(ctx, query, func(row store.Row) error {
			in, err := codec.Open("row of links", row.Value, format)
			version := in.Varint()
			summing.Lock()
			defer summing.Unlock()
			if sum.read(in); snapshot[checkpoint.WriterOf(inputName, int32(row.Clustering[1].Int))].IsCommitted(checkpoint.Version(version)) {
				sum.read(in)
			}
			return cmp.Or(err, in.Err())
		})
	})
	found := []Dependency{}
	for e, total := range sum {
		if total.calls > 0 { // less is left where what was taken back has expired
			found = append(found, Dependency{e.parent, e.child, total.calls, min(max(total.errors, 0), total.calls)})
		}
	}
	slices.SortFunc(found, func(a, b Dependency) int {
		return cmp.Or(strings.Compare(a.Parent, b.Parent), strings.Compare(a.Child, b.Child))
	})
	return found, err
}

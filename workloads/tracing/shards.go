package tracing

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
)

const (
	// periods is how many parts the retention is cut into. A part's shards expire whole, so no read crosses expired rows.
	periods   = 16
	maxPeriod = 24 * time.Hour
)

var shardsKey = store.Key{store.Int(0)}

// shard is part of the key of every partition of the index and of the links. Each writer moves on to the next once it
// has added its share to any of them, which bounds them all, however many traces have one term.
type shard struct {
	// End is the end of a period of arrival, in Unix milliseconds.
	End    int64 `json:"end"`
	Number int64 `json:"number"`
}

func (s shard) key(first store.Value) store.Key {
	return store.Key{first, store.Int(s.End), store.Int(s.Number)}
}

// interval is some times of traces, in Unix microseconds, with both ends. The zero value holds none.
type interval struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (i *interval) cover(from, to int64) {
	if to != 0 {
		i.From, i.To = min(cmp.Or(i.From, from), from), max(i.To, to)
	}
}

func (i interval) holds(t int64) bool { return i.From <= t && t <= i.To }

// shardState is a writer's part of a shard, and the State of its checkpoint.
type shardState struct {
	Format int `json:"format"`
	shard
	Times interval `json:"times"`
	// Tags are the hashes of the tags that were indexed.
	Tags []uint32 `json:"tags"`
	// IndexBytes and LinkBytes bound what the writer has added to any one partition.
	IndexBytes int `json:"indexBytes"`
	LinkBytes  int `json:"linkBytes"`
}

func tagHash(key string) uint32 { return uint32(xxh3.HashString(key)) }

// advance picks the shard for spans that arrived up to a time, and says whether it is a new one.
func (r *recorder) advance(arrival int64) bool {
	period := max(min(cmp.Or(r.retention/periods, maxPeriod), maxPeriod).Milliseconds(), 1)
	next := shardState{Format: format, shard: shard{End: arrival - arrival%period + period}}
	for _, key := range r.indexed {
		next.Tags = append(next.Tags, tagHash(key))
	}
	if next.End <= r.shard.End {
		if slices.Equal(next.Tags, r.shard.Tags) && max(r.shard.IndexBytes, r.shard.LinkBytes) < r.shardBytes/int(r.topic.Partitions) {
			return false
		}
		next.shard = shard{End: r.shard.End, Number: r.shard.Number + 1}
	}
	r.shard = next
	return true
}

// mutation lists the shard. It covers all that the writer's committed flushes have put there.
func (s shardState) mutation(writer int32, m store.Mutation) store.Mutation {
	value := appendInt(appendInt([]byte{format}, s.Times.From), s.Times.To)
	for _, hash := range s.Tags {
		value = binary.AppendUvarint(value, uint64(hash))
	}
	m.Table, m.Partition = shardsTable, shardsKey
	m.Rows = []store.Row{{Clustering: store.Key{store.Int(s.End), store.Int(s.Number), store.Int(int64(writer))}, Value: value}}
	return m
}

// findShards returns those that may have traces of some times, the one with the latest first. Tags are those that all its writers indexed.
func (t *traces) findShards(ctx context.Context, keyspace store.Keyspace, times interval) (found []shardState, _ error) {
	earliest := times.From/1000 - 2*maxAhead.Milliseconds() // with room for the difference between the API's clock and the log's
	if t.retention > 0 {
		earliest = max(earliest, t.now().Add(-t.retention).UnixMilli())
	}
	err := keyspace.Read(ctx, store.Query{Table: shardsTable, Partition: shardsKey, From: store.Int(earliest)}, func(row store.Row) error {
		in, err := wire.Open("shard of traces", row.Value, format)
		s := shardState{shard: shard{row.Clustering[0].Int, row.Clustering[1].Int}, Times: interval{in.Varint(), in.Varint()}}
		for in.Len() > 0 {
			s.Tags = append(s.Tags, uint32(in.Uvarint()))
		}
		switch last := len(found) - 1; {
		case s.Times.To < times.From || s.Times.From > times.To:
		case last >= 0 && found[last].shard == s.shard:
			found[last].Times.cover(s.Times.From, s.Times.To)
			found[last].Tags = slices.DeleteFunc(found[last].Tags, func(hash uint32) bool { return !slices.Contains(s.Tags, hash) })
		default:
			found = append(found, s)
		}
		return cmp.Or(err, in.Err())
	})
	slices.SortFunc(found, func(a, b shardState) int { return cmp.Compare(b.Times.To, a.Times.To) })
	return found, err
}

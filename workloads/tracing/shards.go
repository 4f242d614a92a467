package tracing

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// maxPeriod bounds a period of arrival. A period's shards expire whole, so no read crosses expired rows.
const maxPeriod = unix.Millis(24 * time.Hour / time.Millisecond)

var shardsKey = store.Key{store.Int(0)}

// shard is part of the key of every partition of the index and of the links. Each writer moves on to the next once it
// has added its share to any of them, which bounds them all, however many traces have one term.
type shard struct {
	// End is the end of a period of arrival.
	End    unix.Millis `json:"end"`
	Number int64       `json:"number"`
}

func (s shard) key(first store.Value) store.Key {
	return store.Key{first, store.Int(s.End), store.Int(s.Number)}
}

// interval is some times of traces, with both ends. The zero value holds none.
type interval struct {
	From unix.Micros `json:"from"`
	To   unix.Micros `json:"to"`
}

func (i *interval) cover(from, to unix.Micros) {
	if to != 0 {
		i.From, i.To = min(cmp.Or(i.From, from), from), max(i.To, to)
	}
}

func (i interval) holds(t unix.Micros) bool { return i.From <= t && t <= i.To }

// shardState is a writer's part of a shard, and the State of its checkpoint.
type shardState struct {
	shard
	Times interval `json:"times"`
	// Tags are the hashes of the tags that were indexed.
	Tags []uint32 `json:"tags"`
	// IndexBytes and LinkBytes bound what the writer has added to any one partition.
	IndexBytes int `json:"indexBytes"`
	LinkBytes  int `json:"linkBytes"`
}

var stateFormat = codec.JSON[shardState]{Name: "state of a writer of spans", Format: format}

func tagHash(key string) uint32 { return uint32(xxh3.HashString(key)) }

// advance picks the shard for spans that arrived up to a time, and says whether it is a new one.
func (r *recorder) advance(arrival unix.Millis) bool {
	period := min(cmp.Or(r.retention.Period(), maxPeriod), maxPeriod)
	next := shardState{shard: shard{End: arrival - arrival%period + period}}
	for _, key := range r.indexed {
		next.Tags = append(next.Tags, tagHash(key))
	}
	if next.End <= r.shard.End {
		if slices.Equal(next.Tags, r.shard.Tags) && max(r.shard.IndexBytes, r.shard.LinkBytes) < r.shardBytes/int(r.repartitioned.Internal.Partitions) {
			return false
		}
		next.shard = shard{End: r.shard.End, Number: r.shard.Number + 1}
	}
	r.shard = next
	return true
}

// mutation lists the shard. It covers all that the writer's committed flushes have put there.
func (s shardState) mutation(writer int32, m store.Mutation) store.Mutation {
	value := codec.AppendVarint(codec.AppendVarint([]byte{format}, s.Times.From), s.Times.To)
	for _, hash := range s.Tags {
		value = binary.AppendUvarint(value, uint64(hash))
	}
	m.Table, m.Partition = shardsTable, shardsKey
	m.Rows = []store.Row{{Clustering: store.Key{store.Int(s.End), store.Int(s.Number), store.Int(writer)}, Value: value}}
	return m
}

// findShards returns those that may have traces of some times, the one with the latest first. Tags are those that all its writers indexed.
func (t *Traces) findShards(ctx context.Context, keyspace store.Reader, times interval) (found []shardState, _ error) {
	earliest := times.From.Millis().Add(-2 * maxAhead) // with room for the difference between the API's clock and the log's
	earliest = max(earliest, unix.MillisOf(t.retention.Horizon(t.now())))
	err := keyspace.Read(ctx, store.Query{Table: shardsTable, Partition: shardsKey, From: store.Int(earliest)}, func(row store.Row) error {
		in, err := codec.Open("shard of traces", row.Value, format)
		s := shardState{shard: shard{unix.Millis(row.Clustering[0].Int), row.Clustering[1].Int}, Times: interval{unix.Micros(in.Varint()), unix.Micros(in.Varint())}}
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

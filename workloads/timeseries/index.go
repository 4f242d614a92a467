package timeseries

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// An entry's value is its format, and then the slice if its key is only a hash. One that a restatement made has a format
// of its own, since its slice's points may not count yet, or ever.
const entryFormat, restatedEntryFormat = 1, 2

// maxSubsets bounds the combinations of a query's values that are looked up one by one.
const maxSubsets = 1024

// maxDimensions is the CRD's limit for a grouping.
const maxDimensions = 6

// entriesOf counts the entries that a slice has in an epoch's index.
func entriesOf(shape aggregate.Shape) int { return 1<<len(shape.Dimensions) - 1 }

// indexPartition is the key of a partition of the index, in a form that can key a map.
type indexPartition struct {
	shapeEpoch
	subset       string
	fixed, shard int
}

// entries are the writes that enter some slices in the index.
type entries struct {
	format    byte
	timestamp unix.Micros
	now       time.Time
	// shardBytes is one writer's part of a partition.
	shardBytes int

	mutations []store.Mutation
	// places says which of the mutations has the new entries of a partition.
	places map[indexPartition]int
}

func (s *Series) newEntries(format byte, timestamp unix.Micros, now time.Time) *entries {
	writers := int(s.repartitioned.Internal.Partitions) + 1 // the recorders, and restatements
	return &entries{format: format, timestamp: timestamp, now: now, shardBytes: s.indexBytes / writers, places: map[indexPartition]int{}}
}

// add enters a slice in an epoch's index, under every subset of its values but the whole, which needs no looking up.
//
// Each writer counts the bytes that it has entered in the epoch, and moves to the next shard whenever they reach
// its part of a partition. So no partition outgrows that, and a small index has one shard however many writers it has.
func (e *entries) add(of sliceEpoch, shape aggregate.Shape, u *usage) {
	at, slice := of.shapeEpoch, of.slice
	entry := store.Row{Clustering: store.Key{keyed(slice)}, Value: []byte{e.format}}
	if len(slice) > maxKeyedBytes {
		entry.Value = append(entry.Value, slice...)
	}
	if u.Bytes += len(entry.Clustering[0].Text) + len(entry.Value) + entryOverhead; u.Bytes > e.shardBytes {
		u.Shard, u.Bytes = u.Shard+1, 0
	}
	for fixed := range entriesOf(shape) {
		subset := subsetOf(slice, fixed)
		partition := indexPartition{at, string(subset), fixed, u.Shard}
		i, found := e.places[partition]
		if !found {
			ttl := at.resolution.ttl(at.epoch+at.resolution.epochSeconds(), e.now)
			i, e.places[partition] = len(e.mutations), len(e.mutations)
			e.mutations = append(e.mutations, store.Mutation{Table: index, Partition: at.index(subset, fixed, u.Shard), Timestamp: e.timestamp, TTL: ttl})
		}
		e.mutations[i].Rows = append(e.mutations[i].Rows, entry)
	}
}

// entryOverhead is what Cassandra spends on a row beside its key and value.
const entryOverhead = 32

// subsetOf returns a slice's tenant, and the values of the dimensions whose bits are set.
func subsetOf(slice []byte, fixed int) []byte {
	value, rest := aggregate.CutValue(slice)
	subset := slices.Clone(value)
	for ; fixed != 0; fixed >>= 1 {
		if value, rest = aggregate.CutValue(rest); fixed&1 == 1 {
			subset = append(subset, value...)
		}
	}
	return subset
}

// subsets returns the dimensions of a shape that the query fixes, and each combination of their values.
func (q *seriesQuery) subsets(shape aggregate.Shape) (fixed int, subsets []string) {
	subsets = []string{q.plan.Tenant()}
	for i, id := range shape.Dimensions {
		values, confined := q.plan.In(id)
		if !confined || len(values) > 1 && len(values)*len(subsets) > maxSubsets {
			continue
		}
		fixed, subsets = fixed|1<<i, query.Combine(subsets, values)
	}
	return fixed, subsets
}

// readIndex yields the slices of one partition of the index, and whether a restatement entered them.
func readIndex(ctx context.Context, keyspace store.Reader, partition store.Key, yield func(slice string, restated bool) error) error {
	return keyspace.Read(ctx, store.Query{Table: index, Partition: partition}, func(entry store.Row) error {
		if len(entry.Value) == 0 {
			return codec.ErrCorrupt
		}
		format := formatOf(entry.Value, entryFormat, restatedEntryFormat)
		if err := codec.CheckFormat("entry of the slice index", int(entry.Value[0]), format); err != nil {
			return err
		}
		if len(entry.Value) > 1 {
			return yield(string(entry.Value[1:]), format == restatedEntryFormat)
		}
		return yield(entry.Clustering[0].Text, format == restatedEntryFormat)
	})
}

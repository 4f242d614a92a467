package embedded

import (
	"bytes"
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/internal/pebbledb"
	"github.com/widerow/widerow/internal/store"
)

func (k keyspace) Read(ctx context.Context, query store.Query, yield func(store.Row) error) error {
	if err := query.Check(); err != nil {
		return err
	}
	if err := k.enter(ctx); err != nil {
		return err
	}
	defer k.db.Leave()
	k.schema.RLock()
	partition, err := k.locate(query.Table, query.Partition)
	k.schema.RUnlock()
	if err != nil {
		return err
	}
	iter, err := k.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer iter.Close()
	return k.walk(ctx, iter, rowPrefix(partition), query, yield)
}

func (d *database) walk(ctx context.Context, iter *pebble.Iterator, prefix []byte, query store.Query, yield func(store.Row) error) error {
	first, next := iter.First, iter.Next
	if query.Reverse {
		first, next = iter.Last, iter.Prev
	}
	now, yielded := d.now(), 0
	for _, span := range spans(prefix, query) {
		iter.SetBounds(span.Start, span.End)
		for ok := first(); ok; ok = next() {
			value, err := iter.ValueAndErr()
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if readStamp(value).expired(now) {
				continue
			}
			row := store.Row{Clustering: readKey(iter.Key()[len(prefix):], query.Table.Clustering), Value: bytes.Clone(value[stampBytes:])}
			yielded++
			if err := yield(row); err != nil || yielded == query.Limit {
				return err
			}
		}
		if err := iter.Error(); err != nil {
			return err
		}
	}
	return nil
}

// spans lists the ranges of keys that a query selects, in the order in which it reads them.
func spans(prefix []byte, query store.Query) []pebble.KeyRange {
	extend := func(key []byte, values ...store.Value) []byte { return appendKey(slices.Clip(key), values...) }
	prefix = extend(prefix, query.Prefix...)
	stems := [][]byte{prefix}
	if len(query.Among) > 0 {
		stems = stems[:0]
		for _, value := range query.Among {
			stems = append(stems, extend(prefix, value))
		}
		slices.SortFunc(stems, bytes.Compare)
		stems = slices.CompactFunc(stems, bytes.Equal)
	}
	var selected []pebble.KeyRange
	for _, stem := range stems {
		span := pebble.KeyRange{Start: stem, End: pebbledb.After(stem)}
		if query.From.Type != 0 {
			span.Start = extend(stem, query.From)
		}
		if query.To.Type != 0 {
			span.End = extend(stem, query.To)
		}
		if bytes.Compare(span.Start, span.End) < 0 {
			selected = append(selected, span)
		}
	}
	if query.Reverse {
		slices.Reverse(selected)
	}
	return selected
}

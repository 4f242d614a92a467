package block

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const parallelReads = 16

// ErrReplaced says that data is gone because a roll-up has replaced it. Its reader starts again.
var ErrReplaced = errors.New("a roll-up has replaced the data that was being read")

// Source is a run, and the table that holds it.
type Source struct {
	Table *store.Table
	*Run
	// Bucket is that of all the run's slices, where they were stored without one.
	Bucket unix.Seconds
	// Omits, if set, tells the buckets whose slices are passed over.
	Omits func(bucket unix.Seconds) bool
}

// Block is a block of a run, in the store or in memory.
type Block struct {
	Extent
	Source *Source
	// Only, if set, lists in order the only rows that are wanted.
	Only []uint32

	shard  Address
	number int
}

// List returns the blocks of some runs that may hold a slice with one of the prefixes that wanted gives
// for their run, run by run and in order.
func List(ctx context.Context, keyspace store.Reader, indexes *IndexCache, sources []*Source, wanted func(*Source) []string) ([]*Block, error) {
	var all []*partSearch
	var lookups [][]*partSearch
	open := map[indexKey]int{} // the last of lookups that is for each
	for _, source := range sources {
		prefixes := wanted(source)
		for i := range source.Parts {
			l := &partSearch{source: source, part: &source.Parts[i], prefixes: prefixes}
			if !l.part.Overlaps(prefixes) {
				continue
			}
			all = append(all, l)
			done, err := l.searchInMemory(indexes)
			if err != nil {
				return nil, err
			}
			if done {
				continue
			}
			at, found := open[l.indexKey()]
			if !found || len(lookups[at]) == store.MaxIn {
				at, lookups = len(lookups), append(lookups, nil)
			}
			open[l.indexKey()], lookups[at] = at, append(lookups[at], l)
		}
	}
	err := parallel.Each(ctx, parallelReads, lookups, func(ctx context.Context, some []*partSearch) error {
		return readIndexes(ctx, keyspace, indexes, some)
	})
	var blocks []*Block
	for _, l := range all {
		blocks = append(blocks, l.blocks...)
	}
	return blocks, err
}

// partSearch is the wanted blocks of one part.
type partSearch struct {
	source   *Source
	part     *Part
	prefixes []string
	blocks   []*Block
}

// indexKey names a grouping in a shard. One read fetches several of its indexes.
type indexKey struct {
	table    *store.Table
	shard    Address
	grouping aggregate.ID
}

func (l *partSearch) indexKey() indexKey {
	return indexKey{l.source.Table, l.part.Address, l.source.Grouping}
}

// searchInMemory is not done if the part's index has to be read.
func (l *partSearch) searchInMemory(indexes *IndexCache) (done bool, _ error) {
	switch {
	case l.part.Indexed:
		index, found := indexes.get(l)
		if !found {
			return false, nil
		}
		return true, searchIndex(index, l.prefixes, l.add)
	case len(l.part.Blocks) == 0:
		return true, l.add(0, l.part.Extent)
	}
	return true, search(l.part.Blocks, l.prefixes, l.add)
}

func (l *partSearch) add(place int, e Extent) error {
	if e.Rows < 0 || e.Rows > maxRows || len(e.Sizes) != 1+len(l.source.Columns) {
		return codec.ErrCorrupt
	}
	l.blocks = append(l.blocks, &Block{Extent: e, Source: l.source, shard: l.part.Address, number: l.part.Start + place})
	return nil
}

func readIndexes(ctx context.Context, keyspace store.Reader, indexes *IndexCache, searches []*partSearch) error {
	in, byStart := searches[0].indexKey(), map[int64][]*partSearch{}
	query := store.Query{Table: in.table, Partition: in.shard.Key(), Prefix: store.Key{store.Int(in.grouping), store.Int(indexColumn)}}
	for _, l := range searches {
		start := store.Int(l.part.Start)
		if byStart[start.Int] == nil {
			query.In = append(query.In, start)
		}
		byStart[start.Int] = append(byStart[start.Int], l)
	}
	err := keyspace.Read(ctx, query, func(row store.Row) error {
		index, err := codec.Decompress(row.Value)
		if err != nil {
			return err
		}
		for _, l := range byStart[row.Clustering[2].Int] {
			if err := searchIndex(index, l.prefixes, l.add); err != nil {
				return err
			}
			indexes.put(l, index)
		}
		delete(byStart, row.Clustering[2].Int)
		return nil
	})
	if err == nil && len(byStart) > 0 {
		return ErrReplaced
	}
	return err
}

// SortByFirst orders blocks so that, once one is reached, no slice below its First is to come.
func SortByFirst(blocks []*Block) {
	slices.SortStableFunc(blocks, func(a, b *Block) int { return bytes.Compare(a.First, b.First) })
}

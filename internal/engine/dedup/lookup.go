package dedup

import (
	"context"
	"slices"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
)

// lookupsPerLoad cost about as much as reading a generation whole, which gives it a Bloom filter.
const lookupsPerLoad = blocksPerRun / 8

type blockKey struct {
	generation checkpoint.Version
	run, block int
}

// find shows matches the entries that have an id's hash, until it accepts one. Of the generations from before the window
// it looks only in those that span the event's time, and live traffic is later than all of them.
func (f *Filter) find(ctx context.Context, id ID, matches func(entry) bool) (bool, error) {
	if e, held := f.recent.get(id.hash); held && matches(e) {
		return true, nil
	}
	for _, g := range slices.Backward(f.state.Sorted) {
		if g.Last < id.arrival-f.window && (!id.isOwn || !g.Times.contains(id.time)) {
			continue
		}
		g.used = true
		if g.bloom == nil {
			g.unfiltered++
		}
		if g.unfiltered > lookupsPerLoad {
			if err := f.loadBloom(ctx, g); err != nil {
				return false, err
			}
		}
		if g.bloom != nil && !g.bloom.mayHave(id.hash) {
			continue
		}
		if found, err := f.findInRuns(ctx, g, id.hash, matches); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// findInRuns starts with the run that had the last duplicate, and reads that one's block alone. Events that are sent
// again mostly come in their first order, so each block is read once for all its entries.
func (f *Filter) findInRuns(ctx context.Context, g *generation, h hash, matches func(entry) bool) (bool, error) {
	f.blocks.Trim(f.budget() / 3)
	runs := make([]int, 0, maxGenerationRuns)
	for i := range g.Runs {
		runs = append(runs, (g.lastHit+i)%g.Runs)
	}
	for i, run := range runs {
		key := blockKey{g.Version, run, h.block()}
		b, cached := f.blocks.Get(key)
		if !cached {
			wanted := runs[i:]
			if i == 0 {
				wanted = runs[:1]
			}
			if err := f.readBlocks(ctx, key, wanted); err != nil {
				return false, err
			}
			b, _ = f.blocks.Get(key)
		}
		if e, found := b.find(h); found && matches(e) {
			g.lastHit = run
			return true, nil
		}
	}
	return false, nil
}

// readBlocks caches one block of each of some runs. An empty one has no row.
func (f *Filter) readBlocks(ctx context.Context, key blockKey, runs []int) error {
	const overhead = 128
	query := store.Query{Table: Table, Partition: runPartition(f.writer, key.generation, key.block%shards), From: store.Int(key.block), To: store.Int(key.block + 1)}
	for _, key.run = range runs {
		query.In = append(query.In, store.Int(key.run))
		f.blocks.Put(key, nil, overhead)
	}
	return f.keyspace.Read(ctx, query, func(row store.Row) error {
		b, err := openBlock(row.Value)
		key.run = int(row.Clustering[0].Int)
		f.blocks.Put(key, b, overhead+len(b))
		return err
	})
}

func (f *Filter) loadBloom(ctx context.Context, g *generation) error {
	g.capacity = max(g.capacity, g.Entries)
	loaded := newBloom(g.capacity, f.bloomBudget())
	for shard := range shards {
		query := store.Query{Table: Table, Partition: runPartition(f.writer, g.Version, shard), To: store.Int(g.Runs), PageRows: 256}
		err := f.keyspace.Read(ctx, query, func(row store.Row) error {
			b, err := openBlock(row.Value)
			for i := range b.len() {
				loaded.add(b.at(i).hash)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	g.bloom, g.unfiltered = loaded, 0
	f.fitBlooms()
	return nil
}

func (f *Filter) bloomBudget() int { return f.budget() / 2 }

// dropIdleBlooms frees those from before the window that no event has needed since the last run.
func (f *Filter) dropIdleBlooms() {
	for _, g := range f.state.Sorted {
		if !g.used && g.Last < f.state.Clock-f.window {
			g.bloom = nil
		}
		g.used = false
	}
}

// fitBlooms halves the filter with the most bits for each entry, until all are within their budget.
func (f *Filter) fitBlooms() {
	for {
		var roomiest *generation
		total := 0
		for _, g := range f.state.Sorted {
			total += len(g.bloom) * bloomBlockBytes
			if len(g.bloom) > 1 && (roomiest == nil || len(g.bloom)*roomiest.capacity > len(roomiest.bloom)*g.capacity) {
				roomiest = g
			}
		}
		if roomiest == nil || total <= f.bloomBudget() {
			return
		}
		roomiest.bloom = roomiest.bloom.halved()
	}
}

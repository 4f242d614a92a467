package tracing

import (
	"container/heap"
	"context"
	"slices"
	"sync/atomic"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/store"
)

// A cursor reads so many blocks at first, and more each time that it goes straight on.
const firstPage, lastPage = 8, 512

// walk reads the list of one term in the order of positions, from all shards.
type walk struct {
	keyspace store.Reader
	term     term
	// from is the earliest start that is wanted.
	from    unix.Micros
	cursors []*cursor
	// width is how many cursors read at once. It grows while the walk goes on.
	width  int
	blocks blockHeap
	// allowed is how many more entries the search may read.
	allowed *atomic.Int64
}

// cursor is the part of one shard's partition that is still unread.
type cursor struct {
	shard shard
	// earliest and latest bound the starts in that part, and before the names of its blocks.
	earliest, latest unix.Micros
	before           string
	page             int
}

func newWalk(keyspace store.Reader, term term, shards []shardState, from unix.Micros, allowed *atomic.Int64) *walk {
	w := &walk{keyspace: keyspace, term: term, from: from, width: 1, allowed: allowed}
	for _, s := range shards {
		w.cursors = append(w.cursors, &cursor{
			shard: s.shard, earliest: max(s.Times.From, from), latest: s.Times.To, before: string(blockKey(s.Times.To + 1)), page: firstPage,
		})
	}
	return w
}

// seek returns the first position that is not before the target, if there is one.
func (w *walk) seek(ctx context.Context, target position) (position, bool, error) {
	for {
		for len(w.blocks) > 0 && w.blocks[0][0].compare(target) < 0 {
			at, _ := slices.BinarySearchFunc(w.blocks[0], target, func(e entry, target position) int { return e.compare(target) })
			if w.blocks[0] = w.blocks[0][at:]; len(w.blocks[0]) == 0 {
				heap.Pop(&w.blocks)
			} else {
				heap.Fix(&w.blocks, 0)
			}
		}
		switch {
		case len(w.cursors) > 0 && (len(w.blocks) == 0 || w.cursors[0].latest >= w.blocks[0][0].start):
			if err := w.fill(ctx, target.start); err != nil {
				return position{}, false, err
			}
		case len(w.blocks) == 0:
			return position{}, false, nil
		default:
			return w.blocks[0][0].position, true, nil
		}
	}
}

// fill reads a page from each of the cursors that have the latest starts, skipping what is after a time.
func (w *walk) fill(ctx context.Context, to unix.Micros) error {
	w.cursors = slices.DeleteFunc(w.cursors, func(c *cursor) bool { return c.earliest > to })
	pages := make([][][]entry, min(w.width, len(w.cursors)))
	err := parallel.Range(ctx, parallelReads, len(pages), func(ctx context.Context, i int) (err error) {
		pages[i], err = w.readPage(ctx, w.cursors[i], to)
		return err
	})
	for _, block := range slices.Concat(pages...) {
		heap.Push(&w.blocks, block)
	}
	w.cursors = slices.DeleteFunc(w.cursors, func(c *cursor) bool { return c.latest < c.earliest })
	slices.SortFunc(w.cursors, func(a, b *cursor) int { return position{start: a.latest}.compare(position{start: b.latest}) })
	if w.width = min(2*w.width, parallelReads); len(w.blocks) > lastPage {
		w.width = 1
	}
	if err == nil && w.allowed.Load() < 0 {
		return errTooWide
	}
	return err
}

func (w *walk) readPage(ctx context.Context, c *cursor, to unix.Micros) (blocks [][]entry, _ error) {
	if to+blockSpread < c.latest {
		c.before, c.page = string(blockKey(to+blockSpread+1)), max(c.page/2, firstPage)
	}
	query := store.Query{
		Table: indexTable, Partition: c.shard.key(w.term.value()), Reverse: true, Limit: c.page,
		From: store.Blob(blockKey(c.earliest)), To: store.Blob([]byte(c.before)),
	}
	rows := 0
	err := w.keyspace.Read(ctx, query, func(row store.Row) error {
		entries, err := decodeBlock(row)
		rows, c.before = rows+1, row.Clustering[0].Text
		w.allowed.Add(-int64(len(entries)))
		if entries = slices.DeleteFunc(entries, func(e entry) bool { return e.start < w.from || e.longest < w.term.shortest }); len(entries) > 0 {
			blocks = append(blocks, entries)
		}
		return err
	})
	if c.latest = -1; rows == c.page {
		c.latest, c.page = blockStart(c.before), min(4*c.page, lastPage)
	}
	return blocks, err
}

// blockHeap holds what is left of some blocks, the one with the first position on top.
type blockHeap [][]entry

func (h blockHeap) Len() int           { return len(h) }
func (h blockHeap) Less(i, j int) bool { return h[i][0].compare(h[j][0].position) < 0 }
func (h blockHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *blockHeap) Push(block any)    { *h = append(*h, block.([]entry)) }

func (h *blockHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// intersection yields the positions that are in the lists of all its walks. Each skips to where another stands,
// so the rarest term sets the cost.
type intersection struct {
	walks  []*walk
	target position
}

func (x *intersection) next(ctx context.Context) (position, bool, error) {
	for agreed, i := 0, 0; agreed < len(x.walks); i = (i + 1) % len(x.walks) {
		at, found, err := x.walks[i].seek(ctx, x.target)
		if !found {
			return position{}, false, err
		}
		if agreed++; at != x.target {
			agreed, x.target = 1, at
		}
	}
	found := x.target
	x.target = found.successor()
	return found, true, nil
}

func (p position) successor() position {
	for i := len(p.id) - 1; i >= 0; i-- {
		if p.id[i]++; p.id[i] != 0 {
			return p
		}
	}
	return position{start: p.start - 1}
}

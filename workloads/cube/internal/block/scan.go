package block

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// Blocks are read in waves. One is read while the last is used.
const (
	waveBytes, waveBlocks = 6 << 20, 1024
	// rangeBytes keeps a read small enough for one page, and lets a wave's reads run side by side.
	rangeBytes = 1 << 20

	// ScanBytes is about the most memory that a scan holds.
	ScanBytes = 3 * waveBytes
)

// Scan reads some columns of blocks.
type Scan struct {
	Keyspace store.Reader
	Columns  []aggregate.Column
	// Nameless leaves the slices unread.
	Nameless bool
}

// Each calls visit with every block in turn, and with the First of the next, which is nil after the last.
func (s Scan) Each(ctx context.Context, blocks []*Block, visit func(_ *Decoded, next []byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	waves := make(chan []Decoded)
	group.Go(func() error {
		defer close(waves)
		for rest := blocks; len(rest) > 0; {
			wave, err := s.readWave(ctx, rest)
			if err != nil {
				return err
			}
			rest = rest[len(wave):]
			select {
			case waves <- wave:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		following := blocks
		for wave := range waves {
			for i := range wave {
				var next []byte
				if following = following[1:]; len(following) > 0 {
					next = following[0].First
				}
				if err := visit(&wave[i], next); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

// wanted calls each with the ID of every column that is to be read from a block, and its place in the block's Sizes.
func (s Scan) wanted(b *Block, each func(id aggregate.ID, place int)) {
	if !s.Nameless {
		each(slicesColumn, 0)
	}
	for i, column := range b.Source.Columns {
		if slices.Contains(s.Columns, column) {
			each(column.ID, 1+i)
		}
	}
}

func (s Scan) bytes(b *Block) (bytes int) {
	s.wanted(b, func(_ aggregate.ID, place int) { bytes += b.Sizes[place] })
	return bytes
}

func (s Scan) readWave(ctx context.Context, blocks []*Block) ([]Decoded, error) {
	var wave []Decoded
	for bytes := 0; len(wave) < min(len(blocks), waveBlocks) && bytes < waveBytes; {
		b := blocks[len(wave)]
		wave, bytes = append(wave, Decoded{Block: b, columns: make([][]byte, len(s.Columns))}), bytes+s.bytes(b)
	}
	byAddress := make([]*Decoded, len(wave))
	for i := range wave {
		byAddress[i] = &wave[i]
	}
	slices.SortFunc(byAddress, func(a, b *Decoded) int { return cmp.Or(compareShards(a.Block, b.Block), a.number-b.number) })

	var ranges [][]*Decoded
	for len(byAddress) > 0 {
		n := 1
		for bytes := s.bytes(byAddress[0].Block); n < len(byAddress) && bytes < rangeBytes && adjacent(byAddress[n-1].Block, byAddress[n].Block); n++ {
			bytes += s.bytes(byAddress[n].Block)
		}
		ranges, byAddress = append(ranges, byAddress[:n]), byAddress[n:]
	}
	return wave, parallel.Each(ctx, parallelReads, ranges, s.readRange)
}

func compareShards(a, b *Block) int {
	return cmp.Or(cmp.Compare(a.shard.Version, b.shard.Version), cmp.Compare(a.shard.Writer, b.shard.Writer),
		a.shard.Shard-b.shard.Shard, cmp.Compare(a.Source.Grouping, b.Source.Grouping))
}

// adjacent says whether one read can fetch both blocks.
func adjacent(a, b *Block) bool {
	return a.Source.Table == b.Source.Table && compareShards(a, b) == 0 && a.number+1 == b.number &&
		slices.Equal(a.Source.Columns, b.Source.Columns)
}

func (s Scan) readRange(ctx context.Context, blocks []*Decoded) (err error) {
	first := blocks[0]
	if first.values != nil {
		s.wanted(first.Block, func(id aggregate.ID, place int) { err = cmp.Or(err, s.set(first, id, first.values[place])) })
		return err
	}
	query := store.Query{
		Table: first.Source.Table, Partition: first.shard.Key(), Prefix: store.Key{store.Int(first.Source.Grouping)},
		From: store.Int(first.number), To: store.Int(first.number + len(blocks)),
	}
	s.wanted(first.Block, func(id aggregate.ID, _ int) { query.In = append(query.In, store.Int(id)) })
	missing := len(query.In) * len(blocks)
	if missing == 0 {
		return nil
	}
	err = s.Keyspace.Read(ctx, query, func(row store.Row) error {
		missing--
		return s.set(blocks[int(row.Clustering[2].Int)-first.number], aggregate.ID(row.Clustering[1].Int), row.Value)
	})
	if err == nil && missing > 0 {
		return ErrReplaced
	}
	return err
}

func (s Scan) set(d *Decoded, id aggregate.ID, value []byte) error {
	raw, err := codec.Decompress(value)
	if id == slicesColumn {
		d.slices = raw
	} else {
		d.columns[slices.IndexFunc(s.Columns, func(c aggregate.Column) bool { return c.ID == id })] = raw
	}
	return err
}

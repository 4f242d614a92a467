package embedded

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/internal/storage/pebbledb"
)

const (
	sweepInterval = 10 * time.Second
	// grace is how long a deletion or an expired row still defeats older writes.
	grace = 3 * time.Hour
	// A table is compacted once its garbage is this large and a quarter of the table, which keeps
	// the cost of compaction in proportion to what it frees.
	minGarbage = 1 << 20
	wholeTable = 1 << 62
)

// sweepHour is the first hour, counted from 1970, at which a key with the stamp may be forgotten.
func sweepHour(s stamp) int64 { return int64(s.expires.Add(grace))/time.Hour.Milliseconds() + 1 }

// sweep forgets what has expired, and gives the space of deleted data back to the file system.
func (d *database) sweep(ctx context.Context) error {
	now := d.now()
	err := d.db.Scan([]byte{sweepTag}, sweepKey(now.Unix()/3600+1, nil), func(due, _ []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return d.sweepPartition(due, now.Add(-grace))
	})
	if err != nil {
		return err
	}
	return d.reclaim(ctx)
}

func (d *database) sweepPartition(due []byte, before time.Time) error {
	partition := due[sweepPrefixBytes:]
	defer d.partitions.lock(partition).Unlock()
	batch := d.db.NewBatch()
	defer batch.Close()
	if err := d.deleteWhere(batch, partition, func(s stamp) bool { return s.expired(before) }); err != nil {
		return err
	}
	if err := batch.Delete(due, nil); err != nil {
		return err
	}
	return batch.Commit(pebble.NoSync)
}

// reclaim compacts tables with much garbage. Left alone, Pebble compacts only when more is written.
func (d *database) reclaim(ctx context.Context) error {
	for table, freed := range d.garbage.snapshot() {
		if freed < minGarbage {
			continue
		}
		start := []byte(table)
		size, err := d.db.EstimateDiskUsage(start, pebbledb.After(start))
		if err != nil {
			return err
		}
		if freed < size/4 {
			continue
		}
		d.garbage.forget(table)
		if err := d.db.Compact(ctx, start, pebbledb.After(start), false); err != nil {
			return err
		}
	}
	return nil
}

// garbage counts the bytes deleted since each table, named by its prefix, was last compacted.
type garbage struct {
	mu    sync.Mutex
	bytes map[string]uint64
}

func (g *garbage) add(table []byte, freed uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.bytes == nil {
		g.bytes = map[string]uint64{}
	}
	g.bytes[string(table)] += freed
}

func (g *garbage) snapshot() map[string]uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.bytes)
}

func (g *garbage) forget(table string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.bytes, table)
}

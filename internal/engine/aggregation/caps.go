package aggregation

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/cache"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	capsFormat = 1
	// An event that comes this long after the others of its hour finds room for maxValues more.
	capsTTL      = 30 * 24 * time.Hour
	cachedValues = 128 << 10
	setOverhead  = 16 // in values
)

// CapsTable holds the values that each writer has admitted, so that a cap holds across leases.
var CapsTable = &store.Table{
	Name:    "admitted",
	Comment: "Hashes of the values that count towards a dimension's maxValues.",
	Partition: []store.Column{
		{Name: "writer", Type: store.TextType}, {Name: "dimension", Type: store.IntType},
		{Name: "tenant", Type: store.BlobType}, {Name: "hour", Type: store.IntType},
	},
	Clustering:    []store.Column{{Name: "version", Type: store.IntType}},
	Precompressed: true,
	Expires:       true,
}

// caps are the values that one writer has admitted.
type caps struct {
	writer workload.Writer
	// sets are those that have been used since the last flush.
	sets    map[setKey]*valueSet
	earlier cache.Cache[setKey, *valueSet]
	added   int
}

type setKey struct {
	dimension aggregate.ID
	hour      unix.Seconds
	tenant    string
}

type valueSet struct {
	hashes map[uint64]struct{}
	// unflushed is a row's value: the hashes that were added since the last flush.
	unflushed []byte
}

func (c *caps) Admit(ctx context.Context, d *aggregate.Dimension, tenant []byte, hour unix.Seconds, value []byte) (bool, error) {
	set := c.sets[setKey{d.ID, hour, string(tenant)}]
	if set == nil {
		var err error
		if set, err = c.load(ctx, setKey{d.ID, hour, string(tenant)}); err != nil {
			return false, err
		}
	}
	hash := xxh3.Hash(value)
	if _, known := set.hashes[hash]; known || len(set.hashes) >= d.MaxValues {
		return known, nil
	}
	if set.unflushed == nil {
		set.unflushed = []byte{capsFormat}
	}
	set.hashes[hash], set.unflushed = struct{}{}, binary.LittleEndian.AppendUint64(set.unflushed, hash)
	c.added++
	return true, nil
}

func (c *caps) load(ctx context.Context, key setKey) (*valueSet, error) {
	if set, found := c.earlier.Get(key); found {
		c.sets[key] = set
		return set, nil
	}
	set := &valueSet{hashes: map[uint64]struct{}{}}
	c.sets[key] = set
	c.added += setOverhead
	return set, c.writer.Keyspace.Read(ctx, store.Query{Table: CapsTable, Partition: c.partition(key)}, func(row store.Row) error {
		if !c.writer.IsCommitted(checkpoint.Version(row.Clustering[0].Int)) {
			return nil
		}
		r, err := codec.Open("row of admitted values", row.Value, capsFormat)
		if err != nil {
			return err
		}
		for ; r.Len() > 0; c.added++ {
			set.hashes[r.Uint64()] = struct{}{}
		}
		return r.Err()
	})
}

func (c *caps) partition(key setKey) store.Key {
	return store.Key{store.Text(string(c.writer.ID)), store.Int(key.dimension), store.Blob([]byte(key.tenant)), store.Int(key.hour)}
}

func (c *caps) buffered() int { return 8 * c.added }

func (c *caps) flush(f *workload.Flush) {
	for key, set := range c.sets {
		if set.unflushed != nil {
			rows := []store.Row{{Clustering: store.Key{store.Int(f.Version)}, Value: set.unflushed}}
			f.Add(store.Mutation{Table: CapsTable, Partition: c.partition(key), Timestamp: f.Version.Timestamp(), TTL: capsTTL, Rows: rows})
		}
		set.unflushed = nil
		c.earlier.Put(key, set, len(set.hashes)+setOverhead)
	}
	c.earlier.Trim(cachedValues)
	c.sets, c.added = map[setKey]*valueSet{}, 0
}

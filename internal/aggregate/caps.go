package aggregate

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

const (
	capsFormat = 1
	// An event that comes this long after the others of its hour finds room for maxValues more.
	capsTTL = 30 * 24 * time.Hour
	// Beyond cachedValues, the sets that a flush has not used are dropped from memory.
	cachedValues = 256 << 10
	setOverhead  = 16 // in values
)

// otherValue is the encoded value that stands for those past a dimension's cap.
var otherValue = AppendValue(nil, []byte("(other)"))

// CapsTable holds the values that each writer has admitted, so that a cap holds across takes.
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

// caps are the values that one writer has admitted. A nil *caps is that of a spec without maxValues.
type caps struct {
	writer workload.Writer
	sets   map[setKey]*valueSet
	added  int
}

type setKey struct {
	dimension ID
	hour      int64
	tenant    string
}

type valueSet struct {
	hashes map[uint64]struct{}
	// unflushed is a row's value: the hashes that were added since the last flush.
	unflushed []byte
	used      bool
}

func newCaps(spec *Spec, writer workload.Writer) *caps {
	if !slices.ContainsFunc(spec.Dimensions, func(d *Dimension) bool { return d.maxValues > 0 }) {
		return nil
	}
	return &caps{writer: writer, sets: map[setKey]*valueSet{}}
}

// capRows replaces, in the batch's rows from first on, the values that are past their dimension's cap.
func (c *Combiner) capRows(ctx context.Context, first int, hour int64) error {
	width := c.rowWidth()
	start := c.ends[first*width]
	c.keys = append(c.keys[:0], c.values[start:]...)
	c.values = c.values[:start]
	var tenant, value []byte
	for i, rest := first*width, c.keys; len(rest) > 0; i++ {
		if value, rest = CutValue(rest); i%width == 0 {
			tenant = value
		} else if d := c.spec.Dimensions[i%width-1]; d.maxValues > 0 && string(value) != Null {
			admitted, err := c.caps.admit(ctx, d, tenant, hour, value)
			if err != nil {
				return err
			}
			if !admitted {
				value = otherValue
			}
		}
		c.values = append(c.values, value...)
		c.ends[i+1] = uint32(len(c.values))
	}
	return nil
}

func (c *caps) admit(ctx context.Context, d *Dimension, tenant []byte, hour int64, value []byte) (bool, error) {
	set := c.sets[setKey{d.ID, hour, string(tenant)}]
	if set == nil {
		var err error
		if set, err = c.load(ctx, setKey{d.ID, hour, string(tenant)}); err != nil {
			return false, err
		}
	}
	set.used = true
	hash := xxh3.Hash(value)
	if _, known := set.hashes[hash]; known || len(set.hashes) >= d.maxValues {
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
	set := &valueSet{hashes: map[uint64]struct{}{}}
	c.sets[key] = set
	c.added += setOverhead
	return set, c.writer.Keyspace.Read(ctx, store.Query{Table: CapsTable, Partition: c.partition(key)}, func(row store.Row) error {
		if !c.writer.Counts(row.Clustering[0].Int) {
			return nil
		}
		r, err := wire.Open("row of admitted values", row.Value, capsFormat)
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
	return store.Key{store.Text(string(c.writer.ID)), store.Int(int64(key.dimension)), store.Blob([]byte(key.tenant)), store.Int(key.hour)}
}

func (c *caps) held() int {
	if c == nil {
		return 0
	}
	return 8 * c.added
}

func (c *caps) flush(version int64) (mutations []store.Mutation) {
	if c == nil {
		return nil
	}
	cached := 0
	for key, set := range c.sets {
		cached += len(set.hashes) + setOverhead
		if set.unflushed != nil {
			rows := []store.Row{{Clustering: store.Key{store.Int(version)}, Value: set.unflushed}}
			mutations = append(mutations, store.Mutation{Table: CapsTable, Partition: c.partition(key), Timestamp: version, TTL: capsTTL, Rows: rows})
		}
	}
	maps.DeleteFunc(c.sets, func(_ setKey, set *valueSet) bool {
		unused := !set.used
		set.used, set.unflushed = false, nil
		return unused && cached > cachedValues
	})
	c.added = 0
	return mutations
}

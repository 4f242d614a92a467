package attribution

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// maxFull bounds the full partitions that a writer remembers. One that it forgets is soon found again.
	maxFull       = 1 << 16
	parallelReads = 16
)

// sizes bounds the partitions of histories, without reading them and without memory for each visitor.
//
// Each byte that is written leaves a mark in its partition's tally with a chance of one in markBytes, and only
// a write that leaves a mark reads the tally. So the marks tell a partition's size within a tenth or so when it
// matters, whichever writers filled it. Rows that never came to count are marked too, since they take room.
type sizes struct {
	*attribution
	writer workload.Writer
	// full says until when, in Unix seconds, a partition takes no more. It is keyed by place.hash.
	full   map[uint64]int64
	marked []marks
}

type marks struct {
	place
	count int
}

func (p place) hash() uint64 {
	return xxh3.HashStringSeed(p.visitor, xxh3.HashStringSeed(p.tenant, uint64(p.bucket)))
}

func (a *attribution) loadSizes(ctx context.Context, writer workload.Writer) (*sizes, error) {
	s := &sizes{attribution: a, writer: writer, full: map[uint64]int64{}}
	return s, writer.Keyspace.Read(ctx, store.Query{Table: fullHistories, Partition: s.own()}, func(row store.Row) error {
		r, err := wire.Open("list of full histories", row.Value, format)
		if err != nil {
			return err
		}
		for r.Len() > 0 {
			hash := r.Uint64()
			s.full[hash] = r.Varint()
		}
		return r.Err()
	})
}

func (s *sizes) own() store.Key { return store.Key{store.Int(int64(s.writer.Partition))} }

func (s *sizes) isFull(p place) bool { return len(s.full) > 0 && s.full[p.hash()] != 0 }

// add notes a write.
func (s *sizes) add(p place, bytes int) {
	if count := (bytes + rand.IntN(s.limits.markBytes)) / s.limits.markBytes; count > 0 {
		s.marked = append(s.marked, marks{p, count})
	}
}

// flush finds the partitions that have become full, and returns what to write.
func (s *sizes) flush(ctx context.Context, version int64, now time.Time) ([]store.Mutation, error) {
	stored, err := s.readTallies(ctx)
	if err != nil {
		return nil, err
	}
	known := len(s.full)
	maps.DeleteFunc(s.full, func(_ uint64, until int64) bool { return until < now.Unix() })
	changed := len(s.full) < known

	// Marks outlive their rows until the bucket is over, since expired rows take room until a compaction.
	ttl := s.retention + bucketLength
	var mutations []store.Mutation
	for i, m := range s.marked {
		mutations = append(mutations, store.Mutation{Table: tallies, Partition: m.key(), Timestamp: version, TTL: ttl, Rows: []store.Row{{
			Clustering: append(s.own(), store.Int(version)), Value: binary.AppendUvarint([]byte{format}, uint64(m.count)),
		}}})
		if stored[i]+m.count >= s.limits.fullMarks {
			s.full[m.hash()], changed = now.Add(ttl).Unix(), true
		}
	}
	if s.marked = nil; changed {
		mutations = append(mutations, store.Mutation{Table: fullHistories, Partition: s.own(), Timestamp: version, Rows: []store.Row{{Value: s.encodeFull()}}})
	}
	return mutations, nil
}

// readTallies counts the marks that each marked partition already has.
func (s *sizes) readTallies(ctx context.Context) ([]int, error) {
	stored := make([]int, len(s.marked))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, m := range s.marked {
		group.Go(func() error {
			return s.writer.Keyspace.Read(ctx, store.Query{Table: tallies, Partition: m.key(), Limit: s.limits.fullMarks}, func(row store.Row) error {
				r, err := wire.Open("tally", row.Value, format)
				stored[i] += int(r.Uvarint())
				return cmp.Or(err, r.Err())
			})
		})
	}
	return stored, group.Wait()
}

// encodeFull first forgets the oldest of the full partitions, if there are too many.
func (s *sizes) encodeFull() []byte {
	value := []byte{format}
	for i, hash := range slices.SortedFunc(maps.Keys(s.full), func(a, b uint64) int { return int(s.full[b] - s.full[a]) }) {
		if i >= maxFull {
			delete(s.full, hash)
			continue
		}
		value = binary.AppendVarint(binary.LittleEndian.AppendUint64(value, hash), s.full[hash])
	}
	return value
}

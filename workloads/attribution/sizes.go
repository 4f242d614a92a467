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

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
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
	*Attribution
	writer workload.Writer
	// full says until when a partition takes no more. It is keyed by historyKey.hash.
	full   map[uint64]unix.Seconds
	marked []marks
	// counted counts the marks of a restatement. Its touches take the place of the others, so it must find as much room as they did.
	counted map[uint64]int
}

type marks struct {
	historyKey
	count int
}

func (p historyKey) hash() uint64 {
	return xxh3.HashStringSeed(p.visitor, xxh3.HashStringSeed(p.tenant, uint64(p.bucket)))
}

func (a *Attribution) loadSizes(ctx context.Context, writer workload.Writer) (*sizes, error) {
	s := &sizes{Attribution: a, writer: writer, full: map[uint64]unix.Seconds{}}
	if writer.Partition == restatingWriter {
		s.counted = map[uint64]int{}
		return s, nil
	}
	return s, writer.Keyspace.Read(ctx, store.Query{Table: fullHistories, Partition: s.own()}, func(row store.Row) error {
		r, err := codec.Open("list of full histories", row.Value, format)
		if err != nil {
			return err
		}
		for r.Len() > 0 {
			hash := r.Uint64()
			s.full[hash] = unix.Seconds(r.Varint())
		}
		return r.Err()
	})
}

func (s *sizes) own() store.Key { return store.Key{store.Int(s.writer.Partition)} }

func (s *sizes) isFull(p historyKey) bool { return len(s.full) > 0 && s.full[p.hash()] != 0 }

// add notes a write.
func (s *sizes) add(p historyKey, bytes int) {
	if count := (bytes + rand.IntN(s.limits.markBytes)) / s.limits.markBytes; count > 0 {
		s.marked = append(s.marked, marks{p, count})
	}
}

// flush finds the partitions that have become full, and returns what to write.
func (s *sizes) flush(ctx context.Context, version checkpoint.Version, now time.Time) ([]store.Mutation, error) {
	if s.counted != nil {
		for _, m := range s.marked {
			if s.counted[m.hash()] += m.count; s.counted[m.hash()] >= s.limits.fullMarks {
				s.full[m.hash()] = unix.SecondsOf(now)
			}
		}
		s.marked = nil
		return nil, nil
	}
	stored, err := s.readTallies(ctx)
	if err != nil {
		return nil, err
	}
	known := len(s.full)
	maps.DeleteFunc(s.full, func(_ uint64, until unix.Seconds) bool { return until < unix.SecondsOf(now) })
	changed := len(s.full) < known

	// Marks outlive their rows until the bucket is over, since expired rows take room until a compaction.
	ttl := s.retention + bucketLength
	var mutations []store.Mutation
	for i, m := range s.marked {
		mutations = append(mutations, store.Mutation{Table: tallies, Partition: m.key(), Timestamp: version.Timestamp(), TTL: ttl, Rows: []store.Row{{
			Clustering: append(s.own(), store.Int(version)), Value: binary.AppendUvarint([]byte{format}, uint64(m.count)),
		}}})
		if stored[i]+m.count >= s.limits.fullMarks {
			s.full[m.hash()], changed = unix.SecondsOf(now.Add(ttl)), true
		}
	}
	if s.marked = nil; changed {
		mutations = append(mutations, store.Mutation{Table: fullHistories, Partition: s.own(), Timestamp: version.Timestamp(), Rows: []store.Row{{Value: s.encodeFull()}}})
	}
	return mutations, nil
}

// readTallies counts the marks that each marked partition already has.
func (s *sizes) readTallies(ctx context.Context) ([]int, error) {
	return parallel.Map(ctx, parallelReads, s.marked, func(ctx context.Context, m marks) (count int, err error) {
		err = s.writer.Keyspace.Read(ctx, store.Query{Table: tallies, Partition: m.key(), Limit: s.limits.fullMarks}, func(row store.Row) error {
			r, err := codec.Open("tally", row.Value, format)
			count += int(r.Uvarint())
			return cmp.Or(err, r.Err())
		})
		return count, err
	})
}

// encodeFull first forgets the oldest of the full partitions, if there are too many.
func (s *sizes) encodeFull() []byte {
	value := []byte{format}
	for i, hash := range slices.SortedFunc(maps.Keys(s.full), func(a, b uint64) int { return int(s.full[b] - s.full[a]) }) {
		if i >= maxFull {
			delete(s.full, hash)
			continue
		}
		value = codec.AppendVarint(binary.LittleEndian.AppendUint64(value, hash), s.full[hash])
	}
	return value
}

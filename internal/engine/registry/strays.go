package registry

import (
	"context"
	"errors"

	"github.com/widerow/widerow/internal/storage/stream"
)

// A sample is a record with those before and after it. While it has fewer than minSample, the latest of other partitions are added.
const sampleBefore, sampleAfter, minSample = 8, 1000, 16

// sample counts the records that can be read, and for each id those that do not match the registry.
type sample struct {
	size, readable int
	// witnesses are the readable records that show the registry to be right. Plain JSON shows only that none is needed.
	witnesses  int
	mismatched map[schemaID]int
}

// Strays tells junk from a wrong registry, for a record that gave ErrMismatch. If the records around it show the registry
// to be right, it returns an offset after the record's, up to which mismatches are strays. Otherwise it returns zero.
func (d *Deserializer) Strays(ctx context.Context, log stream.Log, topic string, record *stream.Record) (stream.Offset, error) {
	described, err := log.Describe(ctx, topic)
	if err == nil {
		err = stream.CheckPartition(topic, len(described.Partitions), record.Partition)
	}
	if err != nil {
		return 0, err
	}
	s := sample{mismatched: map[schemaID]int{}}
	add := func(r stream.Record) error { return s.add(ctx, d, r.Value) }
	own := described.Partitions[record.Partition]
	own = stream.Bounds{Start: max(own.Start, record.Offset-sampleBefore), End: min(own.End, record.Offset+sampleAfter)}
	err = stream.Scan(ctx, log, topic, record.Partition, own, add)
	for partition, latest := range described.Partitions {
		if err == nil && s.size < minSample && int32(partition) != record.Partition {
			latest.Start = max(latest.Start, latest.End-sampleBefore)
			err = stream.Scan(ctx, log, topic, int32(partition), latest, add)
		}
	}
	if err != nil || !s.vouches() {
		return 0, err
	}
	return own.End, nil
}

func (s *sample) add(ctx context.Context, d *Deserializer, value []byte) (err error) {
	if len(value) == 0 {
		return nil
	}
	if Framed(value) {
		_, err = d.JSON(ctx, value)
	}
	switch {
	case err == nil:
		if s.readable++; Framed(value) || d.Client == nil {
			s.witnesses++
		}
	case errors.Is(err, ErrMismatch):
		s.mismatched[idOf(value)]++
	case errors.Is(err, ErrUnavailable):
		return err
	}
	s.size++
	return ctx.Err()
}

// vouches counts against the registry only the ids that recur, as a producer's do.
func (s *sample) vouches() bool {
	recurring := 0
	for _, count := range s.mismatched {
		if count > 1 {
			recurring += count
		}
	}
	return s.readable > 0 && s.witnesses >= recurring
}

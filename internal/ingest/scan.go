package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/stream"
)

// readPatience is how long a partition may hold back records that it is known to have.
const readPatience = 10 * time.Second

// errEnough stops a scan early.
var errEnough = errors.New("enough records")

// scan visits a partition's records from span.Start up to span.End. Their bytes are valid only during the visit.
func (s *Stream) scan(ctx context.Context, topic string, partition int, span stream.Bounds, visit func(stream.Record) error) error {
	if span.Start >= span.End {
		return nil
	}
	reader, err := s.log.Open(ctx, topic, int32(partition), span.Start)
	if err != nil {
		return err
	}
	defer reader.Close()
	for next := span.Start; next < span.End; {
		batch, err := reader.Next(ctx, readPatience)
		if err != nil {
			return err
		}
		if batch.Next <= next && len(batch.Records) == 0 {
			return fmt.Errorf("%w: partition %d of %s gave no records for %v", stream.ErrUnavailable, partition, topic, readPatience)
		}
		for _, record := range batch.Records {
			if record.Offset >= span.End {
				return nil
			}
			if err := visit(record); err != nil {
				return err
			}
		}
		next = batch.Next
	}
	return nil
}

// withoutStored drops the events that an earlier try of a request stored after since. One with an id has no mark,
// and is known by its bytes.
func (s *Stream) withoutStored(ctx context.Context, since Cursor, events []stream.Record) ([]stream.Record, error) {
	topic, err := s.log.Describe(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	identity := func(record stream.Record) xxh3.Uint128 {
		return xxh3.Hash128Seed(record.Value, xxh3.Hash(record.Mark))
	}
	missing := make(map[xxh3.Uint128]bool, len(events))
	for _, record := range events {
		missing[identity(record)] = true
	}
	for partition, bounds := range topic.Partitions {
		bounds.Start = since.offset(topic, partition)
		err := s.scan(ctx, s.topic, partition, bounds, func(record stream.Record) error {
			delete(missing, identity(record))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(events, func(record stream.Record) bool { return !missing[identity(record)] }), nil
}

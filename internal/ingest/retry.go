package ingest

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/storage/stream"
)

// withoutStored drops the events that an earlier try of a request stored after since. One with an id has no token,
// and is known by its bytes.
func (s *Stream) withoutStored(ctx context.Context, since Cursor, events []stream.Record) ([]stream.Record, error) {
	topic, err := s.log.Describe(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	identity := func(record stream.Record) xxh3.Uint128 {
		return xxh3.Hash128Seed(record.Value, dedup.Place(record.Token))
	}
	missing := make(map[xxh3.Uint128]bool, len(events))
	for _, record := range events {
		missing[identity(record)] = true
	}
	for partition, bounds := range topic.Partitions {
		bounds.Start = since.offset(topic, partition)
		err := stream.Scan(ctx, s.log, s.topic, int32(partition), bounds, func(record stream.Record) error {
			delete(missing, identity(record))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(events, func(record stream.Record) bool { return !missing[identity(record)] }), nil
}

package erasure

import (
	"context"
	"slices"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/stream"
)

// lastRecords reaches past the markers that end a producer's transactions.
const lastRecords = 16

// lastArrival reads the log's own clock from the last records of a topic. It is zero if there are none.
func lastArrival(ctx context.Context, log stream.Log, name string) (unix.Millis, error) {
	topic, err := log.Describe(ctx, name)
	if err != nil {
		return 0, err
	}
	arrivals := make([]unix.Millis, len(topic.Partitions))
	err = parallel.Range(ctx, parallelReads, len(arrivals), func(ctx context.Context, partition int) error {
		span := topic.Partitions[partition]
		span.Start = max(span.Start, span.End-lastRecords)
		return stream.Scan(ctx, log, name, int32(partition), span, func(record stream.Record) error {
			arrivals[partition] = max(arrivals[partition], record.Arrival)
			return nil
		})
	})
	return slices.Max(arrivals), err
}

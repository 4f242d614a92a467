package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
)

// readTimeout is how long a partition may hold back records that it is known to have.
const readTimeout = 10 * time.Second

// Scan visits a partition's records from span.Start up to span.End. Their bytes are valid only during the visit.
func Scan(ctx context.Context, log Log, topic string, partition int32, span Bounds, visit func(Record) error) error {
	if span.Start >= span.End {
		return nil
	}
	reader, err := log.Open(ctx, topic, partition, span.Start)
	if err != nil {
		return err
	}
	defer reader.Close()
	for next := span.Start; next < span.End; {
		batch, err := reader.Next(ctx, readTimeout)
		if err != nil {
			return err
		}
		if batch.Next <= next && len(batch.Records) == 0 {
			return fmt.Errorf("%w: partition %d of %s gave no records for %v", ErrUnavailable, partition, topic, readTimeout)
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

// errFound ends a scan at its first record.
var errFound = errors.New("found")

// FirstArrival returns that of the first record within a span, or zero if it has none.
func FirstArrival(ctx context.Context, log Log, topic string, partition int32, span Bounds) (arrival unix.Millis, _ error) {
	err := Scan(ctx, log, topic, partition, span, func(record Record) error {
		arrival = record.Arrival
		return errFound
	})
	if errors.Is(err, errFound) {
		return arrival, nil
	}
	return 0, err
}

// Seek returns an offset within a span that is not after any record that arrived at a time or later, and not far before them.
func Seek(ctx context.Context, log Log, topic string, partition int32, span Bounds, arrival unix.Millis) (Offset, error) {
	const near = 20_000
	for span.End-span.Start > near {
		middle := span.Start + (span.End-span.Start)/2
		found, err := FirstArrival(ctx, log, topic, partition, Bounds{Start: middle, End: span.End})
		if err != nil {
			return 0, err
		}
		if found != 0 && found < arrival {
			span.Start = middle
		} else {
			span.End = middle
		}
	}
	return span.Start, nil
}

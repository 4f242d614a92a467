package stream

import (
	"context"
	"fmt"
	"time"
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

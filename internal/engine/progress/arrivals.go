package progress

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

// arrivals finds when the first records of partitions arrived, and remembers that. It is not safe for concurrent use.
type arrivals struct {
	log   stream.Log
	known map[topicPartition]unix.Millis
	// left is how much longer the log may be waited for.
	left time.Duration
}

type topicPartition struct {
	topicID string
	number  int
}

func newArrivals(log stream.Log) *arrivals {
	return &arrivals{log: log, known: map[topicPartition]unix.Millis{}, left: 2 * time.Second}
}

// of is zero for a partition without records. If the log does not answer in time, it is the earliest that the topic's retention allows.
func (a *arrivals) of(ctx context.Context, input workload.Input, topic stream.Description, partition int) unix.Millis {
	key, began := topicPartition{topic.ID, partition}, time.Now()
	if arrival := a.known[key]; arrival != 0 {
		return arrival
	}
	if a.left > 0 {
		ctx, cancel := context.WithTimeout(ctx, a.left)
		defer cancel()
		arrival, err := stream.FirstArrival(ctx, a.log, input.Topic, int32(partition), topic.Partitions[partition])
		if a.left -= time.Since(began); err == nil {
			a.known[key] = arrival
			return arrival
		}
		a.left = 0
	}
	return unix.MillisOf(began).Add(-input.Retention)
}

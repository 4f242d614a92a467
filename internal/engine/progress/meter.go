package progress

import (
	"context"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

const meterAge, meterTimeout = time.Second, 500 * time.Millisecond

// Meter gives queries their lag. It asks the log at most once a second and does not wait long,
// so queries do not depend on the log.
type Meter struct {
	log    stream.Log
	inputs []workload.Input

	mutex  sync.Mutex
	asked  time.Time
	topics []stream.Description // nil while the log does not answer
	// arrivals has the first of those partitions in topics that have been asked for, by the numbers of the input and the partition.
	arrivals map[[2]int]unix.Millis
}

// NewMeter returns a meter of a workload's inputs.
func NewMeter(log stream.Log, inputs []workload.Input) *Meter {
	return &Meter{log: log, inputs: workload.Sources(inputs...)}
}

// LagSeconds bounds how far behind the stream the data of a snapshot is.
func (m *Meter) LagSeconds(ctx context.Context, snapshot checkpoint.Snapshot) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), meterTimeout)
	defer cancel()
	if time.Since(m.asked) >= meterAge {
		m.topics, m.arrivals = m.describe(ctx), map[[2]int]unix.Millis{}
		defer func() { m.asked = time.Now() }()
	}
	var report Report
	for i, topic := range m.topics {
		report.addLag(snapshot, m.inputs[i], topic, func(partition int) unix.Millis {
			key := [2]int{i, partition}
			if _, known := m.arrivals[key]; !known {
				m.arrivals[key] = firstArrival(ctx, m.log, m.inputs[i], topic, partition)
			}
			return m.arrivals[key]
		})
	}
	if m.topics == nil {
		for _, c := range snapshot {
			report.LagSeconds = max(report.LagSeconds, age(c.Watermark))
		}
	}
	return report.LagSeconds
}

func (m *Meter) describe(ctx context.Context) (topics []stream.Description) {
	for _, input := range m.inputs {
		topic, err := input.Describe(ctx, m.log)
		if err != nil {
			return nil
		}
		topics = append(topics, topic)
	}
	return topics
}

package progress

import (
	"context"
	"sync"
	"time"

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
	first  *arrivals
}

// NewMeter returns a meter of a workload's inputs.
func NewMeter(log stream.Log, inputs []workload.Input) *Meter {
	return &Meter{log: log, inputs: workload.Sources(inputs...), first: newArrivals(log)}
}

// LagSeconds bounds how far behind the stream the data of a snapshot is.
func (m *Meter) LagSeconds(ctx context.Context, snapshot checkpoint.Snapshot) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	ctx = context.WithoutCancel(ctx)
	if time.Since(m.asked) >= meterAge {
		m.topics, m.first.left = m.describe(ctx), meterTimeout
		m.asked = time.Now()
	}
	var report Report
	for i, topic := range m.topics {
		report.addLag(ctx, snapshot, m.inputs[i], topic, m.first)
	}
	if m.topics == nil {
		for _, c := range snapshot {
			report.LagSeconds = max(report.LagSeconds, age(c.Watermark))
		}
	}
	return report.LagSeconds
}

func (m *Meter) describe(ctx context.Context) (topics []stream.Description) {
	ctx, cancel := context.WithTimeout(ctx, meterTimeout)
	defer cancel()
	for _, input := range m.inputs {
		topic, err := input.Describe(ctx, m.log)
		if err != nil {
			return nil
		}
		topics = append(topics, topic)
	}
	return topics
}

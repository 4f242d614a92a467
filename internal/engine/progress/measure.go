// Package progress compares a workload's checkpoints with its topics, to report lag and to wait for commits.
package progress

import (
	"context"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Report is how a workload stands.
type Report struct {
	// LagEvents have arrived and are not committed. None of them is older than LagSeconds.
	LagEvents  int64
	LagSeconds float64
	// Partitions is the most that any input has, and so how many workers can all be busy.
	Partitions int32

	Duplicates, Rejected, Lost int64
	LastLoss                   string
	Warnings                   []query.Warning
	// Stalled is a *integrity.Loss if a writer has met one.
	Stalled error
}

// Messages returns those of the Warnings.
func (r *Report) Messages() (messages []string) {
	for _, warning := range r.Warnings {
		messages = append(messages, warning.Message)
	}
	return messages
}

// Measure reads a workload's checkpoints and the bounds of its inputs.
func Measure(ctx context.Context, backend workload.Backend, inputs []workload.Input) (Report, error) {
	snapshot, err := checkpoint.Load(ctx, backend.Keyspace)
	if err != nil {
		return Report{}, err
	}
	report := Report{Stalled: integrity.Stalled(snapshot), Warnings: Warnings(snapshot, inputs)}
	for _, input := range workload.Sources(inputs...) {
		topic, err := input.Describe(ctx, backend.Log)
		if err != nil {
			return Report{}, err
		}
		report.addLag(snapshot, input, topic)
		report.Partitions = max(report.Partitions, int32(len(topic.Partitions)))
	}
	for _, c := range snapshot {
		report.Duplicates += c.Duplicates
		report.Rejected += c.Rejected
		report.Lost += c.Lost
		report.LastLoss = max(report.LastLoss, c.LastLoss)
	}
	return report, nil
}

func (r *Report) addLag(snapshot checkpoint.Snapshot, input workload.Input, topic stream.Description) {
	for partition := range topic.Partitions {
		c := snapshot[checkpoint.WriterOf(input.Name, int32(partition))]
		if events := behind(c, input, topic, partition); events > 0 {
			r.LagEvents += events
			r.LagSeconds = max(r.LagSeconds, age(c))
		}
	}
}

// behind counts the offsets of a partition that a checkpoint has yet to pass.
func behind(c checkpoint.Checkpoint, input workload.Input, topic stream.Description, partition int) int64 {
	bounds, at := topic.Partitions[partition], input.PositionIn(&c.Progress)
	if at.TopicID != topic.ID {
		return int64(bounds.End - bounds.Start)
	}
	return int64(max(bounds.End-max(at.Offset, bounds.Start), 0))
}

func age(c checkpoint.Checkpoint) float64 {
	if c.Watermark == 0 {
		return 0
	}
	return max(time.Since(c.Watermark.Time()).Round(time.Millisecond).Seconds(), 0)
}

// Meter gives queries their lag. It asks the log at most once a second and does not wait long,
// so queries do not depend on the log.
type Meter struct {
	log    stream.Metadata
	inputs []workload.Input

	mutex  sync.Mutex
	asked  time.Time
	topics []stream.Description // nil while the log does not answer
}

// NewMeter returns a meter of a workload's inputs.
func NewMeter(log stream.Metadata, inputs []workload.Input) *Meter {
	return &Meter{log: log, inputs: workload.Sources(inputs...)}
}

// LagSeconds bounds how far behind the stream the data of a snapshot is.
func (m *Meter) LagSeconds(ctx context.Context, snapshot checkpoint.Snapshot) float64 {
	var report Report
	topics := m.describe(ctx)
	for i, topic := range topics {
		report.addLag(snapshot, m.inputs[i], topic)
	}
	if topics == nil {
		for _, c := range snapshot {
			report.LagSeconds = max(report.LagSeconds, age(c))
		}
	}
	return report.LagSeconds
}

func (m *Meter) describe(ctx context.Context) []stream.Description {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if time.Since(m.asked) < time.Second {
		return m.topics
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
	defer cancel()
	m.topics = nil
	for _, input := range m.inputs {
		topic, err := input.Describe(ctx, m.log)
		if err != nil {
			m.topics = nil
			break
		}
		m.topics = append(m.topics, topic)
	}
	m.asked = time.Now()
	return m.topics
}

// Package progress compares a workload's checkpoints with its topics, to report lag and to wait for commits.
package progress

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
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
	first := newArrivals(backend.Log)
	for _, input := range workload.Sources(inputs...) {
		topic, err := input.Describe(ctx, backend.Log)
		if err != nil {
			return Report{}, err
		}
		report.addLag(ctx, snapshot, input, topic, first)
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

// addLag takes a writer that has committed nothing to be as far behind as its partition's first record.
func (r *Report) addLag(ctx context.Context, snapshot checkpoint.Snapshot, input workload.Input, topic stream.Description, first *arrivals) {
	for partition := range topic.Partitions {
		c := snapshot[checkpoint.WriterOf(input.Name, int32(partition))]
		if events := behind(c, input, topic, partition); events > 0 {
			since := c.Watermark
			if since == 0 {
				since = first.of(ctx, input, topic, partition)
			}
			r.LagEvents += events
			r.LagSeconds = max(r.LagSeconds, age(since))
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

func age(since unix.Millis) float64 {
	if since == 0 {
		return 0
	}
	return max(time.Since(since.Time()).Round(time.Millisecond).Seconds(), 0)
}

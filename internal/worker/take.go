package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

// take makes this worker a partition's writer, and restores everything as of the last commit.
func (w *worker) take(ctx context.Context, input workload.Input, claim stream.Claim) (*writer, error) {
	taken := &writer{worker: w, input: input, claim: claim, id: checkpoint.WriterOf(input.Name, claim.Partition)}
	var err error
	if taken.lease, err = checkpoint.Take(ctx, w.backend.Keyspace, taken.id, w.owner, w.now); err != nil {
		return nil, err
	}
	taken.progress, taken.through, taken.lastCommit = taken.lease.Progress, taken.lease.Through, w.now()
	if len(taken.progress.State) > 0 { // the processor may be waiting for time to pass
		taken.wake = w.now().Add(w.Definition.FlushInterval())
	}
	for _, step := range []func(context.Context) error{taken.restore, taken.settle, taken.seek} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	taken.reader, err = w.Log.Open(ctx, input.Topic, claim.Partition, taken.progress.Offset)
	return taken, err
}

func (w *writer) restore(ctx context.Context) (err error) {
	var window time.Duration
	if schema := w.input.Schema; schema != nil {
		w.decoder, window = schema.NewDecoder(), schema.DedupWindow()
	}
	if w.repeats, err = repeat.Restore(ctx, w.backend.Keyspace, w.id, w.lease.Checkpoint, window); err != nil {
		return err
	}
	w.processor, err = w.Workload.Restore(ctx, workload.Writer{
		Backend: w.backend, ID: w.id, Input: w.input.Name, Partition: w.claim.Partition, Checkpoint: w.lease.Checkpoint,
		Logger: w.Logger.With("writer", w.id),
	})
	return err
}

// settle finishes what the previous owner committed, and clears away what it did not.
func (w *writer) settle(ctx context.Context) error {
	var discards []store.Mutation
	for _, voided := range w.lease.Uncleared {
		discards = append(discards, w.discardOutbox(voided), w.repeats.Discard(voided, w.lease.Version))
	}
	if len(discards) > 0 {
		if w.progress.Drained {
			discards = append(discards, w.discardOutbox(w.progress.Outbox))
		}
		if err := w.backend.Keyspace.Write(ctx, discards...); err != nil {
			return err
		}
	}
	if !w.progress.Undrained() {
		return nil
	}
	emitted, err := w.readOutbox(ctx)
	if err != nil {
		return err
	}
	return w.drain(ctx, emitted)
}

// seek compares the position with the topic, and commits a new one if the old is not in it.
func (w *writer) seek(ctx context.Context) error {
	topic, err := w.Log.Describe(ctx, w.input.Topic)
	if err != nil {
		return err
	}
	if int(w.claim.Partition) >= len(topic.Partitions) {
		return fmt.Errorf("topic %s has no partition %d: %w", w.input.Topic, w.claim.Partition, stream.ErrMissing)
	}
	bounds, p := topic.Partitions[w.claim.Partition], &w.progress
	switch {
	case p.TopicID == "":
		p.Offset = bounds.Start
	case p.TopicID != topic.ID:
		w.lose(0, "the topic was recreated or replaced, so whatever the old one held past offset %d is lost", p.Offset)
		p.Offset = bounds.Start
	case p.Offset < bounds.Start:
		w.lose(bounds.Start-p.Offset, "offsets %d to %d left the topic unread; raise the stream's retention, or add workers", p.Offset, bounds.Start-1)
		p.Offset = bounds.Start
	case p.Offset > bounds.End:
		w.lose(0, "the partition was cut back from offset %d to %d; check the brokers for an unclean leader election", p.Offset, bounds.End)
		p.Offset = bounds.End
	default:
		return nil
	}
	p.TopicID = topic.ID
	return w.lease.Commit(ctx, *p)
}

func (w *writer) lose(events int64, format string, args ...any) {
	what := fmt.Sprintf("%s partition %d: %s", w.input.Topic, w.claim.Partition, fmt.Sprintf(format, args...))
	w.progress.Lost += events
	w.progress.LastLoss = w.now().UTC().Format(time.RFC3339) + " " + what
	w.metrics.lost.Add(float64(events))
	w.metrics.losses.Inc()
	w.Logger.Error("events were lost", "detail", what)
}

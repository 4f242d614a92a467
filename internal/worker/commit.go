package worker

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/telemetry"
	"github.com/widerow/widerow/internal/workload"
)

// confirmTimeout is how long a commit waits to hear that its writer has caught up.
const confirmTimeout = time.Second

// commit makes everything since the last commit count, in as many flushes as the processor needs.
func (w *writer) commit(ctx context.Context) error {
	for {
		idle := w.records == 0 && w.wake.IsZero() && !w.progress.Unfinished
		ctx, span := telemetry.Start(ctx, !w.untraced && !idle, trace.SpanKindInternal, "flush", w.Definition.String(),
			attribute.String("widerow.writer", string(w.id)), attribute.Int("widerow.records", w.records))
		if err := span.End(w.flush(ctx)); err != nil || !w.progress.Unfinished {
			return err
		}
	}
}

// confirm asks the log whether the writer has read the whole partition. What its reader last heard
// may be old: the process may have been paused since, or cut off from the log.
func (w *writer) confirm(ctx context.Context) bool {
	if !w.caughtUp {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	asked := w.now().UnixMilli()
	topic, err := w.Log.Describe(ctx, w.input.Topic)
	if err != nil || topic.ID != w.progress.TopicID || int(w.claim.Partition) >= len(topic.Partitions) {
		return false
	}
	if topic.Partitions[w.claim.Partition].End > w.progress.Offset {
		return false
	}
	w.through = max(w.through, asked)
	return true
}

// flush writes what the writer holds under the lease's version, and commits it.
func (w *writer) flush(ctx context.Context) error {
	began, caughtUp := time.Now(), w.confirm(ctx)
	flush := &workload.Flush{
		Version: w.lease.Version, Through: w.through, CaughtUp: caughtUp, Share: w.share(), State: w.progress.State, Emitted: w.rejects,
	}
	if err := telemetry.Step(ctx, "prepare", func(ctx context.Context) error { return w.processor.Flush(ctx, flush) }); err != nil {
		return err
	}
	if w.progress.Unfinished, w.wake = flush.Unfinished, flush.Wake; !flush.Unfinished {
		w.progress.Through = max(w.progress.Through, flush.Through)
	}
	w.markBacklog(flush.Emitted)
	own, seen, err := w.repeats.Flush(flush.Version)
	if err != nil {
		return err
	}
	w.progress.State, w.progress.Repeats = flush.State, seen
	if len(flush.Emitted) > 0 {
		own = append(own, w.fillOutbox(flush.Version, flush.Emitted))
		w.progress.Outbox, w.progress.Drained = flush.Version, false
	}
	if len(flush.Stages) == 0 {
		flush.Stages = append(flush.Stages, nil)
	}
	flush.Stages[0] = slices.Concat(flush.Stages[0], own)
	for _, stage := range flush.Stages {
		if len(stage) == 0 {
			continue
		}
		if err := telemetry.Step(ctx, "write", func(ctx context.Context) error { return w.backend.Keyspace.Write(ctx, stage...) }); err != nil {
			return err
		}
	}
	if err := telemetry.Step(ctx, "commit", func(ctx context.Context) error { return w.lease.Commit(ctx, w.progress) }); err != nil {
		return err
	}
	if w.records > 0 {
		w.metrics.flushes.Observe(time.Since(began).Seconds())
	}
	w.committed()
	if len(flush.Emitted) == 0 {
		return nil
	}
	return telemetry.Step(ctx, "emit", func(ctx context.Context) error { return w.drain(ctx, flush.Emitted) })
}

// backlogKey marks the records of an internal topic that come from a backlog, so that their reader
// does not hold them for a flush interval of its own.
const backlogKey = "backlog"

func (w *writer) markBacklog(emitted []workload.Emitted) {
	if w.records == 0 || w.now().UnixMilli()-w.firstArrival < 2*w.Definition.FlushInterval().Milliseconds() {
		return
	}
	for i, e := range emitted {
		if slices.ContainsFunc(w.internal, func(t stream.Topic) bool { return t.Name == e.Topic }) {
			emitted[i].Key = []byte(backlogKey)
		}
	}
}

func (w *writer) committed() {
	w.claim.Report(w.progress.Offset)
	w.metrics.commits.Inc()
	w.metrics.records.Add(float64(w.records))
	w.metrics.repeats.Add(float64(w.skipped))
	w.metrics.rejects.Add(float64(len(w.rejects)))
	if forgotten := w.repeats.Forgotten(); forgotten > 0 {
		w.metrics.forgotten.Add(float64(forgotten))
		w.Logger.Warn("the oldest ids were forgotten early, so their repeats would count; shorten the stream's dedupWindow, or add partitions",
			"writer", w.id, "forgotten", forgotten, "limit", repeat.MaxIDs)
	}
	w.pending, w.lastCommit = pending{}, w.now()
}

// release commits what is held, and gives the writer up so that the next take voids nothing.
func (w *writer) release(ctx context.Context) error {
	if !w.deadline.IsZero() {
		if err := w.commit(ctx); err != nil {
			return err
		}
	}
	return w.lease.Release(ctx)
}

package worker

import (
	"context"
	"slices"

	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

// commit flushes everything since the last commit under the lease's version, and then makes it count.
func (w *writer) commit(ctx context.Context) error {
	flush := &workload.Flush{Version: w.lease.Version, CaughtUp: w.caughtUp, Share: w.share(), State: w.progress.State, Emitted: w.rejects}
	if err := w.processor.Flush(ctx, flush); err != nil {
		return err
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
		if err := w.backend.Keyspace.Write(ctx, stage...); err != nil {
			return err
		}
	}
	if err := w.lease.Commit(ctx, w.progress); err != nil {
		return err
	}
	w.committed()
	if len(flush.Emitted) == 0 {
		return nil
	}
	return w.drain(ctx, flush.Emitted)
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

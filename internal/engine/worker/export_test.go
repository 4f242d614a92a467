package worker

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/storage/stream"
)

// Actor is a worker that a test moves one step at a time. Like a worker, it drops a writer at any error.
type Actor struct {
	worker  *worker
	writers map[int32]*writer
}

// NewActor returns a worker that holds no writer, and flushes whenever one holds share bytes.
func NewActor(config Config, now func() time.Time, budget int) *Actor {
	w := newWorker(config)
	w.now, w.maxBudget, w.maxShare = now, budget, budget
	return &Actor{worker: w, writers: map[int32]*writer{}}
}

func (a *Actor) step(ctx context.Context, input int, partition int32, do func(*writer) error) (err error) {
	key := int32(input)<<16 | partition
	if a.writers[key] == nil {
		claim := stream.Claim{Partition: partition, Report: func(stream.Offset) {}}
		acquired, err := a.worker.acquire(ctx, a.worker.Workload.Describe().Inputs[input], claim)
		if err != nil {
			return err
		}
		a.writers[key] = acquired
	}
	if err = do(a.writers[key]); err != nil {
		a.writers[key].close()
		delete(a.writers, key)
	}
	return err
}

// Read takes a writer if need be, and applies a batch. It says whether the writer has caught up.
func (a *Actor) Read(ctx context.Context, input int, partition int32, wait time.Duration) (caughtUp bool, _ error) {
	err := a.step(ctx, input, partition, func(w *writer) error {
		err := w.poll(ctx, ctx, wait)
		caughtUp = err == nil && w.caughtUp && !slices.ContainsFunc(w.sources, func(s *source) bool {
			topic, err := w.Log.Describe(ctx, s.Topic)
			return err != nil || topic.Partitions[partition].End > s.at.Offset
		})
		return err
	})
	return caughtUp, err
}

// Commit flushes and commits a writer.
func (a *Actor) Commit(ctx context.Context, input int, partition int32) error {
	return a.step(ctx, input, partition, func(w *writer) error { return w.commit(ctx) })
}

// Release gives a writer up cleanly.
func (a *Actor) Release(ctx context.Context, input int, partition int32) (err error) {
	_ = a.step(ctx, input, partition, func(w *writer) error {
		err = w.release(ctx)
		return context.Canceled
	})
	return err
}

// Kill drops every writer without a word.
func (a *Actor) Kill() {
	for _, w := range a.writers {
		w.close()
	}
	clear(a.writers)
}

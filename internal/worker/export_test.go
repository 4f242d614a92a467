package worker

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/stream"
)

// Actor is a worker that a test moves one step at a time. Like a worker, it drops a writer at any error.
type Actor struct {
	worker  *worker
	writers map[int32]*writer
}

// NewActor returns a worker that holds no writer, and flushes whenever one holds share bytes.
func NewActor(config Config, now func() time.Time, share int) *Actor {
	w := newWorker(config)
	w.now, w.maxShare = now, share
	return &Actor{worker: w, writers: map[int32]*writer{}}
}

func (a *Actor) step(ctx context.Context, input int, partition int32, do func(*writer) error) (err error) {
	key := int32(input)<<16 | partition
	if a.writers[key] == nil {
		claim := stream.Claim{Partition: partition, Report: func(int64) {}}
		taken, err := a.worker.take(ctx, a.worker.Workload.Describe().Inputs[input], claim)
		if err != nil {
			return err
		}
		a.writers[key] = taken
	}
	if err = do(a.writers[key]); err != nil {
		a.writers[key].reader.Close()
		delete(a.writers, key)
	}
	return err
}

// Read takes a writer if need be, and applies a batch. It says whether the writer has caught up.
func (a *Actor) Read(ctx context.Context, input int, partition int32, wait time.Duration) (caughtUp bool, _ error) {
	err := a.step(ctx, input, partition, func(w *writer) error {
		batch, err := w.reader.Next(ctx, wait)
		if err == nil {
			err = w.consume(ctx, batch)
		}
		caughtUp = w.caughtUp && batch.End >= 0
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
		w.reader.Close()
	}
	clear(a.writers)
}

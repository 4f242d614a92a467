// Package worker runs a workload's writers: it takes input partitions, feeds their events to processors,
// and flushes and commits so that each event counts exactly once. docs/architecture.md explains the protocol.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// Versions are write timestamps, so a clock that is far off would bury later writes or lose its own.
	maxClockSkew = time.Minute

	// A worker's writers share heldBytes equally, and each flushes when it holds its share.
	heldBytes          = 128 << 20
	minShare, maxShare = 1 << 20, 32 << 20

	// stopTimeout is how long a writer has to commit once it is told to stop.
	stopTimeout = 20 * time.Second

	minBackoff, maxBackoff = 100 * time.Millisecond, 5 * time.Second
)

// Tables returns the tables that the commit protocol needs in every workload's keyspace.
func Tables() []*store.Table { return append(checkpoint.Tables(), repeat.Table, outbox) }

// Config is what a worker runs, and where.
type Config struct {
	Definition workload.Definition
	Workload   workload.Workload
	Store      store.Store
	Log        stream.Log
	Logger     *slog.Logger
	// Hurry is optional.
	Hurry *Hurry
}

// Hurry lets whoever waits for a commit in the same process ask for it early. Its zero value is ready.
type Hurry struct{ calls atomic.Int64 }

// Now makes each writer commit what it holds as soon as it has caught up.
func (h *Hurry) Now() { h.calls.Add(1) }

type worker struct {
	Config
	backend  workload.Backend
	internal []stream.Topic
	untraced bool
	owner    string
	now      func() time.Time
	metrics  metrics
	writers  atomic.Int64
	maxShare int
}

func newWorker(config Config) *worker {
	host, _ := os.Hostname() // only for people reading checkpoints
	config.Logger = cmp.Or(config.Logger, slog.Default()).With("workload", config.Definition.String())
	return &worker{
		Config:   config,
		backend:  config.Definition.Backend(config.Store, config.Log),
		internal: config.Workload.Describe().Topics,
		untraced: config.Workload.Describe().Untraced,
		owner:    host + "/" + rand.Text()[:8],
		now:      time.Now,
		metrics:  newMetrics(config.Definition),
		maxShare: maxShare,
	}
}

// Run works until ctx ends, and then commits and releases its writers. It rides out outages,
// and fails only if its clock is far from the store's.
func Run(ctx context.Context, config Config) error {
	w, inputs := newWorker(config), config.Workload.Describe().Inputs
	if len(inputs) == 0 {
		<-ctx.Done()
		return nil
	}
	var skew time.Duration
	w.retry(ctx, w.Logger, func() error {
		before := w.now()
		stored, err := w.Store.Now(ctx)
		if err == nil {
			skew = max(before.Sub(stored), stored.Sub(w.now()))
		}
		return err
	})
	if skew > maxClockSkew {
		return fmt.Errorf("this machine's clock is %v from the store's, and the limit is %v; synchronize them with NTP",
			skew.Round(time.Second), maxClockSkew)
	}
	var topics []string
	for _, input := range inputs {
		topics = append(topics, input.Topic)
	}
	slices.Sort(topics)
	w.retry(ctx, w.Logger, func() error {
		return w.Log.Consume(ctx, w.Definition.Group(), slices.Compact(slices.Clone(topics)), func(ctx context.Context, claim stream.Claim) {
			var group sync.WaitGroup
			for _, input := range inputs {
				if input.Topic == claim.Topic {
					group.Go(func() { w.hold(ctx, input, claim) })
				}
			}
			group.Wait()
		})
	})
	return nil
}

// hold runs one writer for as long as its partition is this worker's, taking it afresh after every failure.
func (w *worker) hold(ctx context.Context, input workload.Input, claim stream.Claim) {
	w.writers.Add(1)
	defer w.writers.Add(-1)
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, cancel) })()

	w.retry(ctx, w.Logger.With("writer", checkpoint.WriterOf(input.Name, claim.Partition)), func() error {
		taken, err := w.take(finishing, input, claim)
		if err != nil {
			return err
		}
		defer taken.reader.Close()
		return taken.run(ctx, finishing)
	})
}

// retry calls attempt until it succeeds or ctx ends.
func (w *worker) retry(ctx context.Context, logger *slog.Logger, attempt func() error) {
	for backoff := minBackoff; ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := attempt()
		if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return
		}
		if time.Since(began) > time.Minute {
			backoff = minBackoff
		}
		w.metrics.failures.Inc()
		logger.Warn("starting again from the last commit", "error", err, "after", backoff)
		select {
		case <-ctx.Done():
		case <-time.After(backoff):
		}
	}
}

func (w *worker) share() int {
	return min(max(heldBytes/int(max(w.writers.Load(), 1)), minShare), w.maxShare)
}

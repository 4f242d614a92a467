package attribution

import (
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// A flush stops settling at its writer's share of memory or at maxFlushBytes, whichever is less, or after maxFlushTime.
	maxFlushBytes = 8 << 20
	maxFlushTime  = 2 * time.Second
	// parallelConversions are read at once.
	parallelConversions = 8
	// emittedBytes is what a flush holds for each credit, beside its text.
	emittedBytes = 160
)

// settler queues one partition's conversions, and credits them when they are due.
type settler struct {
	*attribution
	writer  workload.Writer
	emitter *workload.Emitter
	metrics metrics

	state settlerState
	queue queue
	// received are the conversions since the last flush.
	received []*conversion
	held     int
}

// settlerState is committed with each flush.
type settlerState struct {
	Format int    `json:"format"`
	Queue  bounds `json:"queue"`
	Turn   turn   `json:"turn"`
	// WaitingFor names the workload that holds back conversions that are due.
	WaitingFor string `json:"waitingFor,omitempty"`
}

func stateOf(c checkpoint.Checkpoint) (settlerState, error) {
	state := settlerState{Format: format}
	err := store.DecodeJSON("state of a writer of conversions", c.State, &state, &state.Format)
	return state, err
}

func (a *attribution) newSettler(writer workload.Writer) (*settler, error) {
	state, err := stateOf(writer.Checkpoint)
	return &settler{
		attribution: a, writer: writer, emitter: a.output.NewEmitter(writer.Log), metrics: newMetrics(a.name),
		state: state, queue: queue{writer: writer, bounds: state.Queue},
	}, err
}

// due is when a conversion's delay is over, in Unix milliseconds.
func (a *attribution) due(c *conversion) int64 { return c.arrival + a.settleDelay.Milliseconds() }

// flush is a workload.Flush while a settler fills it.
type flush struct {
	*workload.Flush
	began time.Time
	// records has one for each key, which a repeat from beyond the dedup window shares with its original.
	records map[[16]byte][]store.Mutation
	bytes   int
}

func (s *settler) Flush(ctx context.Context, into *workload.Flush) (err error) {
	f := &flush{Flush: into, began: s.now(), records: map[[16]byte][]store.Mutation{}}
	mutations := s.queue.sweep(f.Version)
	if err := s.settleDue(ctx, f); err != nil {
		return err
	}
	if f.Wake.IsZero() && len(s.received) > 0 {
		f.Wake = time.UnixMilli(s.due(s.received[0]))
	}
	for _, c := range s.received {
		s.queue.push(c)
		s.record(f, c, nil)
		f.Through = min(f.Through, s.due(c)-1)
	}
	s.received, s.held = nil, 0
	for _, record := range f.records {
		mutations = append(mutations, record...)
	}
	f.Stages = [][]store.Mutation{append(mutations, s.queue.flush(f.Version)...)}
	s.state.Queue = s.queue.bounds
	f.State, err = json.Marshal(s.state)
	return err
}

// settleDue settles conversions from the front of the queue for as long as it can, and says when to go on.
func (s *settler) settleDue(ctx context.Context, f *flush) error {
	for s.state.WaitingFor = ""; ; {
		front, err := s.queue.front(ctx)
		if err != nil || len(front) == 0 {
			return err
		}
		due, now := s.due(front[0].conversion), s.now()
		var status progress.Status
		if f.Wake = time.UnixMilli(due); due <= now.UnixMilli() && !f.full(now) {
			if status, err = s.barrier.Check(ctx, s.writer.Store, s.writer.Log, due); err != nil {
				return err
			}
			if status.Through < due {
				f.Wake, s.state.WaitingFor = status.Retry, status.WaitingFor
				s.metrics.waits(status.WaitingFor).Inc()
			}
		}
		if status.Through < due {
			f.Through = min(f.Through, due-1) // for the workloads that wait for this one's credits
			return nil
		}
		if f.Wake, err = (time.Time{}), s.settle(ctx, f, front, status); err != nil {
			return err
		}
	}
}

func (f *flush) full(now time.Time) bool {
	return f.bytes >= min(f.Share, maxFlushBytes) || f.bytes > 0 && now.Sub(f.began) > maxFlushTime
}

// settle reads the paths of the first few conversions that the barrier has passed, and credits those that the flush has room for.
func (s *settler) settle(ctx context.Context, f *flush, front []queued, status progress.Status) error {
	var paths [parallelConversions]path
	var took [parallelConversions]time.Duration
	var ready []*conversion
	group, reading := errgroup.WithContext(ctx)
	for i, c := range front[:min(len(front), parallelConversions)] {
		if s.due(c.conversion) > status.Through {
			break
		}
		ready = append(ready, c.conversion)
		group.Go(func() (err error) {
			began := time.Now()
			paths[i], err = s.pathOf(reading, s.writer.Backend, status.Checkpoints, c.conversion)
			took[i] = time.Since(began)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, c := range ready {
		if i > 0 && f.bytes >= min(f.Share, maxFlushBytes) {
			break
		}
		began := time.Now()
		if err := s.credit(ctx, f, c, paths[i]); err != nil {
			return err
		}
		s.queue.pop()
		s.metrics.seconds.Observe((took[i] + time.Since(began)).Seconds())
	}
	return nil
}

func (s *settler) credit(ctx context.Context, f *flush, c *conversion, p path) error {
	settled := &settlement{at: s.now().UnixMilli(), path: p, verdicts: s.models.judge(c, p.touches)}
	s.metrics.count(settled)
	s.record(f, c, settled)
	return credits(c, settled, func(id, credit []byte) error {
		f.bytes += len(credit) + emittedBytes
		return s.emitter.Emit(ctx, f.Flush, id, credit)
	})
}

package progress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
)

// A barrier that is not passed is checked again after an eighth of the time that it has taken, within these bounds.
const minRecheck, maxRecheck = 20 * time.Millisecond, 2 * time.Second

// Hop is one input of a workload that a Barrier waits for.
type Hop struct {
	// Workload names it for people, such as "session/pageviews".
	Workload, Keyspace string
	Input              workload.Input
	// Outputs are the topics that the workload emits to.
	Outputs []string
	// MaxEmitDelay is the longest that the workload keeps an event before it emits what that causes.
	MaxEmitDelay time.Duration
}

// Barrier tells up to what moment some workloads have committed all that had arrived, and all that this caused
// them to emit to each other. It never blocks on them, and is safe for concurrent use.
//
// It works in rounds. In each, a hop notes the end of its topic once the hops that feed it are done,
// and is done when its writers have committed that far and produced their outboxes. A hop that holds events must
// also have acted on the passing of time: up to the moment, or, where another hop may have fed it late, for as long
// as it holds them from when that one was done.
type Barrier struct {
	hops []Hop

	mutex  sync.Mutex
	status Status
	round  *round
}

// Status is how a Barrier stands.
type Status struct {
	// Watermark is the latest moment that it is known to have passed.
	Watermark unix.Millis
	// Checkpoints are those of the last hop's workload, from when it had passed that moment.
	Checkpoints checkpoint.Snapshot
	// WaitingFor names a workload that holds it back, and Retry is when it is worth asking again.
	WaitingFor string
	Retry      time.Time
}

type round struct {
	began time.Time
	// moment is what was asked for. Watermark is what the round will have shown, which is no earlier.
	moment, watermark unix.Millis
	goals             []goal
}

// goal is what a round waits for at one hop.
type goal struct {
	topic stream.Description
	// open lists the partitions that have yet to reach the topic's bounds.
	open     []int
	snapshot checkpoint.Snapshot
	started  bool
	// released is when the hop has let go of all that other hops fed it. It is zero if none feeds it.
	released unix.Millis
}

func (g goal) done() bool { return g.started && len(g.open) == 0 }

// NewBarrier takes one or more hops, in an order where each comes after those that feed it.
func NewBarrier(hops []Hop) *Barrier {
	b := &Barrier{}
	for _, hop := range hops {
		for _, source := range workload.Sources(hop.Input) {
			hop.Input = source
			if source.Forwarded() {
				feeder := &b.hops[len(b.hops)-1]
				feeder.Outputs = append(slices.Clip(feeder.Outputs), source.Topic)
			}
			b.hops = append(b.hops, hop)
		}
	}
	return b
}

// Check moves the barrier towards a moment that is not after now.
func (b *Barrier) Check(ctx context.Context, view workload.View, moment unix.Millis) (Status, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	now := time.Now()
	for b.status.Watermark < moment && !now.Before(b.status.Retry) {
		if b.round == nil {
			b.round = &round{began: now, moment: moment, watermark: unix.MillisOf(now), goals: make([]goal, len(b.hops))}
		}
		waitingFor, err := b.advance(ctx, view)
		if err != nil {
			return b.status, err
		}
		if waitingFor == "" {
			b.status, b.round = Status{Watermark: b.round.watermark, Checkpoints: b.round.goals[len(b.hops)-1].snapshot}, nil
			continue
		}
		b.status.WaitingFor, b.status.Retry = waitingFor, now.Add(min(max(now.Sub(b.round.began)/8, minRecheck), maxRecheck))
	}
	return b.status, nil
}

// advance checks each hop that can move, and names the first that is not done.
func (b *Barrier) advance(ctx context.Context, view workload.View) (waitingFor string, _ error) {
	for i, hop := range b.hops {
		g := &b.round.goals[i]
		fed, feeding := b.feeders(i)
		if g.done() || feeding {
			continue
		}
		if fed && !g.started && !hop.Input.Forwarded() { // a forwarded event keeps its arrival
			g.released = unix.MillisOf(time.Now().Add(hop.MaxEmitDelay))
		}
		err := b.round.check(ctx, view.Related(hop.Keyspace), view.Topics, hop, g)
		// A workload that is declared and not yet provisioned is behind like any other.
		if err != nil && !errors.Is(err, store.ErrMissing) && !errors.Is(err, stream.ErrMissing) {
			if g.done() { // an empty topic has nothing to wait for, but the round still needs the checkpoints
				*g = goal{}
			}
			return "", fmt.Errorf("checking how far %s has come: %w", hop.Workload, err)
		}
		if !g.done() && waitingFor == "" {
			waitingFor = hop.Workload
		}
	}
	return waitingFor, nil
}

// feeders says whether any hop emits to the topic of a later one, and whether one of those is not done.
func (b *Barrier) feeders(later int) (fed, feeding bool) {
	for i, hop := range b.hops[:later] {
		if slices.Contains(hop.Outputs, b.hops[later].Input.Topic) {
			fed, feeding = true, feeding || !b.round.goals[i].done()
		}
	}
	return fed, feeding
}

func (r *round) check(ctx context.Context, keyspace store.Reader, log stream.Metadata, hop Hop, g *goal) (err error) {
	if !g.started {
		if g.topic, err = hop.Input.Describe(ctx, log); err != nil {
			return err
		}
		for partition, bounds := range g.topic.Partitions {
			if bounds.End > 0 {
				g.open = append(g.open, partition)
			}
		}
		g.started = true
	}
	snapshot, err := checkpoint.Load(ctx, keyspace)
	if err != nil {
		return err
	}
	g.snapshot = snapshot
	g.open = slices.DeleteFunc(g.open, func(partition int) bool {
		c := snapshot[checkpoint.WriterOf(hop.Input.Name, int32(partition))]
		if behind(c, hop.Input, g.topic, partition) > 0 || !c.Complete() || hop.MaxEmitDelay > 0 && c.Watermark < max(r.moment, g.released) {
			return false
		}
		if hop.MaxEmitDelay > 0 {
			r.watermark = min(r.watermark, c.Watermark)
		}
		return true
	})
	// The bounds of a topic that has been recreated would never be reached.
	for _, partition := range g.open {
		c := snapshot[checkpoint.WriterOf(hop.Input.Name, int32(partition))]
		if id := hop.Input.PositionIn(&c.Progress).TopicID; id != "" && id != g.topic.ID {
			*g = goal{}
			break
		}
	}
	return nil
}

package controllers

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
)

const pollInterval = 2 * time.Second

// poller has a workload reconciled as soon as its restatement moves, since people wait for that. It costs an idle workload
// one row's read in each pollInterval. All else that makes a restatement due is left to the next resync.
type poller struct {
	lifetime context.Context
	// linger is how long a workload is polled after its last reconcile, which is how a deleted one is forgotten.
	linger time.Duration

	mutex sync.Mutex
	// queues are by the kinds' short names.
	queues map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]
	polled map[workloadKey]polled
}

type workloadKey struct {
	kind string
	types.NamespacedName
}

func keyOf(d workload.Definition) workloadKey {
	return workloadKey{d.Kind, types.NamespacedName{Namespace: d.Namespace, Name: d.Name}}
}

type polled struct {
	target  restate.Target
	session *session
	until   time.Time
}

// phase is the part of a restatement's state on which a reconcile acts or reports.
type phase struct {
	requested, ended unix.Millis
	leased, retries  bool
	percent, ranges  int
}

func phaseOf(s restate.State) phase {
	return phase{
		requested: s.Requested, ended: s.Ended, leased: s.Leased(), percent: s.Lease.Percent, ranges: len(s.Dirty),
		retries: s.Failures > 0 && unix.MillisOf(time.Now()) >= s.Ended+s.Rest,
	}
}

func newPoller(lifetime context.Context, linger time.Duration) *poller {
	return &poller{
		lifetime: lifetime, linger: linger,
		queues: map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]{}, polled: map[workloadKey]polled{},
	}
}

// source connects the poller to a kind's controller.
func (p *poller) source(kind string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.queues[kind] = queue
		return nil
	})
}

// poll begins or goes on with a workload.
func (p *poller) poll(target restate.Target, c *session) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	key := keyOf(target.Definition)
	if _, running := p.polled[key]; !running {
		go p.run(key)
	}
	p.polled[key] = polled{target, c, time.Now().Add(p.linger)}
}

func (p *poller) run(key workloadKey) {
	var last phase
	for {
		select {
		case <-p.lifetime.Done():
			return
		case <-time.After(wait.Jitter(pollInterval, 0.1)):
		}
		current, wanted := p.current(key)
		if !wanted {
			return
		}
		state, err := current.load(p.lifetime)
		if err != nil { // reconciles report an outage
			continue
		}
		next := phaseOf(state)
		if next != last {
			p.wake(key, 0)
		}
		if next.ended != last.ended {
			p.wakeReaders(current.target)
		}
		last = next
	}
}

func (p *poller) current(key workloadKey) (_ polled, wanted bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if time.Now().After(p.polled[key].until) {
		delete(p.polled, key)
	}
	current, wanted := p.polled[key]
	return current, wanted
}

func (p polled) load(ctx context.Context) (restate.State, error) {
	if err := p.session.cassandra.err(); err != nil {
		return restate.State{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return restate.Load(ctx, p.target.Backend.Keyspace)
}

// wake has a workload reconciled after a delay, or sooner.
func (p *poller) wake(key workloadKey, delay time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.queues[key.kind].AddAfter(reconcile.Request{NamespacedName: key.NamespacedName}, delay)
}

// wakeReaders lets all that read what a job may have replaced start side by side.
func (p *poller) wakeReaders(emitter restate.Target) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	emitted := func(input workload.Input) bool { return slices.Contains(emitter.Description.Outputs, input.Topic) }
	for key, reader := range p.polled {
		if slices.ContainsFunc(reader.target.Description.Inputs, emitted) {
			p.queues[key.kind].Add(reconcile.Request{NamespacedName: key.NamespacedName})
		}
	}
}

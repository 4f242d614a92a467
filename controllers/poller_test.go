package controllers

import (
	"testing"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

// The operator's other tests resync so often that they would pass without the poller.
func TestPollerWakesOnlyTheWorkloadThatIsAskedFor(t *testing.T) {
	const cube = "---\nkind: CubeDefinition\nspec: {input: {streamRef: {name: events}}, metrics: [{name: events, type: count}]}\n"
	s, log := rig.Embedded(t)
	r := rig.New(t, s, log)
	rig.Must(t, r.Provision("kind: EventStream\nmetadata: {name: events}\n"+cube+"metadata: {name: asked}\n"+cube+"metadata: {name: idle}\n"))
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	p, healthy := newPoller(t.Context(), 2*pollInterval), &session{}
	healthy.cassandra.last.Store(new(error))
	rig.Must(t, p.source("cube").Start(t.Context(), queue))
	for i, definition := range r.Catalog.Workloads {
		built, _ := r.Build(i)
		target := restate.NewTarget(workloads.Kinds(), definition, built, s, log)
		if definition.Name == "asked" {
			rig.Must(t, target.Request(t.Context(), calendar.AllTime))
		}
		p.poll(target, healthy)
	}
	r.Eventually("workloads that are no longer reconciled are forgotten", func() bool {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		return len(p.polled) == 0
	})
	if queue.Len() != 1 {
		t.Fatalf("%d workloads were woken", queue.Len())
	}
	if woken, _ := queue.Get(); woken.Name != "asked" {
		t.Errorf("%s was woken", woken)
	}
}

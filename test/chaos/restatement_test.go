//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

// restateWhenDue does the operator's part: it starts a job whenever one is due and none runs, from the definition of that moment.
func (p *platform) restateWhenDue(first workload.Definition) *replica {
	r := &replica{name: first.String() + "-restate", command: []string{"job", restate.JobName, "--definition", p.path(first.Keyspace())}}
	due := func(ctx context.Context) bool {
		all := p.catalog.Load().Workloads
		definition := all[slices.IndexFunc(all, func(d workload.Definition) bool { return d.String() == first.String() })]
		built, err := workloads.Kinds().Build(definition)
		if err != nil {
			p.t.Error(err)
			return false
		}
		status, err := restate.NewTarget(workloads.Kinds(), definition, built, p.Store, p.Log).Survey(ctx)
		return err == nil && status.Due
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			if due(ctx) {
				p.launch(p.t, r)
				r.watch(ctx, p.t)
			}
		}
	})
	p.t.Cleanup(func() { cancel(); running.Wait() })
	return r
}

// restating returns the jobs that run now.
func (p *platform) restating() (jobs []*process) {
	for _, r := range p.restaters {
		if job := r.current.Load(); job != nil && job.running() {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// settle waits as `widerow send --wait` does, which cuts short the rest between two restatements.
func (p *platform) settle(stream string) {
	eventually(p.t, func() error {
		got, err := callWith(patientClient, http.MethodPost, "/v1/streams/"+stream+"/settle", nil)
		if err == nil && got.status != http.StatusOK {
			return fmt.Errorf("waiting for stream/%s: %d %s", stream, got.status, got.body)
		}
		return err
	})
}

// rebuild leaves out the assembler, whose rebuild would close its sessions. See closingFaults.
func (n nemesis) rebuild() {
	names := []string{"cube/audience", "cube/revenue", "series/traffic", "attribution/ads"}
	got, err := call(http.MethodPost, "/v1/rebuilds/"+names[n.random.IntN(len(names))], nil)
	if *n.missed = err != nil || got.status != http.StatusNoContent; err == nil && *n.missed && got.status != http.StatusServiceUnavailable {
		n.t.Errorf("a rebuild answered %d %s", got.status, got.body)
	}
}

func (n nemesis) killRestatement() {
	if len(n.restating()) == 0 {
		n.rebuild()
	}
	for began := time.Now(); len(n.restating()) == 0 && time.Since(began) < 3*time.Second; {
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(n.between(0, 1500*time.Millisecond))
	jobs := n.restating()
	if *n.missed = len(jobs) == 0; !*n.missed {
		jobs[n.random.IntN(len(jobs))].end(syscall.SIGKILL)
	}
}

// changeRule only ever adds to a page view's engaged time, so that answers on the way stay at most the oracle's.
func (n nemesis) changeRule() {
	n.load.noting.Lock()
	n.load.sent.idleAfter += 2 * time.Second
	idleAfter := n.load.sent.idleAfter
	n.load.noting.Unlock()
	for _, w := range n.manifests.Workloads {
		if assembler, is := w.(*v1alpha1.SessionAssembler); is {
			fields := assembler.Spec.Fields
			fields[slices.IndexFunc(fields, func(f v1alpha1.SessionField) bool { return f.Name == "engagedSeconds" })].IdleAfter = v1alpha1.Duration(idleAfter.String())
		}
	}
	n.provision()
	n.roll("session/", "attribution/", "api")
}

// replacePurchases doubles the revenue of one site's purchases so far, but for the times for which more will come.
func (n nemesis) replacePurchases() {
	const path, site = "/v1/streams/purchases", "news"
	var cursor string
	eventually(n.t, func() error {
		described, err := fetch[struct{ Cursor string }](n.t, path)
		cursor = described.Cursor
		return err
	})
	n.load.sending.Lock()
	until := n.load.traffic.now.Add(-purchaseDelay)
	n.load.noting.Lock()
	var corrected []purchase
	all := slices.Clone(n.load.sent.purchases)
	for i := range all {
		if all[i].Site == site && all[i].Timestamp.Before(until) {
			all[i].Revenue *= 2
			corrected = append(corrected, all[i])
		}
	}
	n.load.sent.purchases = all
	n.load.noting.Unlock()
	n.load.sending.Unlock()
	if *n.missed = len(corrected) == 0; *n.missed {
		return
	}
	batch := url.Values{"batch": {fmt.Sprint(until.Unix())}, "tenant": {site}, "interval": {until.AddDate(0, 0, -5).Format(time.RFC3339) + "/" + until.Format(time.RFC3339)}}
	write(n.load, http.MethodPost, path+"/events?"+batch.Encode(), corrected)
	batch.Set("since", cursor)
	write(n.load, http.MethodPost, path+"/replacements?"+batch.Encode(), struct{}{})
}

package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads"
)

const counter = `kind: EventStream
metadata: {name: events}
spec: {partitions: 1, useArrivalTime: true, idField: id, tenantField: site}
---
kind: CubeDefinition
metadata: {name: report}
spec:
  tenancy: Shared
  input: {streamRef: {name: events}}
  metrics: [{name: events, type: count}, {name: amount, type: sum}]
`

func counted(t *testing.T, r *rig.Rig) string {
	return rig.ParseAnswer(t, r.OK(http.MethodGet, "/v1/cubes/report/query?metrics=events", "")).String()
}

func configOf(r *rig.Rig, s store.Store, l stream.Log) worker.Config {
	built, _ := r.Build(0)
	return worker.Config{Kinds: workloads.Kinds(), Definition: r.Catalog.Workloads[0], Workload: built, Store: s, Log: l, Logger: slog.New(slog.DiscardHandler)}
}

func measure(t *testing.T, r *rig.Rig) progress.Report {
	built, backend := r.Build(0)
	report, err := progress.Measure(t.Context(), backend, built.Describe().Inputs)
	rig.Must(t, err)
	return report
}

func readAll(t *testing.T, actor *worker.Actor) {
	for caughtUp := false; !caughtUp; {
		var err error
		caughtUp, err = actor.Read(t.Context(), 0, 0, 100*time.Millisecond)
		rig.Must(t, err)
	}
}

func TestAKillBetweenTheWritesAndTheCommit(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l)
		rig.Must(t, r.Provision(counter))
		r.OK(http.MethodPost, "/v1/streams/events/events", strings.Repeat(`{"site":"a"}`+"\n", 10))
		staged := false
		killing := rig.Interceptor(func(call *rig.Call) error {
			if staged && call.Name == "Swap" {
				return errFault
			}
			staged = staged || len(call.Mutations) > 0 && call.Mutations[0].Table.Name == "staged"
			return call.Do()
		})
		doomed := worker.NewActor(configOf(r, killing.Store(s), l), time.Now, 1<<20)
		readAll(t, doomed)
		if err := doomed.Commit(t.Context(), 0, 0); err == nil || !staged || counted(t, r) != "0" || measure(t, r).LagEvents != 10 {
			t.Fatalf("the kill missed: error %v, staged %v, count %s", err, staged, counted(t, r))
		}
		r.Restart()
		r.Send("events")
		if got := counted(t, r); got != "10" || measure(t, r).LagEvents != 0 {
			t.Errorf("counted %s, with %+v", got, measure(t, r))
		}
	})
}

func TestCleanStopsAbortNothingAndACrashLoopOneRange(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l).Apply(counter)
	aborted := func() int {
		_, backend := r.Build(0)
		snapshot, err := checkpoint.Load(t.Context(), backend.Keyspace)
		rig.Must(t, err)
		return len(snapshot["events/0"].Aborted)
	}
	for range 3 {
		r.Send("events", `{"site":"a"}`)
		r.Restart()
	}
	if r.Stop(); aborted() != 0 {
		t.Errorf("clean stops left %d aborted ranges", aborted())
	}
	crashing := worker.NewActor(configOf(r, s, l), time.Now, 1<<20)
	for range 5 {
		readAll(t, crashing)
		crashing.Kill()
	}
	if aborted() != 1 {
		t.Errorf("a crash loop left %d aborted ranges", aborted())
	}
}

func TestIDsBelongToTenantsAndARejectedOneCanBeSentAgain(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l).Apply(counter)
	r.Send("events", `{"site":"a","id":1}`, `{"site":"a","id":"1"}`, `{"site":"b","id":1}`, `{"site":"a","id":2,"amount":"x"}`)
	r.Restart()
	r.Send("events", `{"site":"b","id":1}`, `{"site":"a","id":2,"amount":1}`, `{"site":"a"}`, `{"site":"a"}`)
	if got := counted(t, r); got != "5" || measure(t, r).Rejected != 1 {
		t.Errorf("counted %s, with %+v", got, measure(t, r))
	}
}

// trimmed is a log whose topics start later than they really do, as after their retention has passed.
type trimmed struct {
	stream.Log
	start int64
}

func (l trimmed) Describe(ctx context.Context, topic string) (stream.Description, error) {
	description, err := l.Log.Describe(ctx, topic)
	for i := range description.Partitions {
		description.Partitions[i].Start = stream.Offset(l.start)
	}
	return description, err
}

func TestEventsThatLeftTheTopicAreCountedAsLost(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l).Apply(counter)
	r.Send("events", `{"site":"a"}`)
	r.Stop()
	r.OK(http.MethodPost, "/v1/streams/events/events", strings.Repeat(`{"site":"a"}`+"\n", 9))
	late := worker.NewActor(configOf(r, s, trimmed{l, 7}), time.Now, 1<<20)
	readAll(t, late)
	rig.Must(t, late.Release(t.Context(), 0, 0))
	if got, report := counted(t, r), measure(t, r); got != "4" || report.Lost != 6 || !strings.Contains(report.LastLoss, "offsets 1 to 6") {
		t.Errorf("counted %s, with %+v", got, report)
	}
}

type fastClock struct{ store.Store }

func (s fastClock) Now(ctx context.Context) (time.Time, error) {
	now, err := s.Store.Now(ctx)
	return now.Add(time.Hour), err
}

func TestAWorkerWithAWrongClockRefusesToStart(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l)
	rig.Must(t, r.Provision(counter))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := worker.Run(ctx, configOf(r, fastClock{s}, l)); !strings.Contains(fmt.Sprint(err), "clock is 1h0m0s from the store's") {
		t.Error(err)
	}
}

func TestAnotherBodyUnderAUsedKeyCounts(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l).Apply(counter)
	url := r.Serve() + "/v1/streams/events/events?wait=true"
	for _, step := range [][2]string{{`{"site":"a","n":1}`, "1"}, {`{"site":"a","n":1}`, "1"}, {`{"site":"a","n":2}`, "2"}, {`{"site":"a","n":2}`, "2"}} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(step[0]))
		rig.Must(t, err)
		request.Header.Set("Idempotency-Key", "one")
		response, err := http.DefaultClient.Do(request)
		rig.Must(t, err)
		if rig.Must(t, response.Body.Close()); counted(t, r) != step[1] {
			t.Errorf("after %s, counted %s", step[0], counted(t, r))
		}
	}
}

func TestOverlappingExportsCountOnceAfterTheWindow(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l)
		rig.Must(t, r.Provision(strings.Replace(counter, "useArrivalTime: true", "dedupWindow: 1ms", 1)))
		for _, export := range []struct{ first, second int }{{0, 0}, {200, 0}, {450, 1}} {
			var lines []string
			for id := export.first; id < export.first+300; id++ {
				lines = append(lines, fmt.Sprintf(`{"site":"a","id":%d,"timestamp":%d}`, id, 1700000000+export.second))
			}
			r.OK(http.MethodPost, "/v1/streams/events/events", strings.Join(lines, "\n"))
			small := worker.NewActor(configOf(r, s, l), time.Now, 8<<10) // so that most ids are only in the store
			readAll(t, small)
			rig.Must(t, small.Release(t.Context(), 0, 0))
		}
		if got := counted(t, r); got != "800" || measure(t, r).Duplicates != 100 {
			t.Errorf("counted %s, with %+v", got, measure(t, r))
		}
	})
}

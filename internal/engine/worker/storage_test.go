package worker_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

var acceptable = regexp.MustCompile(`spec.acceptLoss to \\?"([^"\\]+)`)

// accepting returns manifests that accept the loss in a message.
func accepting(t *testing.T, manifests, message string) string {
	t.Helper()
	found := acceptable.FindStringSubmatch(message)
	if found == nil {
		t.Fatalf("nothing can be accepted in %s", message)
	}
	return manifests + fmt.Sprintf("  acceptLoss: %q\n", found[1])
}

// refusal waits until a path is refused for a cause.
func refusal(r *rig.Rig, path, cause string) (message string) {
	r.Eventually("queries are refused: "+cause, func() bool {
		status, answer := r.Do(http.MethodGet, path, "")
		message = answer
		return status == http.StatusServiceUnavailable && strings.Contains(answer, cause)
	})
	return message
}

// sendOnceResumed waits out the stall, which a wait for the commit would report.
func sendOnceResumed(t *testing.T, r *rig.Rig, events ...string) {
	r.Eventually("the workers go on", func() bool { return measure(t, r).Stalled == nil })
	r.Send("events", events...)
}

const cubeQuery = "/v1/cubes/report/query"

func TestACopiedTopicStallsUntilThatIsAccepted(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l).Apply(counter)
		r.Send("events", `{"site":"a"}`, `{"site":"a"}`)
		rig.Must(t, l.Drop(t.Context(), r.Catalog.Streams[0].Topic().Name))
		rig.Must(t, r.Provision(counter))
		r.OK(http.MethodPost, "/v1/streams/events/events", `{"site":"a"}`)
		message := refusal(r, cubeQuery, "recreated or replaced")
		if status, answer := r.Do(http.MethodPost, "/v1/streams/events/events?wait=true", ""); !strings.Contains(answer, "acceptLoss") {
			t.Errorf("a wait answers %d %s", status, answer)
		}

		sendOnceResumed(t, r.Apply(accepting(t, counter, message)), `{"site":"a"}`)
		if got, report := counted(t, r), measure(t, r); got != "4" || !strings.Contains(report.LastLoss, "recreated") {
			t.Errorf("counted %s, with %+v", got, report)
		}
	})
}

func TestALostTableStallsAndIsNotMadeAgain(t *testing.T) {
	driver := gocql.NewCluster(testbed.Cassandra(t))
	driver.Timeout = time.Minute
	session, err := driver.CreateSession()
	rig.Must(t, err)
	defer session.Close()
	testbed.Servers(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l).Apply(counter)
		r.Send("events", `{"site":"a"}`, `{"site":"a"}`)
		for _, statement := range []string{"DROP TABLE %s.checkpoints", "TRUNCATE %s.flushes", "DROP TABLE %s.layout"} {
			rig.Must(t, session.Query(fmt.Sprintf(statement, r.Catalog.Workloads[0].Keyspace())).Exec())
			table := statement[strings.Index(statement, ".")+1:]
			var loss error
			for range 2 {
				if loss = r.Provision(counter); !errors.As(loss, new(*integrity.Loss)) || !strings.Contains(loss.Error(), table) {
					t.Fatalf("after %s: %v", statement, loss)
				}
			}
			refusal(r, cubeQuery, table)
			if r.Apply(accepting(t, counter, loss.Error())).Send("events"); counted(t, r) != "2" {
				t.Errorf("after %s was accepted, counted %s", statement, counted(t, r))
			}
		}
	})
}

func TestAWorkerThatOutlivesItsWorkloadLeavesTheNextAlone(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l)
		rig.Must(t, r.Provision(counter))
		r.OK(http.MethodPost, "/v1/streams/events/events", `{"site":"a"} {"site":"b"} {"site":"b"}`)
		old := worker.NewActor(configOf(r, s, l), time.Now, 1<<20)
		readAll(t, old)
		rig.Must(t, s.Drop(t.Context(), r.Catalog.Workloads[0].Keyspace()))
		rig.Must(t, r.Provision(strings.Replace(counter, "{name: events}}", `{name: events}, filter: 'event.site == "a"'}`, 1)))
		for range 2 { // with the lease that it had, and for a new one
			if err := old.Commit(t.Context(), 0, 0); !errors.Is(err, integrity.ErrSuperseded) {
				t.Errorf("the old worker's commit gave %v", err)
			}
		}
		r.Restart()
		if r.Send("events"); counted(t, r) != "1" {
			t.Errorf("counted %s", counted(t, r))
		}
	})
}

type elsewhere struct {
	store.Store
	datacenter string
}

func (s elsewhere) Datacenter(context.Context) (string, error) { return s.datacenter, nil }

func TestAWorkerInAnotherDatacenterTakesNoLease(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, elsewhere{s, "east"}, l)
	rig.Must(t, r.Provision(counter))
	r.Store = elsewhere{s, "west"}
	_, refused := worker.NewActor(configOf(r, r.Store, l), time.Now, 1<<20).Read(t.Context(), 0, 0, 0)
	if loss := r.Provision(counter); loss == nil || refused == nil || !strings.Contains(refused.Error(), `localDatacenter to "east"`) {
		t.Fatalf("provisioning gave %v, and the worker %v", loss, refused)
	}
	rig.Must(t, r.Provision(accepting(t, counter, refused.Error())))
	readAll(t, worker.NewActor(configOf(r, r.Store, l), time.Now, 1<<20))
}

const twoStages = `kind: EventStream
metadata: {name: events}
spec: {partitions: 4, useArrivalTime: true}
---
kind: TimeSeriesStore
metadata: {name: report}
spec:
  input: {streamRef: {name: events}}
  dimensions: [{name: site}]
  metrics: [{name: events, type: count}]
  resolutions: [{step: 1h}]
`

const seriesQuery = "/v1/series/report/query"

func TestAnInternalRecordThatCannotBeReadCanBeSkipped(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l).Apply(twoStages)
		r.Send("events", `{"site":"a"}`)
		built, _ := r.Build(0)
		rig.Must(t, l.Append(t.Context(), built.Describe().Inputs[1].Topic, []stream.Record{{Partition: 1, Value: []byte("junk")}}))
		r.Apply(accepting(t, twoStages, refusal(r, seriesQuery, "cannot be read")))
		sendOnceResumed(t, r, `{"site":"a"}`, `{"site":"b"}`, `{"site":"c"}`)
		if got := rig.ParseAnswer(t, r.OK(http.MethodGet, seriesQuery, "")).String(); got != "4" || measure(t, r).Lost != 1 {
			t.Errorf("counted %s, with %+v", got, measure(t, r))
		}
	})
}

func TestAnOutboxIsProducedToATopicThatNowHasFewerPartitions(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		r := rig.New(t, s, l)
		rig.Must(t, r.Provision(twoStages))
		var records []stream.Record
		for site := range 20 {
			records = append(records, stream.Record{Value: fmt.Appendf(nil, `{"site":%d}`, site)})
		}
		rig.Must(t, l.Append(t.Context(), r.Catalog.Streams[0].Topic().Name, records))
		cutOff := rig.Interceptor(func(*rig.Call) error { return errFault })
		doomed := worker.NewActor(configOf(r, s, cutOff.Log(l)), time.Now, 1<<20)
		readAll(t, doomed)
		if err := doomed.Commit(t.Context(), 0, 0); !errors.Is(err, errFault) {
			t.Fatal(err)
		}
		built, _ := r.Build(0)
		internal := built.Describe().Inputs[1].Topic
		rig.Must(t, l.Drop(t.Context(), internal))
		rig.Must(t, l.Ensure(t.Context(), stream.Topic{Name: internal, Partitions: 1}))
		r.Restart()
		r.Send("events")
		if got := rig.ParseAnswer(t, r.OK(http.MethodGet, seriesQuery, "")).String(); got != "20" {
			t.Errorf("counted %s", got)
		}
	})
}

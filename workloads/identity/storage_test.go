package identity_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/identity"
	"github.com/widerow/widerow/workloads/identity/httpapi"
)

// stages runs a graph's processors by hand, so that a test chooses arrivals, versions and the clock.
// Every flush has a new processor, as after a restart.
type stages struct {
	fixture
	graph   workload.Workload
	backend workload.Backend
	version int64
}

func newStages(t *testing.T, graphSpec string, tuning identity.Tuning) *stages {
	s, l := rig.Embedded(t)
	st := &stages{fixture: fixture{rig.New(t, s, l), t}, version: time.Now().UnixMicro()}
	st.Adjust = tuning.Apply
	rig.Must(t, st.Provision(manifests("partitions: 1", graphSpec)))
	st.graph, st.backend = st.Build(0)
	return st
}

func (s *stages) next() int64 { s.version++; return s.version }

func (s *stages) flush(input string, version int64, apply func(workload.Processor)) []workload.Emitted {
	s.t.Helper()
	processor, err := s.graph.Restore(s.t.Context(), workload.Writer{View: s.backend.View(), Input: input})
	rig.Must(s.t, err)
	apply(processor)
	flush := &workload.Flush{Stages: workload.NewStages(s.backend.Keyspace.Write), Version: checkpoint.Version(version), Budget: 1 << 20}
	rig.Must(s.t, processor.Flush(s.t.Context(), flush))
	rig.Must(s.t, flush.EndStage(s.t.Context()))
	return flush.Emitted
}

func (s *stages) route(links ...link) []workload.Emitted {
	decoder := s.graph.Describe().Inputs[0].Schema.NewDecoder()
	return s.flush("events", 1, func(p workload.Processor) {
		for _, l := range links {
			ev, err := decoder.Decode([]byte(l.String()), unix.Millis(l.arrival))
			rig.Must(s.t, err)
			rig.Must(s.t, p.Apply(s.t.Context(), ev))
		}
	})
}

func (s *stages) own(version int64, records []workload.Emitted) []workload.Emitted {
	return s.flush("nodes", version, func(p workload.Processor) {
		for _, record := range records {
			rig.Must(s.t, p.Apply(s.t.Context(), &event.Event{Raw: record.Value}))
		}
	})
}

func (s *stages) get(path, query string) answer {
	mux, recorder := http.NewServeMux(), httptest.NewRecorder()
	for _, route := range httpapi.Routes(s.graph.(*identity.Graph), s.backend) {
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) { rig.Must(s.t, route.Serve(w, r, "", nil)) })
	}
	mux.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path+"?"+query, nil))
	return parse(s.t, recorder.Body.String())
}

// Events arrive over three retentions and are stored in any order, also by owners that were replaced long before.
func TestRetentionAndOverflowMatchTheOracle(t *testing.T) {
	t.Parallel()
	for seed := range 4 * *seeds {
		random, all, now := rand.New(rand.NewPCG(seed, 3)), everyone(), time.Now().Truncate(time.Hour)
		tuning := identity.Tuning{Kept: population, CompactionRows: 1 + random.IntN(4), Now: func() time.Time { return now }}
		spec, retention := sides+", maxDegree: 4, retention: 16h", 16*time.Hour
		switch seed % 3 {
		case 0:
			spec, retention, tuning.Kept = sides+", maxDegree: 4", 1000*time.Hour, 5
		case 1:
			tuning.Kept = 5
		}
		s, o := newStages(t, spec, tuning), oracle{maxDegree: map[string]int{"cookie": 4, "customer": 4}}
		var replaced []func()
		for range 40 {
			now = now.Add(time.Duration(random.IntN(150)) * time.Minute)
			var links []link
			for range random.IntN(8) {
				l := randomLink(random)
				l.arrival = now.Add(-time.Duration(random.IntN(20*60)) * time.Minute).UnixMilli()
				links = append(links, l)
			}
			records, aborted := s.route(links...), s.next()
			s.own(s.next(), records)
			if replaced = append(replaced, func() { s.own(aborted, records) }); random.IntN(3) == 0 {
				i := random.IntN(len(replaced))
				replaced[i]()
				replaced = slices.Delete(replaced, i, i+1)
			}
			o.links = slices.DeleteFunc(append(o.links, links...), func(l link) bool {
				return !time.UnixMilli(l.arrival).Truncate(time.Hour).Add(time.Hour + retention).After(now)
			})
			n := all[random.IntN(len(all))]
			if seed%3 != 1 {
				o.check(t, s.get, n, all[random.IntN(len(all))], tuning.Kept)
			} else if got := s.get(n.path(), ""); got.Hub != o.hub(n) || got.Truncated != (len(o.neighbors(n)) > tuning.Kept) {
				// A neighbour that an overflowing node dropped and met again has lost its earlier times there.
				t.Fatalf("seed %d: %v has %d neighbours, and the answer is %+v", seed, n, len(o.neighbors(n)), got)
			}
		}
	}
}

func TestAPartitionStaysBounded(t *testing.T) {
	t.Parallel()
	const flushes = 2000
	s := newStages(t, sides, identity.Tuning{Kept: 20, CompactionRows: 8})
	for i := range flushes {
		at, arrival := noon.Add(time.Duration(i)*time.Second), time.Now().UnixMilli()
		s.own(s.next(), s.route(link{"", "phone", "ann", at, arrival}, link{"", "kiosk", fmt.Sprint("user ", i), at, arrival}))
	}
	for _, n := range []id{cookie("phone"), customer("ann"), cookie("kiosk")} {
		if rows := s.stored("", n); len(rows) > 200 || len(strings.Join(rows, "")) > 5000 {
			t.Errorf("%v has %d rows and %d bytes after %d flushes", n, len(rows), len(strings.Join(rows, "")), flushes)
		}
	}
	wantAnswer(t, "the repeated edge", s.get("/cookie/phone", ""), answer{Neighbors: []neighbor{{customer("ann"), seen{noon, noon.Add((flushes - 1) * time.Second)}}}})
	if got := s.get("/cookie/kiosk", ""); len(got.Neighbors) != 20 || !got.Truncated || !got.Hub {
		t.Errorf("the hub: got %+v", got)
	}

	s.erase(cookie("kiosk"), "")
	wantAnswer(t, "the erased hub", s.get("/cookie/kiosk", ""), answer{})
	wantAnswer(t, "a neighbour that it had no room for", s.get(customer("user 999").path(), ""), answer{})
}

func TestDuplicatesAreMergedOnEitherSideOfAnErasure(t *testing.T) {
	s := newStages(t, sides, identity.Tuning{})
	before := time.Now().UnixMilli()
	s.erase(customer("ann"), "")
	after, later := time.Now().UnixMilli(), noon.Add(time.Hour)
	links := slices.Repeat([]link{{"", "phone", "ann", noon, before}, {"", "phone", "ann", later, after}}, 10_000)
	s.own(s.next(), s.route(links...))
	wantAnswer(t, "the edge", s.get("/cookie/phone", ""), answer{Neighbors: []neighbor{{customer("ann"), seen{later, later}}}})
}

func TestOneEntryOfAnEdgeJoinsNoOne(t *testing.T) {
	s := newStages(t, "left: {name: cookie, maxDegree: 1}, right: {name: customer}", identity.Tuning{CompactionRows: 1 << 40})
	arrival := time.Now().UnixMilli()
	s.own(s.next(), s.route(link{"", "shared", "ann", noon, arrival}))
	whole := s.backend.Keyspace
	s.backend.Keyspace = rig.Interceptor(func(call *rig.Call) error {
		call.Mutations = slices.DeleteFunc(call.Mutations, func(m store.Mutation) bool { return m.Partition[2].Text == "shared" })
		return call.Do()
	}).Keyspace(whole)
	records := s.route(link{"", "shared", "bob", noon, arrival})
	s.own(s.next(), records)
	s.wantCluster(customer("bob"), "bob")

	// The entry that was held up finds its node erased, and has the other one removed.
	s.backend.Keyspace = whole
	s.erase(cookie("shared"), "")
	s.own(s.next(), s.own(s.next(), records))
	if rows := s.stored("", customer("bob")); len(rows) > 0 {
		t.Errorf("the other end still holds %q", rows)
	}
}

func TestExpiredEdgesLeaveTheStore(t *testing.T) {
	t.Parallel()
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, sides+", retention: 1h")
		f.link(noon, "old", "ann")
		f.wantCluster(customer("ann"), "old ann")
		f.Apply(manifests("partitions: 2", sides+", retention: 2s"))
		f.link(noon, "brief", "bob")
		f.awaitGone("", cookie("brief"), customer("bob"))
		time.Sleep(2 * time.Second) // in case the event had expired before it was read
		f.wantCluster(customer("ann"), "ann")
	})
}

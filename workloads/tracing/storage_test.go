package tracing_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/data/layout"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/tracing"
)

// roots are the traces from one number up to another.
func roots(from, to int, tags ...string) (spans []span) {
	for n := from; n <= to; n++ {
		spans = append(spans, root(n, tags...))
	}
	return spans
}

func TestTheOneTaggedTraceIsFoundBehindAHundred(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := on(t, s, l).start("indexedTags: [indexed]")
		f.send(append(roots(2, 100), root(1, "indexed", "yes", "plain", "yes"))...)
		for _, key := range []string{"indexed", "plain"} {
			equal(t, key, f.search("serviceName=shop&spanName=get&limit=20&annotationQuery="+key+"%3Dyes"), []string{hex(1)})
		}
	})
}

func TestIndexedConditionsFetchOnlyWhatMatches(t *testing.T) {
	f := embedded(t)
	f.Adjust = tracing.Tuning{Candidates: 100}.Apply
	odd := root(1, "common", "yes", "plain", "yes")
	odd.Name, odd.Duration = "put", 5000
	f.start("indexedTags: [common]").send(append(roots(2, 3000, "common", "yes"), odd)...)
	for _, query := range []string{"spanName=put&annotationQuery=common%3Dyes", "serviceName=shop&minDuration=2000"} {
		var fetches atomic.Int64
		answer, err := f.ask(func(call *rig.Call) error {
			if call.Table.Name == "spans" {
				fetches.Add(1)
			}
			return call.Do()
		}, "/traces", always+"&"+query)
		rig.Must(t, err)
		equal(t, query, idsOf(decode[[][]span](t, answer)), []string{hex(1)})
		equal(t, "the traces fetched for "+query, fetches.Load(), 1)
	}
	if _, err := f.ask(nil, "/traces", always+"&annotationQuery=plain"); err == nil || !strings.Contains(err.Error(), "indexedTags") {
		t.Errorf("a search past the limit: %v", err)
	}
}

func TestOneTagOnEverySpanLeavesPartitionsBounded(t *testing.T) {
	const limit, count = 64 << 10, 20_000
	var mutex sync.Mutex
	f, sizes := embedded(t), map[string]int{}
	f.Adjust = tracing.Tuning{ShardBytes: limit}.Apply
	f.Faults = func(call *rig.Call) error {
		mutex.Lock()
		for _, m := range call.Mutations {
			for _, row := range m.Rows {
				sizes[fmt.Sprint(m.Table.Name, m.Partition)] += len(row.Value)
			}
		}
		mutex.Unlock()
		return call.Do()
	}
	f.start("indexedTags: [env]")
	for n := 1; n < count; n += 500 {
		f.send(roots(n, n+499, "env", "prod")...)
	}
	f.Stop()
	for partition, size := range sizes {
		if size > limit {
			t.Errorf("%q has %d bytes", partition, size)
		}
	}
	found := f.search("annotationQuery=env%3Dprod&limit=10000")
	equal(t, "the traces", []string{fmt.Sprint(len(found)), found[0], found[len(found)-1]}, []string{"10000", hex(count), hex(count - 9999)})
}

func TestARunawayTraceAndItsNamesAreCut(t *testing.T) {
	f := embedded(t)
	f.Adjust = tracing.Tuning{TraceSpans: 2500, Listed: 50}.Apply
	f.start("")
	for batch := range 4 {
		var spans []span
		for n := range 1000 {
			s := root(1, "padding", strings.Repeat("x", 500))
			s.ID, s.Name = hex(1+batch*1000+n), fmt.Sprint("item ", batch, n)
			spans = append(spans, s)
		}
		f.send(spans...)
		f.Restart()
	}
	spans := f.trace("1")
	equal(t, "the spans kept", len(spans), 2500)
	equal(t, "whether the first says so", spans[0].Tags["widerow.truncated"] != "", true)
	equal(t, "the names listed", len(decode[[]string](t, f.get("/spans?serviceName=shop"))), 50)
	equal(t, "a search for a name that is not listed", f.search("spanName=item+2+499"), []string{hex(1)})
}

func TestRetentionCountsFromArrival(t *testing.T) {
	f, call := embedded(t).start("retention: 1h"), root(1)
	call.Kind, call.Remote.Service = "CLIENT", "db"
	f.send(call)
	for later, kept := range map[time.Duration]bool{59 * time.Minute: true, 65 * time.Minute: false} {
		f.Adjust = tracing.Tuning{Now: func() time.Time { return time.Now().Add(later) }}.Apply
		for path, query := range map[string]string{"/traces": always, "/traceMany": "traceIds=1", "/dependencies": always} {
			answer, err := f.ask(nil, path, query)
			rig.Must(t, err)
			equal(t, fmt.Sprint(path, " after ", later), answer != "[]", kept)
		}
	}
}

func TestEverythingExpiresFromTheStore(t *testing.T) {
	f, ttls := embedded(t), sync.Map{}
	f.Faults = func(call *rig.Call) error {
		for _, m := range call.Mutations {
			ttls.Store(m.Table.Name, m.TTL)
		}
		return call.Do()
	}
	call := root(1)
	call.Remote.Service = "db"
	f.start("retention: 16h").send(call)
	for _, table := range []string{"spans", "terms", "links", "shards", "names"} {
		stored, _ := ttls.Load(table)
		if ttl, _ := stored.(time.Duration); ttl < 16*time.Hour-time.Minute || ttl > 17*time.Hour+time.Minute {
			t.Errorf("the TTL in %s is %v", table, ttl)
		}
	}
}

func TestTenantsSeeOnlyTheirOwn(t *testing.T) {
	f := embedded(t).start("tenancy: PerTenant, indexedTags: [who]")
	for _, tenant := range []string{"a", "b"} {
		s := root(1, "who", tenant)
		s.Local.Service, s.Remote.Service = "shop-"+tenant, "db-"+tenant
		f.post("&tenant="+tenant, encode([]span{s}))
	}
	for _, path := range []string{"/trace/1?", "/traceMany?traceIds=1,2", "/traces?" + always, "/services?", "/dependencies?" + always, "/autocompleteValues?key=who"} {
		answer := f.get(path + "&tenant=a")
		if !strings.Contains(answer, `a"`) || strings.Contains(answer, `b"`) {
			t.Errorf("%s: %s", path, answer)
		}
		if status, _ := f.Do(http.MethodGet, zipkin+path, ""); status != http.StatusBadRequest {
			t.Errorf("%s without a tenant: %d", path, status)
		}
	}
	equal(t, "the keys", f.get("/autocompleteKeys?tenant=a"), `["error","who"]`)
}

func TestBadParametersAreNamed(t *testing.T) {
	f := embedded(t).start("")
	for path, want := range map[string]string{
		"/trace/xyz": "hexadecimal", "/traceMany": "traceIds", "/spans": "serviceName", "/traces?limit=0": "limit", "/traces?service=a": "service",
		"/traces?minDuration=5ms": "microseconds", "/traces?minDuration=9&maxDuration=8": "maxDuration", "/dependencies?endTs=1709985600000000": "milliseconds",
	} {
		if status, answer := f.Do(http.MethodGet, zipkin+path, ""); status != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("%s: %d %s", path, status, answer)
		}
	}
}

func TestPartitionsAreFixed(t *testing.T) {
	f := embedded(t).start("")
	if _, misfit := errors.AsType[*layout.Misfit](f.Provision(manifest("partitions: 8"))); !misfit {
		t.Error("a trace could have come to two writers")
	}
}

func TestALateSpanIndexesOnlyItsOwnTerms(t *testing.T) {
	f, written := embedded(t), atomic.Int64{}
	f.Faults = func(call *rig.Call) error {
		written.Add(int64(len(call.Mutations)))
		return call.Do()
	}
	var spans []span
	for n := range 500 {
		spans = append(spans, root(1, "customer", fmt.Sprint(n)))
		spans[n].ID = hex(n + 1)
	}
	spans[499].Name, spans[499].Duration = "late", 9000
	f.start("indexedTags: [customer]").send(spans[:499]...)
	written.Store(0)
	if f.send(spans[499]); written.Load() > 20 {
		t.Errorf("one span wrote to %d partitions", written.Load())
	}
	equal(t, "a search for both the earlier and the late", f.search("annotationQuery=customer%3D7&spanName=late&minDuration=5000"), []string{hex(1)})
}

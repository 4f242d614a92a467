package cube_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/cube"
)

// meter counts what is read from some tables.
type meter struct {
	store.Keyspace
	tables       []string
	reads, bytes atomic.Int64
}

func (m *meter) Read(ctx context.Context, query store.Query, yield func(store.Row) error) error {
	if !slices.Contains(m.tables, query.Table.Name) {
		return m.Keyspace.Read(ctx, query, yield)
	}
	m.reads.Add(1)
	return m.Keyspace.Read(ctx, query, func(row store.Row) error {
		m.bytes.Add(int64(len(row.Value)))
		return yield(row)
	})
}

func metered(t *testing.T, r *rig.Rig, tenant, query string, tables ...string) (string, *meter) {
	t.Helper()
	built, backend := r.Build(0)
	m := &meter{Keyspace: backend.Keyspace, tables: tables}
	backend.Keyspace = m
	answer, err := rig.Ask(t, built.(*cube.Cube).Open(backend).Query, tenant, query)
	rig.Must(t, err)
	return answer.String(), m
}

func TestSmallBucketsShareTheirReads(t *testing.T) {
	t.Parallel()
	r := start(t, "partitions: 1", counting)
	const query = `{"grain":"hour","limit":10000}`
	for month := range 4 {
		var events []string
		for hour := month * 720; hour < (month+1)*720; hour++ {
			events = append(events, at(time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC).Format(time.RFC3339), ""))
		}
		r.Send("events", events...)
		before, _ := metered(t, r, "", query)
		rollUp(r)
		after, m := metered(t, r, "", query, "catalog", "hours")
		if after != before || strings.Count(after, `" 1`) != (month+1)*720 || m.reads.Load() > 4 {
			t.Errorf("%d months took %d reads, and gave %.100s where it was %.100s", month+1, m.reads.Load(), after, before)
		}
	}
}

// The month starts out small, so it must also leave its shared run.
func TestARankingReadsOnlyTheBlocksThatCanWin(t *testing.T) {
	t.Parallel()
	r := start(t, "partitions: 1", "\n  dimensions: [{name: page}]\n  metrics: [{name: v, type: sum}]")
	r.Send("events", on(`"page":"30000","v":5000`)...)
	rollUp(r)
	random, fields := rand.New(rand.NewPCG(1, 1)), []string{`"page":"20000","v":3000`}
	for page := range 50_000 {
		fields = append(fields, fmt.Sprintf(`"page":"%05d-","v":%d`, page, random.IntN(1000)))
	}
	r.Send("events", on(fields...)...)
	rollUp(r)
	_, all := metered(t, r, "", `{}`, "months")
	top, m := metered(t, r, "", `{"by":["page"],"order":["-v","page"],"limit":1}`, "months")
	if !strings.HasPrefix(top, `"30000" 5000`) || m.bytes.Load() > all.bytes.Load()*2/3 {
		t.Errorf("got %.100s from %d bytes of %d", top, m.bytes.Load(), all.bytes.Load())
	}
}

func TestATenantReadsLittleOfTheOthersFlushes(t *testing.T) {
	t.Parallel()
	r := start(t, "partitions: 1, tenantField: site", "\n  dimensions: [{name: page}]\n  metrics: [{name: v, type: sum}]")
	random, sums := rand.New(rand.NewPCG(1, 1)), make([][3]int, 1500)
	for range 3 {
		var fields []string
		for site := range sums {
			for page := range 1 + site%3 {
				v := random.IntN(1_000_000)
				sums[site][page], fields = sums[site][page]+v, append(fields, fmt.Sprintf(`"site":"s%d","page":%d,"v":%d`, site, page, v))
			}
		}
		r.Send("events", on(fields...)...)
	}
	stored := 0
	for _, row := range r.Rows("staged") {
		stored += len(row.Value)
	}
	for _, rolledUp := range []bool{false, true} {
		for site := 0; site < len(sums); site += 7 {
			var want []string
			for page := range 1 + site%3 {
				want = append(want, fmt.Sprintf(`"%d" %d`, page, sums[site][page]))
			}
			got, m := metered(t, r, fmt.Sprint("s", site), `{"by":["page"]}`, "staged")
			if got != strings.Join(want, "; ") || m.bytes.Load() > int64(stored/8) {
				t.Fatalf("site %d, rolled up %v: got %s from %d bytes of %d, want %v", site, rolledUp, got, m.bytes.Load(), stored, want)
			}
		}
		rollUp(r)
	}
}

func TestQueriesShareTheIndexesThatTheyRead(t *testing.T) {
	t.Parallel()
	r := start(t, "partitions: 1, tenantField: site", "\n  dimensions: [{name: page}]\n  metrics: [{name: v, type: sum}]")
	built, backend := r.Build(0)
	m := &meter{Keyspace: backend.Keyspace, tables: []string{"staged", "months"}}
	backend.Keyspace = m
	service := built.(*cube.Cube).Open(backend)
	var fields []string
	for site := range 5000 {
		fields = append(fields, fmt.Sprintf(`"site":"s%d","page":"p","v":%d`, site, site))
	}
	check := func(sent int) {
		t.Helper()
		var reads []int64
		for _, site := range []int{1, 999, 1} { // the cache may expire between two of them
			got, err := rig.Ask(t, service.Query, fmt.Sprint("s", site), `{"by":["page"]}`)
			rig.Must(t, err)
			if want := fmt.Sprint(`"p" `, sent*site); got.String() != want {
				t.Errorf("site %d has %s, want %s", site, got, want)
			}
			reads = append(reads, m.reads.Swap(0))
		}
		if slices.Min(reads[1:]) >= reads[0] {
			t.Errorf("after %d sendings, the queries took %v reads", sent, reads)
		}
	}
	r.Send("events", on(fields...)...)
	check(1)
	r.Send("events", on(fields...)...)
	check(2)
	rollUp(r)
	check(2)
}

// Each part is held at its first compare-and-set until all have come that far, so all but one find that the root has changed.
func TestPartsThatRaceEachKeepTheirWork(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		const parts = 4
		r := rig.New(t, s, l)
		r.Adjust = func(w workload.Workload) { cube.Shrink(w, time.Hour, 64<<20, 2<<10) }
		r.Apply(manifests("partitions: 4, keyField: k", "\n  dimensions: [{name: k}]"+counting))
		var fields []string
		for k := range 400 {
			fields = append(fields, fmt.Sprintf(`"k":%d`, k))
		}
		r.Send("events", append(on(fields...), at("2024-01-01T00:00:00Z", `"k":1`), at("2024-01-01T00:00:00Z", `"k":2`))...)
		const query = `{"by":["k"],"grain":"hour"}`
		before, staged := metered(t, r, "", query, "staged")

		var ready sync.WaitGroup
		var running errgroup.Group
		var meters []*meter
		ready.Add(parts)
		for i := range parts {
			built, backend := r.Build(0)
			arrive := sync.OnceFunc(ready.Done)
			m := &meter{tables: staged.tables, Keyspace: rig.Interceptor(func(call *rig.Call) error {
				if call.Name == "Swap" {
					arrive()
					ready.Wait()
				}
				return call.Do()
			}).Keyspace(backend.Keyspace)}
			meters = append(meters, m)
			running.Go(func() error { defer arrive(); return cube.RollUpPart(t.Context(), built, m, i, parts) })
		}
		rig.Must(t, running.Wait())
		var total int64
		for i, m := range meters {
			if total += m.bytes.Load(); m.bytes.Load() == 0 {
				t.Errorf("part %d read no flush", i)
			}
		}
		after, left := metered(t, r, "", query, "staged")
		if after != before || total != staged.bytes.Load() || left.reads.Load() > 0 {
			t.Errorf("the parts read %d bytes of %d and left %d, and the answer is the same: %v", total, staged.bytes.Load(), left.bytes.Load(), after == before)
		}
	})
}

package timeseries_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/timeseries"
)

func TestALongerRetentionReachesStoredPoints(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		var mutex sync.Mutex
		ttls := map[string]time.Duration{}
		r := rig.New(t, s, l)
		r.Faults = func(call *rig.Call) error {
			mutex.Lock()
			for _, m := range call.Mutations {
				for _, row := range m.Rows {
					if m.Table.Expires {
						ttls[fmt.Sprint(m.Table.Name, m.Partition, row.Clustering)] = m.TTL
					}
				}
			}
			mutex.Unlock()
			return call.Do()
		}
		kept := func(retention string) string {
			return manifests("partitions: 2", counting+"\n  workers: {flushInterval: 50ms}\n  resolutions: [{step: 1m, retention: "+retention+"}]")
		}
		var lines []string
		for a := range 600 {
			lines = append(lines, fmt.Sprintf(`{"timestamp":%d,"a":%d}`, time.Now().Add(-time.Hour).Unix(), a))
		}
		r.Apply(kept("1d")).Send("events", lines...)
		rebuild(t, r, "")
		r.Apply(kept("30d")).Send("events", lines[:100]...)
		r.Eventually("every row is kept for the new retention", func() bool {
			mutex.Lock()
			defer mutex.Unlock()
			return slices.Min(slices.Collect(maps.Values(ttls))) > 29*24*time.Hour
		})
		r.Stop()
		expect(t, r, "query", "700", "query?where.a=7", "2", "query?from=now-20d", "700; expired")
	})
}

func TestBothSidesOfARatioAreFromOneFlush(t *testing.T) {
	r := start(t, "\n  metrics: [{name: one, type: sum, field: v}, {name: other, type: count}, {name: ratio, type: ratio, numerator: one, denominator: other}]"+minutes)
	event := at("10:00:00", `"v":1`)
	r.Send("events", event)
	// Two flushes come between the reads of the two sides.
	var mutex sync.Mutex
	reads := 0
	built, backend := r.Build(0)
	backend.Keyspace = rig.Interceptor(func(call *rig.Call) error {
		if call.Name == "Read" && call.Table.Name == "points" {
			mutex.Lock()
			defer mutex.Unlock()
			if reads++; reads == 2 {
				r.Send("events", event)
				r.Send("events", event)
			}
		}
		return call.Do()
	}).Keyspace(backend.Keyspace)
	answer, err := rig.Ask(t, built.(*timeseries.Series).Open(backend).Query, "", `{"metrics":["ratio"]}`)
	if err != nil || answer.String() != "1" {
		t.Errorf("got %s, %v", answer, err)
	}
}

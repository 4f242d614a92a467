package dev

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

func TestMetricsShowAHeldRestatement(t *testing.T) {
	const manifests = `kind: EventStream
metadata: {name: events}
spec: {partitions: 1, useArrivalTime: true}
---
kind: CubeDefinition
metadata: {name: report}
spec: {input: {streamRef: {name: events}}, rebuild: Manual, metrics: [{name: events, type: count}%s]}
`
	s, log := rig.Embedded(t)
	r := rig.New(t, s, log)
	for _, c := range []struct{ added, want string }{{"", "[]"}, {", {name: total, type: sum}", "[widerow_workload_restatement cube/report Held 1]"}} {
		r.Apply(fmt.Sprintf(manifests, c.added))
		definition := r.Catalog.Workloads[0]
		built, err := workloads.Kinds().Build(definition)
		if err != nil {
			t.Fatal(err)
		}
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(restatements{restate.NewTarget(workloads.Kinds(), definition, built, r.Store, r.Log)})
		families, err := registry.Gather()
		var got []string
		for _, family := range families {
			metric := family.Metric[0]
			got = append(got, family.GetName(), metric.Label[0].GetValue(), metric.Label[2].GetValue(), fmt.Sprint(metric.Gauge.GetValue()))
		}
		if err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("got %q and %v, want %s", got, err, c.want)
		}
	}
}

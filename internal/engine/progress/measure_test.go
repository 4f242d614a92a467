package progress_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/testutil/rig"
)

func TestAWorkloadThatHasCommittedNothingLagsFromTheFirstArrival(t *testing.T) {
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l)
	rig.Must(t, r.Provision(`
kind: EventStream
metadata: {name: hits}
spec: {partitions: 3}
---
kind: CubeDefinition
metadata: {name: hits}
spec: {input: {streamRef: {name: hits}}, metrics: [{name: hits, type: count}]}`))
	before := time.Now()
	r.OK(http.MethodPost, "/v1/streams/hits/events", `{"timestamp":"2024-03-09T09:00:00Z"}`)
	const pause, rounding = 50 * time.Millisecond, 2 * time.Millisecond
	time.Sleep(pause + rounding)

	var answer struct{ LagSeconds float64 }
	rig.Must(t, json.Unmarshal([]byte(r.OK(http.MethodGet, "/v1/cubes/hits/query", "")), &answer))
	built, backend := r.Build(0)
	report, err := progress.Measure(t.Context(), backend, built.Describe().Inputs)
	rig.Must(t, err)
	for _, lag := range []float64{answer.LagSeconds, report.LagSeconds} {
		if most := time.Since(before) + rounding; lag < pause.Seconds() || lag > most.Seconds() {
			t.Errorf("the lag is %v s, and the event arrived %v to %v ago", lag, pause, most)
		}
	}
}

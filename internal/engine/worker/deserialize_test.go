package worker_test

import (
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

func TestAnUnknownSchemaIsWaitedForOneHourOutagesAside(t *testing.T) {
	t.Parallel()
	store, log := rig.Embedded(t)
	r := rig.New(t, store, log)
	rig.Must(t, r.Provision(`kind: EventStream
metadata: {name: orders}
spec: {partitions: 1, useArrivalTime: true}
---
kind: CubeDefinition
metadata: {name: sales}
spec: {input: {streamRef: {name: orders}}, metrics: [{name: orders, type: count}]}`))

	// Each request takes 40 minutes by the worker's clock. The first two fail, and the others find no schema.
	var requests atomic.Int64
	empty := srfake.New()
	defer empty.Close()
	empty.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := requests.Add(1) <= 2
		if down {
			w.WriteHeader(http.StatusBadGateway)
		}
		return down
	})
	schemas, err := registry.Open(registry.Config{URL: empty.URL()})
	rig.Must(t, err)
	defer schemas.Close()
	built, _ := r.Build(0)
	var logged strings.Builder
	config := worker.Config{
		Kinds: workloads.Kinds(), Definition: r.Catalog.Workloads[0], Workload: built, Store: store, Log: log, Registry: schemas, Logger: slog.New(slog.NewTextHandler(&logged, nil)),
	}
	actor := worker.NewActor(config, func() time.Time { return time.Now().Add(time.Duration(requests.Load()) * 40 * time.Minute) }, 1<<20)
	defer actor.Kill()

	rejectsAfterThreeMore := func() int {
		unknown := stream.Record{Value: []byte("\x00\x00\x00\x00\x07order")}
		rig.Must(t, log.Append(t.Context(), r.Catalog.Streams[0].Topic().Name, []stream.Record{unknown, unknown, unknown}))
		for caughtUp := false; !caughtUp; {
			caughtUp, err = actor.Read(t.Context(), 0, 0, time.Second)
			rig.Must(t, err)
		}
		rig.Must(t, actor.Commit(t.Context(), 0, 0))
		return strings.Count(r.OK(http.MethodGet, "/v1/streams/orders/rejects", ""), "no schema of id 7")
	}
	// The hour starts with the first answer, and is over by the third.
	if rejects := rejectsAfterThreeMore(); rejects != 3 || requests.Load() < 2+3 {
		t.Errorf("%d were rejected after %d requests", rejects, requests.Load())
	}
	logged.Reset()
	if rejects := rejectsAfterThreeMore(); rejects != 6 || strings.Contains(logged.String(), "waiting") {
		t.Errorf("%d were rejected, and the worker logged %q", rejects, &logged)
	}
}

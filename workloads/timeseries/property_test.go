package timeseries_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/timeseries"
)

var seeds = flag.Uint64("seeds", 8, "how many runs the randomized test makes on the embedded store")

// trial sends random events, in random batches and with restarts, to a random series and to a cube like it.
func trial(t *testing.T, s store.Store, l stream.Log, seed uint64, steps int) {
	random := rand.New(rand.NewPCG(seed, 3))
	groupings := [][]string{{"page"}, {"a", "b"}, {"b", "page", "a"}}[random.IntN(3):]
	var declared []string
	for i, dimensions := range groupings {
		declared = append(declared, fmt.Sprintf("{name: g%d, dimensions: [%s]}", i, strings.Join(dimensions, ", ")))
	}
	finest, perTenant := []time.Duration{time.Minute, 20 * time.Minute, time.Hour}[random.IntN(3)], random.IntN(3) > 0
	common := fmt.Sprintf("\n  tenancy: %s\n  groupings: [%s]%s", map[bool]string{true: "PerTenant", false: "Shared"}[perTenant], strings.Join(declared, ", "), rig.Aggregation)
	resolutions := fmt.Sprintf("  resolutions: [{step: %v, epochLength: %d}, {step: 3h, epochLength: %d}]", finest, []int{50, 100, 1000}[random.IntN(3)], 1+random.IntN(9))

	r := rig.New(t, s, l)
	indexBytes := []int{1000, 32 << 20}[random.IntN(2)]
	r.Adjust = func(w workload.Workload) { timeseries.BoundIndex(w, indexBytes) }
	r.Apply(manifests(fmt.Sprintf("partitions: %d, tenantField: site", 1+random.IntN(3)), common+resolutions) +
		"---\nkind: CubeDefinition\nmetadata: {name: report}\nspec:\n  input: {streamRef: {name: events}}" + common)

	start := []time.Time{time.Unix(1709996400, 0), time.Unix(-7200, 0)}[random.IntN(2)].UTC()
	within, padding := []time.Duration{10 * time.Minute, 5 * time.Hour, 30 * time.Hour}[random.IntN(3)], []int{0, 400}[random.IntN(2)]
	var events []rig.Event
	for range steps {
		var lines []string
		for range 1 + random.IntN(60) {
			e := rig.RandomEvent(random, start, within, 6, padding)
			events, lines = append(events, e), append(lines, e.JSON())
		}
		if r.Send("events", lines...); random.IntN(4) == 0 {
			r.Restart()
		}
		for range 6 {
			q := rig.RandomQuery(random, groupings[random.IntN(len(groupings))], []string{finest.String(), "1h", "2h", "6h", "24h"}, events)
			if perTenant {
				q.Site = rig.Sites[random.IntN(len(rig.Sites))]
			}
			compare(t, r, q, finest, events)
		}
	}
}

func compare(t *testing.T, r *rig.Rig, q rig.Query, finest time.Duration, events []rig.Event) {
	t.Helper()
	q.Bucket = func(grain string, t time.Time) time.Time {
		length, err := time.ParseDuration(grain)
		if err != nil {
			length = finest
		}
		return t.Truncate(length) // every length divides a day
	}
	post := func(path string) rig.Answer {
		return rig.ParseAnswer(t, r.OK(http.MethodPost, path+map[bool]string{true: "?tenant=" + q.Site}[q.Site != ""], q.JSON()))
	}
	answer := post("/v1/series/chart/query")
	rig.Must(t, q.Check(events, answer))
	if grain, shared := map[string]string{"1h": "hour", "24h": "day", "": ""}[q.Grain]; shared && (q.Grain != "" || q.From == nil) {
		q.Grain = grain
		if report := post("/v1/cubes/report/query"); report.String() != answer.String() {
			t.Fatalf("%s: the series has\n%s\nand the cube\n%s", q.JSON(), answer, report)
		}
		return
	}
	if q.Grain == "" && len(q.By) > 0 {
		q.Metrics, q.Order = nil, slices.DeleteFunc(q.Order, func(term string) bool { return !slices.Contains(q.By, strings.TrimPrefix(term, "-")) })
		rig.Must(t, q.Check(events, post("/v1/series/chart/slices")))
	}
}

func TestRandomSeriesMatchTheCubeAndTheOracle(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, l := rig.Embedded(t)
			trial(t, s, l, seed, 6)
		})
	}
}

func TestARandomSeriesMatchesOnEveryBackend(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) { trial(t, s, l, 100, 3) })
}

package session_test

import (
	"cmp"
	"encoding/json"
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
	"github.com/widerow/widerow/workloads/session"
)

var seeds = flag.Uint64("seeds", 6, "how many runs the randomized test makes on the embedded store")

const downstream = `---
kind: CubeDefinition
metadata: {name: report}
spec:
  input: {streamRef: {name: visits}}
  workers: {flushInterval: 20ms}
  metrics: [{name: sessions, type: count}, {name: fragments, type: sum}]
`

// randomPieces gives fragments on whole hours, so that gaps often equal a limit. Those of one key and hour
// differ only in whether they close, since nothing but their content orders them.
func randomPieces(random *rand.Rand) (pieces []piece) {
	for hour := range 60 {
		for key := range 8 {
			if random.IntN(8) > key {
				continue
			}
			p := piece{Site: []string{"a", `b"`}[key%2], View: fmt.Sprint("view\n", key/2), Timestamp: start.Add(time.Duration(hour) * time.Hour)}
			p.Type, p.Depth = []string{"", "", "idle"}[random.IntN(3)], random.IntN(7)-2
			p.Page = []string{"", "/", "/å", "/" + strings.Repeat("long", 40)}[random.IntN(4)]
			p.Ad.ID, p.Ad.Seconds = []string{"", "x", "y<"}[random.IntN(3)], random.IntN(4)
			for range []int{1, 1, 1, 1, 2, 5}[random.IntN(6)] {
				p.Message++
				pieces = append(pieces, p)
			}
			if random.IntN(12) == 0 {
				p.Type, p.Message = "leave", p.Message+1
				pieces = append(pieces, p)
			}
		}
	}
	for i := range pieces {
		pieces[i].Message = i
	}
	return pieces
}

// deliveries delays each fragment by up to some hours, and repeats some at any later time.
func deliveries(random *rand.Rand, pieces []piece, hours int) (lines []string) {
	type delivery struct {
		at   time.Time
		line string
	}
	var all []delivery
	for _, p := range pieces {
		line, _ := json.Marshal(p)
		at := p.Timestamp.Add(time.Duration(random.Int64N(int64(hours)*int64(time.Hour) + 1)))
		if all = append(all, delivery{at, string(line)}); random.IntN(6) == 0 {
			all = append(all, delivery{at.Add(time.Duration(1+random.IntN(30)) * time.Hour), string(line)})
		}
	}
	slices.SortStableFunc(all, func(a, b delivery) int { return a.at.Compare(b.at) })
	for _, d := range all {
		lines = append(lines, d.line)
	}
	return lines
}

// scatter produces as a client does that gives records no key.
func scatter(t *testing.T, r *rig.Rig, random *rand.Rand, lines []string) {
	topic := r.Catalog.Streams[0].Topic()
	var records []stream.Record
	for _, line := range lines {
		records = append(records, stream.Record{Partition: random.Int32N(topic.Partitions), Value: []byte(line)})
	}
	rig.Must(t, r.Log.Append(t.Context(), topic.Name, records))
}

// trial sends fragments out of order while workers come, go, are killed and meet faults. It returns the sessions' ids.
// Spec decides the fragments and the rules, and run all that must not matter.
func trial(t *testing.T, s store.Store, l stream.Log, spec, run uint64, batches int) (ids []string) {
	random := rand.New(rand.NewPCG(spec, 2))
	rules := rules{time.Duration(1+random.IntN(4)) * time.Hour, time.Duration(2+random.IntN(30)) * time.Hour, []int{1, 3, 9, 1000, 1000}[random.IntN(5)]}
	pieces := randomPieces(random)

	random = rand.New(rand.NewPCG(run, 3))
	disorder := random.IntN(8)
	// The half hour is for the watermark's running on with the clock.
	settings := fmt.Sprintf("%v\nallowedLateness: %dh30m%s", rules, disorder, everyType)
	spills, misplaces := run%3 == 1, run%4 >= 2
	streamSettings := fmt.Sprint("idField: message, tenantField: site, partitions: ", 1+random.IntN(3))
	f := newFleet(t, rig.New(t, s, l), manifests(streamSettings, settings)+downstream, run)
	f.faults.Store(4)
	if spills {
		f.Adjust = func(w workload.Workload) { session.Bound(w, 1000) }
	}
	f.add()
	lines := deliveries(random, pieces, disorder)
	for batch := range slices.Chunk(lines, len(lines)/batches) {
		if misplaces {
			scatter(t, f.Rig, random, batch)
		} else {
			f.OK(http.MethodPost, fmt.Sprint("/v1/streams/fragments/events?wait=", random.IntN(3) == 0), strings.Join(batch, "\n"))
		}
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		if random.IntN(3) == 0 {
			f.remove(random.IntN(len(f.workers)), random.IntN(3) > 0)
		}
		if len(f.workers) == 0 || random.IntN(4) == 0 {
			f.add()
		}
	}
	want := rules.sessionize(pieces)
	if tick(t, f.Rig, later); misplaces { // sessions then close once each writer has heard that the others have come as far
		f.Eventually("all sessions are emitted", func() bool { return len(emitted(t, f.Rig)) >= len(want) })
		tick(t, f.Rig, later)
	}

	var got []string
	for _, v := range emitted(t, f.Rig) {
		var s summary
		rig.Must(t, json.Unmarshal([]byte(v.json), &s))
		got, ids = append(got, s.String()), append(ids, v.ID)
	}
	slices.Sort(got)
	for i := range max(len(got), len(want)) {
		if got, want := append(got, "")[i], append(want, "")[i]; got != want {
			t.Fatalf("under\n%s\nthe assembler gave\n%s\nand the oracle\n%s", rules, cmp.Or(got, "no more"), cmp.Or(want, "no more"))
		}
	}
	report := rig.ParseAnswer(t, f.OK(http.MethodGet, "/v1/cubes/report/query", "")).String()
	if want := fmt.Sprint(len(want), len(pieces)); report != want {
		t.Fatalf("the cube has %s sessions and fragments, and should have %s", report, want)
	}
	slices.Sort(ids)
	return ids
}

func TestRandomRunsMatchABatchSessionizer(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s, l := rig.Embedded(t)
			if one, other := trial(t, s, l, seed, seed, 12), trial(t, s, l, seed, seed+102, 3); !slices.Equal(one, other) {
				t.Fatal("the sessions' ids differ from one run to another")
			}
		})
	}
}

func TestARandomRunMatchesOnEveryBackend(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		trial(t, s, l, 100, 100, 5)
		trial(t, s, l, 100, 106, 5)
	})
}

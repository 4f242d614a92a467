package session_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

func embedded(t *testing.T) *rig.Rig {
	t.Parallel()
	s, l := rig.Embedded(t)
	r := rig.New(t, s, l)
	r.Unrestated = true // these tests read what the live path emits
	return r
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func rejects(r *rig.Rig) string { return r.OK(http.MethodGet, "/v1/streams/fragments/rejects", "") }

func TestAFragmentOutOfOrderBridgesAGap(t *testing.T) {
	r := embedded(t).Apply(manifests("", "inactivityGap: 5s"))
	for _, second := range []int{10, 12, 20, 16} {
		r.Send("fragments", fragment("a", second))
	}
	r.Send("fragments", fragment("b", 10), fragment("b", 15), fragment("b", 21))
	expect(t, r, "[]")
	tick(t, r, later)
	expect(t, r, "[a 10-20 4 inactivityGap b 10-15 2 inactivityGap b 21-21 1 inactivityGap]")
}

func TestSessionsCloseBesideAPartitionThatNeverHasARecord(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 2", "inactivityGap: 1h"))
	r.Send("fragments", fragment("a", 0), fragment("a", 10_000))
	expect(t, r, "[a 0-0 1 inactivityGap]")
}

func TestAnIdlePartitionRunsOnWithTheClockAlsoAfterANewLease(t *testing.T) {
	r := embedded(t).Apply(manifests("", "inactivityGap: 1h\nallowedLateness: 0s"))
	r.Send("fragments", fragment("a", 0))
	r.Stop()
	expect(t, r, "[]")
	r.Apply(manifests("", "inactivityGap: 300ms\nallowedLateness: 0s"))
	eventually(t, "the session closes", func() bool { return len(emitted(t, r)) > 0 })
	expect(t, r, "[a 0-0 1 inactivityGap]")
}

// committed returns the first partition's checkpoint, and its watermark in seconds after start.
func committed(t *testing.T, r *rig.Rig) (checkpoint.Checkpoint, float64) {
	_, backend := r.Build(0)
	c, err := checkpoint.LoadOne(t.Context(), backend.Keyspace, checkpoint.WriterOf("fragments", 0))
	rig.Must(t, err)
	var state struct{ Watermark struct{ Time int64 } }
	rig.Must(t, json.Unmarshal(c.State, &state))
	return c, time.Unix(0, state.Watermark.Time).Sub(start).Seconds()
}

func TestABacklogThatWaitsIsNotLate(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", "inactivityGap: 1h\nallowedLateness: 0s"))
	r.Send("fragments", fragment("a", 0))
	r.Stop()
	_, watermark := committed(t, r)
	next := int(math.Ceil(watermark))
	r.OK(http.MethodPost, "/v1/streams/fragments/events", fragment("a", next)+fragment("a", next))
	time.Sleep(1100 * time.Millisecond)
	r.Restart()
	tick(t, r, later)
	expect(t, r, fmt.Sprintf("[a 0-%d 3 inactivityGap]", next))
}

func TestProgressRunsOnNoFasterThanTheWatermark(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", ""))
	r.Send("fragments", fragment("a", 0))
	r.Stop()
	before, from := committed(t, r)
	time.Sleep(500 * time.Millisecond)
	r.Restart()
	eventually(t, "the writer commits", func() bool { c, _ := committed(t, r); return c.Watermark > before.Watermark })
	if after, to := committed(t, r); float64(after.Watermark-before.Watermark)/1000 > to-from+0.002 {
		t.Fatalf("the writer claims %d ms more, and its watermark has moved %v s", after.Watermark-before.Watermark, to-from)
	}
}

func TestFragmentsWithOneTimeAreOrderedByContent(t *testing.T) {
	r := embedded(t).Apply(manifests("", "fields: [{name: x, type: collect}]"))
	r.Send("fragments", fragment("a", 0, `"x":1`), fragment("a", 0, `"x":2`), fragment("b", 0, `"x":2`), fragment("b", 0, `"x":1`))
	tick(t, r, later)
	if got := emitted(t, r); len(got) != 2 || !strings.HasSuffix(got[0].json, `[1,2]}`) || !strings.HasSuffix(got[1].json, `[1,2]}`) {
		t.Fatalf("got %#v", got)
	}
}

func TestAKeyThatNeverStopsIsCut(t *testing.T) {
	r := embedded(t).Apply(manifests("", "inactivityGap: 20s\nmaxDuration: 1m"))
	var lines []string
	for second := 0; second <= 300; second += 10 {
		lines = append(lines, fragment("a", second))
	}
	r.Send("fragments", lines...)
	expect(t, r, "[a 0-60 7 maxDuration a 70-130 7 maxDuration a 140-200 7 maxDuration]")
}

func TestBadFragmentsAreRejectedAndChangeNothing(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", "fields: [{name: depth, type: max}, {name: note, type: last}]"))
	ahead := fmt.Sprintf(`{"view":"b","timestamp":%d}`, time.Now().Add(30*time.Minute).Unix())
	r.Send("fragments", fragment("a", 100, `"depth":"7"`), fragment("a", 70), fragment("", 100), fragment("a", 900, `"depth":"deep"`),
		fragment("a", 901, `"note":"`+strings.Repeat("x", 200_000)+`"`), fragment("a", 101), ahead, fmt.Sprintf(`{"view":"b","timestamp":%d}`, time.Now().Unix()))
	expect(t, r, "[a 70-101 3 inactivityGap]")
	listed := rejects(r)
	for _, reason := range []string{"has no key", "where a number is needed", "more than 128 KiB"} {
		if strings.Count(listed, reason) != 1 {
			t.Errorf("the rejects should say %q once: %.2000s", reason, listed)
		}
	}
}

func TestFieldsTakeAnyValue(t *testing.T) {
	r := embedded(t).Apply(strings.Replace(manifests("", `fields:
- {name: shape, type: first}
- {name: items, type: collect}
- {name: pair, type: last, expression: '[event.items, event.items == 2]'}
- {name: big, type: sum}
- {name: absent, type: first}
- {name: lowest, type: min}
- {name: byItem, type: group, field: items}`), "filter: '!has(event.tick)'", "explode: items", 1))
	r.Send("fragments", fragment("a", 1, `"items":[3,"3",2],"shape":{ "w": [1, null] },"big":3000000000000000001`), fragment("a", 0, `"items":[]`))
	tick(t, r, later)
	const at = `"2024-03-09T00:00:01Z"`
	want := `"timestamp":` + at + `,"key":"a","end":` + at + `,"durationSeconds":0,"fragments":3,"closedBy":"inactivityGap","shape":{"w":[1,null]},"items":[3,"3",2],` +
		`"pair":[2,true],"big":9000000000000000003,"absent":null,"lowest":null,"byItem":[{"key":"3","timestamp":` + at + `},{"key":"2","timestamp":` + at + `}]}`
	if got := emitted(t, r); len(got) != 1 || !strings.HasSuffix(got[0].json, want) {
		t.Fatalf("got %#v, want one that ends with %s", got, want)
	}
}

func TestFieldsChangeWhileASessionIsOpen(t *testing.T) {
	r := embedded(t).Apply(manifests("", "fields: [{name: gone, type: count}, {name: x, type: sum}, {name: changed, type: sum, field: x}]"))
	r.Send("fragments", fragment("a", 0, `"x":1`), fragment("a", 100, `"x":2`))
	r.Apply(manifests("", "fields: [{name: added, type: count}, {name: changed, type: collect, field: x}, {name: x, type: sum}]"))
	r.Send("fragments", fragment("a", 110, `"x":4`))
	tick(t, r, later)
	if got := emitted(t, r); len(got) != 1 || !strings.HasSuffix(got[0].json, `"added":1,"changed":[4],"x":7}`) {
		t.Fatalf("got %#v", got)
	}
	if err := r.Provision(manifests("tenantField: site", "")); err == nil || !strings.Contains(err.Error(), "spec.tenancy") {
		t.Fatalf("a change of tenancy gave %v", err)
	}
}

func TestMistakesInASpecNameTheirField(t *testing.T) {
	for want, declared := range map[string]string{
		"no keyField":                     strings.Replace(manifests("", ""), "keyField: view,", "", 1),
		"tenantField is tenant":           strings.Replace(manifests("", ""), "partitions: 2", "tenantField: tenant", 1),
		"timeFormat cannot read":          strings.Replace(manifests("", ""), "partitions: 2", "timeFormat: unix", 1),
		"timeField is ts":                 strings.Replace(manifests("", ""), "partitions: 2", "timeField: ts", 1),
		"spec.maxDuration":                manifests("", "maxDuration: 400d"),
		"spec.partitionMemory":            manifests("", "partitionMemory: 2Gi"),
		"spec.closeWhen":                  manifests("", "closeWhen: 'event.type =='"),
		"spec.compaction.schedule":        manifests("", "compaction: {schedule: often}"),
		"spec.fields[0].fields[0].filter": manifests("", "fields: [{name: a, type: group, fields: [{name: b, type: count, filter: '1'}]}]"),
		"groups have one level":           manifests("", "fields: [{name: a, type: group, fields: [{name: b, type: group}]}]"),
		"choose another name":             manifests("", "fields: [{name: end, type: last}]"),
	} {
		set, err := manifest.Parse("test.yaml", []byte(strings.ReplaceAll(declared, "kind: ", "apiVersion: widerow.dev/v1alpha1\nkind: ")))
		if err == nil {
			_, err = set.Catalog(workloads.Kinds())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

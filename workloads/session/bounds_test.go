package session_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/rig"
)

// tally counts the sessions by what closed them, and their fragments by key.
func tally(t *testing.T, r *rig.Rig) (closedBy, fragments map[string]int) {
	closedBy, fragments = map[string]int{}, map[string]int{}
	for _, v := range emitted(t, r) {
		closedBy[v.ClosedBy]++
		fragments[v.Key] += v.Fragments
	}
	return closedBy, fragments
}

func TestAFloodOfKeysClosesTheQuietestEarly(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", "partitionMemory: 64Ki\ninactivityGap: 5h"))
	sent := map[string]int{}
	for round := range 10 {
		lines := []string{fragment("steady", 300*round+299)}
		for i := range 200 {
			lines = append(lines, fragment(fmt.Sprint(round, "-", i), 300*round+250))
			sent[fmt.Sprint(round, "-", i)]++
		}
		sent["steady"]++
		r.Send("fragments", lines...)
	}
	if closedBy, fragments := tally(t, r); closedBy["memory"] < 1600 || len(closedBy) > 1 || fragments["steady"] > 0 {
		t.Fatalf("closed by %v, with %d fragments of the steady key", closedBy, fragments["steady"])
	}
	tick(t, r, later)
	if _, fragments := tally(t, r); !maps.Equal(fragments, sent) {
		t.Fatalf("%d keys came out, of %d", len(fragments), len(sent))
	}
}

func TestAnEndlessKeyAtOneInstantClosesEarlyAndAlone(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", "partitionMemory: 1Mi"))
	r.Send("fragments", fragment("quiet", 0), strings.Repeat(fragment("endless", 1)+"\n", 20_000))
	if closedBy, fragments := tally(t, r); closedBy["memory"] < 5 || fragments["quiet"] > 0 {
		t.Fatalf("closed by %v, with fragments %v", closedBy, fragments)
	}
	tick(t, r, later)
	if _, fragments := tally(t, r); !maps.Equal(fragments, map[string]int{"quiet": 1, "endless": 20_000}) {
		t.Fatal(fragments)
	}
}

func TestASessionThatOutgrowsAnEventIsCut(t *testing.T) {
	r := embedded(t).Apply(manifests("", "fields: [{name: note, type: collect}]"))
	for second := range 14 {
		r.Send("fragments", fragment("a", 50*second, `"note":"`+strings.Repeat("x", 100_000)+`"`))
	}
	r.Restart()
	tick(t, r, later)
	expect(t, r, "[a 0-250 6 size a 300-550 6 size a 600-650 2 inactivityGap]")
}

func TestSessionsThatCloseAtOnceAreSpreadOverFlushes(t *testing.T) {
	var fields []string
	for i := range 60 {
		fields = append(fields, fmt.Sprintf("{name: %s%d, type: first}", strings.Repeat("f", 60), i))
	}
	f := newFleet(t, embedded(t), manifests("partitions: 1", "maxFragments: 1\nfields: ["+strings.Join(fields, ", ")+"]"), 1)
	largest := 0
	f.watch = func(call *rig.Call) { largest = max(largest, len(call.Records)) }
	f.add()
	f.Send("fragments", strings.Repeat(fragment("a", 0)+"\n", 5000))
	tick(t, f.Rig, later)
	f.remove(0, false)
	if _, fragments := tally(t, f.Rig); fragments["a"] != 5000 || largest > 2500 {
		t.Fatalf("%d sessions came out, up to %d in a flush", fragments["a"], largest)
	}
}

func TestTheLogIsNotReadAndKeepsOnlyWhatIsOpen(t *testing.T) {
	f := newFleet(t, embedded(t), manifests("partitions: 1", "inactivityGap: 10m"), 1)
	reads, stored := 0, map[string]bool{}
	f.watch = func(call *rig.Call) {
		if call.Name == "Read" && call.Table.Name == "fragments" {
			reads++
		}
		for _, m := range call.Mutations {
			if m.Table.Name == "fragments" {
				stored[fmt.Sprint(m.Partition)] = true
				maps.DeleteFunc(stored, func(partition string, _ bool) bool { return m.Delete && partition == fmt.Sprint(m.Partition) })
			}
		}
	}
	f.add()
	for minute := range 100 {
		f.Send("fragments", fragment(fmt.Sprint(minute), 60*minute), fragment(fmt.Sprint(minute-1), 60*minute))
	}
	f.remove(0, true)
	if reads > 0 || len(stored) == 0 || len(stored) > 12 {
		t.Fatalf("the log was read %d times, and has %d partitions", reads, len(stored))
	}
	f.add()
	tick(t, f.Rig, later)
	tick(t, f.Rig, later)
	f.remove(0, false)
	if closedBy, _ := tally(t, f.Rig); reads == 0 || len(stored) > 0 || closedBy["inactivityGap"] != 101 {
		t.Fatalf("after a take, the log was read %d times and has %d partitions, and the sessions are %v", reads, len(stored), closedBy)
	}
}

func TestProgressWaitsForSessionsThatWouldBeOverByNow(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", ""))
	_, backend := r.Build(0)
	through := func() int64 {
		snapshot, err := checkpoint.Load(t.Context(), backend.Keyspace)
		rig.Must(t, err)
		return snapshot[checkpoint.WriterOf("fragments", 0)].Through
	}
	r.Send("fragments", fragment("a", 0))
	r.Stop()
	stopped := through()
	time.Sleep(500 * time.Millisecond)
	r.Restart()
	eventually(t, "the writer commits", func() bool { return through() > stopped })
	if seen := through(); time.Since(time.UnixMilli(seen)) < 500*time.Millisecond {
		t.Fatal("the writer claims to have passed the time that it was away, while its watermark stood still")
	}
}

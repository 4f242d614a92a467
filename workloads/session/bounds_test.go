package session_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/internal/rig"
	"github.com/widerow/widerow/internal/store"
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

func TestALogOfManyShardsIsRestored(t *testing.T) {
	r := embedded(t).Apply(manifests("partitions: 1", "fields: [{name: note, type: collect}]"))
	note := `"note":"` + strings.Repeat("x", 100_000) + `"`
	for round := range 4 {
		var lines []string
		for key := range 100 {
			lines = append(lines, fragment(fmt.Sprint(key), round, note))
		}
		r.Send("fragments", lines...)
	}
	for second := range 70 { // enough flushes for a rotation
		r.Send("fragments", fragment("small", second))
	}
	r.Kill("session/visits")
	if c, _ := committed(t, r); !regexp.MustCompile(`"chunks":(3[3-9]|4\d)`).Match(c.State) {
		t.Fatalf("no segment has a second shard: %s", c.State)
	}
	r.Restart()
	tick(t, r, later)
	if whole := slices.DeleteFunc(emitted(t, r), func(v visit) bool { return strings.Count(v.json, "x") < 400_000 }); len(whole) != 100 {
		t.Fatalf("%d of 100 sessions came out whole", len(whole))
	}
}

func TestASegmentThatWasNeverCommittedIsDeletedAfterAnOutage(t *testing.T) {
	r := embedded(t)
	var mutex sync.Mutex
	var orphan store.Key
	failures, deleted := 0, false
	r.Faults = func(call *rig.Call) error {
		mutex.Lock()
		defer mutex.Unlock()
		logs := slices.IndexFunc(call.Mutations, func(m store.Mutation) bool { return m.Table.Name == "fragments" })
		switch {
		case logs < 0:
			return call.Do()
		case orphan == nil:
			orphan = call.Mutations[logs].Partition
			return errors.Join(call.Do(), errFault)
		case failures < 2:
			failures++
			return errFault
		}
		deleted = deleted || call.Mutations[logs].Delete && slices.Equal(call.Mutations[logs].Partition, orphan)
		return call.Do()
	}
	r.Apply(manifests("partitions: 1", "")).Send("fragments", fragment("a", 0))
	if r.Stop(); !deleted {
		t.Fatal("the segment is still there")
	}
}

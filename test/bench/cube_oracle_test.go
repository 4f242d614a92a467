package main

import (
	"encoding/json"
	"maps"
	"math"
	"testing"
)

func TestEventsAreJSONOfAbout365Bytes(t *testing.T) {
	d, bytes := (&bench{options: options{scale: 0.001}}).publisher(1), 0
	for v := range d.views() {
		var decoded struct{ EngagedSeconds, Revenue float64 }
		encoded := v.appendJSON(nil)
		if err := json.Unmarshal(encoded, &decoded); err != nil ||
			decoded.EngagedSeconds != float64(v.engagedTenths)/10 || decoded.Revenue != float64(v.revenueTenThou)/10_000 {
			t.Fatalf("%+v became %s (%v)", v, encoded, err)
		}
		bytes += len(encoded)
	}
	if mean := bytes / d.events(); mean < 360 || mean > 370 {
		t.Errorf("the mean event has %d bytes", mean)
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	d := (&bench{options: options{scale: 0.0001}}).publisher(1)
	want := oracle(d)
	if err := want.check(oracle(d)); err != nil {
		t.Fatalf("the generator is not repeatable: %v", err)
	}
	var s slice
	for v := range d.views() {
		s = pages.slice(v)
	}
	changed := func(change func(*totals)) func(answers) {
		return func(got answers) {
			wrong := got[s]
			change(&wrong)
			got[s] = wrong
		}
	}
	for what, spoil := range map[string]func(answers){
		"a missing slice":  func(got answers) { delete(got, s) },
		"an extra slice":   func(got answers) { got[slice{}] = totals{} },
		"one view more":    changed(func(t *totals) { t.views++ }),
		"no count":         changed(func(t *totals) { t.views = math.NaN() }),
		"a wrong sum":      changed(func(t *totals) { t.revenue += 0.0001 }),
		"a wrong maximum":  changed(func(t *totals) { t.scroll++ }),
		"a wrong estimate": changed(func(t *totals) { t.visitors = 1.1*t.visitors + 2 }),
	} {
		got := maps.Clone(want)
		if spoil(got); want.check(got) == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

package main

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"
)

func TestTrafficKeepsItsSessionsOpen(t *testing.T) {
	traffic := traffic{open: 120, sessions: 500, whole: true}
	want, fragments := traffic.oracle()
	if len(want) != 500 || fragments != 5000 {
		t.Fatalf("got %d sessions of %d fragments", len(want), fragments)
	}
	open, now := 0, traffic.timeOf(300)
	for _, s := range want {
		if !s.Timestamp.After(now) && s.End.Add(5*time.Minute).After(now) {
			open++
		}
	}
	if open != traffic.open {
		t.Errorf("%d sessions are open, want %d", open, traffic.open)
	}
}

func TestSessionOracleRefusesWrongAnswers(t *testing.T) {
	want, _ := traffic{open: 12, sessions: 20}.oracle()
	for name, spoil := range map[string]func([]pageView) []pageView{
		"right":    func(all []pageView) []pageView { return all },
		"missing":  func(all []pageView) []pageView { return all[1:] },
		"repeated": func(all []pageView) []pageView { return append(all, all[0]) },
		"first":    func(all []pageView) []pageView { all[0].URL += "x"; return all },
		"sum":      func(all []pageView) []pageView { all[0].Revenue += 0.0001; return all },
		"end":      func(all []pageView) []pageView { all[0].End = all[0].End.Add(time.Millisecond); return all },
	} {
		var all []pageView
		for _, key := range slices.Sorted(maps.Keys(want)) {
			all = append(all, *want[key])
		}
		var emitted [][]byte
		for _, s := range spoil(all) {
			value, err := json.Marshal(s)
			if err != nil {
				t.Fatal(err)
			}
			emitted = append(emitted, value)
		}
		if err := want.check(emitted); (err == nil) != (name == "right") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

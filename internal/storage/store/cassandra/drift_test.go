package cassandra

import (
	"fmt"
	"testing"
	"time"
)

func TestOnlySafeChangesOfReplicationAreMade(t *testing.T) {
	type factors = map[string]int
	for _, c := range []struct{ have, wanted, want factors }{
		{factors{"here": 2}, factors{"here": 3}, factors{"here": 3}},
		{factors{"here": 1}, factors{"here": 3}, factors{"here": 1}},
		{factors{"here": 3}, factors{"here": 2}, factors{"here": 3}},
		{factors{"here": 3}, factors{"here": 3, "there": 3}, factors{"here": 3, "there": 3}},
		{factors{"here": 2, "there": 3}, factors{"here": 3}, factors{"here": 3, "there": 3}},
		{factors{"there": 3}, factors{"here": 1, "there": 3}, factors{"there": 3}},
		{nil, factors{"here": 1}, nil},
	} {
		if got := safeReplication(c.have, c.wanted, "here", c.have["here"]); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("from %v towards %v: got %v, want %v", c.have, c.wanted, got, c.want)
		}
	}
	if got := safeReplication(factors{"here": 2}, factors{"here": 3}, "here", 1); got["here"] != 2 {
		t.Errorf("with a replica that may be empty, it went on to %v", got)
	}
}

func TestATTLIsNeverCutShort(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	if near, far := ttlSeconds(1500*time.Millisecond, now), ttlSeconds(10*365*24*time.Hour, now); near != 2 || far != 0 {
		t.Errorf("got %d and %d seconds", near, far)
	}
}

package cassandra

import (
	"fmt"
	"testing"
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
		if got := safeReplication(c.have, c.wanted, "here"); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("from %v towards %v: got %v, want %v", c.have, c.wanted, got, c.want)
		}
	}
}

package autoscale_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/widerow/widerow/controllers/autoscale"
)

const step = 15 * time.Second

var policy = autoscale.Policy{Min: 1, Max: 4, TargetLag: 100, UpDelay: step, DownDelay: 3 * step}

func TestReadings(t *testing.T) {
	for name, c := range map[string]struct {
		from int32
		lags []int64
		want string
	}{
		"a spike":               {1, []int64{900, 0, 900, 0}, "[1 1 1 1]"},
		"a backlog":             {1, []int64{900, 250, 1 << 62, 1 << 62}, "[1 3 3 4]"},
		"at the target":         {2, []int64{200, 200, 101, 101, 101}, "[2 2 2 2 2]"},
		"drained":               {3, []int64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, "[3 3 3 2 2 2 2 1 1 1 1 1]"},
		"a lull":                {3, []int64{0, 0, 0, 250, 0, 0, 0}, "[3 3 3 3 3 3 3]"},
		"bounds that have come": {9, []int64{0}, "[4]"},
		"resumed":               {0, []int64{900, 900, 900}, "[1 1 4]"},
	} {
		var scaler autoscale.Scaler
		var got []int32
		for i, lag := range c.lags {
			c.from = scaler.Next(policy, c.from, lag, time.Unix(0, 0).Add(time.Duration(i)*step))
			got = append(got, c.from)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

// Traffic that needs two workers and a half leaves no lag on three, which looks as if two would do.
func TestSteadyTrafficSettles(t *testing.T) {
	var scaler autoscale.Scaler
	var changes []int
	workers, lag := int32(1), int64(0)
	for i := range 1000 {
		lag = max(lag+250-100*int64(workers), 0)
		if next := scaler.Next(policy, workers, lag, time.Unix(0, 0).Add(time.Duration(i)*step)); next != workers {
			workers, changes = next, append(changes, i)
		}
	}
	late := slices.DeleteFunc(changes, func(i int) bool { return i < 500 })
	if len(late) > 2*500/(16*3) {
		t.Errorf("the number of workers still changed at the steps %v", late)
	}
}

func TestBurstsDoNotPinThePeak(t *testing.T) {
	var scaler autoscale.Scaler
	workers := int32(1)
	for i := range 400 {
		var lag int64
		if i%40 < 3 {
			lag = 1000
		}
		workers = scaler.Next(policy, workers, lag, time.Unix(0, 0).Add(time.Duration(i)*step))
		if i%40 == 2 && workers != 4 || i%40 == 20 && workers != 1 {
			t.Fatalf("%d workers at step %d", workers, i)
		}
	}
}

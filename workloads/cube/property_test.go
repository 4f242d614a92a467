package cube_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/cube"
)

var seeds = flag.Uint64("seeds", 6, "how many runs the randomized test makes on the embedded store")

var errKilled = errors.New("killed")

// trial is a random cube, and all that was sent to it.
type trial struct {
	*rig.Rig
	t         *testing.T
	random    *rand.Rand
	groupings [][]string
	perTenant bool
	bucket    func(string, time.Time) time.Time
	events    []rig.Event
	service   *cube.Service // kept, so that queries meet what it has cached

	mutex sync.Mutex
	live  map[string]bool // the partitions that were written and not deleted
}

func newTrial(t *testing.T, s store.Store, l stream.Log, seed uint64) *trial {
	random := rand.New(rand.NewPCG(seed, 1))
	tr := &trial{t: t, random: random, perTenant: random.IntN(3) > 0, live: map[string]bool{}}
	zone, err := time.LoadLocation([]string{"UTC", "Europe/Stockholm", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago", "America/Havana"}[random.IntN(6)])
	rig.Must(t, err)
	weekStart := time.Weekday(random.IntN(7))
	tr.bucket = rig.NaiveBucket(zone, weekStart)
	tr.groupings = [][]string{{"page"}, {"a", "b"}, {"b", "page", "a"}, {"tag", "b", "author"}}[random.IntN(2):]
	var groupings []string
	for i, dimensions := range tr.groupings {
		groupings = append(groupings, fmt.Sprintf("{name: g%d, dimensions: [%s]}", i, strings.Join(dimensions, ", ")))
	}
	tr.Rig = rig.New(t, rig.Interceptor(tr.track).Store(s), l)
	roundBytes := []int{1, 200 << 10, 64 << 20}[random.IntN(3)]
	smallBucketBytes := []int{2 << 10, 16 << 10, 0, 256 << 10}[seed%4]
	tr.Adjust = func(w workload.Workload) { cube.Shrink(w, 20*time.Millisecond, roundBytes, smallBucketBytes) }
	tr.Apply(manifests("partitions: 3, tenantField: site", fmt.Sprintf(`
  timeZone: %s
  weekStart: %s
  tenancy: %s
  rollup: {gracePeriod: 1ns}
  retention: {hour: 36500d, day: 36500d, week: 36500d, month: 36500d}
  groupings: [%s]`+rig.Aggregation, zone, weekStart, map[bool]string{true: "PerTenant", false: "Shared"}[tr.perTenant], strings.Join(groupings, ", "))))
	built, backend := tr.Build(0)
	tr.service = built.(*cube.Cube).Open(backend)
	return tr
}

func (tr *trial) track(call *rig.Call) error {
	tr.mutex.Lock()
	for _, m := range call.Mutations {
		name := fmt.Sprint(m.Table.Name, m.Partition)
		if strings.Contains(name, fmt.Sprint(math.MinInt64)) { // the table's sentinel
			continue
		}
		live, known := tr.live[name]
		tr.live[name] = !m.Delete && (live || !known) // a deletion also covers later writes
	}
	tr.mutex.Unlock()
	return call.Do()
}

func (tr *trial) send(start time.Time, within time.Duration, padding int) {
	var lines []string
	for range 1 + tr.random.IntN(400) {
		e := rig.RandomEvent(tr.random, start, within, 600, padding)
		tr.events, lines = append(tr.events, e), append(lines, e.JSON())
	}
	tr.Send("events", lines...)
}

// rollUp runs whole roll-ups and parts at once, each of which is killed at one of its calls if kill says so. Beyond three, parts run twice.
func (tr *trial) rollUp(wholes, parts int, kill bool) (wait func()) {
	var running sync.WaitGroup
	for i := range wholes + parts {
		built, backend := tr.Build(0)
		var calls atomic.Int64
		fatal, applied, thorough := tr.random.Int64N(80), tr.random.IntN(2) == 0, tr.random.IntN(2) == 0
		keyspace := rig.Interceptor(func(call *rig.Call) error {
			n := calls.Add(1)
			if !kill || n < fatal {
				return call.Do()
			}
			if n == fatal && applied {
				_ = call.Do()
			}
			return errKilled
		}).Keyspace(backend.Keyspace)
		running.Go(func() {
			var err error
			if i < wholes {
				err = cube.RollUp(tr.t.Context(), built, keyspace, thorough)
			} else {
				err = cube.RollUpPart(tr.t.Context(), built, keyspace, i%3, 3)
			}
			if err != nil && !errors.Is(err, errKilled) {
				tr.t.Error(err)
			}
		})
	}
	return running.Wait
}

func (tr *trial) ask(times int) {
	tr.t.Helper()
	for range times {
		q := rig.RandomQuery(tr.random, tr.groupings[tr.random.IntN(len(tr.groupings))], []string{"hour", "day", "week", "month", "quarter", "year"}, tr.events)
		if q.Bucket = tr.bucket; tr.perTenant {
			q = q.Among(tr.random, rig.Sites)
		}
		answer, err := rig.Ask(tr.t, tr.service.Query, q.Site, q.JSON())
		if err != nil && strings.Contains(err.Error(), "gracePeriod") { // roll-ups that keep nothing outran it
			continue
		}
		rig.Must(tr.t, err)
		rig.Must(tr.t, q.Check(tr.events, answer))
	}
}

func (tr *trial) run(steps int) {
	start := time.Date(2023, []time.Month{3, 9, 10, 12}[tr.random.IntN(4)], 25, 0, 0, 0, 0, time.UTC)
	within, padding := []time.Duration{time.Hour, 50 * time.Hour, 9 * 24 * time.Hour}[tr.random.IntN(3)], []int{0, 900, 3000}[tr.random.IntN(3)]
	if within > 100*time.Hour {
		steps /= 2
	}
	for range steps {
		tr.send(start, within, padding)
		wait := tr.rollUp(tr.random.IntN(3), []int{0, 3, 5}[tr.random.IntN(3)], tr.random.IntN(3) == 0)
		tr.ask(2)
		wait()
		tr.ask(4)
		if tr.random.IntN(4) == 0 {
			tr.Restart()
		}
	}
	built, backend := tr.Build(0)
	rig.Must(tr.t, cube.RollUp(tr.t.Context(), built, backend.Keyspace, true))
	tr.ask(20)
	if status, answer := tr.Do(http.MethodPost, "/v1/rebuilds/cube/report?to="+start.Add(within/2).Format(time.RFC3339), ""); status != http.StatusNoContent {
		tr.t.Fatal(status, answer)
	}
	tr.Settle("events")
	tr.ask(10)
}

// leftovers lets everything expire, and returns what roll-ups wrote that is still stored.
func (tr *trial) leftovers() (left []string) {
	built, backend := tr.Build(0)
	cube.SetClock(built, func() time.Time { return time.Now().AddDate(101, 0, 0) })
	for range 2 {
		rig.Must(tr.t, cube.RollUp(tr.t.Context(), built, backend.Keyspace, false))
	}
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	for name, live := range tr.live {
		if live && strings.Contains(name, "rollup/") {
			left = append(left, name)
		}
	}
	return left
}

// Whatever the spec, and whether roll-ups were skipped, killed, doubled, split or are running, and after a rebuild, answers are the oracle's.
func TestRandomCubesMatchTheOracle(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, l := rig.Embedded(t)
			tr := newTrial(t, s, l, seed)
			tr.run(6)
			if left := tr.leftovers(); len(left) > 0 {
				t.Errorf("%d partitions outlived their retention, such as %s", len(left), left[0])
			}
		})
	}
}

func TestARandomCubeMatchesTheOracleOnEveryBackend(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) { newTrial(t, s, l, 104).run(4) })
}

func TestARollUpIsDueJustWhenItWouldStoreSomething(t *testing.T) {
	for seed := range uint64(4) {
		s, l := rig.Embedded(t)
		tr := newTrial(t, s, l, seed)
		runsAt := func(at time.Time) int {
			built, backend := tr.Build(0)
			var ticks atomic.Int64
			cube.SetClock(built, func() time.Time { return at.Add(time.Duration(ticks.Add(1)) * time.Microsecond) })
			return rig.CheckDue(t, built.Describe().Jobs[0], backend)
		}
		start := time.Date(2023, 3, 25, 0, 0, 0, 0, time.UTC)
		if runs := runsAt(time.Now()); runs != 0 {
			t.Errorf("an empty cube needed %d roll-ups", runs)
		}
		for range 3 {
			tr.send(start, 50*time.Hour, 900)
			tr.Stop()
			if runsAt(time.Now()) == 0 {
				t.Error("new events needed no roll-up")
			}
			tr.Restart()
		}
		tr.Stop()
		runsAt(time.Now().Add(24 * time.Hour)) // the buckets are quiet
		for _, expired := range []time.Duration{30 * time.Hour, 90 * 24 * time.Hour} {
			if runsAt(start.AddDate(0, 0, 36500).Add(expired)) == 0 {
				t.Errorf("seed %d: what expired in %v needed no roll-up", seed, expired)
			}
		}
	}
}

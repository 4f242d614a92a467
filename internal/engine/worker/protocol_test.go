package worker_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads"
)

var seeds = flag.Uint64("seeds", 16, "how many runs the randomized test of the commit protocol makes")

const (
	partitions = 3
	manifests  = `kind: EventStream
metadata: {name: events}
spec: {partitions: 3, idField: id, dedupWindow: 1h}
---
kind: %s
metadata: {name: report}
spec:
  input: {streamRef: {name: events}}
  dimensions: [{name: serial}, {name: colour}]
  groupings: [{name: serials, dimensions: [serial]}, {name: colours, dimensions: [colour]}]
  metrics: [{name: events, type: count}, {name: amount, type: sum}]
  %s
`
)

// subject is a kind of workload to put through the test. A series has a second hop, through emitted records.
type subject struct {
	kind, path, settings string
	hops                 int
}

var (
	cube   = subject{"CubeDefinition", "/v1/cubes/report", "rollup: {gracePeriod: 1ns}", 1}
	series = subject{"TimeSeriesStore", "/v1/series/report", "resolutions: [{step: 1h, epochLength: 2}]", 2}
)

var errFault = errors.New("an injected fault")

// sent is an event as the oracle knows it. Each has its own serial, which its repeats share.
type sent struct {
	record stream.Record
	serial int
	bad    bool
	// repeatable says that it has an id or a request's token.
	repeatable bool
	hasID      bool
}

// simulation moves several workers over the same writers in a random order, on a real store and log.
// Any call that a worker makes may fail before or after it takes effect, take effect in part or much later,
// or be overtaken by whatever the other workers do in the meantime.
type simulation struct {
	*rig.Rig
	subject
	t      *testing.T
	random *rand.Rand
	// tamper, if set, changes each checkpoint on its way to the store.
	tamper func(*store.Register)

	// misplaces says that events with an id go to any partition, as another producer's do.
	misplaces bool

	actors  []*worker.Actor
	paused  []bool
	delayed []func() error
	calm    bool
	elapsed time.Duration
	log     [partitions][]sent
	serials int
	failure error
}

func newSimulation(t *testing.T, s store.Store, l stream.Log, of subject, seed uint64) *simulation {
	sim := &simulation{Rig: rig.New(t, s, l), subject: of, t: t, random: rand.New(rand.NewPCG(seed, 2)), paused: make([]bool, 3), misplaces: seed%4 >= 2}
	rig.Must(t, sim.Provision(fmt.Sprintf(manifests, of.kind, of.settings)))
	began := time.Now()
	for i := range sim.paused {
		built, _ := sim.Build(0)
		faults := rig.Interceptor(func(call *rig.Call) error { return sim.intercept(i, call) })
		config := worker.Config{
			Kinds: workloads.Kinds(), Definition: sim.Catalog.Workloads[0], Workload: built, Store: faults.Store(s), Log: faults.Log(l), Logger: slog.New(slog.DiscardHandler),
		}
		skew := time.Duration(sim.random.IntN(100)-50) * time.Second
		actor := worker.NewActor(config, func() time.Time { return began.Add(sim.elapsed + skew) }, []int{1, 500, 1 << 20}[sim.random.IntN(3)])
		sim.actors = append(sim.actors, actor)
		t.Cleanup(actor.Kill)
	}
	return sim
}

func (s *simulation) intercept(actor int, call *rig.Call) error {
	if call.Name == "Swap" && s.tamper != nil {
		s.tamper(&call.Register)
	}
	if s.calm {
		return call.Do()
	}
	switch s.random.IntN(40) {
	case 0:
		return errFault
	case 1:
		_ = call.Do()
		return errFault
	case 2:
		call.Records = slices.DeleteFunc(slices.Clone(call.Records), func(stream.Record) bool { return s.random.IntN(2) == 0 })
		call.Mutations = slices.Clone(call.Mutations)
		for i, m := range call.Mutations {
			call.Mutations[i].Rows = m.Rows[:min(len(m.Rows), 1+s.random.IntN(len(m.Rows)+1))]
		}
		_ = call.Do()
		return errFault
	case 3:
		if call.Name != "Read" {
			s.delayed = append(s.delayed, call.Do)
		}
		return errFault
	case 4, 5:
		s.pause(actor)
	case 6:
		defer s.pause(actor)
	}
	return call.Do()
}

func (s *simulation) pause(actor int) {
	s.paused[actor] = true
	for range s.random.IntN(8) {
		s.step()
	}
	s.paused[actor] = false
}

func (s *simulation) step() {
	ctx := s.t.Context()
	s.elapsed += time.Duration(s.random.IntN(3)) * time.Second
	actor, partition := s.random.IntN(len(s.actors)), int32(s.random.IntN(partitions))
	if s.random.IntN(3) > 0 { // mostly a writer's usual owner, so that work gets done
		actor = int(partition) % len(s.actors)
	}
	hop := s.random.IntN(s.hops)
	var err error
	switch action := s.random.IntN(40); {
	case action < 8:
		s.produce(partition)
	case action < 10 && len(s.delayed) > 0:
		i := s.random.IntN(len(s.delayed))
		err = s.delayed[i]()
		s.delayed = slices.Delete(s.delayed, i, i+1)
	case action < 12:
		s.check(s.hops == 1 && !s.misplaces)
	case action < 13 && s.subject == cube:
		if status, answer := s.Do(http.MethodPost, s.path+"/rollup", ""); status != http.StatusOK && s.tamper == nil {
			s.t.Fatal(answer)
		}
	case s.paused[actor]:
	case action < 14:
		s.actors[actor].Kill()
	case action < 16:
		err = s.actors[actor].Release(ctx, hop, partition)
	case action < 29:
		_, err = s.actors[actor].Read(ctx, hop, partition, time.Microsecond)
	default:
		err = s.actors[actor].Commit(ctx, hop, partition)
	}
	if err != nil && !errors.Is(err, errFault) && !errors.Is(err, checkpoint.ErrReplaced) {
		s.t.Fatal(err)
	}
}

// produce appends new events of every sort, and repeats of earlier ones.
func (s *simulation) produce(partition int32) {
	var batch []sent
	for range 1 + s.random.IntN(6) {
		if earlier := s.log[s.random.IntN(partitions)]; len(earlier) > 0 && s.random.IntN(3) > 0 {
			if e := earlier[s.random.IntN(len(earlier))]; e.repeatable && (e.record.Partition == partition || e.hasID && s.misplaces) {
				e.record.Partition = partition
				batch = append(batch, e)
				continue
			}
		}
		s.serials++
		e := sent{serial: s.serials, bad: s.random.IntN(6) == 0, record: stream.Record{Partition: partition}}
		id, amount := "null", strconv.Itoa(e.serial)
		switch s.random.IntN(3) {
		case 0:
			id, e.repeatable, e.hasID = amount+"0", !e.bad, true // a rejected event's id stays free
			for !s.misplaces && stream.PartitionOf([]byte(id), partitions) != partition {
				id = fmt.Sprint(amount, "0", s.random.IntN(1000)+1000)
			}
		case 1:
			e.record.Token, e.repeatable = dedup.NewRequest(strconv.Itoa(e.serial/50)).AppendToken(nil, uint32(e.serial%50)), true
		}
		if e.bad {
			amount = `"bad"`
		}
		e.record.Value = fmt.Appendf(nil, `{"timestamp":%d,"id":%s,"serial":%d,"colour":%d,"amount":%s}`, 1700000000+e.serial*60, id, e.serial, e.serial%3, amount)
		batch = append(batch, e)
	}
	var records []stream.Record
	for _, e := range batch {
		records = append(records, e.record)
	}
	rig.Must(s.t, s.Log.Append(s.t.Context(), s.Catalog.Streams[0].Topic().Name, records))
	s.log[partition] = append(s.log[partition], batch...)
}

// committed returns the serials of the good and the bad events below the committed offsets, once each.
func (s *simulation) committed(backend workload.Backend) (good, bad []int, counted int64) {
	snapshot, err := checkpoint.Load(s.t.Context(), backend.Keyspace)
	rig.Must(s.t, err)
	for partition, events := range s.log {
		c := snapshot[checkpoint.WriterOf("events", int32(partition))]
		for _, e := range events[:c.Offset] {
			if e.bad {
				bad = append(bad, e.serial)
			} else {
				good = append(good, e.serial)
			}
		}
		counted += c.Rejected
	}
	slices.Sort(good)
	slices.Sort(bad)
	return slices.Compact(good), slices.Compact(bad), counted
}

// check holds at every moment: each grouping has exactly the events below the committed offsets.
// Unless all hops have settled, it may have only some of them.
func (s *simulation) check(settled bool) {
	_, backend := s.Build(0)
	good, bad, rejected := s.committed(backend)
	var rows []string
	total := 0
	for _, serial := range good {
		rows, total = append(rows, fmt.Sprintf(`"%d" 1 %[1]d`, serial)), total+serial
	}
	ask := func(query string) (answer string, answered bool) {
		status, body := s.Do(http.MethodGet, s.path+"/query?"+query, "")
		if status != http.StatusOK && s.tamper == nil { // with a safeguard struck, only a wrong answer shows that the oracle is sharp
			s.t.Fatal(body)
		}
		return rig.ParseAnswer(s.t, body).String(), status == http.StatusOK
	}
	if got, answered := ask("by=serial&order=amount"); answered && got != strings.Join(rows, "; ") &&
		(settled || got != "" && slices.ContainsFunc(strings.Split(got, "; "), func(row string) bool { return !slices.Contains(rows, row) })) {
		s.failure = fmt.Errorf("the serials are\n%s\nand not\n%s", got, strings.Join(rows, "; "))
	}
	if got, answered := ask("where.colour=0&where.colour=1&where.colour=2"); answered {
		var events, amount int
		if _, err := fmt.Sscan(got, &events, &amount); err != nil || events > len(good) || amount > total || settled && (events < len(good) || amount < total) {
			s.failure = fmt.Errorf("the colours add up to %s, and not %d %d", got, len(good), total)
		}
	}
	if rejected > int64(len(bad)) || rejected < int64(len(bad)) && (settled || !s.misplaces) {
		s.failure = fmt.Errorf("%d rejects are counted, of %d", rejected, len(bad))
	}
}

// run returns how the results differed from the oracle's, if they ever did.
func (s *simulation) run(steps int) error {
	for range steps {
		if s.step(); s.failure != nil {
			return s.failure
		}
	}
	s.calm = true
	for _, late := range s.delayed {
		rig.Must(s.t, late())
	}
	last := s.actors[0]
	last.Kill()
	for i := range (1 + s.hops) * partitions { // the first hop twice, for what it forwards
		hop, partition := max(i/partitions-1, 0), int32(i%partitions)
		for caughtUp := false; !caughtUp; {
			var err error
			caughtUp, err = last.Read(s.t.Context(), hop, partition, time.Millisecond)
			rig.Must(s.t, err)
		}
		rig.Must(s.t, last.Commit(s.t.Context(), hop, partition))
	}
	s.check(true)
	_, backend := s.Build(0)
	good, bad, _ := s.committed(backend)
	if len(good)+len(bad) != s.serials {
		return fmt.Errorf("%d events are committed, of %d", len(good)+len(bad), s.serials)
	}
	if rejects := s.OK(http.MethodGet, "/v1/streams/events/rejects?limit=10000", ""); strings.Count(rejects, `"reason"`) != len(bad) {
		return fmt.Errorf("the stream has %d rejects, of %d", strings.Count(rejects, `"reason"`), len(bad))
	}
	return s.failure
}

func TestEveryEventCountsOnceThroughRandomFaults(t *testing.T) {
	for seed := range *seeds {
		of := []subject{cube, series}[seed%2]
		t.Run(fmt.Sprint(of.kind, " seed ", seed), func(t *testing.T) {
			s, l := rig.Embedded(t)
			rig.Must(t, newSimulation(t, s, l, of, seed).run(250*of.hops))
		})
	}
}

func TestEveryEventCountsOnceOnEveryBackend(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		rig.Must(t, newSimulation(t, s, l, cube, 0).run(250))
		rig.Must(t, newSimulation(t, s, l, series, 2).run(250))
	})
}

// The randomized test must be able to fail: with a safeguard struck from every checkpoint, it has to find wrong answers.
func TestTheRandomizedTestFailsWithoutASafeguard(t *testing.T) {
	for i := range 6 {
		of, safeguard := []subject{cube, series}[i/3], []string{"void", "repeats", "outbox"}[i%3]
		t.Run(of.kind+" without "+safeguard, func(t *testing.T) {
			const runs = 12
			for seed := range uint64(runs) {
				s, l := rig.Embedded(t)
				sim := newSimulation(t, s, l, of, seed)
				sim.tamper = func(r *store.Register) {
					var fields map[string]json.RawMessage
					rig.Must(t, json.Unmarshal(r.Value, &fields))
					delete(fields, safeguard)
					r.Value, _ = json.Marshal(fields)
				}
				if sim.run(250*of.hops) != nil {
					return
				}
			}
			t.Errorf("none of %d runs fails without it", runs)
		})
	}
}

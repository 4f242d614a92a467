package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

// manifests declares the streams `fragments` and `visits`, and an assembler between them.
func manifests(streamSettings, settings string) string {
	return fmt.Sprintf(`kind: EventStream
metadata: {name: fragments}
spec: {keyField: view, %s}
---
kind: EventStream
metadata: {name: visits}
spec: {partitions: 2}
---
kind: SessionAssembler
metadata: {name: visits}
spec:
  input: {streamRef: {name: fragments}, filter: '!has(event.tick)'}
  outputRef: {name: visits}
  workers: {flushInterval: 20ms}
  %s
`, streamSettings, strings.ReplaceAll(strings.TrimSpace(settings), "\n", "\n  "))
}

var start = time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC)

// fragment is at a number of seconds after start, with any more members.
func fragment(view string, second int, more ...string) string {
	at := start.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"view":%q,"timestamp":%q`, view, at)}, more...), ",") + "}"
}

// tick moves every partition's watermark with an event that the input leaves out, and waits for what that closes.
func tick(t *testing.T, r *rig.Rig, second int) {
	t.Helper()
	topic, event := r.Catalog.Streams[0].Topic(), fragment("", second, `"tick":true,"site":"none"`)
	var records []stream.Record
	for partition := range topic.Partitions {
		records = append(records, stream.Record{Partition: partition, Value: []byte(event)})
	}
	rig.Must(t, r.Log.Append(t.Context(), topic.Name, records))
	r.Send("fragments", event)
}

const later = 200 * 24 * 60 * 60

// visit is an emitted session.
type visit struct {
	ID, Tenant, Key, ClosedBy string
	Timestamp, End            time.Time
	Fragments                 int
	json                      string
}

func (v visit) String() string {
	return fmt.Sprintf("%s %v-%v %d %s", v.Key, v.Timestamp.Sub(start).Seconds(), v.End.Sub(start).Seconds(), v.Fragments, v.ClosedBy)
}

// emitted reads the output stream, in the order of tenant, key and time. An id may only recur in the very same record.
func emitted(t *testing.T, r *rig.Rig) (visits []visit) {
	t.Helper()
	topic := r.Catalog.Streams[1].Topic().Name
	described, err := r.Log.Describe(t.Context(), topic)
	rig.Must(t, err)
	first := map[string]string{}
	for partition, bounds := range described.Partitions {
		reader, err := r.Log.Open(t.Context(), topic, int32(partition), bounds.Start)
		rig.Must(t, err)
		for next := bounds.Start; next < bounds.End; {
			batch, err := reader.Next(t.Context(), time.Second)
			rig.Must(t, err)
			for _, record := range batch.Records {
				v := visit{json: string(record.Value)}
				rig.Must(t, json.Unmarshal(record.Value, &v))
				origin, sequence, _ := dedup.Emitted(record.Token)
				if whole := fmt.Sprint(origin, sequence, v.json); first[v.ID] == "" {
					first[v.ID], visits = whole, append(visits, v)
				} else if first[v.ID] != whole {
					t.Fatalf("two sessions have one id:\n%s\n%s", first[v.ID], whole)
				}
			}
			next = batch.Next
		}
		reader.Close()
	}
	slices.SortFunc(visits, func(a, b visit) int {
		return strings.Compare(fmt.Sprint(a.Tenant, " ", a.Key, " ", a.Timestamp.UnixNano(), a.End.UnixNano(), a), fmt.Sprint(b.Tenant, " ", b.Key, " ", b.Timestamp.UnixNano(), b.End.UnixNano(), b))
	})
	return visits
}

func expect(t *testing.T, r *rig.Rig, want string) {
	t.Helper()
	if got := fmt.Sprint(emitted(t, r)); got != want {
		t.Fatalf("the sessions are\n%s\nand should be\n%s", got, want)
	}
}

var errFault = errors.New("an injected fault")

// fleet runs the workers of a rig's workloads, and can kill them or make their calls fail.
type fleet struct {
	*rig.Rig
	t *testing.T
	// Of a hundred calls, faults fail: without effect, with it, or with it much later.
	faults atomic.Int64
	// watch, if set, sees every call.
	watch func(*rig.Call)

	mutex   sync.Mutex
	random  *rand.Rand
	workers []func(kill bool)
	paused  sync.WaitGroup
}

func newFleet(t *testing.T, r *rig.Rig, manifests string, seed uint64) *fleet {
	rig.Must(t, r.Provision(manifests))
	f := &fleet{Rig: r, t: t, random: rand.New(rand.NewPCG(seed, 1))}
	t.Cleanup(func() {
		for len(f.workers) > 0 {
			f.remove(0, true)
		}
		f.paused.Wait()
	})
	return f
}

// add starts one more worker of each workload.
func (f *fleet) add() {
	var killed atomic.Bool
	faults := rig.Interceptor(func(call *rig.Call) error {
		f.mutex.Lock()
		fails, takesEffect := f.random.Int64N(100) < f.faults.Load(), f.random.IntN(2) == 0
		late := fails && f.random.IntN(3) == 0 && call.Name == "Write"
		if f.watch != nil {
			f.watch(call)
		}
		f.mutex.Unlock()
		if late { // as from a worker that was paused, and has been replaced
			f.paused.Go(func() { time.Sleep(200 * time.Millisecond); _ = call.Do() })
			return errFault
		}
		if killed.Load() || fails && !takesEffect {
			return errFault
		}
		if err := call.Do(); err != nil || !fails {
			return err
		}
		return errFault
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for i, definition := range f.Catalog.Workloads {
		built, _ := f.Build(i)
		config := worker.Config{Kinds: workloads.Kinds(), Definition: definition, Workload: built, Store: faults.Store(f.Store), Log: faults.Log(f.Log), Logger: slog.New(slog.DiscardHandler)}
		config.MaxBackoff = 100 * time.Millisecond
		running.Go(func() {
			if err := worker.Run(ctx, config); err != nil {
				f.t.Error(err)
			}
		})
	}
	f.workers = append(f.workers, func(kill bool) { killed.Store(kill); cancel(); running.Wait() })
}

func (f *fleet) remove(i int, kill bool) {
	f.workers[i](kill)
	f.workers = slices.Delete(f.workers, i, i+1)
}

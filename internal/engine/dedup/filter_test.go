package dedup

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/embedded"
)

// writer flushes a filter as a worker does, and counts its reads and the partitions that it leaves.
type writer struct {
	store.Keyspace
	*Filter
	t      *testing.T
	config Config
	at     checkpoint.Checkpoint
	reads  int
	stored map[string]bool
}

func newWriter(t *testing.T, window, retention time.Duration, budget int) *writer {
	s, err := embedded.OpenFS("store", vfs.NewMem())
	w := &writer{t: t, config: Config{window, retention, func() int { return budget }}, stored: map[string]bool{}}
	w.must(err)
	t.Cleanup(func() { w.must(s.Close()) })
	w.must(s.Ensure(t.Context(), "k", []*store.Table{Table}))
	w.Keyspace, w.at.Version = s.Keyspace("k"), checkpoint.Version(time.Now().UnixMicro())
	w.restore()
	return w
}

func (w *writer) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *writer) Read(ctx context.Context, query store.Query, yield func(store.Row) error) error {
	w.reads++
	return w.Keyspace.Read(ctx, query, yield)
}

func (w *writer) restore() {
	var err error
	w.Filter, err = Restore(w.t.Context(), w, "w", w.at, w.config)
	w.must(err)
}

func (w *writer) flush() {
	mutations, state, err := w.Flush(w.at.Version)
	w.must(err)
	w.must(w.Write(w.t.Context(), mutations...))
	for _, m := range mutations {
		if w.stored[fmt.Sprint(m.Partition)] = true; m.Delete {
			delete(w.stored, fmt.Sprint(m.Partition))
		}
	}
	w.at.Version, w.at.Dedup = w.at.Version+1, state
}

// counts says whether an event is new.
func (w *writer) counts(id string, token []byte, at unix.Nanos, arrival unix.Millis) bool {
	identity := w.Identify(&event.Event{ID: []byte(id), Time: at, Arrival: arrival}, token)
	seen, err := w.Seen(w.t.Context(), identity)
	if w.must(err); !seen {
		w.Remember(identity)
	}
	if _, full := w.Buffered(); full {
		w.flush()
	}
	return !seen
}

func TestDuplicatesMatchAMapWhateverTheMemory(t *testing.T) {
	for seed, budget := range []int{16 << 10, 256 << 10, 1 << 24} {
		const window, retention = 60_000, 400_000
		w, random := newWriter(t, window*time.Millisecond, retention*time.Millisecond, budget), rand.New(rand.NewPCG(uint64(seed), 1))
		counted, last, now := map[string]unix.Millis{}, map[string]unix.Millis{}, unix.Millis(1e12)
		for range 120 {
			for range random.IntN(200) {
				now += unix.Millis(random.IntN(100))
				id, at := strconv.Itoa(random.IntN(3000)), unix.Nanos(random.IntN(3))
				both := fmt.Sprint(id, " ", at)
				// A prompt retry is not remembered, which leaves a sixteenth of the retention in doubt.
				duplicate := now-counted[id] <= window || now-last[both] <= retention-retention/16
				got := w.counts(id, nil, at, now)
				if got && duplicate || !got && !duplicate && now-last[both] > retention {
					t.Fatalf("budget %d: %s counts: %t; its id came %d ms ago, and its time %d", budget, both, got, now-counted[id], now-last[both])
				}
				if last[both] = now; got {
					counted[id] = now
				}
			}
			if w.flush(); random.IntN(10) == 0 {
				w.restore()
			}
		}
		for range 40 {
			now += retention
			w.counts(fmt.Sprint("late", now), nil, 0, now)
			w.flush()
			w.restore()
		}
		if len(w.stored) > 2*shards+maxLogGenerations {
			t.Errorf("budget %d: %d partitions outlast the retention", budget, len(w.stored))
		}
	}
}

func TestNothingIsForgottenAndFewEventsRead(t *testing.T) {
	const events = 400_000
	w := newWriter(t, time.Hour, 24*time.Hour, 4<<20)
	send := func(first int, shift unix.Nanos, arrival unix.Millis) (counted, reads int) {
		w.reads = 0
		for i := first; i < first+events; i++ {
			if w.counts(strconv.Itoa(i), nil, unix.Nanos(i)+shift, arrival) {
				counted++
			}
		}
		return counted, w.reads
	}
	for _, step := range []struct {
		what     string
		first    int
		shift    unix.Nanos
		after    time.Duration
		counted  int
		maxReads int
	}{
		{"new", 0, 0, 0, events, events / 200},
		{"again", 0, 0, time.Minute, 0, events / 20},
		{"again after the window", 0, 0, 5 * time.Hour, 0, events / 10},
		{"new, beside old ones", events, 0, 10 * time.Hour, events, events / 200},
		{"again with other times", events, 1, 10 * time.Hour, 0, events / 10},
	} {
		if counted, reads := send(step.first, step.shift, unix.Millis(1e12).Add(step.after)); counted != step.counted || reads > step.maxReads {
			t.Errorf("%s: %d counted, with %d reads", step.what, counted, reads)
		}
		w.flush()
		w.restore()
	}
}

func TestARequestIsRememberedForTheWindow(t *testing.T) {
	w := newWriter(t, time.Hour, 24*time.Hour, 2<<10)
	send := func(after time.Duration) (counted int) {
		for i := range uint32(5000) {
			if w.counts("", NewRequest("key").AppendToken(nil, i), 0, unix.Millis(1e12).Add(after)) {
				counted++
			}
		}
		return counted
	}
	if first, retry, late := send(0), send(59*time.Minute), send(61*time.Minute); first != 5000 || retry != 0 || late != 5000 {
		t.Error(first, retry, late)
	}
}

func TestEmittedRecordsAreAdmittedOnceAndInOrder(t *testing.T) {
	filter, a, b := new(Filter), NewOrigin("k", "a"), NewOrigin("k", "b")
	for i, step := range []struct {
		origin  Origin
		version checkpoint.Version
		ordinal uint32
		want    bool
	}{
		{a, 5, 0, true}, {a, 5, 2, false}, {b, 3, 0, true}, {a, 5, 0, false}, {a, 5, 1, true}, {a, 5, 2, true},
		{a, 9, 1, false}, {a, 9, 0, true}, {a, 5, 0, false}, {a, 5, 1, false}, {a, 9, 1, true},
	} {
		if filter.Admit(step.origin.AppendToken(nil, step.version, step.ordinal)) != step.want {
			t.Errorf("step %d: %+v", i, step)
		}
	}
}

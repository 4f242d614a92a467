package repeat

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/store/embedded"
)

// The window is a minute of arrival, and a restore at any moment changes nothing.
func TestTheWindowMatchesAMapOfArrivals(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	s, err := embedded.OpenFS("store", vfs.NewMem())
	must(err)
	defer s.Close()
	must(s.Ensure(t.Context(), "k", []*store.Table{Table}))
	keyspace, random := s.Keyspace("k"), rand.New(rand.NewPCG(1, 1))
	at := checkpoint.Checkpoint{Version: time.Now().UnixMicro()}
	filter, arrived, now := newFilter("w", time.Minute), map[string]int64{}, int64(1e12)
	for range 300 {
		for range random.IntN(400) {
			now += random.Int64N(40)
			name := strconv.Itoa(random.IntN(5000))
			id := filter.Identify(nil, nil, []byte(name), nil)
			want := now-arrived[name] <= 60_000
			if filter.Seen(id, now) != want {
				t.Fatalf("%s arrived %d ms ago", name, now-arrived[name])
			}
			if !want {
				filter.Remember(id)
				arrived[name] = now
			}
		}
		var mutations []store.Mutation
		mutations, at.Repeats, err = filter.Flush(at.Version)
		must(err)
		must(keyspace.Write(t.Context(), mutations...))
		if at.Version++; random.IntN(20) == 0 {
			filter, err = Restore(t.Context(), keyspace, "w", at, time.Minute)
			must(err)
		}
		if kept := len(filter.state.Generations); kept > 10 {
			t.Fatalf("%d generations are kept", kept)
		}
	}
}

func TestAFullWindowForgetsTheOldestAndSaysSo(t *testing.T) {
	filter := newFilter("w", time.Hour)
	id := func(i int) ID { return filter.Identify(nil, nil, binary.AppendUvarint(nil, uint64(i)), nil) }
	const n = maxSlots
	for i := range n {
		filter.Seen(id(i), 1e12+int64(i/1000))
		filter.Remember(id(i))
		filter.unflushed = filter.unflushed[:0]
	}
	if forgotten := filter.Forgotten(); forgotten == 0 || filter.Seen(id(0), 0) || !filter.Seen(id(n-MaxIDs), 0) || len(filter.window.slots) > maxSlots {
		t.Errorf("%d ids were forgotten, in %d slots", forgotten, len(filter.window.slots))
	}
}

func TestEmittedRecordsAreAdmittedOnceAndInOrder(t *testing.T) {
	filter, a, b := newFilter("w", 0), NewOrigin("k", "a"), NewOrigin("k", "b")
	for i, step := range []struct {
		origin  Origin
		version int64
		ordinal uint32
		want    bool
	}{
		{a, 5, 0, true}, {a, 5, 2, false}, {b, 3, 0, true}, {a, 5, 0, false}, {a, 5, 1, true}, {a, 5, 2, true},
		{a, 9, 1, false}, {a, 9, 0, true}, {a, 5, 0, false}, {a, 5, 1, false}, {a, 9, 1, true},
	} {
		if filter.Admit(step.origin.Mark(nil, step.version, step.ordinal)) != step.want {
			t.Errorf("step %d: %+v", i, step)
		}
	}
}

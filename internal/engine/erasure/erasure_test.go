package erasure_test

import (
	"context"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// newScope makes a namespace's keyspace.
func newScope(t *testing.T, s store.Store) erasure.Scopes {
	t.Helper()
	shared := history.Namespace{Store: s, Name: testbed.Name(t)}
	rig.Must(t, s.Ensure(t.Context(), shared.Keyspace(), history.Tables()))
	t.Cleanup(func() { rig.Must(t, s.Drop(context.Background(), shared.Keyspace())) })
	return erasure.ScopesOf(workload.Definition{Namespace: shared.Name}, []string{"visitor/views/cookie"})
}

func TestMarkers(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, _ stream.Log) {
		ctx, name := t.Context(), testbed.Name(t)
		rig.Must(t, s.Ensure(ctx, name, erasure.Tables()))
		t.Cleanup(func() { rig.Must(t, s.Drop(context.Background(), name)) })
		keyspace, want, last := s.Keyspace(name), map[erasure.Subject]unix.Millis{}, int64(0)
		scope := newScope(t, s)
		for _, id := range []string{"1", "20", "300", "1"} {
			before, subject := unix.MillisOf(time.Now()), erasure.SubjectOf("tenant", id)
			marker, err := erasure.Erase(ctx, workload.Backend{Keyspace: keyspace, Store: s}, scope, subject)
			if after := unix.MillisOf(time.Now()); err != nil || marker < before || marker >= after {
				t.Fatalf("an erasure between %d and %d has the marker %d (%v)", before, after, marker, err)
			}
			want[subject], last = marker, int64(marker)
		}
		for subject, marker := range map[erasure.Subject]unix.Millis{erasure.SubjectOf("tenant", "1"): unix.Millis(last), erasure.SubjectOf("tenant1", ""): 0} {
			if got, err := erasure.Marker(ctx, keyspace, subject); err != nil || got != marker {
				t.Errorf("got the marker %d (%v), want %d", got, err, marker)
			}
		}

		// The markers pass through a scope that had none to a keyspace that had none.
		later, next := newScope(t, s), testbed.Name(t)
		rig.Must(t, s.Ensure(ctx, next, erasure.Tables()))
		t.Cleanup(func() { rig.Must(t, s.Drop(context.Background(), next)) })
		for collected := range 2 {
			if has, err := later.HaveMarkers(ctx, s); err != nil || has != (collected > 0) {
				t.Errorf("after collecting %d times, the scope has markers: %t (%v)", collected, has, err)
			}
			rig.Must(t, later.Collect(ctx, workload.Backend{Keyspace: keyspace, Store: s}))
		}
		rig.Must(t, later.CopyTo(ctx, workload.Backend{Keyspace: s.Keyspace(next), Store: s}))
		index, err := erasure.Load(ctx, s.Keyspace(next))
		rig.Must(t, err)
		asked := map[erasure.Subject]unix.Millis{}
		for id := range 40_000 { // more to a shard than one read takes
			asked[erasure.SubjectOf("tenant", strconv.Itoa(id))] = 0
		}
		maps.Copy(asked, want)
		if got, err := index.Find(ctx, asked); err != nil || !maps.Equal(got, want) {
			t.Errorf("found %v (%v), want %v", got, err, want)
		}
		if !index.Reaches(unix.Millis(last)) || index.Reaches(unix.Millis(last+1)) {
			t.Error("a marker must reach its own millisecond, and no later one")
		}
	})
}

func TestAMarkerCoversWhatALogWithAFastClockHolds(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		ctx, name := t.Context(), testbed.Name(t)
		rig.Must(t, s.Ensure(ctx, name, erasure.Tables()))
		rig.Must(t, l.Ensure(ctx, stream.Topic{Name: name, Partitions: 3}))
		sent := unix.MillisOf(time.Now())
		rig.Must(t, l.Append(ctx, name, []stream.Record{{Partition: 2, Value: []byte("{}")}}))
		marker, err := erasure.Erase(ctx, workload.Backend{Keyspace: s.Keyspace(name), Log: fastLog{l}, Store: s}, newScope(t, s), erasure.SubjectOf("1"), workload.Input{Topic: name})
		if err != nil || marker < sent.Add(time.Hour) {
			t.Errorf("the marker is %v after the record was sent (%v)", marker.Time().Sub(sent.Time()), err)
		}
	})
}

// fastLog is a log whose clock is an hour ahead.
type (
	fastLog    struct{ stream.Log }
	fastReader struct{ stream.Reader }
)

func (l fastLog) Open(ctx context.Context, topic string, partition int32, offset stream.Offset) (stream.Reader, error) {
	reader, err := l.Log.Open(ctx, topic, partition, offset)
	return fastReader{reader}, err
}

func (r fastReader) Next(ctx context.Context, wait time.Duration) (stream.Batch, error) {
	batch, err := r.Reader.Next(ctx, wait)
	for i := range batch.Records {
		batch.Records[i].Arrival = batch.Records[i].Arrival.Add(time.Hour)
	}
	return batch, err
}

package erasure_test

import (
	"context"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/rig"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/testbed"
)

func TestMarkers(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, _ stream.Log) {
		ctx, name := t.Context(), testbed.Name(t)
		rig.Must(t, s.Ensure(ctx, name, erasure.Tables()))
		t.Cleanup(func() { rig.Must(t, s.Drop(context.Background(), name)) })
		keyspace, want, last := s.Keyspace(name), map[erasure.Subject]int64{}, int64(0)
		for _, id := range []string{"1", "20", "300", "1"} {
			before, subject := time.Now().UnixMilli(), erasure.SubjectOf("tenant", id)
			marker, err := erasure.Erase(ctx, keyspace, subject)
			if after := time.Now().UnixMilli(); err != nil || marker < before || marker >= after {
				t.Fatalf("an erasure between %d and %d has the marker %d (%v)", before, after, marker, err)
			}
			want[subject], last = marker, marker
		}
		for subject, marker := range map[erasure.Subject]int64{erasure.SubjectOf("tenant", "1"): last, erasure.SubjectOf("tenant1", ""): 0} {
			if got, err := erasure.Marker(ctx, keyspace, subject); err != nil || got != marker {
				t.Errorf("got the marker %d (%v), want %d", got, err, marker)
			}
		}

		index, err := erasure.Load(ctx, keyspace)
		rig.Must(t, err)
		asked := map[erasure.Subject]int64{}
		for id := range 40_000 { // more to a shard than one read takes
			asked[erasure.SubjectOf("tenant", strconv.Itoa(id))] = 0
		}
		maps.Copy(asked, want)
		if got, err := index.Find(ctx, asked); err != nil || !maps.Equal(got, want) {
			t.Errorf("found %v (%v), want %v", got, err, want)
		}
		if !index.Reaches(last) || index.Reaches(last+1) {
			t.Error("a marker must reach its own millisecond, and no later one")
		}
	})
}

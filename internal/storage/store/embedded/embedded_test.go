package embedded

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/storetest"
)

var (
	key      = store.Key{store.Int(1)}
	columns  = []store.Column{{Name: "id", Type: store.IntType}}
	rows     = &store.Table{Name: "rows", Partition: columns, Clustering: []store.Column{{Name: "n", Type: store.IntType}}, Expires: true}
	register = &store.Table{Name: "register", Partition: columns, Register: true}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, fs vfs.FS, now func() time.Time) (*database, store.Keyspace) {
	t.Helper()
	d, err := open("data", fs, now)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	must(t, d.Ensure(t.Context(), "k", []*store.Table{rows, register}))
	return d, d.Keyspace("k")
}

// megabytes makes rows that do not compress.
func megabytes(count int, ttl time.Duration) store.Mutation {
	m := store.Mutation{Table: rows, Partition: key, Timestamp: 1, TTL: ttl}
	for n := range count {
		m.Rows = append(m.Rows, store.Row{Clustering: store.Key{store.Int(n)}, Value: make([]byte, 1<<20)})
		_, _ = rand.Read(m.Rows[n].Value)
	}
	return m
}

func countRows(t *testing.T, k store.Keyspace) (count int) {
	t.Helper()
	must(t, k.Read(t.Context(), store.Query{Table: rows, Partition: key}, func(store.Row) error {
		count++
		return nil
	}))
	return count
}

func TestConformance(t *testing.T) {
	s, err := Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	storetest.Run(t, s, "suite")
}

func TestAcknowledgedWritesSurvivePowerLoss(t *testing.T) {
	fs := vfs.NewCrashableMem()
	_, k := start(t, fs, time.Now)
	must(t, k.Write(t.Context(), megabytes(1, 0)))
	if _, after := start(t, fs.CrashClone(vfs.CrashCloneCfg{}), time.Now); countRows(t, after) != 1 {
		t.Error("a write was lost")
	}
	_, err := k.Swap(t.Context(), register, key, 0, store.Register{Version: 7})
	must(t, err)
	_, after := start(t, fs.CrashClone(vfs.CrashCloneCfg{}), time.Now)
	if loaded, err := after.Load(t.Context(), register, key); err != nil || loaded.Version != 7 {
		t.Errorf("a swap was lost: %v, %v", loaded, err)
	}
}

func TestSwapIsHiddenUntilDurable(t *testing.T) {
	var stall, synced atomic.Bool
	syncing := make(chan struct{})
	_, k := start(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && stall.CompareAndSwap(true, false) {
			close(syncing)
			time.Sleep(200 * time.Millisecond)
			synced.Store(true)
		}
		return nil
	})), time.Now)
	stall.Store(true)
	go func() { _, _ = k.Swap(t.Context(), register, key, 0, store.Register{Version: 1}) }()
	<-syncing
	time.Sleep(20 * time.Millisecond)
	if loaded, err := k.Load(t.Context(), register, key); err != nil || loaded.Version != 0 && !synced.Load() {
		t.Errorf("loaded %v, %v before the sync had ended", loaded, err)
	}
}

func TestSpaceIsReclaimed(t *testing.T) {
	for name, remove := range map[string]func(*database, *time.Time) error{
		"expiry": func(_ *database, now *time.Time) error {
			*now = now.Add(grace + 2*time.Hour)
			return nil
		},
		"deletion": func(d *database, _ *time.Time) error {
			return d.Keyspace("k").Write(t.Context(), store.Mutation{Table: rows, Partition: key, Timestamp: 2, Delete: true})
		},
		"drop": func(d *database, _ *time.Time) error { return d.Drop(t.Context(), "k") },
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Now()
			d, k := start(t, vfs.NewMem(), func() time.Time { return now })
			must(t, k.Write(t.Context(), megabytes(4, time.Hour)))
			must(t, d.db.Flush())
			must(t, d.sweep(t.Context()))
			before := d.db.Metrics().Total().TablesSize
			must(t, remove(d, &now))
			must(t, d.sweep(t.Context()))
			if after := d.db.Metrics().Total().TablesSize; before < 4<<20 || after > 64<<10 {
				t.Errorf("the files went from %d to %d bytes", before, after)
			}
		})
	}
}

func TestDeletionDefeatsLateWritesForThreeHours(t *testing.T) {
	now := time.Now()
	d, k := start(t, vfs.NewMem(), func() time.Time { return now })
	must(t, k.Write(t.Context(), store.Mutation{Table: rows, Partition: key, Timestamp: 2, Delete: true}))
	for _, step := range []struct {
		wait time.Duration
		want int
	}{{3*time.Hour - time.Second, 0}, {2 * time.Hour, 1}} {
		now = now.Add(step.wait)
		must(t, d.sweep(t.Context()))
		must(t, k.Write(t.Context(), megabytes(1, 0)))
		if got := countRows(t, k); got != step.want {
			t.Errorf("after %s more: got %d rows, want %d", step.wait, got, step.want)
		}
	}
}

func TestOpenRefusals(t *testing.T) {
	fs := vfs.NewMem()
	d, k := start(t, fs, time.Now)
	if _, err := OpenFS("data", fs); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("a folder in use: got %v", err)
	}
	must(t, d.db.Set([]byte("#format"), []byte("2"), pebble.Sync))
	must(t, d.Close())
	if err := k.Write(t.Context(), megabytes(1, 0)); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a write after Close: got %v", err)
	}
	if _, err := OpenFS("data", fs); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("a later format: got %v", err)
	}
}

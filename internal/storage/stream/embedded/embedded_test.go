package embedded

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/storage/stream/streamtest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func start(tb testing.TB, dir string, fs vfs.FS, now func() time.Time) *log {
	tb.Helper()
	l, err := open(dir, fs, now)
	must(tb, err)
	tb.Cleanup(func() { must(tb, l.Close()) })
	must(tb, l.Ensure(tb.Context(), stream.Topic{Name: "events", Partitions: 2, Retention: time.Hour}))
	return l
}

func describe(t *testing.T, l *log) stream.Description {
	t.Helper()
	description, err := l.Describe(t.Context(), "events")
	must(t, err)
	return description
}

func TestConformance(t *testing.T) {
	l := start(t, t.TempDir(), vfs.Default, time.Now)
	streamtest.Run(t, streamtest.Subject{Log: l, Prefix: "suite", Expire: func(t *testing.T, name string) {
		topic, err := l.find(name)
		must(t, err)
		later := &log{db: l.db, now: func() time.Time { return time.Now().Add(2 * time.Hour) }}
		must(t, later.trim(t.Context(), topic))
	}})
}

func TestAcknowledgedRecordsSurvivePowerLoss(t *testing.T) {
	fs := vfs.NewCrashableMem()
	l := start(t, "data", fs, time.Now)
	must(t, l.Append(t.Context(), "events", []stream.Record{{Partition: 1, Value: []byte("before")}}))
	after := start(t, "data", fs.CrashClone(vfs.CrashCloneCfg{}), time.Now)
	if got, want := describe(t, after), describe(t, l); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	must(t, after.Append(t.Context(), "events", []stream.Record{{Partition: 1, Value: []byte("after")}}))
	if got := streamtest.ReadAll(t, after, "events", 1, 0); len(got) != 2 || string(got[0].Value) != "before" {
		t.Errorf("got %v", got)
	}
}

func TestRecordsAreHiddenUntilDurable(t *testing.T) {
	var stall atomic.Bool
	syncing, proceed := make(chan struct{}), make(chan struct{})
	l := start(t, "data", errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && stall.CompareAndSwap(true, false) {
			close(syncing)
			<-proceed
		}
		return nil
	})), time.Now)
	must(t, l.Append(t.Context(), "events", []stream.Record{{Value: []byte("durable")}}))
	stall.Store(true)
	go func() { _ = l.Append(t.Context(), "events", []stream.Record{{Value: []byte("not yet")}}) }()
	<-syncing
	defer close(proceed)
	if got := streamtest.ReadAll(t, l, "events", 0, 0); len(got) != 1 {
		t.Errorf("read %d records, of which one is durable", len(got))
	}
}

func TestRetentionKeepsTheNewAndFreesTheOld(t *testing.T) {
	now, noise := time.Now(), make([]byte, stream.MaxRecordBytes)
	_, _ = rand.Read(noise)
	l := start(t, "data", vfs.NewMem(), func() time.Time { return now })
	must(t, l.Append(t.Context(), "events", []stream.Record{{Value: noise}, {Value: noise}}))
	must(t, l.db.Flush())
	now = now.Add(61 * time.Minute)
	must(t, l.Append(t.Context(), "events", []stream.Record{{Value: []byte("new")}}))

	for _, step := range []struct {
		retention time.Duration
		start     stream.Offset
	}{{0, 0}, {2 * time.Hour, 0}, {time.Hour, 2}} {
		must(t, l.Ensure(t.Context(), stream.Topic{Name: "events", Partitions: 2, Retention: step.retention}))
		must(t, l.applyRetention(t.Context()))
		bounds, size := describe(t, l).Partitions[0], l.db.Metrics().BlobFiles.LiveSize
		if bounds != (stream.Bounds{Start: step.start, End: 3}) || (size < stream.MaxRecordBytes) != (step.start > 0) {
			t.Errorf("with retention %s: bounds %v, and %d bytes of blob files", step.retention, bounds, size)
		}
	}
}

// BenchmarkAppendAndRead reports the time for one event, written and read back.
func BenchmarkAppendAndRead(b *testing.B) {
	l, records := start(b, b.TempDir(), vfs.Default, time.Now), make([]stream.Record, 10_000)
	for i := range records {
		records[i].Value = fmt.Appendf(nil, `{"id":%q,"visitor":%q,"page":%d,"padding":"%0260d"}`, rand.Text(), rand.Text(), i, i)
	}
	reader, err := l.Open(b.Context(), "events", 0, 0)
	must(b, err)
	for b.Loop() {
		must(b, l.Append(b.Context(), "events", records))
		for batch := (stream.Batch{End: -1}); batch.Next != batch.End; {
			batch, err = reader.Next(b.Context(), 0)
			must(b, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(records)), "ns/event")
}

package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Ids and sessions need all events of a key at one writer. Other producers choose partitions by another hash, or by none.
// So a writer emits each event that is not where stream.PartitionOf has it to the writer that it belongs to, which reads
// those beside its own partition.

// staleCount is how long producers may go on with the number of partitions that a topic had before it grew.
const staleCount = 10 * time.Second

func (w *writer) notePartitions(count int) {
	f := &w.progress.Forwarding
	if f.Partitions != 0 && f.Partitions < count {
		f.Fewer, f.Grown = f.Partitions, unix.MillisOf(w.now().Add(staleCount))
	}
	f.Partitions = count
}

// forward emits an event if it belongs to another writer.
func (w *writer) forward(ctx context.Context, record *stream.Record, ev *event.Event) (forwarded bool, _ error) {
	f, key := &w.progress.Forwarding, ev.Key
	if w.input.Keyed {
		f.Read = checkpoint.Watermarks{Time: max(f.Read.Time, min(ev.Time, ev.Arrival.Nanos())), Arrival: max(f.Read.Arrival, ev.Arrival)}
	}
	if _, _, emitted := dedup.Emitted(record.Token); emitted || len(ev.ID) == 0 && (len(key) == 0 || !w.input.Keyed) {
		return false, nil
	}
	if len(key) == 0 {
		key = ev.ID
	}
	f.Active = f.Active || len(record.Key) == 0
	if w.belongs(key, record) { // with no key, it is here by chance
		return false, nil
	}
	if own := w.sources[0]; record.Offset >= own.described { // the topic may have grown since
		if _, err := w.describe(ctx, own); err != nil || w.belongs(key, record) {
			return false, err
		}
	}
	if w.forwardedBytes == 0 { // once for each flush
		if partitions, err := w.Log.Partitions(ctx, w.input.Forwards.Name); err != nil || partitions < f.Partitions {
			return false, cmp.Or(err, fmt.Errorf("topic %s has %d partitions, and needs the %d of %s", w.input.Forwards.Name, partitions, f.Partitions, w.input.Topic))
		}
	}
	e := workload.Emitted{Topic: w.input.Forwards.Name, Partition: stream.PartitionOf(key, f.Partitions), Key: w.envelope().Wrap(record), Value: bytes.Clone(record.Value)}
	f.Active, w.emitted, w.forwardedBytes = true, append(w.emitted, e), w.forwardedBytes+len(e.Key)+len(e.Value)+emittedOverhead
	return true, nil
}

func (w *writer) belongs(key []byte, record *stream.Record) bool {
	f := &w.progress.Forwarding
	return stream.PartitionOf(key, f.Partitions) == w.claim.Partition || record.Arrival < f.Grown && stream.PartitionOf(key, f.Fewer) == w.claim.Partition
}

func (w *writer) envelope() workload.Envelope {
	return workload.Envelope{Incarnation: w.keyspace.Incarnation, Input: w.input.Name}
}

// merge implements workload.Merge.
type merge struct {
	*writer
	// goal is what all partitions had passed when the topic of forwarded events ended at end.
	goal checkpoint.Watermarks
	end  stream.Offset
}

func (m *merge) Active() bool { return m.progress.Forwarding.Active }

func (m *merge) Passed(ctx context.Context, own checkpoint.Watermarks) (passed checkpoint.Watermarks, err error) {
	if m.progress.Forwarding.Offset < m.end {
		return passed, nil
	}
	passed = m.goal
	if m.goal, err = m.slowest(ctx, own); err != nil {
		return passed, err
	}
	forwarded := m.sources[1]
	_, err = m.describe(ctx, forwarded)
	m.end = forwarded.described
	if m.progress.Forwarding.Offset >= m.end && m.goal.Arrival != 0 {
		passed = m.goal
	}
	return passed, err
}

// slowest lowers watermarks to those of each partition that has more to read or to deliver. One that is idle holds up no other.
func (m *merge) slowest(ctx context.Context, slowest checkpoint.Watermarks) (checkpoint.Watermarks, error) {
	topic, err := m.describe(ctx, m.sources[0])
	if err != nil {
		return slowest, err
	}
	snapshot, err := checkpoint.Load(ctx, m.backend.Keyspace)
	if err != nil {
		return slowest, err
	}
	snapshot[m.id] = checkpoint.Checkpoint{Progress: m.progress}
	for partition, bounds := range topic.Partitions {
		c := snapshot[checkpoint.WriterOf(m.input.Name, int32(partition))]
		if delivered := c.Forwarding.Delivered; max(c.Offset, bounds.Start) < bounds.End || c.Undrained() {
			slowest = checkpoint.Watermarks{Time: min(slowest.Time, delivered.Time), Arrival: min(slowest.Arrival, delivered.Arrival)}
		}
	}
	return slowest, nil
}

package worker

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

const (
	outboxFormat    = 1
	outboxRowBytes  = 512 << 10
	emittedOverhead = 256 // its place in a slice, its topic's name and its mark
)

var outbox = &store.Table{
	Name:       "outbox",
	Comment:    "Records that a flush emits, kept from before its commit until they are produced.",
	Partition:  []store.Column{{Name: "writer", Type: store.TextType}, {Name: "version", Type: store.IntType}},
	Clustering: []store.Column{{Name: "chunk", Type: store.IntType}},
}

func (w *writer) outboxPartition(version int64) store.Key {
	return store.Key{store.Text(string(w.id)), store.Int(version)}
}

func (w *writer) discardOutbox(version int64) store.Mutation {
	return store.Mutation{Table: outbox, Partition: w.outboxPartition(version), Timestamp: w.lease.Version, Delete: true}
}

func (w *writer) fillOutbox(version int64, emitted []workload.Emitted) store.Mutation {
	mutation := store.Mutation{Table: outbox, Partition: w.outboxPartition(version), Timestamp: version}
	value := []byte{outboxFormat}
	for i, e := range emitted {
		value = binary.AppendUvarint(wire.AppendBytes(value, e.Topic), uint64(e.Partition))
		value = wire.AppendBytes(wire.AppendBytes(value, e.Key), e.Value)
		if len(value) >= outboxRowBytes || i == len(emitted)-1 {
			mutation.Rows = append(mutation.Rows, store.Row{Clustering: store.Key{store.Int(int64(len(mutation.Rows)))}, Value: value})
			value = []byte{outboxFormat}
		}
	}
	return mutation
}

func (w *writer) readOutbox(ctx context.Context) ([]workload.Emitted, error) {
	var emitted []workload.Emitted
	query := store.Query{Table: outbox, Partition: w.outboxPartition(w.progress.Outbox), PageRows: 16}
	err := w.backend.Keyspace.Read(ctx, query, func(row store.Row) (err error) {
		emitted, err = readOutboxRow(emitted, row.Value)
		return err
	})
	return emitted, err
}

func readOutboxRow(emitted []workload.Emitted, value []byte) ([]workload.Emitted, error) {
	r, err := wire.Open("outbox row", value, outboxFormat)
	if err != nil {
		return nil, err
	}
	for r.Len() > 0 {
		emitted = append(emitted, workload.Emitted{Topic: string(r.Bytes()), Partition: int32(r.Uvarint()), Key: r.Bytes(), Value: r.Bytes()})
	}
	return emitted, r.Err()
}

// drain produces the committed outbox, commits that it has, and deletes it. Each record is marked with
// its place in the outbox, which is the same however often the outbox is produced.
func (w *writer) drain(ctx context.Context, emitted []workload.Emitted) error {
	type destination struct {
		topic     string
		partition int32
	}
	origin := repeat.NewOrigin(w.Definition.Keyspace(), string(w.id))
	ordinals, records := map[destination]uint32{}, map[string][]stream.Record{}
	for _, e := range emitted {
		to := destination{e.Topic, e.Partition}
		record := stream.Record{Partition: e.Partition, Value: e.Value, Mark: origin.Mark(nil, w.progress.Outbox, ordinals[to])}
		if len(e.Key) > 0 {
			record.Key = e.Key
		}
		records[e.Topic] = append(records[e.Topic], record)
		ordinals[to]++
	}
	for _, topic := range slices.Sorted(maps.Keys(records)) {
		if err := w.Log.Append(ctx, topic, records[topic]); err != nil {
			return fmt.Errorf("producing to %s: %w", topic, err)
		}
	}
	w.progress.Drained = true
	if err := w.lease.Commit(ctx, w.progress); err != nil {
		return err
	}
	return w.backend.Keyspace.Write(ctx, w.discardOutbox(w.progress.Outbox))
}

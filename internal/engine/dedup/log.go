package dedup

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	entriesPerRow = 32 << 10
	// The log is sorted before it takes a new lease long to read. A row counts as minRowBytes at least.
	maxLogBytes, minRowBytes = 16 << 20, 4 << 10
	maxLogGenerations        = 32
)

func logPartition(writer checkpoint.Writer, generation checkpoint.Version) store.Key {
	return store.Key{store.Text(string(writer)), store.Int(generation)}
}

func (f *Filter) logIsLong() bool {
	return f.state.LogBytes > maxLogBytes || len(f.state.Log) > maxLogGenerations
}

// writeLog adds the unflushed entries to the log.
func (f *Filter) writeLog(version checkpoint.Version) store.Mutation {
	if f.log == nil {
		f.log = &generation{Version: version, First: f.state.Clock}
		f.state.Log = append(f.state.Log, f.log)
	}
	f.log.Last = f.state.Clock
	mutation := store.Mutation{Table: Table, Partition: logPartition(f.writer, f.log.Version), Timestamp: version.Timestamp()}
	for chunk := range slices.Chunk(f.unflushed, entriesPerRow) {
		value, previous := append(make([]byte, 0, 16+18*len(chunk)), format), unix.Millis(0)
		for _, e := range chunk {
			value = codec.AppendVarint(binary.AppendUvarint(append(value, e.hash[:]...), uint64(e.value)), e.arrival-previous)
			previous = e.arrival
		}
		mutation.Rows = append(mutation.Rows, store.Row{Clustering: store.Key{store.Int(version), store.Int(len(mutation.Rows))}, Value: value})
		f.state.LogBytes += max(len(value), minRowBytes)
	}
	return mutation
}

// replay fills the table of recent entries from the log.
func (f *Filter) replay(ctx context.Context, at checkpoint.Checkpoint) error {
	for _, g := range f.state.Log {
		err := f.keyspace.Read(ctx, store.Query{Table: Table, Partition: logPartition(f.writer, g.Version), PageRows: 64}, func(row store.Row) error {
			if !at.IsCommitted(checkpoint.Version(row.Clustering[0].Int)) {
				return nil
			}
			return f.replayRow(row.Value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Filter) replayRow(value []byte) error {
	r, err := codec.Open("row of seen ids", value, format)
	if err != nil {
		return err
	}
	for e := (entry{}); r.Len() > 0; {
		copy(e.hash[:], r.Take(uint64(len(e.hash))))
		e.value = uint32(r.Uvarint())
		e.arrival += unix.Millis(r.Varint())
		if e.value != 0 {
			f.recent.put(e)
		}
	}
	return r.Err()
}

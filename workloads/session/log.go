package session

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

var fragments = &store.Table{
	Name:    "fragments",
	Comment: "The fragments of open sessions, as each flush changed them. Read only when a writer is taken.",
	Partition: []store.Column{
		{Name: "writer", Type: store.TextType}, {Name: "version", Type: store.IntType}, {Name: "shard", Type: store.IntType},
	},
	Clustering:    []store.Column{{Name: "chunk", Type: store.IntType}},
	Precompressed: true,
}

const (
	chunkFormat = 1
	// A chunk ends with the record that fills it, and a record holds at most pieceBytes of an entry's parts.
	chunkBytes, pieceBytes = 1 << 20, 256 << 10
	// recordBytes is about what a record takes beside its key and parts.
	recordBytes = 4

	chunksPerShard = 32
	// A segment is written as it is made, this many chunks at a time, since it can be as large as the table.
	chunksPerWrite = 4
	// maxChunks is more than any flush writes.
	maxChunks   = maxPartitionMemory / chunkBytes * 5 / 4
	maxSegments = 64
)

// A record either starts its key afresh, which with no parts removes it, or adds to it.
const replaces, extends = 0, 1

// place is where a writer's log is.
type place struct {
	keyspace store.Keyspace
	writer   checkpoint.Writer
}

// segment is what one flush logged. It has partitions to itself, so a take meets no void or deleted row.
type segment struct {
	Version int64 `json:"version"`
	Chunks  int   `json:"chunks"`
}

func (s segment) shards() int { return (s.Chunks + chunksPerShard - 1) / chunksPerShard }

func (s segment) partition(at place, shard int) store.Key {
	return store.Key{store.Text(string(at.writer)), store.Int(s.Version), store.Int(int64(shard))}
}

func (s segment) discard(at place, timestamp int64) (mutations []store.Mutation) {
	for shard := range s.shards() {
		mutations = append(mutations, store.Mutation{Table: fragments, Partition: s.partition(at, shard), Timestamp: timestamp, Delete: true})
	}
	return mutations
}

// log lists a writer's segments. The first holds every entry, and each of the others what changed.
type log struct {
	Segments []segment `json:"segments,omitempty"`
	// Bytes is their size before compression.
	Bytes int `json:"bytes,omitempty"`
	// Replaced are deleted by the flush after the one that replaced them.
	Replaced []segment `json:"replaced,omitempty"`
}

// append logs the table's changes. Where that would leave the log a quarter larger than the table,
// it rotates instead, so that the cost of a take follows the sessions that are open.
func (l *log) append(ctx context.Context, at place, f *workload.Flush, t *table) error {
	var discards []store.Mutation
	for _, replaced := range l.Replaced {
		discards = append(discards, replaced.discard(at, f.Version)...)
	}
	entries, size := t.changed, l.Bytes
	for _, e := range entries {
		if e.inLog || len(e.parts) > 0 {
			size += recordBytes + len(e.key) + len(e.parts) - int(e.logged)
		}
	}
	l.Replaced, t.changed = nil, nil
	rotates := size > t.live+t.live/4 && !f.Unfinished || size > l.Bytes && len(l.Segments) >= maxSegments
	if rotates {
		entries, *l = t.queue, log{Replaced: l.Segments}
	}
	out := chunker{place: at, segment: segment{Version: f.Version}}
	for _, e := range entries {
		if rotates {
			e.logged = 0
		}
		if out.add(e); len(out.unwritten) >= chunksPerWrite {
			if err := at.keyspace.Write(ctx, out.unwritten...); err != nil {
				return err
			}
			out.unwritten = nil
		}
	}
	if out.cut(); out.Chunks > 0 {
		l.Segments, l.Bytes = append(l.Segments, out.segment), l.Bytes+out.bytes
	}
	f.Stages = [][]store.Mutation{append(discards, out.unwritten...)}
	return nil
}

// chunker packs records into the compressed rows of a segment.
type chunker struct {
	place place
	segment
	unwritten []store.Mutation
	chunk     []byte
	bytes     int
}

// add writes what the log lacks of an entry.
func (c *chunker) add(e *entry) {
	if e.inLog && len(e.parts) == 0 {
		c.record(e.key, replaces, nil)
	}
	for piece := range slices.Chunk(e.parts[e.logged:], pieceBytes) {
		c.record(e.key, min(uint64(e.logged), extends), piece)
		e.logged += uint32(len(piece))
	}
	e.inLog, e.listed = true, false
}

func (c *chunker) record(key string, action uint64, parts []byte) {
	if len(c.chunk) == 0 {
		c.chunk = append(c.chunk, chunkFormat)
	}
	if c.chunk = wire.AppendBytes(binary.AppendUvarint(wire.AppendBytes(c.chunk, key), action), parts); len(c.chunk) >= chunkBytes {
		c.cut()
	}
}

func (c *chunker) cut() {
	if len(c.chunk) == 0 {
		return
	}
	row := store.Row{Clustering: store.Key{store.Int(int64(c.Chunks))}, Value: wire.Compress(nil, c.chunk, wire.Quick)}
	c.unwritten = append(c.unwritten, store.Mutation{
		Table: fragments, Partition: c.partition(c.place, c.Chunks/chunksPerShard), Timestamp: c.Version, Rows: []store.Row{row},
	})
	c.Chunks, c.chunk, c.bytes = c.Chunks+1, c.chunk[:0], c.bytes+len(c.chunk)
}

// replay fills an empty table from the log. Every entry is due at once, so the next flush puts it in its place.
func (l *log) replay(ctx context.Context, at place, t *table) error {
	for _, s := range l.Segments {
		chunks := 0
		for shard := range s.shards() {
			query := store.Query{Table: fragments, Partition: s.partition(at, shard), PageRows: 8}
			if err := at.keyspace.Read(ctx, query, func(row store.Row) error { chunks++; return replayChunk(row.Value, t) }); err != nil {
				return err
			}
		}
		if chunks != s.Chunks {
			return fmt.Errorf("the open sessions of writer %s have %d of the %d rows of version %d; unless another worker has taken the writer, %w",
				at.writer, chunks, s.Chunks, s.Version, wire.ErrCorrupt)
		}
	}
	for _, e := range t.queue {
		e.due, e.logged, e.inLog = math.MinInt64, uint32(len(e.parts)), true
	}
	return nil
}

func replayChunk(value []byte, t *table) error {
	chunk, err := wire.Decompress(value)
	if err != nil {
		return err
	}
	r, err := wire.Open("session log", chunk, chunkFormat)
	if err != nil {
		return err
	}
	for r.Len() > 0 {
		e := t.find(r.Bytes())
		var parts []byte
		if r.Uvarint() == extends {
			parts = e.parts
		}
		t.set(e, append(parts, r.Bytes()...))
	}
	return r.Err()
}

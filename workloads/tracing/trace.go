package tracing

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	parallelReads = 32
	// rowBytes is where a flush cuts a trace's spans into another row.
	rowBytes = 256 << 10
	pageRows = 16
	// Spans are compressed from this size on. Below it, the store's own compression does as well.
	compressBytes = 8 << 10
	// truncatedTag is added to the first span of a trace that has lost some to the limits.
	truncatedTag = "widerow.truncated"
)

// The flags of a row of spans.
const (
	compressedFlag = 1 << iota
	truncatedFlag
)

// largeTraces lets few traces that are large be in a process's memory at once.
var largeTraces = semaphore.NewWeighted(2)

// ref names a trace.
type ref struct {
	tenant string
	id     traceID
}

func (r ref) key() store.Key { return store.Key{store.Blob(append(r.id[:], r.tenant...))} }

// trace is some spans of one trace, without duplicates.
type trace struct {
	ref
	spans     []span
	seen      map[xxh3.Uint128]struct{}
	bytes     int
	truncated bool
}

// add says whether the span is new.
func (t *trace) add(encoded []byte) (bool, error) {
	hash := xxh3.Hash128(encoded)
	if _, duplicate := t.seen[hash]; duplicate {
		return false, nil
	}
	s, err := decodeSpan(t.id, encoded)
	if err != nil {
		return false, err
	}
	t.seen[hash], t.spans, t.bytes = struct{}{}, append(t.spans, s), t.bytes+len(encoded)
	return true, nil
}

// spansRow holds encoded spans, each after its length.
func spansRow(version checkpoint.Version, part int, arrival unix.Millis, spans []byte, flags uint64) store.Row {
	if len(spans) >= compressBytes {
		spans, flags = codec.Compress(nil, spans, codec.Quick), flags|compressedFlag
	}
	value := codec.AppendVarint(binary.AppendUvarint(append(make([]byte, 0, len(spans)+12), format), flags), arrival)
	return store.Row{Clustering: store.Key{store.Int(version), store.Int(part)}, Value: append(value, spans...)}
}

// withTrace reads the rows of a trace whose versions count, and passes it to use. It is empty if there are none.
func (t *Traces) withTrace(ctx context.Context, keyspace store.Reader, r ref, isCommitted func(version checkpoint.Version) bool, use func(*trace) error) error {
	found, large := &trace{ref: r, seen: map[xxh3.Uint128]struct{}{}}, false
	defer func() {
		if large {
			largeTraces.Release(1)
		}
	}()
	err := keyspace.Read(ctx, store.Query{Table: spansTable, Partition: r.key(), PageRows: pageRows}, func(row store.Row) error {
		if !isCommitted(checkpoint.Version(row.Clustering[0].Int)) {
			return nil
		}
		if !large && found.bytes > rowBytes {
			if err := largeTraces.Acquire(ctx, 1); err != nil {
				return err
			}
			large = true
		}
		return t.addRow(found, row.Value)
	})
	if err != nil {
		return err
	}
	return use(found)
}

func (t *Traces) addRow(to *trace, value []byte) error {
	in, err := codec.Open("row of spans", value, format)
	flags, arrival := in.Uvarint(), unix.Millis(in.Varint())
	if err = cmp.Or(err, in.Err()); err != nil || t.expired(arrival) {
		return err
	}
	if to.truncated = to.truncated || flags&truncatedFlag != 0; flags&compressedFlag != 0 {
		spans, err := codec.Decompress(in.Take(uint64(in.Len())))
		if err != nil {
			return err
		}
		in = codec.NewReader(spans)
	}
	for in.Len() > 0 {
		if _, err := to.add(in.Bytes()); err != nil {
			return err
		}
	}
	return in.Err()
}

// fetch passes each trace that has spans to use, with its place among the ids, from many goroutines.
func (t *Traces) fetch(ctx context.Context, keyspace store.Reader, tenant string, ids []traceID, use func(int, *trace) error) error {
	return parallel.Range(ctx, parallelReads, len(ids), func(ctx context.Context, i int) error {
		return t.withTrace(ctx, keyspace, ref{tenant, ids[i]}, func(checkpoint.Version) bool { return true }, func(found *trace) error {
			if len(found.spans) == 0 {
				return nil
			}
			return use(i, found)
		})
	})
}

package repeat

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
)

const (
	format          = 1
	entriesPerRow   = 32 << 10
	generationBytes = 16 << 20
)

// Table holds the ids that writers have seen. Ids leave with their whole partition, never by TTL,
// since a worker that comes back after a day still has that day's repeats before it.
var Table = &store.Table{
	Name:          "seen",
	Comment:       "Hashes of the event ids within the dedup window.",
	Partition:     []store.Column{{Name: "writer", Type: store.TextType}, {Name: "generation", Type: store.IntType}},
	Clustering:    []store.Column{{Name: "version", Type: store.IntType}, {Name: "chunk", Type: store.IntType}},
	Precompressed: true,
}

// generation is a partition of Table, named by the version that began it.
type generation struct {
	Version int64 `json:"version"`
	// First and Last are the clock at its first and last flush.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Restore loads a writer's filter as of its checkpoint.
func Restore(ctx context.Context, keyspace store.Keyspace, writer checkpoint.Writer, at checkpoint.Checkpoint, window time.Duration) (*Filter, error) {
	f := newFilter(writer, window)
	if len(at.Repeats) > 0 {
		if err := json.Unmarshal(at.Repeats, &f.state); err != nil {
			return nil, fmt.Errorf("checkpoint of writer %s: %w", writer, err)
		}
	}
	f.committedClock = f.state.Clock
	for _, g := range f.state.Generations {
		if g.Last < f.oldest() {
			continue
		}
		query := store.Query{Table: Table, Partition: f.partition(g.Version), PageRows: 32}
		err := keyspace.Read(ctx, query, func(row store.Row) error {
			if !at.Counts(row.Clustering[0].Int) {
				return nil
			}
			return f.load(row.Value)
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *Filter) load(value []byte) error {
	r, err := wire.Open("row of seen ids", value, format)
	if err != nil {
		return err
	}
	var e entry
	for r.Len() > 0 {
		copy(e.id[:], r.Take(uint64(len(e.id))))
		e.events = uint32(r.Uvarint())
		if e.arrival += r.Varint(); e.events != 0 && e.arrival >= f.oldest() {
			f.window.put(e, f.oldest())
		}
	}
	return r.Err()
}

// Flush returns what to write under version, and the state to commit with it.
func (f *Filter) Flush(version int64) ([]store.Mutation, json.RawMessage, error) {
	// Only what has expired by the committed clock may go, since this flush may never count.
	var mutations []store.Mutation
	f.state.Generations = slices.DeleteFunc(f.state.Generations, func(g generation) bool {
		expired := g.Last < f.committedClock-f.length
		if expired {
			mutations = append(mutations, f.Discard(g.Version, version))
		}
		return expired
	})
	if len(f.unflushed) > 0 {
		mutations = append(mutations, f.write(version))
	}
	f.committedClock = f.state.Clock
	state, err := json.Marshal(f.state)
	return mutations, state, err
}

// Discard deletes the generation that a version began, if it began one.
func (f *Filter) Discard(version, timestamp int64) store.Mutation {
	return store.Mutation{Table: Table, Partition: f.partition(version), Timestamp: timestamp, Delete: true}
}

// write adds the unflushed entries to the current generation. An earlier owner's generation is never
// continued, as it may hold void rows of unknown size.
func (f *Filter) write(version int64) store.Mutation {
	last := len(f.state.Generations) - 1
	if last < 0 || f.state.Generations[last].Version != f.current || f.currentBytes > generationBytes ||
		f.state.Generations[last].First < f.state.Clock-f.length/2 {
		f.state.Generations = append(f.state.Generations, generation{Version: version, First: f.state.Clock})
		f.current, f.currentBytes = version, 0
		last++
	}
	f.state.Generations[last].Last = f.state.Clock
	mutation := store.Mutation{Table: Table, Partition: f.partition(f.current), Timestamp: version}
	for chunk := range slices.Chunk(f.unflushed, entriesPerRow) {
		value, previous := append(make([]byte, 0, 16+15*len(chunk)), format), int64(0)
		for _, e := range chunk {
			value = binary.AppendVarint(binary.AppendUvarint(append(value, e.id[:]...), uint64(e.events)), e.arrival-previous)
			previous = e.arrival
		}
		key := store.Key{store.Int(version), store.Int(int64(len(mutation.Rows)))}
		mutation.Rows = append(mutation.Rows, store.Row{Clustering: key, Value: value})
		f.currentBytes += len(value) + store.RowOverhead
	}
	f.unflushed = f.unflushed[:0]
	return mutation
}

func (f *Filter) partition(generation int64) store.Key {
	return store.Key{store.Text(string(f.writer)), store.Int(generation)}
}

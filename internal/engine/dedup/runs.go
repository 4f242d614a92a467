package dedup

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// A run is cut into blocks by the leading bits of its hashes, so finding one takes no index. A block is a row, whose
// "version" is the run's number. A generation's blocks are spread over shards, which keeps each partition under 32 MiB.
const (
	blocksPerRun         = 1024
	shards               = 8
	maxGenerationEntries = 8 << 20
	maxGenerationRuns    = store.MaxIn
	// storedBytes are an entry's hash, its value, and six bytes of its arrival.
	storedBytes = 22
)

func (h hash) block() int { return int(binary.BigEndian.Uint16(h[:])) * blocksPerRun >> 16 }

func runPartition(writer checkpoint.Writer, generation checkpoint.Version, shard int) store.Key {
	return store.Key{store.Text(fmt.Sprintf("%s/runs/%d", writer, shard)), store.Int(generation)}
}

func deleteRuns(writer checkpoint.Writer, generation checkpoint.Version, timestamp unix.Micros) (deletions []store.Mutation) {
	for shard := range shards {
		deletions = append(deletions, deletion(runPartition(writer, generation, shard), timestamp))
	}
	return deletions
}

// block is a row's entries, in the order of their hashes.
type block []byte

func openBlock(value []byte) (block, error) {
	r, err := codec.Open("block of seen ids", value, format)
	if err == nil && r.Len()%storedBytes != 0 {
		err = codec.ErrCorrupt
	}
	return r.Take(uint64(r.Len())), err
}

func appendStored(dst []byte, e entry) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, e.hash[:]...), e.value)
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(dst, uint32(e.arrival)), uint16(e.arrival>>32))
}

func (b block) len() int { return len(b) / storedBytes }

func (b block) at(i int) entry {
	stored := b[i*storedBytes:]
	arrival := unix.Millis(binary.LittleEndian.Uint32(stored[16:])) | unix.Millis(binary.LittleEndian.Uint16(stored[20:]))<<32
	return entry{hash(stored), binary.LittleEndian.Uint32(stored[12:]), arrival}
}

func (b block) find(h hash) (entry, bool) {
	i, found := sort.Find(b.len(), func(i int) int { return bytes.Compare(h[:], b[i*storedBytes:][:len(h)]) })
	if !found {
		return entry{}, false
	}
	return b.at(i), true
}

// writeRun moves the recent entries to a new run.
func (f *Filter) writeRun(version checkpoint.Version) []store.Mutation {
	g := f.generationFor(f.recent.used, version)
	mutations := make([]store.Mutation, shards)
	for shard := range mutations {
		mutations[shard] = store.Mutation{Table: Table, Partition: runPartition(f.writer, g.Version, shard), Timestamp: version.Timestamp()}
	}
	f.recent.drain(f.maxSlots, func(entries []entry) {
		g.Entries += len(entries)
		stored := make([]byte, 0, len(entries)*storedBytes+blocksPerRun)
		for len(entries) > 0 {
			number, start := entries[0].hash.block(), len(stored)
			for stored = append(stored, format); len(entries) > 0 && entries[0].hash.block() == number; entries = entries[1:] {
				stored = appendStored(stored, entries[0])
				if g.bloom != nil {
					g.bloom.add(entries[0].hash)
				}
			}
			m := &mutations[number%shards]
			m.Rows = append(m.Rows, store.Row{Clustering: store.Key{store.Int(g.Runs), store.Int(number)}, Value: stored[start:]})
		}
	})
	g.Runs, g.Last, g.Times, f.state.Times = g.Runs+1, f.state.Clock, g.Times.union(f.state.Times), span{}
	f.dropIdleBlooms()
	f.fitBlooms()
	return slices.DeleteFunc(mutations, func(m store.Mutation) bool { return len(m.Rows) == 0 })
}

// generationFor returns the generation that takes a run. Each has room for as many entries as the window holds before it,
// so there are few to look in. One ends after a sixteenth of the retention, so that it expires on time.
func (f *Filter) generationFor(entries int, version checkpoint.Version) *generation {
	if g := f.open; g != nil && g.Entries+entries <= g.capacity && g.Runs < maxGenerationRuns && g.First >= f.state.Clock-f.retention/16 {
		return g
	}
	inWindow := 0
	for _, g := range f.state.Sorted {
		if g.Last >= f.state.Clock-f.window {
			inWindow += g.Entries
		}
	}
	f.open = &generation{Version: version, First: f.state.Clock, capacity: min(max(inWindow, 5*entries), maxGenerationEntries)}
	f.open.bloom, f.state.Sorted = newBloom(f.open.capacity, f.bloomBudget()), append(f.state.Sorted, f.open)
	return f.open
}

package dedup

import (
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
)

const format = 1

// Table holds the ids that writers have seen. Ids leave with their whole partition, never by TTL,
// since a worker that comes back after a day still has that day's duplicates before it.
var Table = &store.Table{
	Name:          "seen",
	Comment:       "Hashes of the events' ids: a log of the latest, and sorted runs of the others.",
	Partition:     []store.Column{{Name: "writer", Type: store.TextType}, {Name: "generation", Type: store.IntType}},
	Clustering:    []store.Column{{Name: "version", Type: store.IntType}, {Name: "chunk", Type: store.IntType}},
	Precompressed: true,
}

// generation is rows of the log, or sorted runs, that are deleted together. It is named by the version that began it.
// Only that lease adds to it, as it may then hold aborted rows of unknown size.
type generation struct {
	Version checkpoint.Version `json:"version"`
	// First and Last are the clock at its first and last flush.
	First unix.Millis `json:"first"`
	Last  unix.Millis `json:"last"`

	// The rest is for sorted runs. Those from Runs on are not committed. Times spans the events that have an id of their own.
	Runs    int  `json:"runs,omitempty"`
	Entries int  `json:"entries,omitempty"`
	Times   span `json:"times,omitzero"`

	// bloom is nil until it has paid to read all entries. It is made for capacity of them.
	bloom    bloom
	capacity int
	// unfiltered counts the lookups that had no Bloom filter, and used says that there was any since the last run was written.
	unfiltered int
	used       bool
	// lastHit is the run that had the last duplicate.
	lastHit int
}

func deletion(partition store.Key, timestamp unix.Micros) store.Mutation {
	return store.Mutation{Table: Table, Partition: partition, Timestamp: timestamp, Delete: true}
}

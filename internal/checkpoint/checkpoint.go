// Package checkpoint decides which stored data counts. Every input partition of a workload is a writer with
// one checkpoint. Data is marked with its writer and a version, and counts if that version is below the
// checkpoint's and not void. docs/architecture.md explains the protocol.
package checkpoint

import (
	"context"
	"encoding/json"
	"sort"
	"strconv"

	"github.com/widerow/widerow/internal/store"
)

const format = 1

var (
	checkpoints = &store.Table{
		Name:      "checkpoints",
		Comment:   "How far each writer has committed. Changed only by compare-and-set.",
		Partition: []store.Column{{Name: "writer", Type: store.TextType}},
		Register:  true,
	}
	// Each checkpoint has a partition to itself so that commits do not contend, and this table lists them.
	writers = &store.Table{
		Name:       "writers",
		Comment:    "The writers that have a checkpoint.",
		Partition:  []store.Column{{Name: "list", Type: store.IntType}},
		Clustering: []store.Column{{Name: "writer", Type: store.TextType}},
	}
	writerList = store.Key{store.Int(0)}
)

// Tables returns the tables that this package needs in every workload's keyspace.
func Tables() []*store.Table { return []*store.Table{checkpoints, writers} }

// Writer names an input partition, such as "events/3".
type Writer string

// WriterOf names the writer of one partition of an input.
func WriterOf(input string, partition int32) Writer {
	return Writer(input + "/" + strconv.Itoa(int(partition)))
}

// Checkpoint is a writer's last commit.
type Checkpoint struct {
	// Version is a time in microseconds that only rises, and names the flush that comes next.
	Version int64 `json:"-"`
	// Owner is the worker that took the writer last, or empty after a clean release.
	Owner string `json:"owner,omitempty"`
	// Void lists, in order, the versions under which a replaced owner may have written.
	Void []Range `json:"void,omitempty"`
	// Uncleared are the void versions that owners since the last commit were writing under.
	Uncleared []int64 `json:"uncleared,omitempty"`
	Progress
}

// Range holds the versions from the first, included, to the second, excluded.
type Range [2]int64

// Progress is what a commit sets.
type Progress struct {
	// TopicID and Offset are the position to resume from.
	TopicID string `json:"topicID,omitempty"`
	Offset  int64  `json:"offset"`
	// Through is a time in Unix milliseconds. What arrived before it is committed.
	Through int64 `json:"through,omitempty"`
	// Outbox is the version of the last flush that emitted records. Until Drained, they may not all be produced.
	Outbox  int64 `json:"outbox,omitempty"`
	Drained bool  `json:"drained,omitempty"`
	// Unfinished says that the last flush left work that was due to the next.
	Unfinished bool `json:"unfinished,omitempty"`

	// Rejected and Lost count events over the writer's life. LastLoss starts with a time in RFC 3339.
	Rejected int64  `json:"rejected,omitempty"`
	Lost     int64  `json:"lost,omitempty"`
	LastLoss string `json:"lastLoss,omitempty"`

	// Repeats belongs to package repeat, and State to the workload.
	Repeats json.RawMessage `json:"repeats,omitempty"`
	State   json.RawMessage `json:"state,omitempty"`
}

// Undrained says whether records of the last flush may still have to be produced.
func (p Progress) Undrained() bool { return p.Outbox != 0 && !p.Drained }

// Settled says that all that the committed events cause for now has been produced.
func (p Progress) Settled() bool { return !p.Undrained() && !p.Unfinished }

// Counts says whether data that the writer marked with version is committed.
func (c Checkpoint) Counts(version int64) bool {
	i := sort.Search(len(c.Void), func(i int) bool { return c.Void[i][1] > version })
	return version < c.Version && (i == len(c.Void) || version < c.Void[i][0])
}

type stored struct {
	Format int `json:"format"`
	Checkpoint
}

func (w Writer) key() store.Key { return store.Key{store.Text(string(w))} }

// LoadOne reads a writer's checkpoint, which is zero if the writer was never taken.
func LoadOne(ctx context.Context, keyspace store.Keyspace, writer Writer) (Checkpoint, error) {
	register, err := keyspace.Load(ctx, checkpoints, writer.key())
	if err != nil || register.Version == 0 {
		return Checkpoint{}, err
	}
	s := stored{Format: format}
	err = store.DecodeJSON("checkpoint of writer "+string(writer), register.Value, &s, &s.Format)
	s.Version = register.Version
	return s.Checkpoint, err
}

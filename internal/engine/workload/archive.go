package workload

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Archive is a Workload that keeps the records of its one input, so that they can be replayed after their topic has dropped them.
// Its processors are Keepers.
type Archive interface {
	Workload
	// Horizon is the event time before which it may have dropped records.
	Horizon(now time.Time) unix.Seconds
	// Read visits, once each and in no order, the selected records that were committed when it began.
	// Calls of visit do not overlap, and a record is valid only during its call. It fails rather than leave one out.
	Read(ctx context.Context, backend Backend, wanted Selection, visit func(*Archived) error) error
}

// Selection is a part of an archive.
type Selection struct {
	Spans calendar.Spans
	// Tenant, if set, is the only one.
	Tenant string
	// Needs, if set, lets the events lack the top-level members for which it is false.
	Needs func(member string) bool
}

// Keeper is a Processor that is given whole records. Its Apply need do nothing.
type Keeper interface {
	Processor
	// Keep adds a record, whose bytes are valid only during the call.
	Keep(record *Archived)
}

// Archived is a record of a stream, with its first place in the topic. Key and Epoch are not kept.
// Value is the event's JSON. It may come back spelled in another way, with the same values.
// Token is empty for a client's ordinary event.
type Archived struct {
	stream.Record
	// TopicID tells the topic from earlier and later ones of its name.
	TopicID string
	Time    unix.Nanos
	// Tenant is empty where the stream has none.
	Tenant []byte
	// Duplicate says that an earlier event had its id. It is kept since it counts where that one is rejected or replaced.
	Duplicate bool
}

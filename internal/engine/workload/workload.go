// Package workload says what a kind provides. The operator, the pods and `widerow dev` all work from that,
// so a new kind is one API type and one package.
package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/v1"
	"go.opentelemetry.io/otel/trace"

	"github.com/widerow/widerow/internal/base/telemetry"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/layout"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Workload is a resource's spec, compiled. It holds no connection and is safe for concurrent use.
// What else can be asked of it is up to its kind, whose package offers typed operations.
type Workload interface {
	// Describe declares what the workload needs.
	Describe() Description
	// Restore returns the processor of one input partition, as it stood at the writer's last commit.
	Restore(ctx context.Context, writer Writer) (Processor, error)
}

// Description is what a workload declares.
type Description struct {
	// Layout records what the stored data means once this spec is in force. Building the same spec
	// on it gives the same Layout.
	Layout json.RawMessage
	// Tables are the workload's own. Those of the commit protocol come on top.
	Tables []*store.Table
	Inputs []Input
	// Outputs names the topics of the streams that its processors emit to.
	Outputs []string
	Jobs    []Job
	// Discard, if not nil, returns the deletions of what a flush may have written under a version that was aborted.
	// They are written when the next lease is acquired, before anything is committed.
	Discard func(writer checkpoint.Writer, aborted checkpoint.Version, timestamp unix.Micros) []store.Mutation
	// Compaction, if not nil, asks for a scheduled major compaction.
	Compaction *Compaction
	// MaxEmitDelay is the longest that an event can wait in the workload before what it causes is emitted.
	MaxEmitDelay time.Duration
	// IdleEmitDelay is that wait where no later event prolongs it, as a further fragment does a session.
	IdleEmitDelay time.Duration
	// Restater is nil for a workload whose results do not depend on order, and in which an event can count twice with no harm.
	Restater Restater
	// RestatedWhole says that it can take an event back only by replaying all times.
	RestatedWhole bool
	// Subjects, for a workload that erases, spells how it reads the ids that its markers name: from which streams and fields, and whether by tenant.
	Subjects string
	// ErasureScopes are those from which a new keyspace takes its first markers.
	ErasureScopes []string
	Privacy       Privacy
	// Emission is for a Restater that has Outputs.
	Emission Emission
	// Follows names the keyspace of a graph, any change of which may change the results.
	Follows string
	// Consults names the other workloads' keyspaces that its queries read.
	Consults []string
	// Relation, if not nil, opens the workload for SQL. It does no I/O.
	Relation func(Backend) Relation
	// PerTenant says that every read names a tenant.
	PerTenant bool
	// Untraced keeps the workload out of Widerow's own traces, because it may be where they are stored.
	Untraced bool
	// Cost tells people what one event costs, a sentence a line.
	Cost []string
	// Warnings tell people what is valid and probably not what they meant.
	Warnings []string
}

// Compaction names tables whose deleted partitions only a major compaction clears. None of them may be Expires.
type Compaction struct {
	// Schedule is in the five-field cron format, in UTC.
	Schedule string
	Tables   []*store.Table
}

// Input is a topic that a workload reads. Each of its partitions is a writer.
type Input struct {
	// Name is part of the writers' names, so it never changes.
	Name  string
	Topic string
	// Schema decodes the events. It is nil for an internal topic, whose records are passed on raw and have no keys.
	Schema *event.Schema
	// Rejects names the topic for the events that are rejected.
	Rejects string
	// Internal is nil unless the input comes from Definition.InternalTopic.
	Internal *stream.Topic
	// Stream names the stream. Identity changes with the settings that give its events their time and tenant.
	Stream, Identity string
	// Edition counts the changes of the spec after which the input's events must be counted again.
	Edition layout.Edition
	// Retention is that of the stream.
	Retention time.Duration

	// Forwards takes an event that lies in the wrong partition to the writer of the right one. It is nil where that does not matter.
	// It does for events that have an id and, if the input is Keyed, for those that have a key.
	Forwards *stream.Topic
	Keyed    bool
	// ForwardedFrom marks the part of an input that comes through that topic, and names the input's own. See Sources.
	ForwardedFrom string
}

// View is what a processor sees of the servers. It can only read, so all that it writes goes through its Flush.
type View struct {
	Keyspace store.Reader
	// Related opens the keyspace of a workload that this one reads.
	Related func(keyspace string) store.Reader
	Topics  stream.Metadata
}

// View narrows a backend to reading.
func (b Backend) View() View {
	return View{Keyspace: b.Keyspace, Related: func(keyspace string) store.Reader { return b.Store.Keyspace(keyspace) }, Topics: b.Log}
}

// Backend is where a workload's data lives.
type Backend struct {
	Keyspace store.Keyspace
	Log      stream.Log
	// Store opens the keyspaces of the workloads that this one reads.
	Store store.Store
}

// Job is work that runs on a schedule. It must be safe to kill, to skip and to run twice at once.
type Job struct {
	// Name is a short word, such as "rollup".
	Name string
	// Schedule is in the five-field cron format, in UTC.
	Schedule string
	Run      func(ctx context.Context, backend Backend) error
	// Due says whether a run would change anything now. A job in a Description must have it. It only reads, and little, as the operator asks at each resync.
	Due func(ctx context.Context, backend Backend) (bool, error)
	// Parts, if above one, is how many pods share a run in a cluster. Each calls RunPart with its number, and none waits for another.
	Parts   int
	RunPart func(ctx context.Context, backend Backend, part int) error
}

// Part returns the job that runs one part, counted from zero.
func (j Job) Part(part int) (Job, error) {
	if j.Parts <= 1 || part < 0 || part >= j.Parts {
		return j, fmt.Errorf("job %s has no part %d, as it runs in %d; leave out --part to run it whole", j.Name, part, max(j.Parts, 1))
	}
	j.Run = func(ctx context.Context, backend Backend) error { return j.RunPart(ctx, backend, part) }
	return j, nil
}

// RunTraced runs the job of a workload as a span.
func (j Job) RunTraced(ctx context.Context, of Definition, backend Backend) error {
	ctx, span := telemetry.Start(ctx, true, trace.SpanKindInternal, j.Name, of.String())
	return span.End(j.Run(ctx, backend))
}

// FlushInterval is how long the workload's writers combine events before they commit.
func (d Definition) FlushInterval() time.Duration {
	interval, _ := d.Common.Workers.FlushInterval.Parse() // checked by Kind.Define
	return interval
}

// Spell names the input's stream for a message, and says whether its tenants are kept apart.
func (in Input) Spell(perTenant bool) string {
	if perTenant {
		return "each tenant of stream/" + in.Stream
	}
	return "stream/" + in.Stream
}

// ErasureScopes names a scope for each field of the input's stream from which a source reads ids. Role says how their subjects are hashed.
func (in Input) ErasureScopes(role string, source *event.Source) (scopes []string) {
	for _, name := range source.Fields() {
		scopes = append(scopes, role+"/"+in.Stream+"/"+name)
	}
	return scopes
}

// Package workload says what a kind provides. The operator, the pods and `widerow dev` all work from that,
// so a new kind is one API type and one package.
package workload

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/telemetry"
)

// Workload is a resource's spec, compiled. It holds no connection and is safe for concurrent use.
type Workload interface {
	// Describe declares what the workload needs.
	Describe() Description
	// Restore returns the processor of one input partition, as it stood at the writer's last commit.
	Restore(ctx context.Context, writer Writer) (Processor, error)
	// Routes returns the workload's part of the HTTP API.
	Routes(backend Backend) []Route
}

// Description is what a workload declares.
type Description struct {
	// Layout records what the stored data means once this spec is in force. Building the same spec
	// on it gives the same Layout.
	Layout json.RawMessage
	// Tables are the workload's own. Those of the commit protocol come on top.
	Tables []*store.Table
	Inputs []Input
	// Topics are the internal topics that the workload owns.
	Topics []stream.Topic
	// Outputs names the topics that its processors emit to, internal ones included.
	Outputs []string
	Jobs    []Job
	// Compaction, if not nil, asks for a scheduled major compaction.
	Compaction *Compaction
	// Holds is the longest that an event can wait in the workload before what it causes is emitted.
	Holds time.Duration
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
}

// Backend is where a workload's data lives.
type Backend struct {
	Keyspace store.Keyspace
	Log      stream.Log
	// Store opens the keyspaces of the workloads that this one reads.
	Store store.Store
	// Intake is set only for routes.
	Intake Intake
}

// Intake serves a route that appends to one of its workload's topics.
type Intake interface {
	// Reserve opens an account with the memory that all requests share. Charge fails with a 503 when that is used up.
	Reserve(ctx context.Context) (charge func(bytes int) error, release func())
	// Await returns once the workload has committed what a topic holds now, to which a request has added so many events.
	Await(ctx context.Context, topic string, accepted int) error
}

// Writer is an input partition that has just been taken.
type Writer struct {
	Backend
	ID        checkpoint.Writer
	Input     string
	Partition int32
	// Checkpoint is as of the take. It tells which of this writer's versions count, and its State is
	// what the last committed flush left.
	Checkpoint checkpoint.Checkpoint
	Logger     *slog.Logger
}

// Counts says whether what this writer stored under a version is committed, for a processor that reads
// its own data. Its flushes since the take all are, or it would have been dropped.
func (w Writer) Counts(version int64) bool {
	return version >= w.Checkpoint.Version || w.Checkpoint.Counts(version)
}

// Processor holds what one writer has read since its last commit. One goroutine uses it, and drops it
// after any error that is not a rejection.
type Processor interface {
	// Apply adds an event, whose bytes are valid only during the call. After an *event.Rejection
	// the processor is as it was before.
	Apply(ctx context.Context, ev *event.Event) error
	// Held estimates the bytes of memory that a flush would free.
	Held() int
	// Flush adds to f everything since the last one, and forgets it. It is also called now and then with
	// nothing applied, which is a processor's chance to act on the passing of time.
	Flush(ctx context.Context, f *Flush) error
}

// Flush is what one commit makes count.
type Flush struct {
	// Version marks all that the flush writes, and is its write timestamp.
	Version int64
	// Through is a time in Unix milliseconds. The writer has read all that arrived before it. A processor lowers it
	// if it has yet to act on the passing of that much time.
	Through int64
	// CaughtUp says that the log has just confirmed that the partition holds nothing more, so Through is now.
	CaughtUp bool
	// Share is the bytes that the writer may hold before it must flush. It suits as the size of a cache too.
	Share int
	// State is committed with the flush. It starts as the last one's, and must stay small.
	State json.RawMessage
	// Stages are written one after another, each in parallel.
	Stages [][]store.Mutation
	// Emitted are produced after the commit, in order, and at least once. Workloads skip the repeats.
	Emitted []Emitted
	// Unfinished says that more is due than one flush should carry. The writer flushes again at once,
	// and those who wait for it go on waiting.
	Unfinished bool
	// Wake, if set, asks for the next flush by then, even if no event comes.
	Wake time.Time
}

// Emitted is a record that a flush sends on.
type Emitted struct {
	Topic      string
	Partition  int32
	Key, Value []byte
}

// Job is work that runs on a schedule. It must be safe to kill, to skip and to run twice at once.
type Job struct {
	// Name is a short word, such as "rollup".
	Name string
	// Schedule is in the five-field cron format, in UTC.
	Schedule string
	Run      func(ctx context.Context, backend Backend) error
}

// RunTraced runs the job of a workload as a span.
func (j Job) RunTraced(ctx context.Context, of Definition, backend Backend) error {
	ctx, span := telemetry.Start(ctx, true, trace.SpanKindInternal, j.Name, of.String())
	return span.End(j.Run(ctx, backend))
}

// Scope is what a token must hold to use a route.
type Scope string

// The scopes. Admin includes all others.
const (
	ScopeQuery   Scope = "query"
	ScopeReadRaw Scope = "readRaw"
	ScopeWrite   Scope = "write"
	ScopeErase   Scope = "erase"
	ScopeAdmin   Scope = "admin"
)

// Route is one operation of the HTTP API.
type Route struct {
	Method string
	// Path follows /v1/<the kind's Path>/<name>, such as "/query". It may have net/http wildcards.
	Path  string
	Scope Scope
	// AllTenants says that the route acts on the whole workload. It needs no tenant, and a token with one is refused.
	AllTenants bool
	// Tenant, if not nil, finds a tenant that the request names elsewhere than in `tenant=`. It leaves the body readable.
	Tenant func(r *http.Request) string
	// Handle is called once the request is authorized. Tenant is empty unless the workload is PerTenant.
	// The server reports an error that comes before any output: a *problem.Problem as it is, an outage as 503.
	Handle func(w http.ResponseWriter, r *http.Request, tenant string) error
}

// FlushInterval is how long the workload's writers combine events before they commit.
func (d Definition) FlushInterval() time.Duration {
	interval, _ := d.Common.Workers.FlushInterval.Parse() // checked by Kind.Define
	return interval
}

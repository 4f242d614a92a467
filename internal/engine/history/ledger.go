// Package history knows what a stream's events are, once replacements and duplicates are taken into account,
// and reads those of a range again from an archive or the topic.
package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Tables returns those of a namespace's history keyspace.
func Tables() []*store.Table { return []*store.Table{resources, erasure.Copies} }

var resources = &store.Table{
	Name:      "resources",
	Comment:   "What has been replaced in each stream, and what each workload last had in force. Changed only by compare-and-set.",
	Partition: []store.Column{{Name: "resource", Type: store.TextType}},
	Register:  true,
}

var (
	ledgerFormat     = codec.JSON[Ledger]{Name: "ledger of a stream", Format: 1}
	definitionFormat = codec.JSON[workload.Definition]{Name: "definition of a workload", Format: 1}
)

// Ledger is what the store knows of a stream. It never expires.
type Ledger struct {
	// Archives name the workloads that have been declared to keep the stream, the latest last.
	Archives []string `json:"archives,omitempty"`
	// Emitters are by their workloads' names.
	Emitters map[string]Emitter `json:"emitters,omitempty"`
	// Replacements are those of clients, the latest last.
	Replacements []Replacement `json:"replacements,omitempty"`
	// Subjects are the fields by which people have been erased, whatever the spec says now.
	Subjects []erasure.Field `json:"subjects,omitempty"`
	// Cleared is how far it had come when it last lost entries, to a rename or with a deleted stream, so that it is not Behind a workload that followed those.
	Cleared Applied `json:"cleared,omitzero"`
	// Restores are those that made the stream's topic anew. It keeps its id, so senders must be told what it lacks.
	Restores []Restore `json:"restores,omitempty"`
}

// Restore has when a backup began and ended, and when it was restored.
type Restore struct {
	Began    unix.Millis `json:"began"`
	Ended    unix.Millis `json:"ended"`
	Restored unix.Millis `json:"restored"`
}

// Emitter is a workload that emits to a stream.
type Emitter struct {
	// Origins are those of its writers, in every keyspace that it has had.
	Origins []dedup.Origin `json:"origins,omitempty"`
	// Round is the latest that has begun. No earlier one may replace anything.
	Round checkpoint.Round `json:"round,omitempty"`
	// Replaced goes by the events' `timestamp`. Drift is how far the stream's own time can be from that.
	Replaced checkpoint.Overshadows `json:"replaced,omitempty"`
	Drift    time.Duration          `json:"drift,omitempty"`
	// Erasures rises each time that it has replaced its events for an erasure.
	Erasures int `json:"erasures,omitempty"`
}

// Replacement says that a batch of records is all that clients had sent for a span, and for a tenant if it names one.
type Replacement struct {
	calendar.Span
	Tenant string      `json:"tenant,omitempty"`
	Batch  dedup.Batch `json:"batch"`
	// At rises from one to the next.
	At unix.Millis `json:"at"`
	// Offsets has, for each partition of the topic, an offset before the batch and the end at the commit.
	TopicID string          `json:"topicID"`
	Offsets []stream.Bounds `json:"offsets"`
}

// Applied tells how far a workload has followed a Ledger.
type Applied struct {
	Rounds      map[string]checkpoint.Round `json:"rounds,omitempty"`
	Replacement unix.Millis                 `json:"replacement,omitempty"`
}

// Applied returns how far one has come who has followed all of the ledger.
func (l Ledger) Applied() Applied {
	applied := Applied{Rounds: map[string]checkpoint.Round{}, Replacement: l.Cleared.Replacement}
	maps.Copy(applied.Rounds, l.Cleared.Rounds)
	for name, emitter := range l.Emitters {
		for _, replaced := range emitter.Replaced {
			applied.Rounds[name] = max(applied.Rounds[name], replaced.Round)
		}
	}
	for _, r := range l.Replacements {
		applied.Replacement = r.At
	}
	return applied
}

// Behind says whether the ledger lacks something that has been applied, as after a restore of its keyspace alone.
func (l Ledger) Behind(applied Applied) bool {
	own := l.Applied()
	for name, round := range applied.Rounds {
		if own.Rounds[name] < round {
			return true
		}
	}
	return own.Replacement < applied.Replacement
}

// ReplacedSince returns the times whose events have been replaced since.
func (l Ledger) ReplacedSince(applied Applied) (spans calendar.Spans) {
	for name, emitter := range l.Emitters {
		spans = spans.Union(emitter.Replaced.After(applied.Rounds[name]).Pad(emitter.Drift, emitter.Drift))
	}
	for _, r := range l.Replacements {
		if r.At > applied.Replacement {
			spans = append(spans, r.Span)
		}
	}
	return calendar.SpansOf(spans...)
}

// Rename gives an emitter another name.
func (l *Ledger) Rename(from, to string) {
	if emitter, found := l.Emitters[from]; found {
		l.Cleared, l.Emitters[to] = l.Applied(), emitter
		delete(l.Emitters, from)
	}
}

// Version changes whenever events within a span are replaced.
func (l Ledger) Version(span calendar.Span) (version uint64) {
	within := calendar.Spans{span}
	for _, emitter := range l.Emitters {
		for _, replaced := range emitter.Replaced {
			if within.Overlaps(replaced.Pad(emitter.Drift, emitter.Drift)) {
				version += uint64(replaced.Round)
			}
		}
	}
	for _, r := range l.Replacements {
		if within.Overlaps(r.Span) {
			version += uint64(r.Batch)
		}
	}
	return version
}

// Add appends a replacement, unless its batch is there already, and drops those that it covers.
func (l *Ledger) Add(r Replacement) {
	if slices.ContainsFunc(l.Replacements, func(known Replacement) bool { return known.Batch == r.Batch }) {
		return
	}
	r.At = max(r.At, l.Applied().Replacement+1)
	l.Replacements = append(slices.DeleteFunc(l.Replacements, func(earlier Replacement) bool {
		return earlier.From >= r.From && earlier.To <= r.To && (r.Tenant == "" || r.Tenant == earlier.Tenant)
	}), r)
}

// Namespace is the history of one namespace's streams, in a store.
type Namespace struct {
	Store store.Store
	Name  string
}

// Keyspace names the keyspace.
func (n Namespace) Keyspace() string { return names.HistoryKeyspace(n.Name) }

// Exists says whether the keyspace has been made.
func (n Namespace) Exists(ctx context.Context) (bool, error) {
	_, err := n.keyspace().Load(ctx, resources, streamKey(""))
	if err == nil {
		err = n.keyspace().Read(ctx, store.Query{Table: erasure.Copies, Partition: store.Key{store.Text("none"), store.Int(0)}}, func(store.Row) error { return nil })
	}
	if errors.Is(err, store.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

func (n Namespace) keyspace() store.Keyspace { return n.Store.Keyspace(n.Keyspace()) }

// loadResource reads one of a namespace's registers. It is the zero T if nothing is stored, or the keyspace has yet to be made.
func loadResource[T any](ctx context.Context, keyspace store.Reader, key store.Key, format codec.JSON[T]) (none T, _ error) {
	stored, err := keyspace.Load(ctx, resources, key)
	if err != nil && !errors.Is(err, store.ErrMissing) {
		return none, err
	}
	return format.Decode(stored.Value)
}

func streamKey(name string) store.Key { return store.Key{store.Text("stream/" + name)} }

// Ledger loads that of a stream. It is empty where the keyspace has yet to be made.
func (n Namespace) Ledger(ctx context.Context, stream string) (Ledger, error) {
	return loadResource(ctx, n.keyspace(), streamKey(stream), ledgerFormat)
}

// Update changes a stream's ledger. Change may be called again.
func (n Namespace) Update(ctx context.Context, stream string, change func(*Ledger) error) error {
	_, err := Update(ctx, n.keyspace(), resources, streamKey(stream), ledgerFormat, change)
	return err
}

// Clear empties the ledger of a stream whose topic is deleted, unless an archive may still have its events.
func (n Namespace) Clear(ctx context.Context, stream string) error {
	err := n.Update(ctx, stream, func(l *Ledger) error {
		if len(l.Archives) == 0 {
			*l = Ledger{Cleared: l.Applied()}
		}
		return nil
	})
	if errors.Is(err, store.ErrMissing) {
		return nil
	}
	return err
}

// UpdateEmitter is Update for one of a stream's emitters.
func (n Namespace) UpdateEmitter(ctx context.Context, stream, name string, change func(*Emitter) error) error {
	return n.Update(ctx, stream, func(l *Ledger) (err error) {
		l.changeEmitter(name, func(e *Emitter) { err = change(e) })
		return err
	})
}

func (l *Ledger) changeEmitter(name string, change func(*Emitter)) {
	if l.Emitters == nil {
		l.Emitters = map[string]Emitter{}
	}
	emitter := l.Emitters[name]
	change(&emitter)
	l.Emitters[name] = emitter
}

// Clone returns a ledger that can be changed without this one.
func (l Ledger) Clone() Ledger {
	l.Archives, l.Emitters, l.Replacements = slices.Clone(l.Archives), maps.Clone(l.Emitters), slices.Clone(l.Replacements)
	return l
}

// AddEmitter gives an emitter the origins that it was known by elsewhere, and those of the writers that a keyspace had.
func (l *Ledger) AddEmitter(name string, elsewhere Emitter, keyspace string, snapshot checkpoint.Snapshot) {
	l.changeEmitter(name, func(e *Emitter) {
		e.Origins = slices.Concat(e.Origins, elsewhere.Origins)
		e.AddWriters(keyspace, snapshot)
	})
}

// AddWriters notes the origins of the writers that a keyspace has.
func (e *Emitter) AddWriters(keyspace string, snapshot checkpoint.Snapshot) {
	for writer := range snapshot {
		e.Origins = append(e.Origins, dedup.NewOrigin(keyspace, string(writer)))
	}
	slices.Sort(e.Origins)
	e.Origins = slices.Compact(e.Origins)
}

// Definition loads what a workload, such as "cube/audience", last had in force. Its Kind is empty if it never had any.
func (n Namespace) Definition(ctx context.Context, name string) (workload.Definition, error) {
	return loadResource(ctx, n.keyspace(), store.Key{store.Text(name)}, definitionFormat)
}

// SetDefinition records what a workload has in force.
func (n Namespace) SetDefinition(ctx context.Context, definition workload.Definition) error {
	_, err := Update(ctx, n.keyspace(), resources, store.Key{store.Text(definition.String())}, definitionFormat, func(stored *workload.Definition) error {
		*stored = definition
		return nil
	})
	return err
}

// Update changes the JSON in a register, and returns it. It starts again when another has changed it first,
// and writes nothing where change makes no difference.
func Update[T any](ctx context.Context, keyspace store.Keyspace, table *store.Table, key store.Key, format codec.JSON[T], change func(*T) error) (value T, _ error) {
	const maxTries = 100
	for range maxTries {
		stored, err := keyspace.Load(ctx, table, key)
		if err != nil {
			return value, err
		}
		if value, err = format.Decode(stored.Value); err != nil {
			return value, err
		}
		if err := change(&value); err != nil {
			return value, err
		}
		next, err := format.Encode(value)
		if err != nil || slices.Equal(next, stored.Value) {
			return value, err
		}
		applied, err := keyspace.Swap(ctx, table, key, stored.Version, store.Register{Version: stored.Version + 1, Value: next})
		if applied || err != nil {
			return value, err
		}
	}
	return value, fmt.Errorf("%w: the %s keeps changing", store.ErrUnavailable, format.Name)
}

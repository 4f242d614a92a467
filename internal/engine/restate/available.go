package restate

import (
	"context"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/workload"
)

// availability is workload.Availability as a job would probably find it now. Finding it waits for nothing.
type availability map[string]*history.Source

func (a availability) Missing(input string) calendar.Spans       { return a[input].Missing() }
func (availability) Unstored(string, unix.Millis) calendar.Spans { return nil }
func (availability) Replaying() bool                             { return false }

// proposal is a replacement that has yet to be made in a stream.
type proposal struct {
	stream string
	history.Replacement
}

// Blocked returns the times at which a late event of an input could not be repaired.
func (t Target) Blocked(ctx context.Context, input string) (calendar.Spans, error) {
	a, err := t.available(ctx, proposal{})
	if err != nil {
		return nil, err
	}
	return t.Description.Restater.Blocked(workload.Dirty{Span: calendar.AllTime, Cause: checkpoint.Late, Input: input}, a), nil
}

func (t Target) available(ctx context.Context, proposed proposal) (availability, error) {
	snapshot, err := checkpoint.Load(ctx, t.Backend.Keyspace)
	if err != nil {
		return nil, err
	}
	state, err := Load(ctx, t.Backend.Keyspace)
	if err != nil {
		return nil, err
	}
	a := availability{}
	for _, input := range t.streams() {
		if a[input.Name], err = t.source(ctx, input, snapshot, state, proposed); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// source can tell what is missing for some checkpoints, and cannot be read.
func (t Target) source(ctx context.Context, input workload.Input, snapshot checkpoint.Snapshot, state State, proposed proposal) (*history.Source, error) {
	ledger, err := t.history().Ledger(ctx, input.Stream)
	if err != nil {
		return nil, err
	}
	if proposed.stream == input.Stream {
		ledger.Replacements = append(ledger.Replacements, proposed.Replacement)
	}
	known := state.Inputs[input.Name]
	source := &history.Source{Input: input, Log: t.Backend.Log, Ledger: ledger, Backfilled: known.Backfilled, Lost: known.Lost}
	if err := source.Open(ctx, snapshot); err != nil || t.Description.Restater == nil || len(source.Missing()) == 0 {
		return source, err
	}
	if source.Archive, err = t.history().FindArchive(ctx, t.Kinds, t.Backend.Log, input, ledger); err != nil || len(ledger.Emitters) == 0 {
		return source, err
	}
	emitted, err := t.emitted(ctx, input, ledger, proposed)
	if emitted != nil {
		source.Replay = &history.Replay{Missing: emitted.blocked}
	}
	return source, err
}

// emittedTimes are those for which a stream's emitters have had events, and those that they could not replay.
type emittedTimes struct{ held, blocked calendar.Spans }

// emitted returns nil if one of the emitters is no longer there.
func (t Target) emitted(ctx context.Context, input workload.Input, ledger history.Ledger, proposed proposal) (*emittedTimes, error) {
	times := &emittedTimes{}
	for _, name := range slices.Sorted(maps.Keys(ledger.Emitters)) {
		emitter, err := t.emitter(ctx, name, input.Topic)
		if emitter == nil {
			return nil, err
		}
		a, err := emitter.available(ctx, proposed)
		if err != nil {
			return nil, ignoreMissing(err)
		}
		times.blocked = times.blocked.Union(emitter.unreplayable(a))
		times.held = times.held.Union(a[emitter.Description.Emission.Input].Held().Pad(emitter.drift(), emitter.drift()))
	}
	return times, nil
}

// emitter returns nil for a workload that no longer emits to a topic.
func (t Target) emitter(ctx context.Context, name, topic string) (*Target, error) {
	definition, err := t.history().Definition(ctx, name)
	// Definitions that have left the cluster can form a circle with those that are in force.
	if err != nil || definition.Kind == "" || slices.Contains(t.asking, name) {
		return nil, err
	}
	built, err := t.Kinds.Build(definition)
	if err != nil || built.Describe().Emission.Output.Topic != topic {
		return nil, err
	}
	emitter := NewTarget(t.Kinds, definition, built, t.Backend.Store, t.Backend.Log)
	emitter.Nudge, emitter.asking = t.Nudge, append(slices.Clip(t.asking), name)
	return &emitter, nil
}

// unreplayable returns the times, as its output reads them, for which the workload cannot work out what it emitted.
func (t Target) unreplayable(a workload.Availability) calendar.Spans {
	everything := workload.Dirty{Span: calendar.AllTime, Cause: checkpoint.Requested, Input: t.Description.Emission.Input}
	return t.Description.Restater.Blocked(everything, a).Pad(t.drift(), t.drift())
}

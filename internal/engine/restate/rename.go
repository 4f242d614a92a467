package restate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/integrity"
)

// earlierEmitters returns those of the workload's output, unless it is among them itself.
func (t Target) earlierEmitters(ctx context.Context) (others []Target, _ error) {
	output := t.Description.Emission.Output
	if output.Stream == "" {
		return nil, nil
	}
	ledger, err := t.history().Ledger(ctx, output.Stream)
	if _, known := ledger.Emitters[t.Definition.String()]; err != nil || known {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(ledger.Emitters)) {
		other, err := t.emitter(ctx, name, output.Topic)
		if err != nil {
			return nil, err
		}
		if other != nil {
			others = append(others, *other)
		}
	}
	return others, nil
}

// checkNotRenamed refuses a workload that is about to emit, from its first events on, what another has emitted to the same stream.
func (t Target) checkNotRenamed(ctx context.Context) error {
	others, err := t.earlierEmitters(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		contents := t.Description.Emission.Contents
		shared := slices.IndexFunc(contents, func(c string) bool { return slices.Contains(other.Description.Emission.Contents, c) })
		if shared < 0 || other.Definition.Keyspace() == t.Definition.Keyspace() || t.Definition.Common.AcceptLoss == other.Definition.Keyspace() {
			continue
		}
		if begun, err := checkpoint.Load(ctx, t.Backend.Keyspace); ignoreMissing(err) != nil || len(begun) > 0 {
			return err
		}
		return &integrity.Loss{
			Cause: fmt.Sprintf("%s has emitted %s to stream/%s, so they would count twice there; to rename that workload, delete it, and set this one's "+
				"storageName to %q. To run both, give this one another outputRef", other.Definition, contents[shared], t.Description.Emission.Output.Stream, other.Definition.StorageName()),
			Accept: other.Definition.Keyspace(), Outcome: "to have both in one stream",
		}
	}
	return nil
}

// renameEmitter gives the workload the place in its output's ledger that its keyspace had under another name.
func (t Target) renameEmitter(ctx context.Context) error {
	others, err := t.earlierEmitters(ctx)
	at := slices.IndexFunc(others, func(other Target) bool { return other.Definition.Keyspace() == t.Definition.Keyspace() })
	if at < 0 {
		return err
	}
	return t.history().Update(ctx, t.Description.Emission.Output.Stream, func(l *history.Ledger) error {
		l.Rename(others[at].Definition.String(), t.Definition.String())
		return nil
	})
}

// Package provision makes the topics, keyspaces and tables that resources need. The operator and
// `widerow dev` call it; pods never do. Every call can be repeated, and changes nothing once all is in place.
package provision

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/worker"
	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads"
)

var layouts = &store.Table{
	Name:      "layout",
	Comment:   "What the stored data means. A spec that does not fit it is refused.",
	Partition: []store.Column{{Name: "kind", Type: store.TextType}},
	Register:  true,
}

// Stream makes a stream's topic, and that of its rejects.
func Stream(ctx context.Context, log stream.Log, s workload.Stream) error {
	return ensureTopics(ctx, log, s.Topic(), s.Rejects())
}

// Tables returns all the tables of a workload's keyspace.
func Tables(w workload.Workload) []*store.Table {
	return slices.Concat([]*store.Table{layouts}, worker.Tables(), w.Describe().Tables)
}

// Workload makes a workload's keyspace, tables and internal topics, and records the layout of its data.
// It returns the definition with that layout, which is what workers and servers must be given.
// A mistake in the spec is a *field.Error, and a spec that does not fit the stored data a *workload.Misfit.
func Workload(ctx context.Context, s store.Store, log stream.Log, definition workload.Definition) (workload.Definition, workload.Workload, error) {
	definition.Layout = nil
	built, err := workloads.Build(definition)
	if err != nil {
		return definition, nil, err
	}
	if err := s.Ensure(ctx, definition.Keyspace(), Tables(built)); err != nil {
		return definition, nil, fmt.Errorf("keyspace %s: %w", definition.Keyspace(), err)
	}
	keyspace, key := s.Keyspace(definition.Keyspace()), store.Key{store.Text(definition.Kind)}
	for recorded := false; !recorded; {
		stored, err := keyspace.Load(ctx, layouts, key)
		if err != nil {
			return definition, nil, err
		}
		definition.Layout = stored.Value
		if built, err = workloads.Build(definition); err != nil {
			return definition, nil, err
		}
		definition.Layout = built.Describe().Layout
		if bytes.Equal(definition.Layout, stored.Value) {
			break
		}
		recorded, err = keyspace.Swap(ctx, layouts, key, stored.Version, store.Register{Version: stored.Version + 1, Value: definition.Layout})
		if err != nil {
			return definition, nil, err
		}
	}
	return definition, built, ensureTopics(ctx, log, built.Describe().Topics...)
}

func ensureTopics(ctx context.Context, log stream.Log, topics ...stream.Topic) error {
	for _, topic := range topics {
		if err := log.Ensure(ctx, topic); err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

// Package identity keeps the edges between two sorts of id, and computes clusters when they are read.
//
// It works in two stages. The writers of the stream's partitions route each edge through an internal topic to the
// owners of its two nodes. An owner appends to a node's partition without reading it, and now and then folds it.
//
// What is stored merges by minimum and maximum, so it may be written any number of times and in any order. And an
// owner stores only what the first stage has committed. So a void version holds nothing false, and reads need no checkpoints.
package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// routedInput names the input that reads the internal topic.
	routedInput  = "nodes"
	layoutFormat = 1

	maxIDBytes = 1024
	// keptNeighbors is above the highest maxDegree, with room for neighbours that are blocked or erased later.
	keptNeighbors = 12_000
)

// Kind returns the kind IdentityGraph.
func Kind(related workload.Builder) workload.Kind {
	return workload.Kind{
		Name: "IdentityGraph", Short: "graph", Path: "graphs", Routed: routedInput,
		New:   func() v1alpha1.Workload { return &v1alpha1.IdentityGraph{} },
		Build: func(definition workload.Definition) (workload.Workload, error) { return build(definition, related) },
	}
}

var _ workload.Graph = (*graph)(nil)

type graph struct {
	input     workload.Input
	perTenant bool
	sides     [2]sideSpec
	blocked   blocklist
	retention retention
	topic     stream.Topic
	layout    json.RawMessage
	// relayed says that a workload emits the events.
	relayed bool

	// kept bounds the neighbours that are stored for one node, and walkBytes the work of one walk.
	kept, walkBytes int
	// foldRows and foldBytes say how much is appended to a node between two folds, on average.
	foldRows, foldBytes int
	now                 func() time.Time
}

type sideSpec struct {
	name      string
	source    *event.Source
	maxDegree int
}

func build(definition workload.Definition, related workload.Builder) (*graph, error) {
	spec, err := workload.SpecOf[v1alpha1.IdentityGraphSpec](definition)
	if err != nil {
		return nil, err
	}
	g := &graph{
		blocked: newBlocklist(spec.BlockedValues), now: time.Now,
		kept: keptNeighbors, walkBytes: 64 << 20, foldRows: 64, foldBytes: 256 << 10,
	}
	path := field.NewPath("spec")
	length, err := spec.Retention.Parse()
	if err != nil {
		return nil, field.Invalid(path.Child("retention"), spec.Retention, err.Error())
	}
	g.retention = newRetention(length)
	if g.input, g.perTenant, err = definition.Input("events", spec.Input, path.Child("input")); err != nil {
		return nil, err
	}
	upstream, err := definition.Upstream(related, g.input.Topic)
	if err != nil {
		return nil, err
	}
	g.relayed = len(upstream) > 0
	meaning := definition.Meaning(spec.Input, path.Child("input"), nil)
	for s, declared := range []v1alpha1.Side{spec.Left, spec.Right} {
		at := path.Child(side(s).String())
		g.sides[s] = sideSpec{name: string(declared.Name), maxDegree: int(cmp.Or(declared.MaxDegree, spec.MaxDegree))}
		name := cmp.Or(declared.Field, v1alpha1.FieldPath(declared.Name))
		if g.sides[s].source, meaning[at.String()], err = g.input.Schema.FieldOrExpression(name, declared.Expression, at); err != nil {
			return nil, err
		}
	}
	source := definition.Streams[spec.Input.StreamRef.Name].Topic()
	g.topic = stream.Topic{Name: names.InternalTopic(definition.Group(), routedInput), Partitions: source.Partitions, Retention: source.Retention}
	return g, g.fit(definition.Layout, meaning)
}

// fit checks the meaning against a stored layout, and keeps that layout's number of owners: a fold is safe only
// because a node never has two.
func (g *graph) fit(stored json.RawMessage, meaning map[string]string) (err error) {
	layout := struct {
		Format  int             `json:"format"`
		Owners  int32           `json:"owners"`
		Meaning json.RawMessage `json:"meaning"`
	}{Format: layoutFormat, Owners: g.topic.Partitions}
	if err := store.DecodeJSON("layout", stored, &layout, &layout.Format); err != nil {
		return err
	}
	if layout.Meaning, err = workload.FixedLayout(layout.Meaning, meaning); err != nil {
		return err
	}
	g.topic.Partitions = layout.Owners
	g.layout, err = json.Marshal(layout)
	return err
}

func (g *graph) Describe() workload.Description {
	return workload.Description{
		Layout: g.layout, Tables: append(erasure.Tables(), nodes), PerTenant: g.perTenant,
		Inputs: []workload.Input{g.input, {Name: routedInput, Topic: g.topic.Name}},
		Topics: []stream.Topic{g.topic}, Outputs: []string{g.topic.Name},
		Cost: []string{
			"An event with both ids writes 2 rows, one for each. In a flush, an id's edges share a row.",
			fmt.Sprintf("About one write in %d also reads the id's partition, and folds it if that makes it smaller.", g.foldRows),
		},
	}
}

func (g *graph) Restore(_ context.Context, writer workload.Writer) (workload.Processor, error) {
	if writer.Input == routedInput {
		return &owner{graph: g, keyspace: writer.Keyspace, tidy: map[node]int64{}}, nil
	}
	return &router{graph: g, keyspace: writer.Keyspace}, nil
}

func (g *graph) Sides() [2]string { return [2]string{g.sides[left].name, g.sides[right].name} }

package workload

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/api/v1alpha1"
)

// Relative is one of a definition's Related, compiled. Its Definition names its keyspace.
type Relative[W Workload] struct {
	Definition Definition
	Workload   W
}

// Graph compiles the graph of a name, which the Dependencies must list.
func (d Definition) Graph(kinds Kinds, name string) (Relative[Graph], error) {
	return named(d, kinds, name, func(k Kind) Builder[Graph] { return k.Graph })
}

// Documents compiles the document store of a name, which the Dependencies must list.
func (d Definition) Documents(kinds Kinds, name string) (Relative[Documents], error) {
	return named(d, kinds, name, func(k Kind) Builder[Documents] { return k.Documents })
}

// named finds the workload of a name among the kinds that can serve in a role.
func named[W Workload](d Definition, kinds Kinds, name string, role func(Kind) Builder[W]) (Relative[W], error) {
	missing := &MissingWorkload{Name: name}
	for _, kind := range kinds {
		build := role(kind)
		if build == nil {
			continue
		}
		if at := slices.IndexFunc(d.Related, func(r Definition) bool { return r.Kind == kind.Short && r.Name == name }); at >= 0 {
			return relative(d, at, func(related Definition) (W, error) { return build(related, kinds) })
		}
		missing.Kind = kind.Short
	}
	return Relative[W]{}, missing
}

// Upstream compiles those of Related that emit to one of some topics, and those that emit to what they read,
// the nearest first.
func (d Definition) Upstream(kinds Kinds, topics ...string) ([]Relative[Workload], error) {
	var upstream []Relative[Workload]
	found := make([]bool, len(d.Related))
	for topics = slices.Clone(topics); len(topics) > 0; topics = topics[1:] {
		for i, related := range d.Related {
			if found[i] || !related.touches(topics[0]) {
				continue
			}
			emitter, err := relative(d, i, kinds.Build)
			if err != nil {
				return nil, err
			}
			if flow := flowOf(emitter.Workload); slices.Contains(flow.outputs, topics[0]) {
				found[i], upstream, topics = true, append(upstream, emitter), append(topics, flow.inputs...)
			}
		}
	}
	return upstream, nil
}

// relative leaves each step fewer to build, so it ends even where two workloads are related to each other.
func relative[W Workload](d Definition, at int, build func(Definition) (W, error)) (Relative[W], error) {
	related := d.Related[at]
	related.Related = slices.Concat(d.Related[:at], d.Related[at+1:])
	built, err := build(related)
	if err != nil {
		return Relative[W]{}, &BrokenWorkload{Name: related.String(), Cause: err.Error()}
	}
	return Relative[W]{Definition: related, Workload: built}, nil
}

// touches says whether a topic is that of one of the workload's streams, which is known without compiling it.
func (d Definition) touches(topic string) bool {
	for _, s := range d.Streams {
		if s.Topic().Name == topic {
			return true
		}
	}
	return false
}

// asRelated leaves out what only says how a workload is run, so that a change to that restarts no dependent.
func (d Definition) asRelated() (Definition, error) {
	d.Related, d.Common.Lifecycle = nil, v1alpha1.Lifecycle{BackendRef: d.Common.BackendRef}
	d.Incarnation, d.Common.AcceptLoss = "", ""
	streams := make(map[string]Stream, len(d.Streams))
	for name, s := range d.Streams {
		s.Spec.Lifecycle = v1alpha1.Lifecycle{BackendRef: s.Spec.BackendRef}
		streams[name] = s
	}
	d.Streams = streams
	var spec map[string]json.RawMessage
	err := json.Unmarshal(d.Spec, &spec)
	if err == nil {
		delete(spec, "acceptLoss")
		delete(spec, "suspend")
		delete(spec, "deletionPolicy")
		d.Spec, err = json.Marshal(spec)
	}
	return d, err
}

// MissingWorkload is a reference to a workload that is not there.
type MissingWorkload struct{ Kind, Name string }

func (m *MissingWorkload) Error() string {
	return fmt.Sprintf("there is no %s %q in this namespace; declare it, or correct the reference", m.Kind, m.Name)
}

// BrokenWorkload is a needed workload that does not compile. It wraps nothing, as the mistake is in another's spec.
type BrokenWorkload struct{ Name, Cause string }

func (b *BrokenWorkload) Error() string {
	return fmt.Sprintf("it needs %s, which must be corrected first: %s", b.Name, b.Cause)
}

package workload

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
)

// Topology knows how some workloads feed and name each other. It compiles only those that a query
// touches, and is not safe for concurrent use.
type Topology struct {
	kinds Kinds
	all   []Definition
	// flows are by namespace, and by kind and name.
	flows map[[2]string]flow
}

// flow is the topics that a workload reads and writes, but for its internal ones.
type flow struct{ inputs, outputs []string }

func flowOf(w Workload) (f flow) {
	description := w.Describe()
	f.outputs = description.Outputs
	for _, input := range description.Inputs {
		if input.Internal == nil {
			f.inputs = append(f.inputs, input.Topic)
		}
	}
	return f
}

// Emits says whether a workload sends events to a stream.
func Emits(w Workload) bool { return len(flowOf(w).outputs) > 0 }

// NewTopology takes one definition of each workload. Their Related is ignored.
func NewTopology(kinds Kinds, all []Definition) *Topology {
	return &Topology{kinds: kinds, all: all, flows: map[[2]string]flow{}}
}

// Relate fills in the Related of one of the definitions, and checks that it then compiles.
// A mistake is a *MissingWorkload, a *BrokenWorkload, or one of Kind.Build.
func (t *Topology) Relate(d Definition) (Definition, error) {
	needed, err := reach(d, t.needs)
	if err != nil {
		return d, err
	}
	slices.SortFunc(needed, func(a, b Definition) int { return strings.Compare(a.String(), b.String()) })
	d.Related = nil
	for _, other := range needed {
		if other, err = other.asRelated(); err != nil {
			return d, err
		}
		d.Related = append(d.Related, other)
	}
	built, err := t.kinds.Build(d)
	if err == nil {
		t.flows[[2]string{d.Namespace, d.String()}] = flowOf(built)
	}
	return d, err
}

// reach returns all the other workloads that steps lead to from one.
func reach(from Definition, step func(Definition) ([]Definition, error)) ([]Definition, error) {
	reached := []Definition{from}
	for i := 0; i < len(reached); i++ {
		next, err := step(reached[i])
		if err != nil && i > 0 {
			return nil, &BrokenWorkload{Name: reached[i].String(), Cause: err.Error()}
		} else if err != nil {
			return nil, err
		}
		for _, d := range next {
			if !slices.ContainsFunc(reached, d.is) {
				reached = append(reached, d)
			}
		}
	}
	return reached[1:], nil
}

// needs returns the workloads that one names, and the upstream that it follows.
func (t *Topology) needs(d Definition) ([]Definition, error) {
	named, err := t.named(d)
	if err != nil {
		return nil, err
	}
	var followed []string
	for _, ref := range d.Dependencies.UpstreamOf {
		followed = append(followed, d.Streams[ref.Name].Topic().Name)
	}
	for i, ref := range d.Dependencies.Workloads {
		if ref.Upstream {
			followed = append(followed, t.flow(named[i]).inputs...)
		}
	}
	nearest := t.emitters(d, followed)
	for _, emitter := range nearest {
		further, _ := reach(emitter, func(e Definition) ([]Definition, error) { return t.emitters(e, t.flow(e).inputs), nil })
		named = append(named, further...)
	}
	return append(named, nearest...), nil
}

func (t *Topology) named(d Definition) ([]Definition, error) {
	var named []Definition
	for _, ref := range d.Dependencies.Workloads {
		at := slices.IndexFunc(t.all, func(other Definition) bool { return other.Namespace == d.Namespace && t.refersTo(ref, other) })
		if at < 0 {
			return nil, &MissingWorkload{Kind: ref.Kind, Name: ref.Name}
		}
		if own, its := d.Common.BackendRef.Name, t.all[at].Common.BackendRef.Name; own != its {
			return nil, field.Invalid(field.NewPath("spec", "backendRef"), own, fmt.Sprintf("that of %s %q is %q; make them the same", ref.Kind, ref.Name, its))
		}
		named = append(named, t.all[at])
	}
	return named, nil
}

func (t *Topology) refersTo(ref v1alpha1.WorkloadReference, d Definition) bool {
	return ref.Name == d.Name && slices.ContainsFunc(t.kinds, func(k Kind) bool { return k.Name == ref.Kind && k.Short == d.Kind })
}

// emitters returns the workloads of d's Backend that emit to one of some topics.
func (t *Topology) emitters(d Definition, topics []string) (emitters []Definition) {
	for _, other := range t.all {
		emits := func(topic string) bool { return other.touches(topic) && slices.Contains(t.flow(other).outputs, topic) }
		if other.Namespace == d.Namespace && other.Common.BackendRef == d.Common.BackendRef && slices.ContainsFunc(topics, emits) {
			emitters = append(emitters, other)
		}
	}
	return emitters
}

// flow is empty for a workload that does not compile, which is reported with that workload.
func (t *Topology) flow(d Definition) flow {
	key := [2]string{d.Namespace, d.String()}
	if known, found := t.flows[key]; found {
		return known
	}
	// One that is in force still runs after what it names has gone, on its own copies.
	if named, err := reach(d, t.named); err == nil {
		d.Related = named
	}
	t.flows[key] = flow{}
	if built, err := t.kinds.Build(d); err == nil {
		t.flows[key] = flowOf(built)
	}
	return t.flows[key]
}

// RefuseCycle returns a *Cycle if what one of the workloads emits can come back to it.
func (t *Topology) RefuseCycle(d Definition) error {
	if len(t.flow(d).outputs) == 0 {
		return nil
	}
	type trail struct {
		from Definition
		path []string
	}
	seen := map[string]bool{}
	for trails := []trail{{d, []string{d.String()}}}; len(trails) > 0; trails = trails[1:] {
		reader := trails[0].from
		for _, topic := range t.flow(reader).inputs {
			for _, emitter := range t.emitters(reader, []string{topic}) {
				path := append([]string{emitter.String(), reader.streamOf(topic)}, trails[0].path...)
				if emitter.is(d) {
					return &Cycle{Path: path}
				}
				if !seen[emitter.String()] {
					seen[emitter.String()], trails = true, append(trails, trail{emitter, path})
				}
			}
		}
	}
	return nil
}

// streamOf names the workload's stream that has a topic. Of several, it is always the same one.
func (d Definition) streamOf(topic string) (name string) {
	for _, s := range d.Streams {
		if s.Topic().Name == topic {
			name = max(name, s.Name)
		}
	}
	return "stream/" + name
}

// Cycle is a way by which a workload's output leads back to its input.
type Cycle struct {
	// Path is workloads and streams in turn, and ends as it starts.
	Path []string
}

func (c *Cycle) Error() string {
	return "its output leads back to its input, so events would go round for ever: " + strings.Join(c.Path, " -> ") +
		"; send one of these outputs to another stream"
}

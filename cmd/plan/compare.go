package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/layout"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

// Comparison has an effect for each workload whose stored results a change of the manifests concerns.
type Comparison []effect

type effect struct {
	workload workload.Definition
	lines    []string
	stalls   bool
}

// Compare says what applying some manifests would do to the workloads that earlier ones made.
func Compare(earlier, set *manifest.Set) (comparison Comparison, _ error) {
	before, err := compileAll(earlier)
	if err != nil {
		return nil, fmt.Errorf("in the earlier manifests: %w", err)
	}
	after, err := compileAll(set)
	if err != nil {
		return nil, err
	}
	for _, w := range after {
		d := w.Definition
		at := slices.IndexFunc(before, func(was compiled) bool {
			return was.Definition.Namespace == d.Namespace && was.Definition.String() == d.String()
		})
		if at < 0 {
			continue
		}
		e, err := effectOn(before[at], w)
		if err != nil {
			return nil, set.Blame(d, err)
		}
		if len(e.lines) == 0 {
			continue
		}
		if following := downstream(w, after); len(following) > 0 && !e.stalls {
			e.lines = append(e.lines, "Then, where that changes their events: "+strings.Join(following, ", "))
		}
		comparison = append(comparison, e)
	}
	return comparison, nil
}

func compileAll(set *manifest.Set) ([]compiled, error) {
	catalog, err := set.Catalog(workloads.Kinds())
	if err != nil {
		return nil, err
	}
	return build(set, catalog)
}

// effectOn has no lines if the workload's past stays as it is.
func effectOn(was, now compiled) (effect, error) {
	d := now.Definition
	e := effect{workload: d}
	if d.Keyspace() != was.Definition.Keyspace() {
		e.lines = []string{"Would be built again in a new keyspace, for the change of spec.storageName"}
		return e, nil
	}
	raised, err := raisesEdition(was, d)
	if misfit, found := errors.AsType[*layout.Misfit](err); found {
		e.lines, e.stalls = []string{"Would stall, and run on with its earlier spec: " + misfit.Error()}, true
		return e, nil
	} else if err != nil || now.Description.Restater == nil {
		return e, err
	}
	if raised {
		changed, err := causes(was, d)
		if err != nil {
			return e, err
		}
		e.lines = []string{"Would be rebuilt, for the change of " + strings.Join(changed, ", ")}
		if d.Common.Rebuild == v1alpha1.RebuildManual {
			e.lines = append(e.lines, "Held by spec.rebuild: Manual, until `widerow rebuild "+d.String()+"`")
		}
	}
	for _, input := range now.Description.Inputs {
		if earlier, found := was.Definition.Streams[input.Stream]; found && input.Forwards != nil && d.Streams[input.Stream].Spec.Partitions > earlier.Spec.Partitions {
			e.lines = append(e.lines, "Would be rebuilt for the times that the topic still has, as stream/"+input.Stream+" gains partitions")
		}
	}
	e.lines = slices.Compact(e.lines)
	return e, nil
}

// raisesEdition builds a definition on the layout of an earlier one, as the operator would.
func raisesEdition(was compiled, d workload.Definition) (bool, error) {
	d.Layout = was.Description.Layout
	now, err := compile(d)
	return slices.ContainsFunc(now.Description.Inputs, func(input workload.Input) bool {
		return slices.ContainsFunc(was.Description.Inputs, func(earlier workload.Input) bool {
			return earlier.Name == input.Name && input.Edition > earlier.Edition
		})
	}), err
}

// downstream names the workloads that are restated after one, in that order.
func downstream(w compiled, all []compiled) (names []string) {
	targets := make([]restate.Target, len(all))
	for i, other := range all {
		targets[i] = other.Target
	}
	for _, t := range w.WithDownstream(targets)[1:] {
		if t.Description.Restater != nil {
			names = append(names, t.Definition.String())
		}
	}
	return names
}

// String is for people.
func (c Comparison) String() string {
	text := "Compared with the earlier manifests\n"
	if len(c) == 0 {
		return text + "  Nothing would be rebuilt\n"
	}
	for _, e := range c {
		text += section(title(e.workload.Kind, e.workload.Namespace, e.workload.Name), e.lines)
	}
	return text
}

// Err names the workloads that would stall, if any.
func (c Comparison) Err() error {
	var stalled []error
	for _, e := range c {
		if e.stalls {
			stalled = append(stalled, fmt.Errorf("the new spec of %s does not fit its stored data; the end of the plan says what to do", e.workload))
		}
	}
	return errors.Join(stalled...)
}

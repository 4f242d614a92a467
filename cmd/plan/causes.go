package plan

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
)

// causes names the changed fields, of a spec and of its streams, for which a workload is rebuilt. It knows no kind,
// so it tries each change alone. One that does not compile without the others counts.
func causes(was compiled, now workload.Definition) (found []string, _ error) {
	try := func(name string, trial workload.Definition) {
		if raised, err := raisesEdition(was, trial); raised || err != nil {
			found = append(found, name)
		}
	}
	base := was.Definition
	base.Streams = maps.Clone(now.Streams)
	maps.Copy(base.Streams, was.Definition.Streams)
	err := eachChange(base.Spec, now.Spec, func(field string, spec json.RawMessage) {
		trial := base
		trial.Spec = spec
		try("spec."+field, trial)
	})
	for _, name := range slices.Sorted(maps.Keys(now.Streams)) {
		s := base.Streams[name]
		earlier := s.Spec
		err = errors.Join(err, eachChange(earlier, now.Streams[name].Spec, func(field string, spec v1alpha1.EventStreamSpec) {
			trial := base
			trial.Streams, s.Spec = maps.Clone(base.Streams), spec
			trial.Streams[name] = s
			try("spec."+field+" of stream/"+name, trial)
		}))
	}
	if len(found) == 0 {
		found = []string{"several settings together"}
	}
	return found, err
}

// eachChange visits each member in which two JSON objects differ, with the earlier object changed in that alone.
func eachChange[Spec json.RawMessage | v1alpha1.EventStreamSpec](was, now Spec, visit func(member string, changed Spec)) error {
	var before, after map[string]json.RawMessage
	if err := errors.Join(convert(was, &before), convert(now, &after)); err != nil {
		return err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, member := range slices.Sorted(maps.Keys(all)) {
		if bytes.Equal(before[member], after[member]) {
			continue
		}
		members := maps.Clone(before)
		if members[member] = after[member]; after[member] == nil {
			delete(members, member)
		}
		var changed Spec
		if err := convert(members, &changed); err != nil {
			return err
		}
		visit(member, changed)
	}
	return nil
}

func convert[From, To any](from From, to *To) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

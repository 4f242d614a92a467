package manifest

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
)

// Catalog compiles the streams and workloads, as the operator would. The error lists every mistake, a line each.
// A workload comes after those that it needs.
func (s *Set) Catalog(kinds workload.Kinds) (workload.Catalog, error) {
	var catalog workload.Catalog
	var mistakes []error
	for _, resource := range s.Streams {
		declared, err := workload.NewStream(resource)
		catalog.Streams = append(catalog.Streams, declared)
		mistakes = append(mistakes, s.origin(resource).blame(err))
	}
	if err := errors.Join(mistakes...); err != nil {
		return workload.Catalog{}, err // the workloads would only repeat their streams' mistakes
	}
	defined, err := s.define(kinds, catalog.Streams)
	if err != nil {
		return workload.Catalog{}, err
	}
	topology := workload.NewTopology(kinds, defined)
	for _, definition := range defined {
		related, err := topology.Relate(definition)
		if err == nil {
			err = topology.RefuseCycle(definition)
		}
		catalog.Workloads = append(catalog.Workloads, related)
		mistakes = append(mistakes, s.Blame(definition, err))
	}
	if err := errors.Join(mistakes...); err != nil {
		return workload.Catalog{}, err
	}
	// A workload has more related ones than any of those has.
	slices.SortStableFunc(catalog.Workloads, func(a, b workload.Definition) int { return len(a.Related) - len(b.Related) })
	return catalog, nil
}

// define joins each workload with its streams.
func (s *Set) define(kinds workload.Kinds, streams []workload.Stream) ([]workload.Definition, error) {
	var defined []workload.Definition
	var mistakes []error
	keyspaces := map[string]string{}
	for _, resource := range s.Workloads {
		definition, err := define(kinds, resource, streams)
		if other, taken := keyspaces[definition.Keyspace()]; err == nil && taken {
			err = field.Invalid(field.NewPath("spec", "storageName"), definition.Common.StorageName,
				other+" has the same storage; choose another name")
		}
		s.defined[identity{definition.Kind, definition.Namespace, definition.Name}] = s.origin(resource)
		keyspaces[definition.Keyspace()] = definition.String()
		defined, mistakes = append(defined, definition), append(mistakes, s.origin(resource).blame(err))
	}
	return defined, errors.Join(mistakes...)
}

// Blame names the file and the resource in an error about one of the catalog's workloads.
func (s *Set) Blame(definition workload.Definition, err error) error {
	if origin, found := s.defined[identity{definition.Kind, definition.Namespace, definition.Name}]; found {
		return origin.blame(err)
	}
	return err
}

func (s *Set) origin(resource v1alpha1.Resource) document {
	return s.origins[identity{kindOf(resource), resource.GetNamespace(), resource.GetName()}]
}

func kindOf(resource v1alpha1.Resource) string {
	return resource.GetObjectKind().GroupVersionKind().Kind
}

func define(kinds workload.Kinds, resource v1alpha1.Workload, streams []workload.Stream) (workload.Definition, error) {
	for _, kind := range kinds {
		if kind.Name != kindOf(resource) {
			continue
		}
		definition, err := kind.Define(resource, streams)
		if err == nil && len(definition.Dependencies.Workloads) == 0 { // the others are built once related
			_, err = kind.Build(definition, kinds)
		}
		return definition, err
	}
	return workload.Definition{}, fmt.Errorf("this release cannot run a %s", kindOf(resource))
}

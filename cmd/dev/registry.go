package dev

import (
	"errors"
	"reflect"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/engine/registry"
)

// registryOf returns the schema registry of the flag, else that of the Backends, else nil. Only Kafka can hold records that need one.
func (s Storage) registryOf(set *manifest.Set) (found *v1alpha1.SchemaRegistry, _ error) {
	if s.SchemaRegistry != "" {
		return &v1alpha1.SchemaRegistry{URL: s.SchemaRegistry}, nil
	}
	for _, backend := range set.Backends {
		declared := backend.Spec.Kafka.SchemaRegistry
		if declared == nil || s.Kafka == "" {
			continue
		}
		if found != nil && !reflect.DeepEqual(found, declared) {
			return nil, errors.New("the Backends have different schema registries; choose one with --schema-registry")
		}
		found = declared
	}
	return found, nil
}

// openRegistry returns nil where none is declared.
func openRegistry(declared *v1alpha1.SchemaRegistry) (*registry.Client, error) {
	if declared == nil {
		return nil, nil
	}
	described, sources := children.ConnectRegistry(*declared)
	files := map[string][]byte{}
	for _, source := range sources {
		if source.From.Value == "" {
			return nil, errors.New("dev cannot read the Secret or the ConfigMap of the Backend's spec." + source.File +
				"; give that as a value, or pass --schema-registry https://USER:PASSWORD@HOST")
		}
		files[source.File] = []byte(source.From.Value)
	}
	config, err := described.Config(func(name string) ([]byte, error) { return files[name], nil })
	if err != nil {
		return nil, err
	}
	return registry.Open(config)
}

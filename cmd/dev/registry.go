package dev

import (
	"errors"
	"reflect"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/engine/connection"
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
	files, unreadable := inline(sources)
	if unreadable != "" {
		return nil, errors.New("dev cannot read the Secret or the ConfigMap of the Backend's spec." + unreadable +
			"; give that as a value, or pass --schema-registry https://USER:PASSWORD@HOST")
	}
	config, err := described.Config(files)
	if err != nil {
		return nil, err
	}
	return registry.Open(config)
}

// inline reads credentials that are given as values, or names the first that is not.
func inline(sources []children.Source) (_ connection.Files, unreadable string) {
	files := map[string][]byte{}
	for _, source := range sources {
		if source.From.Value == "" {
			return nil, source.File
		}
		files[source.File] = []byte(source.From.Value)
	}
	return func(name string) ([]byte, error) { return files[name], nil }, ""
}

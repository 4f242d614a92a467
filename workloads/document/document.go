// Package document keeps documents of which each source writes its own part, and merges the parts when they are read.
//
// A row is one write: a whole part, or one field of a patch. Its write timestamp is the time at which its source knew
// it, so the store keeps the latest whatever the order of arrival. Writing a row again is therefore harmless, a void
// version holds nothing false, and reads need no checkpoints.
package document

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// Kind returns the kind DocumentStore.
func Kind() workload.Kind {
	return workload.Kind{
		Name: "DocumentStore", Short: "document", Path: "documents",
		New:   func() v1alpha1.Workload { return &v1alpha1.DocumentStore{} },
		Build: func(definition workload.Definition) (workload.Workload, error) { return build(definition) },
	}
}

var _ workload.Documents = (*documents)(nil)

type documents struct {
	// sources are in order of priority.
	sources   []source
	rules     rules
	perTenant bool
	layout    json.RawMessage
	now       func() time.Time
}

type source struct {
	name        string
	expireAfter time.Duration // zero is never
	// A source that has a stream has these.
	input workload.Input
	id    *event.Source
}

func build(definition workload.Definition) (*documents, error) {
	spec, err := workload.SpecOf[v1alpha1.DocumentStoreSpec](definition)
	if err != nil {
		return nil, err
	}
	d, path := &documents{perTenant: spec.Tenancy == v1alpha1.TenancyPerTenant, now: time.Now}, field.NewPath("spec")
	for i, declared := range spec.Sources {
		if err := d.addSource(definition, declared, path.Child("sources").Index(i)); err != nil {
			return nil, err
		}
	}
	if d.rules, err = readRules(spec.Fields, path.Child("fields")); err != nil {
		return nil, err
	}
	tenancy := map[bool]v1alpha1.Tenancy{true: v1alpha1.TenancyPerTenant, false: v1alpha1.TenancyShared}[d.perTenant]
	d.layout, err = workload.FixedLayout(definition.Layout, map[string]string{"spec.tenancy": string(tenancy)})
	return d, err
}

func (d *documents) addSource(definition workload.Definition, declared v1alpha1.DocumentSource, path *field.Path) (err error) {
	s := source{name: string(declared.Name)}
	if s.expireAfter, err = declared.ExpireAfter.Parse(); err != nil {
		return field.Invalid(path.Child("expireAfter"), declared.ExpireAfter, err.Error())
	}
	if declared.Input != nil {
		// The stream is in the writers' names, so a source that is given another reads it from its beginning.
		stream := declared.Input.StreamRef.Name
		var perTenant bool
		if s.input, perTenant, err = definition.Input(s.name+":"+stream, *declared.Input, path.Child("input")); err != nil {
			return err
		}
		if len(d.inputs()) > 0 && perTenant != d.perTenant {
			return field.Invalid(path.Child("input", "streamRef"), stream,
				"only some of the sources' streams have a tenantField; give them all one, or set tenancy to Shared")
		}
		d.perTenant, s.id = perTenant, s.input.Schema.Field(cmp.Or(declared.IDField, "id"))
	}
	d.sources = append(d.sources, s)
	return nil
}

func (d *documents) inputs() (inputs []workload.Input) {
	for _, s := range d.sources {
		if s.id != nil {
			inputs = append(inputs, s.input)
		}
	}
	return inputs
}

func (d *documents) Describe() workload.Description {
	return workload.Description{
		Layout: d.layout, Tables: []*store.Table{parts, index, changes}, Inputs: d.inputs(), PerTenant: d.perTenant,
		Cost: []string{
			"A part writes 1 row, and its id 1 in the index. A patch writes a row for each field that it sets or removes.",
			"Reading a document reads one partition.",
		},
	}
}

func (d *documents) Restore(_ context.Context, writer workload.Writer) (workload.Processor, error) {
	at := slices.IndexFunc(d.sources, func(s source) bool { return s.input.Name == writer.Input })
	ties, err := restoreTies(writer.Checkpoint.State)
	return &loader{source: d.sources[at], perTenant: d.perTenant, keyspace: writer.Keyspace, ties: ties}, err
}

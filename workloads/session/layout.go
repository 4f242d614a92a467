package session

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/layout"
	"github.com/widerow/widerow/internal/engine/workload"
)

// storedLayout records what logged fragments mean.
type storedLayout struct {
	layout.Fixed
	// Fields has each field's ID, by a description of its name and input. IDs are never used twice,
	// so a field that is new or changed starts empty in the sessions that are open.
	Fields  map[string]uint64 `json:"fields"`
	LastID  uint64            `json:"lastID"`
	Edition layout.Edition    `json:"edition,omitempty"`

	previous map[string]uint64
}

// compileFields compiles the spec's fields, and gives them their IDs in the layout.
func (a *Assembler) compileFields(definition workload.Definition, spec v1alpha1.SessionAssemblerSpec, path *field.Path) (err error) {
	fixed := definition.Fingerprint(spec.Input, path.Child("input"), nil)
	a.layout, err = layout.Evolve(definition.Layout, fixed, func(l *storedLayout) (err error) {
		l.previous, l.Fields = l.Fields, map[string]uint64{}
		a.fields, err = compiler{a.input.Schema, l}.fields("", spec.Fields, path.Child("fields"))
		source := definition.Streams[spec.Input.StreamRef.Name].Spec
		l.Track(&l.Edition, layout.Fingerprint{
			"selection": fmt.Sprint(definition.Selection(spec.Input, path.Child("input"))),
			"key":       string(source.KeyField) + event.DerivationOf(source, source.KeyField, ""),
			"rules":     a.rules() + " " + event.Canonical(spec.CloseWhen) + event.Derivation(a.closeWhen),
			"fields":    a.fields.describe(),
			"output":    spec.OutputRef.Name,
		})
		a.input.Edition = l.Edition
		return err
	})
	return err
}

// id returns the ID of the field with a description.
func (l *storedLayout) id(description string) uint64 {
	id := l.previous[description]
	if id == 0 {
		l.LastID++
		id = l.LastID
	}
	l.Fields[description] = id
	return id
}

// describe changes with all that the fields give.
func (s *fieldSet) describe() (text string) {
	if s == nil {
		return ""
	}
	for _, f := range s.list {
		text += fmt.Sprintf("%d/%v(%s)", f.id, f.idleAfter, f.members.describe())
	}
	return text
}

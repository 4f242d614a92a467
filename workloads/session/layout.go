package session

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/layout"
	"github.com/widerow/widerow/internal/engine/workload"
)

// storedLayout records what logged fragments mean.
type storedLayout struct {
	layout.Fixed
	// Fields has each field's ID, by a description of its name and input. IDs are never used twice,
	// so a field that is new or changed starts empty in the sessions that are open.
	Fields map[string]uint64 `json:"fields"`
	LastID uint64            `json:"lastID"`

	previous map[string]uint64
}

// compileFields compiles the spec's fields, and gives them their IDs in the layout.
func (a *Assembler) compileFields(definition workload.Definition, spec v1alpha1.SessionAssemblerSpec, path *field.Path) (err error) {
	// Which fragments are read may change, since a session that is over is not stored.
	fixed := definition.Fingerprint(v1alpha1.Input{StreamRef: spec.Input.StreamRef}, path.Child("input"), nil)
	a.layout, err = layout.Evolve(definition.Layout, fixed, func(l *storedLayout) (err error) {
		l.previous, l.Fields = l.Fields, map[string]uint64{}
		a.fields, err = compiler{a.input.Schema, l}.fields("", spec.Fields, path.Child("fields"))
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

package session

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

const layoutFormat = 1

// layout records what logged fragments mean.
type layout struct {
	Format int               `json:"format"`
	Fixed  map[string]string `json:"fixed"`
	// Fields has each field's ID, by a description of its name and input. IDs are never used twice,
	// so a field that is new or changed starts empty in the sessions that are open.
	Fields map[string]uint64 `json:"fields"`
	LastID uint64            `json:"lastID"`

	stored map[string]uint64
}

// evolve starts the layout of a spec from the stored one, with no fields yet.
func evolve(definition workload.Definition, input v1alpha1.Input, path *field.Path) (*layout, error) {
	// Which fragments are read may change, since a session that is over is not stored.
	fixed := definition.Meaning(v1alpha1.Input{StreamRef: input.StreamRef}, path, nil)
	was := layout{Format: layoutFormat, Fixed: fixed}
	if len(definition.Layout) > 0 {
		was.Fixed = nil
	}
	if err := store.DecodeJSON("layout", definition.Layout, &was, &was.Format); err != nil {
		return nil, err
	}
	next := &layout{Format: layoutFormat, Fixed: fixed, Fields: map[string]uint64{}, LastID: was.LastID, stored: was.Fields}
	return next, workload.CheckMeaning(was.Fixed, fixed)
}

// id returns the ID of the field with a description.
func (l *layout) id(description string) uint64 {
	id := l.stored[description]
	if id == 0 {
		l.LastID++
		id = l.LastID
	}
	l.Fields[description] = id
	return id
}

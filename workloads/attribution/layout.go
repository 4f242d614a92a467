package attribution

import (
	"maps"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/layout"
)

type storedLayout struct {
	layout.Fixed
	// Fields has the source of every field that touches were ever stored with, as old touches keep theirs.
	Fields layout.Fingerprint `json:"fields"`
}

func (c *compiler) fitLayout() (err error) {
	touches, conversions := c.spec.Touches, c.spec.Conversions
	meaning := func(stream v1alpha1.Reference, name v1alpha1.FieldPath) string {
		return string(name) + event.DerivationOf(c.definition.Streams[stream.Name].Spec, name, "")
	}
	fixed := c.definition.Fingerprint(touches.Input, touchesPath, layout.Fingerprint{
		touchesPath.Child("visitorField").String():     meaning(touches.StreamRef, touches.VisitorField),
		touchesPath.Child("timeField").String():        meaning(touches.StreamRef, touches.TimeField),
		conversionsPath.Child("streamRef").String():    conversions.StreamRef.Name,
		conversionsPath.Child("visitorField").String(): meaning(conversions.StreamRef, conversions.VisitorField),
		"the tenancy of " + conversionsPath.String():   c.definition.Tenancy(conversions.StreamRef),
	})
	c.layout, err = layout.Evolve(c.definition.Layout, fixed, func(l *storedLayout) error {
		ever := maps.Clone(c.fingerprints)
		maps.Copy(ever, l.Fields)
		l.Fields = ever
		return c.fingerprints.Check(ever)
	})
	return err
}

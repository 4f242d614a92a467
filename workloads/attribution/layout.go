package attribution

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// layout is what the stored data means.
type layout struct {
	Format int               `json:"format"`
	Fixed  map[string]string `json:"fixed"`
	// Fields has the source of every field that touches were ever stored with, as old touches keep theirs.
	Fields map[string]string `json:"fields"`
}

func (c *compiler) fitLayout() (err error) {
	touches, conversions := c.spec.Touches, c.spec.Conversions
	next := layout{Format: format, Fields: c.meanings}
	next.Fixed = c.definition.Meaning(touches.Input, touchesPath, map[string]string{
		touchesPath.Child("visitorField").String():     string(touches.VisitorField),
		touchesPath.Child("timeField").String():        string(touches.TimeField),
		conversionsPath.Child("streamRef").String():    conversions.StreamRef.Name,
		conversionsPath.Child("visitorField").String(): string(conversions.VisitorField),
		"the tenancy of " + conversionsPath.String():   c.definition.Tenancy(conversions.StreamRef),
	})
	if len(c.definition.Layout) > 0 {
		if next, err = next.after(c.definition.Layout); err != nil {
			return err
		}
	}
	c.layout, err = json.Marshal(next)
	return err
}

// after returns the layout once it is in force on top of a stored one, or a *workload.Misfit.
func (l layout) after(stored []byte) (layout, error) {
	was := layout{Format: format}
	if err := store.DecodeJSON("layout", stored, &was, &was.Format); err != nil {
		return l, err
	}
	now := maps.Clone(l.Fields)
	maps.Copy(l.Fields, was.Fields)
	return l, cmp.Or(workload.CheckMeaning(was.Fixed, l.Fixed), workload.CheckMeaning(l.Fields, now))
}

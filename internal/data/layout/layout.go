// Package layout records what a workload's stored data means, and refuses a spec that would give it another meaning.
package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/storage/codec"
)

// Fingerprint holds the settings that stored data was written under, by their path in the spec.
type Fingerprint map[string]string

// Check returns a *Misfit for the first setting that is not what it was.
func (now Fingerprint) Check(was Fingerprint) error {
	for _, what := range slices.Sorted(maps.Keys(now)) {
		if was[what] != now[what] {
			return &Misfit{What: what, Stored: cmp.Or(was[what], "unset"), Now: cmp.Or(now[what], "unset")}
		}
	}
	return nil
}

// Fixed is the part that every layout has. A kind's layout embeds it.
type Fixed struct {
	// Settings has those that can never change, and those that Track follows.
	Settings Fingerprint `json:"fixed"`
}

// Edition counts the changes of a spec after which events must be counted again.
type Edition int

// Track records settings that may change, and raises an edition if any has. One that was not recorded before is no change.
func (f *Fixed) Track(edition *Edition, settings Fingerprint) {
	changed := false
	for what, now := range settings {
		was, recorded := f.Settings[what]
		f.Settings[what], changed = now, changed || recorded && was != now
	}
	if changed {
		*edition++
	}
}

// Fingerprint gives Evolve the settings of a layout that embeds f. A layout that nests f deeper has the method itself.
func (f *Fixed) Fingerprint() *Fingerprint { return &f.Settings }

// pointerTo is the pointer to a layout.
type pointerTo[Layout any] interface {
	*Layout
	Fingerprint() *Fingerprint
}

// Evolve returns the layout to store once a spec is in force. It checks the fixed settings against the stored layout, and
// has change bring the rest of that up to date. Where none is stored, change starts from the zero Layout.
// A spec that does not fit is a *Misfit.
func Evolve[Layout any, P pointerTo[Layout]](stored json.RawMessage, fixed Fingerprint, change func(P) error) (json.RawMessage, error) {
	format := codec.JSON[Layout]{Name: "layout", Format: 1}
	layout, err := format.Decode(stored)
	if err != nil {
		return nil, err
	}
	was := P(&layout).Fingerprint()
	if len(stored) == 0 {
		*was = Fingerprint{}
		maps.Copy(*was, fixed)
	}
	if err := fixed.Check(*was); err != nil {
		return nil, err
	}
	if err := change(&layout); err != nil {
		return nil, err
	}
	return format.Encode(layout)
}

// Keep is Evolve for a kind whose layout is its fixed settings alone.
func Keep(stored json.RawMessage, fixed Fingerprint) (json.RawMessage, error) {
	return Evolve(stored, fixed, func(*Fixed) error { return nil })
}

// Misfit is a change of spec that would give stored data another meaning.
type Misfit struct {
	// What names the part of the spec, such as `spec.timeZone`.
	What        string
	Stored, Now string
	// Remedy, if set, is a better one than a new keyspace.
	Remedy string
}

func (m *Misfit) Error() string {
	return fmt.Sprintf("%s was %s when the stored data was written and is now %s; change it back, "+
		"or %s", m.What, m.Stored, m.Now, cmp.Or(m.Remedy, "set a new spec.storageName to build the workload again in a new keyspace"))
}

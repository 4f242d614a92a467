package workload

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/store"
)

const layoutFormat = 1

// FixedLayout returns the Layout of a kind whose data has one meaning for ever: some settings, by their place
// in the spec. If a stored layout has others, the error is a *Misfit.
func FixedLayout(stored json.RawMessage, meaning map[string]string) (json.RawMessage, error) {
	type layout struct {
		Format int               `json:"format"`
		Fixed  map[string]string `json:"fixed"`
	}
	if len(stored) == 0 {
		return json.Marshal(layout{layoutFormat, meaning})
	}
	was := layout{Format: layoutFormat}
	if err := store.DecodeJSON("layout", stored, &was, &was.Format); err != nil {
		return nil, err
	}
	return stored, CheckMeaning(was.Fixed, meaning)
}

// CheckMeaning returns a *Misfit for the first setting that is not what it was.
func CheckMeaning(was, now map[string]string) error {
	for _, what := range slices.Sorted(maps.Keys(now)) {
		if was[what] != now[what] {
			return &Misfit{What: what, Stored: cmp.Or(was[what], "unset"), Now: cmp.Or(now[what], "unset")}
		}
	}
	return nil
}

package aggregate

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

const layoutFormat = 1

// ID identifies a dimension, metric or grouping in stored data. IDs start at 1 and are never used twice,
// so a name that is removed and added again starts empty.
type ID int

// Revision is the first ID that a layout has not given out. Data written under it lacks every item from that ID on.
type Revision = ID

// layout records what stored data means.
type layout struct {
	Format   int      `json:"format"`
	Revision Revision `json:"revision"`
	// Incarnation is random, and First is the first layout's Revision.
	Incarnation string   `json:"incarnation"`
	First       Revision `json:"first"`
	// Fixed are the settings that can never change, by their place in the spec.
	Fixed      map[string]string `json:"fixed"`
	Dimensions map[string]item   `json:"dimensions"`
	Metrics    map[string]item   `json:"metrics"`
	Groupings  map[string]item   `json:"groupings"`
	Extras     map[string]item   `json:"extras,omitempty"`
}

type item struct {
	ID      ID     `json:"id"`
	Meaning string `json:"meaning"`
}

// evolution makes the layout of a spec from the stored one.
type evolution struct{ stored, next layout }

func evolve(stored json.RawMessage, fixed map[string]string) (*evolution, error) {
	e := &evolution{stored: layout{Format: layoutFormat, Revision: 1, Incarnation: rand.Text()[:16], Fixed: fixed}}
	if len(stored) > 0 {
		e.stored.Fixed = nil
	}
	if err := store.DecodeJSON("layout", stored, &e.stored, &e.stored.Format); err != nil {
		return nil, err
	}
	if err := workload.CheckMeaning(e.stored.Fixed, fixed); err != nil {
		return nil, err
	}
	e.next = layout{
		Format: layoutFormat, Revision: e.stored.Revision, Incarnation: e.stored.Incarnation, Fixed: fixed,
		Dimensions: map[string]item{}, Metrics: map[string]item{}, Groupings: map[string]item{}, Extras: map[string]item{},
	}
	return e, nil
}

// keep gives a dimension or metric its stored ID if it means what it did, or a new one if it is new.
func (e *evolution) keep(what string, stored, next map[string]item, name, meaning string) (ID, error) {
	was, found := stored[name]
	if found && was.Meaning != meaning {
		return 0, &workload.Misfit{What: what, Stored: was.Meaning, Now: meaning}
	}
	next[name] = item{ID: e.idOr(was.ID), Meaning: meaning}
	return next[name].ID, nil
}

// keepGrouping gives a grouping its stored ID, whatever its dimensions now are. A new one takes the ID of one with
// the same dimensions that this very change removes, so that naming the default grouping keeps its history.
func (e *evolution) keepGrouping(name, dimensions string, declared []string) ID {
	id := e.stored.Groupings[name].ID
	for _, old := range slices.Sorted(maps.Keys(e.stored.Groupings)) {
		if was := e.stored.Groupings[old]; id == 0 && was.Meaning == dimensions && !slices.Contains(declared, old) {
			id = was.ID
			delete(e.stored.Groupings, old)
		}
	}
	e.next.Groupings[name] = item{ID: e.idOr(id), Meaning: dimensions}
	return e.next.Groupings[name].ID
}

// keepExtras gives a kind's own items their IDs. It is the last step.
func (e *evolution) keepExtras(meanings map[string]string) (map[string]Extra, error) {
	extras := map[string]Extra{}
	for _, name := range slices.Sorted(maps.Keys(meanings)) {
		id, err := e.keep("the "+name, e.stored.Extras, e.next.Extras, name, meanings[name])
		if err != nil {
			return nil, err
		}
		extras[name] = Extra{ID: id, Added: e.stored.First != 0 && id >= e.stored.First}
	}
	e.next.First = cmp.Or(e.stored.First, e.next.Revision)
	return extras, nil
}

func (e *evolution) idOr(stored ID) ID {
	if stored != 0 {
		return stored
	}
	e.next.Revision++
	return e.next.Revision - 1
}

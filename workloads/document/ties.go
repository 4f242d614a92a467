package document

import (
	"encoding/json"

	"github.com/widerow/widerow/internal/store"
)

// ties orders the parts of one document whose time is their arrival, which a whole batch shares: each repeat of an id
// is a microsecond later. It is the State of a writer's checkpoint.
type ties struct {
	Format  int   `json:"format"`
	Arrival int64 `json:"arrival"`
	// Turns is the most that any document has had at Arrival.
	Turns int64 `json:"turns"`
	// had counts each document's turns since the first that this owner could give.
	had   map[ref]int64
	first int64
}

// restoreTies goes on after every turn so far, as it does not know who has had them.
func restoreTies(state json.RawMessage) (ties, error) {
	t := ties{Format: format, had: map[ref]int64{}}
	err := store.DecodeJSON("state of a source's writer", state, &t, &t.Format)
	t.first = t.Turns
	return t, err
}

// turn returns the microseconds to add to a part's time.
func (t *ties) turn(r ref, arrival int64) int64 {
	if arrival != t.Arrival {
		*t = ties{Format: format, Arrival: arrival, had: map[ref]int64{}}
	}
	turn := t.first + t.had[r]
	t.had[r]++
	t.Turns = max(t.Turns, turn+1)
	return min(turn, 999)
}

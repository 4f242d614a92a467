package document

import (
	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
)

// ties orders the parts of one document whose time is their arrival, which a whole batch shares: each duplicate of an id
// is a microsecond later. It is the State of a writer's checkpoint.
type ties struct {
	Arrival unix.Millis `json:"arrival"`
	// Turns is the most that any document has had at Arrival.
	Turns unix.Micros `json:"turns"`
	// had counts each document's turns since the first that this owner could give.
	had   map[ref]unix.Micros
	first unix.Micros
}

var stateFormat = codec.JSON[ties]{Name: "state of a source's writer", Format: format}

// restoreTies goes on after every turn so far, as it does not know who has had them.
func restoreTies(state json.RawMessage) (ties, error) {
	t, err := stateFormat.Decode(state)
	t.had, t.first = map[ref]unix.Micros{}, t.Turns
	return t, err
}

// turn returns the microseconds to add to a part's time.
func (t *ties) turn(r ref, arrival unix.Millis) unix.Micros {
	if arrival != t.Arrival {
		*t = ties{Arrival: arrival, had: map[ref]unix.Micros{}}
	}
	turn := t.first + t.had[r]
	t.had[r]++
	t.Turns = max(t.Turns, turn+1)
	return min(turn, 999)
}

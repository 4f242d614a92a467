package document

import "encoding/json"

// ties orders the parts of one document whose time is their arrival, which a whole batch shares: a repeated id moves
// the rest of that millisecond on by a microsecond. It is the State of a writer's checkpoint.
type ties struct {
	Arrival int64 `json:"arrival"`
	Turn    int64 `json:"turn"`
	// seen are the documents of this turn.
	seen map[ref]bool
}

// restoreTies begins a new turn, as it does not know who has had the last.
func restoreTies(state json.RawMessage) (t ties, err error) {
	if len(state) > 0 {
		err = json.Unmarshal(state, &t)
	}
	t.Turn, t.seen = t.Turn+1, map[ref]bool{}
	return t, err
}

// turn returns the microseconds to add to a part's time.
func (t *ties) turn(r ref, arrival int64) int64 {
	if arrival != t.Arrival {
		*t = ties{Arrival: arrival, seen: map[ref]bool{}}
	} else if t.seen[r] {
		t.Turn, t.seen = t.Turn+1, map[ref]bool{}
	}
	t.seen[r] = true
	return min(t.Turn, 999)
}

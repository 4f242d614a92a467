package repeat

import (
	"encoding/binary"
	"slices"
)

const (
	minSlots = 1 << 10
	maxSlots = 1 << 22
	// MaxIDs is how many ids one writer is sure to remember. Past it the oldest may be forgotten early.
	MaxIDs = maxSlots / 2
)

// entry stands for an event's id, or for up to 32 neighbouring events of one request, a bit each.
type entry struct {
	id      [12]byte // a hash
	events  uint32   // zero in a free slot
	arrival int64
}

// window is an open-addressed set of the entries that arrived lately. It holds no pointers and
// costs one cache miss an event, where a map would cost several and a scan by the collector.
type window struct {
	slots []entry
	used  int
	// forgotten counts the entries that were dropped before their time.
	forgotten int
}

// slot returns the entry with an id, or the free slot where it belongs.
func (w *window) slot(id [12]byte) *entry {
	mask := uint64(len(w.slots) - 1)
	for i := binary.LittleEndian.Uint64(id[:]); ; i++ {
		if e := &w.slots[i&mask]; e.events == 0 || e.id == id {
			return e
		}
	}
}

// get returns the entry with an id, or an empty one if there is none that arrived at oldest or later.
func (w *window) get(id [12]byte, oldest int64) entry {
	if w.used > 0 {
		if e := w.slot(id); e.arrival >= oldest {
			return *e
		}
	}
	return entry{}
}

func (w *window) put(e entry, oldest int64) {
	if w.used >= len(w.slots)/4*3 {
		w.rebuild(oldest)
	}
	slot := w.slot(e.id)
	if slot.events == 0 {
		w.used++
	}
	*slot = e
}

// rebuild drops what arrived before oldest, and leaves the slots at most half full.
func (w *window) rebuild(oldest int64) {
	live := slices.DeleteFunc(w.slots, func(e entry) bool { return e.events == 0 || e.arrival < oldest })
	if excess := len(live) - MaxIDs; excess > 0 {
		slices.SortFunc(live, func(a, b entry) int { return int(a.arrival - b.arrival) })
		live = live[excess:]
		w.forgotten += excess
	}
	size := minSlots
	for size < 2*len(live) {
		size *= 2
	}
	w.slots, w.used = make([]entry, size), len(live)
	for _, e := range live {
		*w.slot(e.id) = e
	}
}

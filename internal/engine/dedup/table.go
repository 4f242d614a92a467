package dedup

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
)

const minSlots = 1 << 10

// hash names an event's id, or up to 32 neighbouring events of one request.
type hash [12]byte

// entry is what is remembered under a hash.
type entry struct {
	hash hash
	// value is a hash of the event's time, or has a bit for each of the request's events. It is zero in a free slot.
	value   uint32
	arrival unix.Millis
}

const entryBytes = 24

// table is an open-addressed set of entries. It holds no pointers and costs one cache miss an event, where a map
// would cost several and a scan by the collector. A hash's leading bits pick its slot, so the slots are nearly sorted.
type table struct {
	slots []entry
	used  int
}

// slot returns the entry with a hash, or the free slot where it belongs.
func (t *table) slot(h hash) *entry {
	size := uint64(len(t.slots))
	for i := uint64(binary.BigEndian.Uint32(h[:])) * size >> 32; ; i++ {
		if e := &t.slots[i&(size-1)]; e.value == 0 || e.hash == h {
			return e
		}
	}
}

func (t *table) get(h hash) (_ entry, found bool) {
	if t.used == 0 {
		return entry{}, false
	}
	e := t.slot(h)
	return *e, e.value != 0
}

func (t *table) put(e entry) {
	if t.used >= len(t.slots)/8*7 {
		t.grow()
	}
	slot := t.slot(e.hash)
	if slot.value == 0 {
		t.used++
	}
	*slot = e
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]entry, max(2*len(old), minSlots))
	for _, e := range old {
		if e.value != 0 {
			*t.slot(e.hash) = e
		}
	}
}

// drain gives the entries to use in the order of their hashes, and empties the table. It keeps at most so many slots.
func (t *table) drain(maxSlots int, use func([]entry)) {
	entries := slices.DeleteFunc(t.slots, func(e entry) bool { return e.value == 0 })
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	use(entries)
	clear(entries)
	t.used = 0
	if len(t.slots) > maxSlots {
		t.slots = nil
	}
}

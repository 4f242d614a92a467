package repeat

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/wire"
)

// Filter is what one writer has seen. It is committed with the writer's flushes, so it survives a take.
type Filter struct {
	writer checkpoint.Writer
	length int64 // of the window, in milliseconds
	state  state
	window window
	// unflushed are the entries that have changed since the last flush.
	unflushed []entry
	// committedClock is state.Clock as of the last flush.
	committedClock int64
	// current is the version of the generation that this filter began last, and currentBytes its size.
	current      int64
	currentBytes int
	scratch      []byte
}

// state is the part of a Filter that is kept in the checkpoint.
type state struct {
	// Clock is the latest arrival so far. The window is measured on it, so a backlog does not age ids.
	Clock       int64               `json:"clock,omitempty"`
	Generations []generation        `json:"generations,omitempty"`
	Origins     map[Origin]Sequence `json:"origins,omitempty"`
}

// Admit says whether a record that a worker emitted is the next one from its origin, and notes it if so.
// It admits any other record.
func (f *Filter) Admit(mark []byte) bool {
	origin, sequence, emitted := Emitted(mark)
	if !emitted {
		return true
	}
	if !sequence.follows(f.state.Origins[origin]) {
		return false
	}
	if f.state.Origins == nil {
		f.state.Origins = map[Origin]Sequence{}
	}
	f.state.Origins[origin] = sequence
	return true
}

// ID identifies an event within the window. The zero ID is that of an event that has none.
type ID struct {
	hash [12]byte
	bit  uint32
}

// Identify returns the ID of an event by its own id, or else by its request's mark. Tenants do not share IDs.
// Nor do keys, or the answer would depend on which of them share a partition.
func (f *Filter) Identify(tenant, key, id, mark []byte) ID {
	identity := ID{bit: 1}
	f.scratch = wire.AppendBytes(f.scratch[:0], tenant)
	switch {
	case len(id) > 0:
		f.scratch = append(wire.AppendBytes(append(f.scratch, 0), key), id...)
	case len(mark) == markBytes && mark[0] == requestMark:
		low := mark[markBytes-1]
		f.scratch = append(append(f.scratch, mark[:markBytes-1]...), low/32)
		identity.bit <<= low % 32
	default:
		return ID{}
	}
	hash := xxh3.Hash128(f.scratch).Bytes()
	identity.hash = [12]byte(hash[:])
	return identity
}

// Seen says whether an event with this ID was remembered within the window before arrival, in Unix milliseconds.
func (f *Filter) Seen(id ID, arrival int64) bool {
	if id.bit == 0 {
		return false
	}
	f.state.Clock = max(f.state.Clock, arrival)
	return f.window.get(id.hash, f.oldest()).events&id.bit != 0
}

// Remember notes the ID that Seen was last asked about.
func (f *Filter) Remember(id ID) {
	if id.bit == 0 {
		return
	}
	e := entry{id: id.hash, events: f.window.get(id.hash, f.oldest()).events | id.bit, arrival: f.state.Clock}
	f.window.put(e, f.oldest())
	if last := len(f.unflushed) - 1; last >= 0 && f.unflushed[last].id == e.id {
		f.unflushed[last] = e
		return
	}
	f.unflushed = append(f.unflushed, e)
}

// Held is the bytes of memory that a flush would free.
func (f *Filter) Held() int { return 24 * len(f.unflushed) }

// Forgotten counts the ids that were dropped early since the last call, because there were more than MaxIDs.
func (f *Filter) Forgotten() int {
	forgotten := f.window.forgotten
	f.window.forgotten = 0
	return forgotten
}

func (f *Filter) oldest() int64 { return f.state.Clock - f.length }

func newFilter(writer checkpoint.Writer, window time.Duration) *Filter {
	return &Filter{writer: writer, length: window.Milliseconds()}
}

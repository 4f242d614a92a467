package checkpoint

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	// maxExtents keeps a checkpoint small. Past it, neighbouring days share an extent.
	maxExtents = 64
	// Gone is the First of an extent whose records cannot be read again as they were.
	Gone stream.Offset = -1
)

// History says where in its partition a writer found the events of each day. Topics expire by arrival,
// and results are by event time, so this is what proves that a range can be replayed whole.
type History struct {
	// Identity is that of the input when the events were read.
	Identity string `json:"identity"`
	// Since is the offset from which the writer has read every record.
	Since stream.Offset `json:"since,omitempty"`
	// Packed holds the Extents. Every query loads the checkpoints, and few need these.
	Packed []byte `json:"extents,omitempty"`
}

// Extent is where the events of some whole days in UTC lie in a partition.
type Extent struct {
	calendar.Span
	// First and Last are offsets, both included, and Arrival is that of the first.
	First, Last stream.Offset
	Arrival     unix.Millis
	// Sent says that not all were emitted by workloads.
	Sent bool
}

// Extents are in order of time, and do not overlap.
type Extents []Extent

// Extents unpacks those of the history.
func (h History) Extents() (extents Extents, _ error) {
	r := codec.NewReader(h.Packed)
	for r.Len() > 0 {
		var e Extent
		e.From = unix.Seconds(r.Varint()) * unix.Day
		e.To, e.First = e.From+unix.Seconds(r.Varint())*unix.Day, stream.Offset(r.Varint())
		e.Last, e.Arrival, e.Sent = e.First+stream.Offset(r.Varint()), unix.Millis(r.Varint()), r.Uvarint() != 0
		extents = append(extents, e)
	}
	return extents, r.Err()
}

// Pack returns what History.Packed holds.
func (x Extents) Pack() (packed []byte) {
	for _, e := range x {
		packed = codec.AppendVarint(codec.AppendVarint(packed, e.From/unix.Day), (e.To-e.From)/unix.Day)
		packed = codec.AppendVarint(codec.AppendVarint(codec.AppendVarint(packed, e.First), e.Last-e.First), e.Arrival)
		sent := uint64(0)
		if e.Sent {
			sent = 1
		}
		packed = binary.AppendUvarint(packed, sent)
	}
	return packed
}

// Unknown stands for records of any time up to now, that were read before any history was kept.
func Unknown(last stream.Offset, now unix.Seconds) Extents {
	span := calendar.Span{From: calendar.AllTime.From, To: now + 1}
	return Extents{{Span: span.Align(unix.Day), Last: last, Sent: true}}
}

// At returns the extent that holds a time. Where there is none, it adds one that begins with a record.
func (x *Extents) At(t unix.Seconds, record *stream.Record) *Extent {
	i := sort.Search(len(*x), func(i int) bool { return (*x)[i].To > t })
	if i == len(*x) || (*x)[i].From > t {
		day := calendar.Span{From: t, To: t + 1}.Align(unix.Day)
		*x = slices.Insert(*x, i, Extent{Span: day, First: record.Offset, Arrival: record.Arrival})
	}
	return &(*x)[i]
}

// Where returns the times of the extents of which something holds.
func (x Extents) Where(holds func(Extent) bool) calendar.Spans {
	var spans []calendar.Span
	for _, e := range x {
		if holds(e) {
			spans = append(spans, e.Span)
		}
	}
	return calendar.SpansOf(spans...)
}

// Compact joins neighbours until few are left. It first joins those that have left the topic, and then those that touch and will
// leave it together, as then no day is taken for expired much too soon. Start is the partition's first offset.
func (x Extents) Compact(start stream.Offset) Extents {
	cost := func(i int) int64 {
		const apart = 1 << 50
		a, b := x[i], x[i+1]
		if a.First < start && b.First < start {
			return int64(b.From-a.To) - apart
		}
		if a.To < b.From {
			return apart + int64(b.From-a.To)
		}
		first, second := max(a.First, start-1), max(b.First, start-1)
		// Among equals, the shortest go first, so that no extent grows far beyond the others.
		return int64(max(first-second, second-first)) + int64((b.To-a.From)/unix.Day)
	}
	for len(x) > maxExtents {
		best := 0
		for i := range len(x) - 1 {
			if cost(i) < cost(best) {
				best = i
			}
		}
		a, b := &x[best], x[best+1]
		a.To, a.First, a.Last, a.Arrival, a.Sent = b.To, min(a.First, b.First), max(a.Last, b.Last), min(a.Arrival, b.Arrival), a.Sent || b.Sent
		x = slices.Delete(x, best+1, best+2)
	}
	return x
}

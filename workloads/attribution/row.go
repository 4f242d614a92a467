package attribution

import (
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
)

// historyRow is one place's touches since the last flush.
type historyRow struct {
	value []byte
	// last is the touch that the next is written relative to, and latest the greatest of each of their times.
	last, latest moments
}

// moments are a touch's own time, and its arrival.
type moments struct {
	time    unix.Nanos
	arrival unix.Millis
}

func (r *historyRow) add(at moments, fields []byte) {
	if r.value == nil {
		r.value, r.latest = append(make([]byte, 0, 24+len(fields)), format), at
	}
	r.value = codec.AppendVarint(codec.AppendVarint(r.value, at.time-r.last.time), at.arrival-r.last.arrival)
	r.value = codec.AppendBytes(r.value, fields)
	r.last, r.latest = at, moments{max(r.latest.time, at.time), max(r.latest.arrival, at.arrival)}
}

// readHistoryRow yields what historyRow.add wrote.
func readHistoryRow(value []byte, yield func(at moments, fields []byte)) error {
	r, err := codec.Open("row of touches", value, format)
	if err != nil {
		return err
	}
	for at := (moments{}); r.Len() > 0; {
		at = moments{at.time + unix.Nanos(r.Varint()), at.arrival + unix.Millis(r.Varint())}
		if fields := r.Bytes(); r.Err() == nil {
			yield(at, fields)
		}
	}
	return r.Err()
}

package attribution

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/wire"
)

// historyRow is one place's touches since the last flush.
type historyRow struct {
	value []byte
	// last is the touch that the next is written relative to, and latest the greatest of each of their times.
	last, latest moments
}

// moments are a touch's own time in Unix nanoseconds, and its arrival in Unix milliseconds.
type moments struct{ time, arrival int64 }

func (r *historyRow) add(at moments, fields []byte) {
	if r.value == nil {
		r.value, r.latest = append(make([]byte, 0, 24+len(fields)), format), at
	}
	r.value = binary.AppendVarint(binary.AppendVarint(r.value, at.time-r.last.time), at.arrival-r.last.arrival)
	r.value = wire.AppendBytes(r.value, fields)
	r.last, r.latest = at, moments{max(r.latest.time, at.time), max(r.latest.arrival, at.arrival)}
}

// readHistoryRow yields what historyRow.add wrote.
func readHistoryRow(value []byte, yield func(at moments, fields []byte)) error {
	r, err := wire.Open("row of touches", value, format)
	if err != nil {
		return err
	}
	for at := (moments{}); r.Len() > 0; {
		at = moments{at.time + r.Varint(), at.arrival + r.Varint()}
		if fields := r.Bytes(); r.Err() == nil {
			yield(at, fields)
		}
	}
	return r.Err()
}

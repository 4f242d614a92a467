package timeseries

import (
	"encoding/binary"
	"math/bits"

	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
)

// A row of points holds a run of steps, so that a backlog writes few rows and a long chart reads few.
// A step of a sketch is large, and has a row to itself so that a flush does not write its neighbours again.
const maxRowSteps = 64

func rowSteps(state aggregate.State) int64 {
	if isSketch(state) {
		return 1
	}
	return maxRowSteps
}

// A row's first byte says whether the rest is compressed.
const (
	plainRow      = 1
	compressedRow = 2
	compressFrom  = 2 << 10
)

// row is what one writer has counted in a run of steps since the version at which it began the row.
//
// The writer overwrites it at each flush that adds to it, and never reads it. Its earlier flushes were all
// committed, or it would have dropped its state and begun other rows. So committed always counts,
// and pending counts if version does.
type row struct {
	version            checkpoint.Version
	committed, pending steps
}

// steps are the states of some of a row's steps.
type steps struct {
	present uint64 // a bit for each
	states  []byte
}

// offsets appends the places in the row of the steps that are present.
func (s steps) offsets(dst []uint32) []uint32 {
	for rest := s.present; rest != 0; rest &= rest - 1 {
		dst = append(dst, uint32(bits.TrailingZeros64(rest)))
	}
	return dst
}

func (r row) encode(begun checkpoint.Version) []byte {
	value := append(make([]byte, 0, 40+len(r.committed.states)+len(r.pending.states)), plainRow)
	value = binary.AppendUvarint(value, uint64(r.version-begun))
	for _, s := range [...]steps{r.committed, r.pending} {
		value = codec.AppendBytes(binary.AppendUvarint(value, s.present), s.states)
	}
	if len(value) < compressFrom {
		return value
	}
	return codec.Compress([]byte{compressedRow}, value, codec.Quick)
}

func decodeRow(value []byte, begun checkpoint.Version) (r row, err error) {
	if len(value) > 0 && value[0] == compressedRow {
		if value, err = codec.Decompress(value[1:]); err != nil {
			return r, err
		}
	}
	in, err := codec.Open("row of points", value, plainRow)
	if err != nil {
		return r, err
	}
	r.version = begun + checkpoint.Version(in.Uvarint())
	r.committed = steps{in.Uvarint(), in.Bytes()}
	r.pending = steps{in.Uvarint(), in.Bytes()}
	return r, in.Err()
}

// adder adds up the steps of rows.
type adder struct {
	cells   map[aggregate.State]aggregate.Cells
	offsets []uint32
}

// total returns all that a row holds.
func (a *adder) total(r row, state aggregate.State) (_ steps, err error) {
	if r.committed.present == 0 {
		return r.pending, nil
	}
	cells, found := a.cells[state]
	if !found {
		if cells, err = aggregate.NewCells(state, 0); err != nil {
			return steps{}, err
		}
		a.cells[state] = cells
	}
	cells.Reset(int(rowSteps(state)))
	for _, s := range [...]steps{r.committed, r.pending} {
		a.offsets = s.offsets(a.offsets[:0])
		if err := cells.Merge(s.states, a.offsets); err != nil {
			return steps{}, err
		}
	}
	total := steps{present: r.committed.present | r.pending.present}
	a.offsets = total.offsets(a.offsets[:0])
	total.states = cells.Encode(make([]byte, 0, len(r.committed.states)+len(r.pending.states)), a.offsets)
	return total, nil
}

package timeseries

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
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

// A row's first byte says whether the rest is compressed, and whether it has rounds.
const (
	plainRow      = 1
	compressedRow = 2
	layeredRow    = 3
	compressFrom  = 2 << 10
)

// row is what one writer has counted in a run of steps since the version at which it began the row.
//
// A recorder overwrites it at each flush that adds to it, and never reads it. Its earlier flushes were all
// committed, or it would have dropped its state and begun other rows. So committed always counts,
// and pending counts if version does.
//
// A restatement's row has one layer, with nothing pending, and its version is only its write timestamp.
type row struct {
	version checkpoint.Version
	layers  []layer
	// sifted says that steps which the rounds up to it overshadow may be gone, so a reader must know of those rounds.
	sifted checkpoint.Round
}

// layer is the part of a row that belongs to one round.
type layer struct {
	round              checkpoint.Round
	committed, pending steps
}

func (r row) hasCommitted() bool {
	return slices.ContainsFunc(r.layers, func(l layer) bool { return l.committed.present != 0 })
}

func (r row) bytes() (bytes int) {
	for _, l := range r.layers {
		bytes += layerBytes + len(l.committed.states) + len(l.pending.states)
	}
	return bytes
}

// layerBytes is about what a layer takes beside its states.
const layerBytes = 72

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

// where returns the bits of those steps of a row whose starts pass a test.
func (s steps) where(start, step unix.Seconds, passes func(unix.Seconds) bool) (mask uint64) {
	for rest := s.present; rest != 0; rest &= rest - 1 {
		if offset := bits.TrailingZeros64(rest); passes(start + unix.Seconds(offset)*step) {
			mask |= 1 << offset
		}
	}
	return mask
}

func (r row) encode(begun checkpoint.Version) []byte {
	layered := len(r.layers) != 1 || r.layers[0].round != 0 || r.sifted != 0
	value := binary.AppendUvarint(append(make([]byte, 0, r.bytes()), plainRow), uint64(r.version-begun))
	if layered {
		value[0] = layeredRow
		value = binary.AppendUvarint(binary.AppendUvarint(value, uint64(r.sifted)), uint64(len(r.layers)))
	}
	for _, l := range r.layers {
		if layered {
			value = binary.AppendUvarint(value, uint64(l.round))
		}
		for _, s := range [...]steps{l.committed, l.pending} {
			value = codec.AppendBytes(binary.AppendUvarint(value, s.present), s.states)
		}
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
	format := formatOf(value, plainRow, layeredRow)
	in, err := codec.Open("row of points", value, format)
	if err != nil {
		return r, err
	}
	r.version = begun + checkpoint.Version(in.Uvarint())
	layers := uint64(1)
	if format == layeredRow {
		r.sifted, layers = checkpoint.Round(in.Uvarint()), in.Uvarint()
	}
	if layers == 0 {
		in.Fail()
	}
	for ; layers > 0 && in.Err() == nil; layers-- {
		var l layer
		if format == layeredRow {
			l.round = checkpoint.Round(in.Uvarint())
		}
		l.committed = steps{in.Uvarint(), in.Bytes()}
		l.pending = steps{in.Uvarint(), in.Bytes()}
		r.layers = append(r.layers, l)
	}
	return r, in.Err()
}

// adder adds up the steps of rows.
type adder struct {
	cells   map[aggregate.State]aggregate.Cells
	offsets []uint32
}

func newAdder() adder { return adder{cells: map[aggregate.State]aggregate.Cells{}} }

// allSteps has the bit of every step of a row.
const allSteps = ^uint64(0)

// sum adds to some steps those of others that a mask has.
func (a *adder) sum(state aggregate.State, some, others steps, mask uint64) (_ steps, err error) {
	switch {
	case others.present&mask == 0:
		return some, nil
	case some.present == 0 && others.present&^mask == 0:
		return others, nil
	}
	cells, found := a.cells[state]
	if !found {
		if cells, err = aggregate.NewCells(state, 0); err != nil {
			return steps{}, err
		}
		a.cells[state] = cells
	}
	cells.Reset(int(rowSteps(state)))
	if some.present != 0 {
		a.offsets = some.offsets(a.offsets[:0])
		if err := cells.Merge(some.states, a.offsets); err != nil {
			return steps{}, err
		}
	}
	a.offsets = others.offsets(a.offsets[:0])
	for i, offset := range a.offsets {
		if mask&(1<<offset) == 0 {
			a.offsets[i] = aggregate.Skip
		}
	}
	if err := cells.Merge(others.states, a.offsets); err != nil {
		return steps{}, err
	}
	total := steps{present: some.present | others.present&mask}
	a.offsets = total.offsets(a.offsets[:0])
	total.states = cells.Encode(make([]byte, 0, len(some.states)+len(others.states)), a.offsets)
	return total, nil
}

package parquet

import (
	"encoding/binary"
	"math"
)

// exhausted is what a hybrid gives once its data has run out. No level or index is so high.
const exhausted = math.MaxUint32

// hybrid reads small numbers, from runs that either repeat one or pack several into bits. It expands no run, so one
// that claims two billion values costs nothing.
type hybrid struct {
	// repeats is how many more times value comes, and packed how many numbers follow from bit on in run.
	repeats, packed uint64
	value           uint32
	run             []byte
	bit, width      uint
	// data has the runs that follow.
	data []byte
}

func (h *hybrid) next() uint32 {
	if h.repeats > 0 { // fast path, which is inlined
		h.repeats--
		return h.value
	}
	return h.unpack()
}

func (h *hybrid) unpack() uint32 {
	for h.packed == 0 {
		if h.startRun(); h.repeats > 0 {
			h.repeats--
			return h.value
		}
	}
	bit := h.bit
	h.packed, h.bit = h.packed-1, bit+h.width
	return uint32(firstWord(h.run[bit/8:]) >> (bit % 8) & (1<<h.width - 1))
}

// firstWord reads up to eight bytes.
func firstWord(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func (h *hybrid) startRun() {
	header, n := binary.Uvarint(h.data)
	count, width, isPacked := header>>1, uint64(h.width), header&1 == 1
	valueBytes := int(width+7) / 8
	switch {
	case n <= 0 || count > math.MaxInt32 || !isPacked && n+valueBytes > len(h.data):
		h.repeats, h.value = math.MaxUint64, exhausted
	case !isPacked:
		h.repeats, h.value, h.data = count, uint32(firstWord(h.data[n:n+valueBytes])), h.data[n+valueBytes:]
	case width == 0:
		h.repeats, h.value, h.data = 8*count, 0, h.data[n:]
	default:
		size := min(count*width, uint64(len(h.data)-n)) // some writers do not pad the last run
		h.packed, h.run, h.bit, h.data = 8*size/width, h.data[n:], 0, h.data[n+int(size):]
	}
}

package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/widerow/widerow/internal/storage/codec"
)

// Encoded distinct counts have a varint for each slot, which is its number of entries or denseMark; then the
// registers of the dense slots; then the entries of the others as one string of bits. There each entry is
// the Rice code of its distance from the last, followed by its rank where that is hidden.
const denseMark = maxSparse + 1

// riceBits is the number of low bits that suits the distances between n entries.
func riceBits(n int) uint { return uint(sparsePrecision - bits.Len(uint(n))) }

func (c *distincts) encode(dst []byte, slots []uint32) []byte {
	c.compact()
	var dense []*registers
	for _, slot := range slots {
		entries, registers := c.sparse(slot)
		size := len(entries)
		if registers != nil {
			dense, size = append(dense, registers), denseMark
		}
		dst = binary.AppendUvarint(dst, uint64(size))
	}
	for _, registers := range dense {
		dst = append(dst, registers[:]...)
	}
	w := bitWriter{bytes: dst}
	for _, slot := range slots {
		entries, _ := c.sparse(slot)
		w.entries(entries)
	}
	return append(binary.LittleEndian.AppendUint32(w.bytes, uint32(w.word)), make([]byte, 8)...)
}

func (c *distincts) merge(encoded []byte, slots []uint32) error {
	r := codec.NewReader(encoded)
	sizes := make([]uint16, len(slots))
	for i := range sizes {
		sizes[i] = uint16(min(r.Uvarint(), denseMark))
	}
	for i, slot := range slots {
		if sizes[i] != denseMark {
			continue
		}
		if ranks := r.Take(uint64(len(registers{}))); ranks != nil && slot != Skip {
			c.registersOf(slot).merge(ranks)
			c.uncompacted = true // its compacted entries must move to the registers
		}
	}
	in := bitReader{bytes: r.Take(uint64(r.Len()))}
	for i, slot := range slots {
		if sizes[i] == denseMark {
			continue
		}
		before := len(c.log)
		if c.log = in.entries(c.log, uint64(slot)<<32, int(sizes[i])); slot == Skip {
			c.log = c.log[:before]
		}
	}
	if in.overrun {
		r.Fail()
	}
	c.bound()
	return r.Err()
}

// bitWriter appends bits, the lowest first.
type bitWriter struct {
	bytes []byte
	word  uint64
	used  uint // of word, below 32
}

// write appends up to 32 bits.
func (w *bitWriter) write(value uint64, width uint) {
	w.word |= value << (w.used & 63)
	if w.used += width; w.used >= 32 {
		w.bytes = binary.LittleEndian.AppendUint32(w.bytes, uint32(w.word))
		w.word, w.used = w.word>>32, w.used-32
	}
}

func (w *bitWriter) entries(entries []uint32) {
	low := riceBits(len(entries)) & 31
	var previous uint32
	for _, entry := range entries {
		prefix := entry >> rankBits
		distance := uint64(prefix - previous)
		zeros := uint(distance >> low)
		for zeros+low >= 32 {
			some := min(zeros, 32)
			w.write(0, some)
			zeros -= some
		}
		w.write((distance&(1<<low-1)<<1|1)<<zeros, zeros+1+low)
		if prefix&hiddenRank == 0 {
			w.write(uint64(entry&(1<<rankBits-1)), rankBits)
		}
		previous = prefix
	}
}

// bitReader reads what a bitWriter wrote, which is padded so that any position can load eight bytes.
type bitReader struct {
	bytes    []byte
	position uint
	overrun  bool
}

// peek returns the next 56 bits or more.
func (r *bitReader) peek() uint64 {
	if i := r.position >> 3; i+8 <= uint(len(r.bytes)) {
		return binary.LittleEndian.Uint64(r.bytes[i:]) >> (r.position & 7)
	}
	r.overrun = true
	return 1
}

// entries appends n entries, each with the bits of slot set.
func (r *bitReader) entries(log []uint64, slot uint64, n int) []uint64 {
	low := riceBits(n) & 31
	var prefix uint64
	for range n {
		word := r.peek()
		for ; uint16(word) == 0; word = r.peek() {
			prefix += 16 << low
			r.position += 16
		}
		zeros := uint(bits.TrailingZeros64(word)) & 15
		prefix = (prefix + uint64(zeros)<<low + word>>(zeros+1)&(1<<low-1)) % (1 << sparsePrecision)
		r.position += zeros + 1 + low
		entry := prefix << rankBits
		if prefix&hiddenRank == 0 {
			entry |= r.peek() & (1<<rankBits - 1)
			r.position += rankBits
		}
		log = append(log, slot|entry)
	}
	return log
}

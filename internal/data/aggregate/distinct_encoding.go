package aggregate

import (
	"encoding/binary"
	"math/bits"
	"slices"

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
	sizes := make([]uint16, 0, len(slots))
	c.gathered = c.gathered[:0]
	for _, slot := range slots {
		entries, registers := c.sparse(slot)
		if registers != nil {
			dense, dst = append(dense, registers), binary.AppendUvarint(dst, denseMark)
			continue
		}
		dst, sizes = binary.AppendUvarint(dst, uint64(len(entries))), append(sizes, uint16(len(entries)))
		c.gathered = appendFew(c.gathered, entries)
	}
	for _, registers := range dense {
		dst = append(dst, registers[:]...)
	}
	w, rest := bitWriter{at: len(dst)}, c.gathered
	dst = slices.Grow(dst, maxEntryBytes*len(rest)+8)
	for _, size := range sizes {
		w, rest = w.entries(dst[:cap(dst)], rest[:size]), rest[size:]
	}
	return append(append(dst[:w.at], byte(w.word)), make([]byte, 8)...)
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
	for len(slots) > 0 && slots[len(slots)-1] == Skip { // entries are decoded only to get past them, and a query often wants one slot
		slots = slots[:len(slots)-1]
	}
	in := bitReader{bytes: r.Take(uint64(r.Len()))}
	for i, slot := range slots {
		if sizes[i] == denseMark {
			continue
		}
		last := c.log.room(int(sizes[i]))
		if logged := in.entries(*last, uint64(slot)<<32, int(sizes[i])); slot != Skip {
			*last = logged
		}
	}
	if in.overrun {
		r.Fail()
	}
	c.bound()
	return r.Err()
}

// appendFew is append, with no branch on the length where that is small. It may overwrite dst's spare capacity.
func appendFew(dst, entries []uint32) []uint32 {
	const few = 4
	if n := len(dst); len(entries) <= few && cap(entries) >= few && cap(dst)-n >= few {
		*(*[few]uint32)(dst[n : n+few]) = [few]uint32(entries[:few])
		return dst[:n+len(entries)]
	}
	return append(dst, entries...)
}

// maxEntryBytes bounds what a slot's entries take, on average: 24 low bits, a one, two zeros and a rank.
const maxEntryBytes = 5

// bitWriter writes bits, the lowest first, to bytes that have room for them and for eight bytes more.
type bitWriter struct {
	// at is the byte that word begins, and used counts the bits of word, which are fewer than 8.
	at   int
	word uint64
	used uint
}

// write adds up to 56 bits.
func (w bitWriter) write(to []byte, value uint64, width uint) bitWriter {
	word, used := w.word|value<<(w.used&7), w.used+width
	binary.LittleEndian.PutUint64(to[w.at:w.at+8], word)
	return bitWriter{w.at + int(used>>3), word >> (used & 56), used & 7}
}

func (w bitWriter) entries(to []byte, entries []uint32) bitWriter {
	low := riceBits(len(entries)) & 31
	var previous uint32
	for _, entry := range entries {
		prefix := entry >> rankBits
		distance := uint64(prefix - previous)
		zeros := uint(distance >> low)
		for ; zeros >= 32; zeros -= 32 {
			w = w.write(to, 0, 32)
		}
		w = w.write(to, (distance&(1<<low-1)<<1|1)<<zeros, zeros+1+low)
		if prefix&hiddenRank == 0 {
			w = w.write(to, uint64(entry&(1<<rankBits-1)), rankBits)
		}
		previous = prefix
	}
	return w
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

package session

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
)

// part is one fragment, or the head: the fragments of a key's open session that are past the watermark, joined. A key has one head at most.
type part struct {
	head bool
	// closes says that closeWhen holds for its last fragment.
	closes     bool
	start, end unix.Nanos
	fragments  uint64
	// ordinal is a fragment's place among the elements of its event. That of a head tells apart
	// the sessions of one key that start at the same time.
	ordinal uint64
	// states are as object.appendStored writes them.
	states []byte
	// encoded is the whole part, framed.
	encoded []byte
}

const headFlag, closesFlag = 1, 2

// appendHeader appends what comes before the part's states, and returns where the frame starts.
func (p *part) appendHeader(dst []byte) (_ []byte, start int) {
	dst, start = openFrame(dst)
	dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(append(dst, 0), uint64(p.start)), p.ordinal)
	if p.closes {
		dst[start] |= closesFlag
	}
	if p.head {
		dst[start] |= headFlag
		dst = binary.AppendUvarint(codec.AppendVarint(dst, p.end-p.start), p.fragments)
	}
	return dst, start
}

// readParts appends a key's parts, in the order that they are joined in.
func readParts(parts []part, encoded []byte) ([]part, error) {
	all := codec.NewReader(encoded)
	for all.Len() > 0 {
		from := len(encoded) - all.Len()
		r := codec.NewReader(all.Bytes())
		flags := r.Uvarint()
		p := part{head: flags&headFlag != 0, closes: flags&closesFlag != 0, start: unix.Nanos(r.Uint64()), ordinal: r.Uvarint(), fragments: 1}
		if p.end = p.start; p.head {
			p.end, p.fragments = p.start+unix.Nanos(r.Varint()), r.Uvarint()
		}
		p.states, p.encoded = r.Take(uint64(r.Len())), encoded[from:len(encoded)-all.Len()]
		if r.Err() != nil {
			return nil, r.Err()
		}
		parts = append(parts, p)
	}
	slices.SortFunc(parts, compareParts)
	return parts, nil
}

// compareParts puts the head first, and fragments in the order of their times. Ties do not go by arrival,
// which differs from run to run. One that closes the session goes last, so that it cuts off none of the others.
func compareParts(a, b part) int {
	switch {
	case a.head != b.head:
		return trueLast(b.head)
	case a.start != b.start:
		return cmp.Compare(a.start, b.start)
	case a.closes != b.closes:
		return trueLast(a.closes)
	}
	return cmp.Or(cmp.Compare(a.ordinal, b.ordinal), bytes.Compare(a.states, b.states))
}

func trueLast(first bool) int {
	if first {
		return 1
	}
	return -1
}

// openFrame and closeFrame put a length before what is appended between them, as codec.AppendBytes would.
func openFrame(dst []byte) (_ []byte, start int) { return append(dst, 0), len(dst) + 1 }

func closeFrame(dst []byte, start int) []byte {
	length := len(dst) - start
	if length < 0x80 {
		dst[start-1] = byte(length)
		return dst
	}
	var buffer [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, binary.AppendUvarint(buffer[:0], uint64(length))...)
}

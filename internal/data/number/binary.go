package number

import (
	"encoding/binary"
	"math"

	"github.com/widerow/widerow/internal/storage/codec"
)

// A stored number is a varint whose low four bits are a tag. Tags up to 9 count the decimal places
// of the signed integer in the other bits.
const (
	tagWide   = 10 // 128 bits of billionths follow
	tagDouble = 11 // a double follows
	tagNone   = 12
)

// AppendStored appends the stored form of n.
func (n Number) AppendStored(dst []byte) []byte {
	switch {
	case n.IsNone():
		return append(dst, tagNone)
	case n.double != 0:
		return appendDouble(append(dst, tagDouble), n.double)
	}
	mantissa, ok := n.exact.small(1 << 58)
	if !ok {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(dst, tagWide), n.exact.lo), uint64(n.exact.hi))
	}
	decimals := uint64(places)
	for decimals >= 3 && mantissa%1000 == 0 {
		mantissa, decimals = mantissa/1000, decimals-3
	}
	for decimals > 0 && mantissa%10 == 0 {
		mantissa, decimals = mantissa/10, decimals-1
	}
	return binary.AppendUvarint(dst, uint64(mantissa<<1^mantissa>>63)<<4|decimals)
}

// Read reads what Number.AppendStored wrote.
func Read(r *codec.Reader) Number {
	word := r.Uvarint()
	switch tag, negative := word&15, word>>4&1; {
	case tag <= places:
		return Number{exact: scaled(word>>5+negative, powers[places-tag], negative == 1)}
	case tag == tagWide:
		return Number{exact: units{lo: r.Uint64(), hi: int64(r.Uint64())}}
	case tag == tagDouble:
		return Double(math.Float64frombits(r.Uint64()))
	case tag != tagNone:
		r.Fail()
	}
	return None()
}

// AppendStored appends the stored form of s: the doubles' part, if there is one, and then the exact part.
func (s *Sum) AppendStored(dst []byte) []byte {
	if s.high != 0 {
		dst = appendDouble(appendDouble(append(dst, tagDouble), s.high), s.low)
	}
	return Number{exact: s.exact}.AppendStored(dst)
}

// ReadSum reads what Sum.AppendStored wrote.
func ReadSum(r *codec.Reader) Sum {
	first := Read(r)
	if first.double == 0 {
		return Sum{exact: first.exact}
	}
	low := math.Float64frombits(r.Uint64())
	return Sum{high: first.double, low: low, exact: Read(r).exact}
}

func appendDouble(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

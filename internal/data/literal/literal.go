// Package literal spells typed values in an event's JSON, so that they are the same whichever format they came in.
// A float or a decimal always has a point or an exponent, since expressions would divide it as an integer.
package literal

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// AppendFloat appends the fewest digits that give the same finite float of so many bits, so that 0.1 stays 0.1.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return KeepPoint(strconv.AppendFloat(dst, f, 'f', -1, bits), len(dst))
}

// KeepPoint gives a point to the number at the end of dst, from start on, if that is written as an integer.
func KeepPoint(dst []byte, start int) []byte {
	if bytes.ContainsAny(dst[start:], ".e") {
		return dst
	}
	return append(dst, ".0"...)
}

// AppendBigEndian appends an integer that is given in two's complement.
func AppendBigEndian(dst, raw []byte) []byte {
	var small int64
	if len(raw) > 0 && raw[0] >= 0x80 {
		small = -1
	}
	for _, b := range raw {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(raw)
			if small < 0 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
			}
			return large.Append(dst, 10)
		}
		small = small<<8 | int64(b)
	}
	return strconv.AppendInt(dst, small, 10)
}

// Scale divides the integer at the end of dst, from start on, by ten to the power of scale.
func Scale(dst []byte, start, scale int) []byte {
	if dst[start] == '-' {
		start++
	}
	for ; scale < 0 && dst[start] != '0'; scale++ {
		dst = append(dst, '0')
	}
	if scale <= 0 {
		return dst
	}
	if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
		dst = slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, zeros)...)
	}
	point := len(dst) - scale
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

// AppendFraction appends the part of a second as a point and 3, 6 or 9 digits, or as nothing, so that a time is the same text in every unit.
func AppendFraction(dst []byte, nanos uint32) []byte {
	if nanos > 0 {
		dst = append(dst, '.')
	}
	for ; nanos > 0; nanos = nanos % 1e6 * 1000 {
		digits := nanos / 1e6
		dst = append(dst, '0'+byte(digits/100), '0'+byte(digits/10%10), '0'+byte(digits%10))
	}
	return dst
}

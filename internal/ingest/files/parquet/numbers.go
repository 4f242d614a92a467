package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/x448/float16"
)

// These are four times what the widest writers have.
const maxDecimalBytes, maxScale = 128, 304

// signed reads an INT32 or an INT64.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint64(raw))
}

func appendSigned(dst, raw []byte) ([]byte, flaw) {
	return strconv.AppendInt(dst, signed(raw), 10), sound
}

func appendUnsigned(dst, raw []byte) ([]byte, flaw) {
	return strconv.AppendUint(dst, firstWord(raw), 10), sound
}

func appendFloat(dst, raw []byte) ([]byte, flaw) {
	if len(raw) == 4 {
		return appendShortest(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), 32)
	}
	return appendShortest(dst, math.Float64frombits(binary.LittleEndian.Uint64(raw)), 64)
}

// appendShortest writes the fewest digits that give the same float of so many bits, so that 0.1 stays 0.1.
func appendShortest(dst []byte, f float64, bits int) ([]byte, flaw) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return dst, sound
	case math.IsInf(f, 0):
		return dst, infinite
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits), sound
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits), sound
}

func appendFloat16(dst, raw []byte) ([]byte, flaw) {
	const maxDigits = 5
	half := float16.Frombits(binary.LittleEndian.Uint16(raw))
	f := float64(half.Float32())
	for decimals := range maxDigits {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', decimals, 64), 64)
		if float16.Fromfloat32(float32(rounded)) == half {
			return appendShortest(dst, rounded, 64)
		}
	}
	return appendShortest(dst, f, 32)
}

// decimals renders integers, or big-endian bytes in two's complement, whose last digits follow the point.
func decimals(scale int, isInteger bool) renderer {
	return func(dst, raw []byte) ([]byte, flaw) {
		start := len(dst)
		switch {
		case isInteger:
			dst = strconv.AppendInt(dst, signed(raw), 10)
		case len(raw) > maxDecimalBytes:
			return dst, tooManyDigits
		default:
			dst = appendBigEndian(dst, raw)
		}
		if scale == 0 {
			return dst, sound
		}
		if dst[start] == '-' {
			start++
		}
		if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
			dst = slices.Insert(dst, start, zeroDigits[:zeros]...)
		}
		point := len(dst) - scale
		dst = append(dst, 0)
		copy(dst[point+1:], dst[point:])
		dst[point] = '.'
		return dst, sound
	}
}

var zeroDigits = slices.Repeat([]byte{'0'}, maxScale)

func appendBigEndian(dst, raw []byte) []byte {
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

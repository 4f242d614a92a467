package parquet

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/x448/float16"

	"github.com/widerow/widerow/internal/data/literal"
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

func appendShortest(dst []byte, f float64, bits int) ([]byte, flaw) {
	switch {
	case math.IsNaN(f):
		return dst, sound
	case math.IsInf(f, 0):
		return dst, infinite
	}
	return literal.AppendFloat(dst, f, bits), sound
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
			dst = literal.AppendBigEndian(dst, raw)
		}
		return literal.Scale(dst, start, scale), sound
	}
}

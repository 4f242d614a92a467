package aggregate

import (
	"math"
	"math/bits"
)

// A distinct count is a HyperLogLog of 2^14 registers, which has a standard error of 0.8%. Up to maxSparse
// values it is instead the sorted set of their entries, which is smaller and all but exact. Either form follows
// from the set of values alone, so an estimate never depends on how events were batched or merged.
//
// An entry is the first 25 bits of a value's hash, and six more. Those give the rank of the rest of the hash
// where the first 25 do not show the register's rank, and are zero otherwise.
const (
	precision       = 14
	sparsePrecision = 25
	rankBits        = 6
	maxSparse       = 4096
	maxRank         = 64 - precision + 1

	hiddenRank = 1<<(sparsePrecision-precision) - 1 // the rank is hidden where these bits of the 25 are zero
)

type registers [1 << precision]uint8

func entryOf(hash uint64) uint32 {
	prefix := uint32(hash >> (64 - sparsePrecision))
	if prefix&hiddenRank != 0 {
		return prefix << rankBits
	}
	return prefix<<rankBits | uint32(bits.LeadingZeros64(hash<<sparsePrecision|1<<(sparsePrecision-1))+1)
}

func (r *registers) add(entry uint32) {
	prefix := entry >> rankBits
	rank := uint8(sparsePrecision-precision-bits.Len32(prefix&hiddenRank)) + max(uint8(entry&(1<<rankBits-1)), 1)
	register := &r[prefix>>(sparsePrecision-precision)%(1<<precision)]
	*register = max(*register, rank)
}

func (r *registers) merge(other []byte) {
	for i, rank := range (*registers)(other) {
		r[i] = max(r[i], rank)
	}
}

func (r *registers) used() (n int) {
	for _, rank := range r {
		n += int(min(rank, 1))
	}
	return n
}

// estimate is Otmar Ertl's improved estimator, which needs no tables of bias. Its correction for registers
// at the highest rank is left out, as that matters only near 2^64 values.
func (r *registers) estimate() float64 {
	const m = float64(len(r))
	var histogram [math.MaxUint8 + 1]int
	for _, rank := range r {
		histogram[rank]++
	}
	var z float64
	for rank := maxRank; rank >= 1; rank-- {
		z = (z + float64(histogram[rank])) / 2
	}
	x := float64(histogram[0]) / m
	sigma := x
	for weight := 1.0; x > 0 && x < 1; weight *= 2 {
		x *= x
		sigma += x * weight
	}
	return m * m / (2 * math.Ln2 * (z + m*sigma))
}

// estimateSparse allows for the few values whose entries collide.
func estimateSparse(entries int) float64 {
	const m = 1 << sparsePrecision
	return -m * math.Log1p(-float64(entries)/m)
}

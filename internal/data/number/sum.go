package number

import "math/bits"

// Sum adds numbers. Exact ones are added exactly. Doubles are added with twice a double's precision,
// so their order shows in the total only where their magnitudes lie some 10^12 apart.
type Sum struct {
	exact     units
	high, low float64
}

// Add adds a number that is not None.
func (s *Sum) Add(n Number) {
	if n.double != 0 {
		s.addDouble(n.double)
		return
	}
	s.addExact(n.exact)
}

// Merge adds another sum.
func (s *Sum) Merge(other Sum) {
	s.addExact(other.exact)
	if other.high != 0 {
		s.addDouble(other.high)
		s.addDouble(other.low)
	}
}

// Small is as for a Number.
func (s *Sum) Small() (int64, bool) { return Number{s.exact, s.high}.Small() }

// Total returns the sum.
func (s *Sum) Total() Number {
	if s.high == 0 {
		return Number{exact: s.exact}
	}
	total := *s
	total.addDouble(Number{exact: s.exact}.Float())
	return Double(total.high)
}

func (s *Sum) addExact(u units) {
	lo, carry := bits.Add64(s.exact.lo, u.lo, 0)
	hi := s.exact.hi + u.hi + int64(carry)
	if (hi^s.exact.hi)&(hi^u.hi) < 0 { // beyond 1.7e29
		s.addDouble(Number{exact: u}.Float())
		return
	}
	s.exact = units{hi, lo}
}

func (s *Sum) addDouble(f float64) {
	high, lost := twoSum(s.high, f)
	s.high, s.low = twoSum(high, s.low+lost)
}

// twoSum returns a+b rounded, and exactly what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

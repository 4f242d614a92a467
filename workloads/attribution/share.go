package attribution

import (
	"math"
	"strconv"

	"github.com/widerow/widerow/internal/data/number"
)

const (
	// whole is a conversion in billionths, which is as fine as sums are exact.
	whole = 1_000_000_000
	// noTouch is the touch of an unattributed share.
	noTouch = -1
)

// share is a part of a conversion.
type share struct {
	// touch is a place in the path, or noTouch.
	touch int
	// credit is in billionths, and above zero.
	credit int64
	value  number.Number
}

// apportion divides a conversion and its value by weights. It rounds the running total and not each part,
// so the parts add up exactly. A touch whose part rounds to nothing gets no share.
func apportion(touches []weighed, value number.Number) []share {
	var total float64 // it cannot overflow, as no number is above 1e290
	for _, t := range touches {
		total += t.weight
	}
	if total == 0 {
		return []share{{noTouch, whole, value}}
	}
	var (
		shares   []share
		weights  float64
		credited int64
		// paid is the negative of the value that has been shared out.
		paid number.Number
	)
	amount := value.Float()
	for _, t := range touches {
		weights += t.weight
		fraction := weights / total
		credit := int64(math.Round(fraction*whole)) - credited
		if credit == 0 {
			continue
		}
		s := share{t.touch, credit, value}
		if credited += credit; !value.IsNone() {
			due := value
			if credited < whole {
				due = rounded(amount * fraction)
			}
			s.value, paid = add(due, paid), rounded(-amount*fraction)
		}
		shares = append(shares, s)
	}
	return shares
}

// rounded keeps nine decimal places of an amount, or none of one so large that a double has few. It is symmetric about zero.
func rounded(amount float64) number.Number {
	if math.Abs(amount) < 1e9 {
		return number.Billionths(int64(math.Round(amount * whole)))
	}
	n, _ := number.Parse(strconv.AppendFloat(nil, math.Trunc(amount), 'f', 0, 64)) // it is within a value that was parsed
	return n
}

func add(a, b number.Number) number.Number {
	var sum number.Sum
	sum.Add(a)
	sum.Add(b)
	return sum.Total()
}

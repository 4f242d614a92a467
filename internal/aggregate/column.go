package aggregate

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/number"
	"github.com/widerow/widerow/internal/wire"
)

// State is what is kept for a metric. Every metric type but ratio is one.
type State = v1alpha1.MetricType

// sample is what one event gives one metric.
type sample struct {
	// number is None where the metric skips the event.
	number number.Number
	// word is the event's time for first and last, and the value's hash for distinct.
	word uint64
}

// column holds one metric's state for every slot. Its methods take many slots at once,
// so that the processor overlaps their cache misses.
type column interface {
	// grow adds empty states until there are n.
	grow(n int)
	reset()
	held() int
	add(slots []uint32, samples []sample)
	merge(encoded []byte, slots []uint32) error
	encode(dst []byte, slots []uint32) []byte
	addSizes(sizes []int32, slots []uint32)
	values(quantile float64) func(slot uint32) number.Number
}

func newColumn(state State) column {
	switch state {
	case v1alpha1.MetricCount:
		return &counts{}
	case v1alpha1.MetricSum:
		return &sums{}
	case v1alpha1.MetricAvg:
		return &averages{}
	case v1alpha1.MetricMin:
		return &extremes{cells[number.Number]{empty: number.None()}, -1}
	case v1alpha1.MetricMax:
		return &extremes{cells[number.Number]{empty: number.None()}, 1}
	case v1alpha1.MetricFirst:
		return &readings{cells[reading]{empty: reading{number: number.None()}}, -1}
	case v1alpha1.MetricLast:
		return &readings{cells[reading]{empty: reading{number: number.None()}}, 1}
	case v1alpha1.MetricDistinct:
		return &distincts{}
	case v1alpha1.MetricQuantile:
		return &quantiles{}
	default:
		return nil
	}
}

// cells are the states of a column in which all have one size.
type cells[Cell any] struct {
	all   []Cell
	empty Cell
}

func (c *cells[Cell]) grow(n int) {
	c.all = slices.Grow(c.all, max(n-len(c.all), 0))
	for len(c.all) < n {
		c.all = append(c.all, c.empty)
	}
}

func (c *cells[Cell]) reset()    { c.all = c.all[:0] }
func (c *cells[Cell]) held() int { return len(c.all) * int(unsafe.Sizeof(c.empty)) }

func (c *cells[Cell]) addSizes(sizes []int32, _ []uint32) {
	for i := range sizes {
		sizes[i] += int32(unsafe.Sizeof(c.empty)) / 8
	}
}

type counts struct{ cells[uint64] }

func (c *counts) add(slots []uint32, samples []sample) {
	for i, slot := range slots {
		if !samples[i].number.IsNone() {
			c.all[slot]++
		}
	}
}

func (c *counts) merge(encoded []byte, slots []uint32) error {
	r := wire.NewReader(encoded)
	for _, slot := range slots {
		if n := r.Uvarint(); slot != Skip {
			c.all[slot] += n
		}
	}
	return r.Err()
}

func (c *counts) encode(dst []byte, slots []uint32) []byte {
	for _, slot := range slots {
		dst = binary.AppendUvarint(dst, c.all[slot])
	}
	return dst
}

func (c *counts) values(float64) func(uint32) number.Number {
	return func(slot uint32) number.Number { return number.Count(c.all[slot]) }
}

type sums struct{ cells[number.Sum] }

func (c *sums) add(slots []uint32, samples []sample) {
	for i, slot := range slots {
		if n := samples[i].number; !n.IsNone() {
			c.all[slot].Add(n)
		}
	}
}

func (c *sums) merge(encoded []byte, slots []uint32) error {
	r := wire.NewReader(encoded)
	for _, slot := range slots {
		if sum := number.ReadSum(r); slot != Skip {
			c.all[slot].Merge(sum)
		}
	}
	return r.Err()
}

func (c *sums) encode(dst []byte, slots []uint32) []byte {
	for _, slot := range slots {
		dst = c.all[slot].AppendStored(dst)
	}
	return dst
}

func (c *sums) values(float64) func(uint32) number.Number {
	return func(slot uint32) number.Number { return c.all[slot].Total() }
}

// averages keep the sum and the count, since an average of averages is wrong.
type averages struct {
	sums   sums
	counts counts
}

func (c *averages) grow(n int) { c.sums.grow(n); c.counts.grow(n) }
func (c *averages) reset()     { c.sums.reset(); c.counts.reset() }
func (c *averages) held() int  { return c.sums.held() + c.counts.held() }

func (c *averages) add(slots []uint32, samples []sample) {
	c.sums.add(slots, samples)
	c.counts.add(slots, samples)
}

func (c *averages) merge(encoded []byte, slots []uint32) error {
	r := wire.NewReader(encoded)
	if err := c.counts.merge(r.Bytes(), slots); err != nil {
		return err
	}
	return c.sums.merge(r.Take(uint64(r.Len())), slots)
}

func (c *averages) encode(dst []byte, slots []uint32) []byte {
	return c.sums.encode(wire.AppendBytes(dst, c.counts.encode(nil, slots)), slots)
}

func (c *averages) addSizes(sizes []int32, slots []uint32) { c.sums.addSizes(sizes, slots) }

func (c *averages) values(float64) func(uint32) number.Number {
	return func(slot uint32) number.Number {
		return c.sums.all[slot].Total().Over(number.Count(c.counts.all[slot]))
	}
}

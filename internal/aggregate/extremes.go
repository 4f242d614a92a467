package aggregate

import (
	"cmp"
	"encoding/binary"

	"github.com/widerow/widerow/internal/number"
	"github.com/widerow/widerow/internal/wire"
)

// extremes keep the least number where direction is -1, and the greatest where it is 1.
type extremes struct {
	cells[number.Number]
	direction int
}

func (c *extremes) offer(slot uint32, n number.Number) {
	if kept := &c.all[slot]; !n.IsNone() && (kept.IsNone() || n.Compare(*kept) == c.direction) {
		*kept = n
	}
}

func (c *extremes) add(slots []uint32, samples []sample) {
	for i, slot := range slots {
		c.offer(slot, samples[i].number)
	}
}

func (c *extremes) merge(encoded []byte, slots []uint32) error {
	r := wire.NewReader(encoded)
	for _, slot := range slots {
		if n := number.Read(r); slot != Skip {
			c.offer(slot, n)
		}
	}
	return r.Err()
}

func (c *extremes) encode(dst []byte, slots []uint32) []byte {
	for _, slot := range slots {
		dst = c.all[slot].AppendStored(dst)
	}
	return dst
}

func (c *extremes) values(float64) func(uint32) number.Number {
	return func(slot uint32) number.Number { return c.all[slot] }
}

type reading struct {
	number number.Number
	time   int64
}

// readings keep the first number by event time where direction is -1, and the last where it is 1.
// At equal times first keeps the lesser and last the greater, so that the order of arrival never shows.
type readings struct {
	cells[reading]
	direction int
}

func (c *readings) offer(slot uint32, offered reading) {
	if offered.number.IsNone() {
		return
	}
	kept := &c.all[slot]
	if kept.number.IsNone() || cmp.Or(cmp.Compare(offered.time, kept.time), offered.number.Compare(kept.number)) == c.direction {
		*kept = offered
	}
}

func (c *readings) add(slots []uint32, samples []sample) {
	for i, slot := range slots {
		c.offer(slot, reading{samples[i].number, int64(samples[i].word)})
	}
}

func (c *readings) merge(encoded []byte, slots []uint32) error {
	r := wire.NewReader(encoded)
	var next reading
	for _, slot := range slots {
		if next.number = number.Read(r); next.number.IsNone() {
			continue
		}
		if next.time += r.Varint(); slot != Skip {
			c.offer(slot, next)
		}
	}
	return r.Err()
}

func (c *readings) encode(dst []byte, slots []uint32) []byte {
	var previous int64
	for _, slot := range slots {
		kept := c.all[slot]
		if dst = kept.number.AppendStored(dst); !kept.number.IsNone() {
			dst, previous = binary.AppendVarint(dst, kept.time-previous), kept.time
		}
	}
	return dst
}

func (c *readings) values(float64) func(uint32) number.Number {
	return func(slot uint32) number.Number { return c.all[slot].number }
}

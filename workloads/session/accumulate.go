package session

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/number"
	"github.com/widerow/widerow/internal/storage/codec"
)

// accumulator is one field of the session that is being joined. It may point into the states that it is given.
// Stored times count back from a part's end, so most take one byte.
type accumulator interface {
	// merge adds the state of a part that ends at end, and comes after all that were merged before.
	// It returns how much the JSON has grown, numbers aside.
	merge(state *codec.Reader, end unix.Nanos) (growth int)
	// appendStored appends the state, which is nothing if nothing was merged.
	appendStored(dst []byte, end unix.Nanos) []byte
	appendJSON(dst []byte) []byte
	reset()
}

// object accumulates the fields of a set.
type object struct {
	fields []*sessionField
	values []accumulator
	state  codec.Reader
}

func (s *fieldSet) newObject() *object {
	o := &object{fields: s.list}
	for _, f := range s.list {
		o.values = append(o.values, f.newAccumulator())
	}
	return o
}

func (f *sessionField) newAccumulator() accumulator {
	switch f.kind {
	case v1alpha1.SessionFirst, v1alpha1.SessionLast:
		return &pick{last: f.kind == v1alpha1.SessionLast}
	case v1alpha1.SessionMin:
		return &extreme{wins: -1, n: number.None()}
	case v1alpha1.SessionMax:
		return &extreme{wins: 1, n: number.None()}
	case v1alpha1.SessionSum:
		return &total{}
	case v1alpha1.SessionCollect:
		return &collection{}
	case v1alpha1.SessionActiveTime:
		return &activeTime{idleAfter: f.idleAfter}
	case v1alpha1.SessionGroup:
		return &group{fields: f.members, index: map[string]*member{}}
	default:
		return &counter{}
	}
}

// merge skips the fields that the spec no longer has.
func (o *object) merge(states *codec.Reader, end unix.Nanos) (growth int) {
	for next := 0; states.Len() > 0; {
		id := states.Uvarint()
		o.state = *codec.NewReader(states.Bytes())
		for range o.fields { // they come in the spec's order, unless that has changed
			i := next
			if next++; next == len(o.fields) {
				next = 0
			}
			if o.fields[i].id == id {
				growth += o.values[i].merge(&o.state, end)
				break
			}
		}
		if o.state.Err() != nil {
			states.Fail()
		}
	}
	return growth
}

func (o *object) appendStored(dst []byte, end unix.Nanos) []byte {
	for i, value := range o.values {
		before := len(dst)
		framed, start := openFrame(binary.AppendUvarint(dst, o.fields[i].id))
		framed = value.appendStored(framed, end)
		if dst = framed[:before]; len(framed) > start {
			dst = closeFrame(framed, start)
		}
	}
	return dst
}

// appendJSON appends the members, each after a comma, and the closing brace.
func (o *object) appendJSON(dst []byte) []byte {
	for i, value := range o.values {
		dst = value.appendJSON(append(dst, o.fields[i].label...))
	}
	return append(dst, '}')
}

func (o *object) reset() {
	for _, value := range o.values {
		value.reset()
	}
}

// pick is a first or a last.
type pick struct {
	last  bool
	value []byte
}

func (p *pick) merge(state *codec.Reader, _ unix.Nanos) int {
	had := len(p.value)
	if p.last || had == 0 {
		p.value = state.Take(uint64(state.Len()))
	}
	return len(p.value) - had
}

func (p *pick) appendStored(dst []byte, _ unix.Nanos) []byte { return append(dst, p.value...) }
func (p *pick) reset()                                       { p.value = nil }

func (p *pick) appendJSON(dst []byte) []byte {
	if p.value == nil {
		return append(dst, "null"...)
	}
	return append(dst, p.value...)
}

// extreme is a min or a max.
type extreme struct {
	wins int
	n    number.Number
}

func (e *extreme) merge(state *codec.Reader, _ unix.Nanos) int {
	if n := number.Read(state); e.n.IsNone() || n.Compare(e.n) == e.wins {
		e.n = n
	}
	return 0
}

func (e *extreme) appendStored(dst []byte, _ unix.Nanos) []byte {
	if e.n.IsNone() {
		return dst
	}
	return e.n.AppendStored(dst)
}

func (e *extreme) appendJSON(dst []byte) []byte { return e.n.AppendJSON(dst) }
func (e *extreme) reset()                       { e.n = number.None() }

type total struct{ sum number.Sum }

func (t *total) merge(state *codec.Reader, _ unix.Nanos) int {
	t.sum.Merge(number.ReadSum(state))
	return 0
}

func (t *total) appendStored(dst []byte, _ unix.Nanos) []byte {
	if t.sum == (number.Sum{}) {
		return dst
	}
	return t.sum.AppendStored(dst)
}

func (t *total) appendJSON(dst []byte) []byte { return t.sum.Total().AppendJSON(dst) }
func (t *total) reset()                       { t.sum = number.Sum{} }

type counter struct{ n uint64 }

func (c *counter) merge(state *codec.Reader, _ unix.Nanos) int {
	c.n += state.Uvarint()
	return 0
}

func (c *counter) appendStored(dst []byte, _ unix.Nanos) []byte {
	if c.n == 0 {
		return dst
	}
	return binary.AppendUvarint(dst, c.n)
}

func (c *counter) appendJSON(dst []byte) []byte { return strconv.AppendUint(dst, c.n, 10) }
func (c *counter) reset()                       { c.n = 0 }

// collection holds JSON values with commas between.
type collection struct{ values []byte }

func (c *collection) merge(state *codec.Reader, _ unix.Nanos) int {
	had := len(c.values)
	if had > 0 {
		c.values = append(c.values, ',')
	}
	c.values = append(c.values, state.Take(uint64(state.Len()))...)
	return len(c.values) - had
}

func (c *collection) appendStored(dst []byte, _ unix.Nanos) []byte { return append(dst, c.values...) }
func (c *collection) reset()                                       { c.values = c.values[:0] }

func (c *collection) appendJSON(dst []byte) []byte {
	return append(append(append(dst, '['), c.values...), ']')
}

type activeTime struct {
	idleAfter time.Duration
	seen      bool
	// latest is the time of the last fragment that matched.
	latest, nanoseconds unix.Nanos
}

// merge counts on there being one part at most with several fragments, and on that one coming first.
func (a *activeTime) merge(state *codec.Reader, end unix.Nanos) int {
	at := end - unix.Nanos(state.Varint())
	a.nanoseconds += unix.Nanos(state.Varint())
	if gap := time.Duration(at - a.latest); a.seen && gap > 0 && gap <= a.idleAfter {
		a.nanoseconds += unix.Nanos(gap)
	}
	a.seen, a.latest = true, at
	return 0
}

func (a *activeTime) appendStored(dst []byte, end unix.Nanos) []byte {
	if !a.seen {
		return dst
	}
	return codec.AppendVarint(codec.AppendVarint(dst, end-a.latest), a.nanoseconds)
}

func (a *activeTime) appendJSON(dst []byte) []byte {
	return number.Billionths(int64(a.nanoseconds)).AppendJSON(dst)
}

func (a *activeTime) reset() { *a = activeTime{idleAfter: a.idleAfter} }

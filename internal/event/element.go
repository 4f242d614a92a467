package event

import (
	"bytes"
	"time"
)

// Element returns the event as JSON, with the current element in the exploded array's place.
// It is valid as long as the event is.
func (e *Event) Element() []byte { return e.withElement(e.spans[0]) }

// TimeOf reads a field as the stream reads its timeField, and gives Unix nanoseconds.
func (e *Event) TimeOf(field *Source) (int64, error) {
	v := e.field(field)
	text := bytes.TrimSpace(v.bytes)
	if v.kind == kindNull || len(text) == 0 {
		return 0, Reject("%q holds no time; add it, or correct the workload's timeField", field)
	}
	c := &e.schema.clock
	t, ok := c.parse(text, &e.date)
	if !ok || t < earliest || t/int64(time.Millisecond)-e.Arrival > c.maxSkew.Milliseconds() {
		return 0, Reject("%q is %s, which timeFormat %s cannot read as a time between the year %d and %v after the event's arrival; "+
			"write it like the event's own time, or correct the sender's clock", field, excerpt(text), c.format, firstYear, c.maxSkew)
	}
	return t, nil
}

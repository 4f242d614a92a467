package query

import (
	"bytes"
	"math"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/number"
	"github.com/widerow/widerow/internal/problem"
)

// filled tells the rows that Fill added from those with data.
type filled struct {
	// first is the first added slot. From there on, each has the values of its source, or else blank.
	first   uint32
	sources []uint32
	blank   number.Number
}

func (f filled) over(measured func(uint32) number.Number) func(uint32) number.Number {
	if len(f.sources) == 0 {
		return measured
	}
	return func(slot uint32) number.Number {
		if slot >= f.first {
			if slot = f.sources[slot-f.first]; slot == aggregate.Skip {
				return f.blank
			}
		}
		return measured(slot)
	}
}

// CheckFill checks the request's fill.
func (q *Request) CheckFill() error {
	switch q.Fill {
	case "", "none":
		return nil
	case "null", "zero", "previous":
		if q.Grain == "" {
			return problem.BadRequest("fill adds rows for empty periods, so it needs a grain; set one, such as grain=5m")
		}
		return nil
	}
	return problem.BadRequest("fill is %q; use none, null, zero or previous", q.Fill)
}

// Fill gives each slice of the result a row in every bucket of a span, where buckets are step seconds long.
// An end that is open stops at the data. The new rows' metrics are null, zero, or the previous row's.
func (r *Rows) Fill(mode string, span Span, step int64) error {
	if mode == "" || mode == "none" {
		return nil
	}
	slots := r.Table.Slots()
	r.Table.Sort(slots)
	data := Span{math.MaxInt64, math.MinInt64}
	var all [][]byte
	for _, slot := range slots {
		slice, bucket := aggregate.CutBucket(r.Table.Key(slot))
		if data = (Span{min(data.From, bucket), max(data.To, bucket+step)}); len(all) == 0 || !bytes.Equal(all[len(all)-1], slice) {
			all = append(all, bytes.Clone(slice))
		}
	}
	if len(r.access.keys) == 0 {
		all = [][]byte{bytes.Clone(r.access.plan.tenant)}
	}
	if span.From <= AllTime.From {
		span.From = data.From
	}
	if span.To >= AllTime.To {
		span.To = data.To
	}
	if span.From >= span.To {
		return nil
	}
	if rows := (span.To - span.From) / step * int64(len(all)); rows > maxLimit {
		return problem.BadRequest("fill would make %d rows, and the limit is %d; ask for a coarser grain, a shorter range or fewer slices", rows, maxLimit)
	}
	r.filled = filled{first: uint32(len(slots)), blank: number.None()}
	if mode == "zero" {
		r.filled.blank = number.Count(0)
	}
	for _, slice := range all {
		r.fillSlice(slice, span, step, mode == "previous")
		if err := r.Progress(nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rows) fillSlice(slice []byte, span Span, step int64, carry bool) {
	source, key := uint32(aggregate.Skip), append(slice, make([]byte, aggregate.BucketBytes)...)
	for bucket := span.From; bucket < span.To; bucket += step {
		if slot := r.Table.Slot(aggregate.AppendBucket(key[:len(slice)], bucket)); slot >= r.filled.first {
			r.filled.sources = append(r.filled.sources, source)
		} else if carry {
			source = slot
		}
	}
}

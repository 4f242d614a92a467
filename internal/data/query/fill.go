package query

import (
	"bytes"
	"math"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/number"
)

// filled gives values to the rows that Fill added, and to the null cells of the others.
type filled struct {
	mode string
	// first is the first added slot.
	first uint32
	// slots has each slice's slots in order of time, one slice after another. Each slice has as many as buckets.
	slots   []uint32
	buckets int
}

func (f filled) over(measured func(uint32) number.Number) func(uint32) number.Number {
	if len(f.slots) == 0 {
		return measured
	}
	has := func(slot uint32) bool { return slot < f.first && !measured(slot).IsNone() }
	sources, source := make([]uint32, len(f.slots)), uint32(aggregate.Skip)
	for i, slot := range f.slots {
		if has(slot) {
			source = slot
		} else if f.mode != "previous" || i%f.buckets == 0 {
			source = aggregate.Skip
		}
		sources[slot] = source
	}
	blank := number.None()
	if f.mode == "zero" {
		blank = number.Count(0)
	}
	return func(slot uint32) number.Number {
		if sources[slot] == aggregate.Skip {
			return blank
		}
		return measured(sources[slot])
	}
}

// Fills says whether the request asks for rows in empty periods.
func (q *Request) Fills() bool { return q.Fill != "" && q.Fill != "none" }

// CheckFill checks the request's fill.
func (q *Request) CheckFill() error {
	if !q.Fills() {
		return nil
	}
	switch q.Fill {
	case "null", "zero", "previous":
		if q.Grain == "" {
			return problem.Invalid.Errorf("fill adds rows for empty periods, so it needs a grain; set one, such as grain=5m")
		}
		return nil
	}
	return problem.Invalid.Errorf("fill is %q; use none, null, zero or previous", q.Fill)
}

// Fill gives each slice of the result a row in every bucket of a span, which is whole buckets of step seconds and holds all the rows.
// An end that is open stops at the data. A metric that has no value in a row is null, zero, or its last before that.
func (r *Rows) Fill(mode string, span calendar.Span, step unix.Seconds) error {
	if mode == "" || mode == "none" {
		return nil
	}
	slots := r.Table.Slots()
	r.Table.Sort(slots)
	data := calendar.Span{From: math.MaxInt64, To: math.MinInt64}
	var all [][]byte
	for _, slot := range slots {
		slice, bucket := aggregate.CutBucket(r.Table.Key(slot))
		if data = (calendar.Span{From: min(data.From, bucket), To: max(data.To, bucket+step)}); len(all) == 0 || !bytes.Equal(all[len(all)-1], slice) {
			all = append(all, bytes.Clone(r.Table.Key(slot))[:len(slice)]) // with room for a bucket
		}
	}
	if len(r.access.keys) == 0 {
		all = [][]byte{bytes.Clone(r.access.plan.tenant)}
	}
	if span.From <= calendar.AllTime.From {
		span.From = data.From
	}
	if span.To >= calendar.AllTime.To {
		span.To = data.To
	}
	if span.From >= span.To {
		return nil
	}
	if rows := (span.To - span.From) / step * unix.Seconds(len(all)); rows > MaxLimit {
		return problem.Invalid.Errorf("fill would make %d rows, and the limit is %d; ask for a coarser grain, a shorter range or fewer slices", rows, MaxLimit)
	}
	r.filled = filled{mode: mode, first: uint32(len(slots)), buckets: int((span.To - span.From) / step)}
	// Each metric's column has a slot number for each row.
	if err := r.budget.Charge(4 * r.filled.buckets * len(all) * (1 + len(r.access.plan.metrics))); err != nil {
		return err
	}
	for _, slice := range all {
		for bucket := span.From; bucket < span.To; bucket += step {
			r.filled.slots = append(r.filled.slots, r.Table.Slot(aggregate.AppendBucket(slice, bucket)))
		}
		if err := r.Progress(nil); err != nil {
			return err
		}
	}
	return nil
}

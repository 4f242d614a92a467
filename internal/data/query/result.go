package query

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
)

// Result is the answer to a query.
type Result struct {
	// Rows has all the plan's Stored metrics, and buckets in Unix seconds.
	Rows *Rows
	Zone *time.Location
	// Span is what the rows cover. An end at or beyond AllTime's is shown as null.
	Span       calendar.Span
	LagSeconds float64
	Warnings   []Warning
}

// Column gives the cells of one column of a result: text, or else a number. Null is not present.
type Column struct {
	Name   string
	IsText bool
	Cell   func(dst []byte, slot uint32) (_ []byte, present bool)
}

func (r *Result) columns() (columns []Column) {
	p := r.Rows.access.plan
	if p.timed {
		columns = append(columns, Column{"time", true, func(dst []byte, slot uint32) ([]byte, bool) {
			return r.Rows.bucket(slot).Time().In(r.Zone).AppendFormat(dst, time.RFC3339), true
		}})
	}
	for _, d := range p.shown {
		value := r.Rows.label(d)
		columns = append(columns, Column{d.Name, true, func(dst []byte, slot uint32) ([]byte, bool) {
			text, present := aggregate.Text(value(slot))
			return append(dst, text...), present
		}})
	}
	for _, m := range p.metrics {
		value := r.Rows.values(m)
		columns = append(columns, Column{m.Name, false, func(dst []byte, slot uint32) ([]byte, bool) {
			if n := value(slot); !n.IsNone() {
				return n.AppendJSON(dst), true
			}
			return dst, false
		}})
	}
	return columns
}

// Table is a result in order, cut to its limit.
type Table struct {
	Columns []Column
	// Rows name each row to the columns' Cell.
	Rows      []uint32
	Truncated bool
	// Listing says that the rows are slices, without metrics.
	Listing    bool
	Zone       *time.Location
	Span       calendar.Span
	LagSeconds float64
	Warnings   []Warning
}

// Table ranks the rows, and reads the lookups that only label them.
func (r *Result) Table(ctx context.Context) (*Table, error) {
	p := r.Rows.access.plan
	slots := r.Rows.best(r.Rows.Table.Slots())
	truncated := len(slots) > p.Limit
	slots = slots[:min(len(slots), p.Limit)]
	if err := r.Rows.lookUpLabels(ctx, slots); err != nil {
		return nil, err
	}
	return &Table{
		Columns: r.columns(), Rows: slots, Truncated: truncated, Listing: p.listing,
		Zone: r.Zone, Span: r.Span, LagSeconds: r.LagSeconds, Warnings: slices.Concat(r.Warnings, p.warnings),
	}, nil
}

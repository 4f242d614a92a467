package query

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/aggregate"
)

// Result is the answer to a query.
type Result struct {
	// Rows has all the plan's Stored metrics, and buckets in Unix seconds.
	Rows *Rows
	Zone *time.Location
	// Span is what the rows cover. An end at or beyond AllTime's is shown as null.
	Span       Span
	LagSeconds float64
	Warnings   []Warning
}

// column gives the cells of one column of a result: text, or else a number. Null is not present.
type column struct {
	name string
	text bool
	cell func(dst []byte, slot uint32) (_ []byte, present bool)
}

func (r *Result) columns() (columns []column) {
	p := r.Rows.access.plan
	if p.timed {
		columns = append(columns, column{"time", true, func(dst []byte, slot uint32) ([]byte, bool) {
			return time.Unix(r.Rows.bucket(slot), 0).In(r.Zone).AppendFormat(dst, time.RFC3339), true
		}})
	}
	for _, d := range p.shown {
		value := r.Rows.label(d)
		columns = append(columns, column{d.Name, true, func(dst []byte, slot uint32) ([]byte, bool) {
			text, present := aggregate.Text(value(slot))
			return append(dst, text...), present
		}})
	}
	for _, m := range p.metrics {
		value := r.Rows.values(m)
		columns = append(columns, column{m.Name, false, func(dst []byte, slot uint32) ([]byte, bool) {
			if n := value(slot); !n.IsNone() {
				return n.AppendJSON(dst), true
			}
			return dst, false
		}})
	}
	return columns
}

// write sends the result in the format that the request asked for.
func (r *Result) write(ctx context.Context, w http.ResponseWriter) error {
	p := r.Rows.access.plan
	slots := r.Rows.best(r.Rows.Table.Slots())
	truncated := len(slots) > p.Limit
	slots = slots[:min(len(slots), p.Limit)]
	if err := r.Rows.lookUpLabels(ctx, slots); err != nil {
		return err
	}
	if !p.csv {
		w.Header().Set("Content-Type", "application/json")
		return r.writeJSON(w, slots, truncated)
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Widerow-Truncated", strconv.FormatBool(truncated))
	for _, warning := range r.Warnings {
		w.Header().Add("Widerow-Warning", warning.Code+": "+warning.Message)
	}
	return r.writeCSV(w, slots)
}

func (r *Result) writeJSON(w io.Writer, slots []uint32, truncated bool) error {
	columns := r.columns()
	summary := struct {
		Columns    []string  `json:"columns"`
		From       *string   `json:"from"`
		To         *string   `json:"to"`
		Truncated  bool      `json:"truncated"`
		LagSeconds float64   `json:"lagSeconds"`
		Warnings   []Warning `json:"warnings"`
	}{
		Columns: []string{}, From: r.bound(r.Span.From), To: r.bound(r.Span.To), Truncated: truncated,
		LagSeconds: r.LagSeconds, Warnings: append([]Warning{}, r.Warnings...),
	}
	for _, c := range columns {
		summary.Columns = append(summary.Columns, c.name)
	}
	rest, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	row, cell := []byte(`{"rows":[`), []byte(nil)
	if r.Rows.access.plan.listing {
		row = []byte(`{"slices":[`)
	}
	for i, slot := range slots {
		if i > 0 {
			row = append(row, ',')
		}
		row, cell = appendRow(row, cell, columns, slot)
		if _, err := out.Write(row); err != nil {
			return err
		}
		row = row[:0]
	}
	_, _ = out.Write(append(append(append(row, "],"...), rest[1:]...), '\n')) // Flush reports the error
	return out.Flush()
}

func appendRow(row, cell []byte, columns []column, slot uint32) (_, _ []byte) {
	row = append(row, '{')
	for i, c := range columns {
		if i > 0 {
			row = append(row, ',')
		}
		row = append(append(append(row, '"'), c.name...), `":`...) // a name needs no escapes
		var present bool
		switch cell, present = c.cell(cell[:0], slot); {
		case !present:
			row = append(row, "null"...)
		case c.text:
			row, _ = jsontext.AppendQuote(row, cell) // all text was checked to be UTF-8 on its way in
		default:
			row = append(row, cell...)
		}
	}
	return append(row, '}'), cell
}

func (r *Result) bound(t int64) *string {
	if t <= AllTime.From || t >= AllTime.To {
		return nil
	}
	return new(time.Unix(t, 0).In(r.Zone).Format(time.RFC3339))
}

func (r *Result) writeCSV(w io.Writer, slots []uint32) error {
	columns, out := r.columns(), csv.NewWriter(w)
	record := make([]string, len(columns))
	for i, c := range columns {
		record[i] = c.name
	}
	err := out.Write(record)
	var cell []byte
	for ; len(slots) > 0 && err == nil; slots = slots[1:] {
		for i, c := range columns {
			cell, _ = c.cell(cell[:0], slots[0])
			if record[i] = string(cell); c.text {
				record[i] = Inert(record[i])
			}
		}
		err = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// Inert gives a leading apostrophe to text that a spreadsheet would run as a formula.
func Inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}

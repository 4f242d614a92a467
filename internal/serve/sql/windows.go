package sql

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// maxRuns bounds the periods that are asked for one by one.
const maxRuns = 1000

// windows cuts the span so that no bucket reaches beyond it: July by week adds up to July.
func (f *fetch) windows(ctx context.Context) ([]window, error) {
	if f.grain.name == "" {
		return []window{{Span: f.span}}, nil
	}
	whole := f.span
	if whole.From > calendar.AllTime.From {
		whole.From = min(f.grain.ceil(whole.From), whole.To)
	}
	if whole.To < calendar.AllTime.To {
		whole.To = max(f.grain.bucket(whole.To).From, whole.From)
	}
	windows := []window{{Span: calendar.Span{From: f.span.From, To: whole.From}}, {whole, f.grain.name}, {Span: calendar.Span{From: whole.To, To: f.span.To}}}
	windows = slices.DeleteFunc(windows, func(w window) bool { return w.From >= w.To })
	needsOneRow := slices.ContainsFunc(f.measures, func(n *syntax.Node) bool { return !measurable(f.measured(n).metric) })
	if !needsOneRow || f.keysTime() {
		return windows, nil
	}
	return f.joinRuns(ctx, windows)
}

// joinRuns returns a window for each run of buckets that the statement cannot tell apart, such as the months of a quarter.
// The report then merges its sketches for the run, which SQL could not do. DuckDB finds the runs, so any expression works.
func (f *fetch) joinRuns(ctx context.Context, windows []window) ([]window, error) {
	starts, err := f.listBuckets(ctx, windows)
	if err != nil || len(starts) == 0 {
		return nil, err
	}
	var times rowBuffer
	for _, start := range starts {
		times.addRow(start.Time().Format(time.RFC3339))
	}
	values, err := f.evaluateOver(ctx, datatype.Column{Name: timeColumn, Type: datatype.TimestampTZ}, &times, f.timeUses...)
	if err != nil {
		return nil, err
	}
	var runs []window
	for i, start := range starts {
		if i == 0 || !slices.EqualFunc(values[i], values[i-1], sameValue) {
			runs = append(runs, window{Span: calendar.Span{From: start}})
		}
		runs[len(runs)-1].To = min(f.grain.bucket(start).To, f.span.To)
	}
	if len(runs) == len(starts) || len(runs)*len(f.owners) > maxRuns {
		return windows, nil
	}
	return runs, nil
}

// listBuckets returns, in order, the starts of the buckets that may have rows.
func (f *fetch) listBuckets(ctx context.Context, windows []window) ([]unix.Seconds, error) {
	starts := map[unix.Seconds]bool{}
	for _, w := range windows {
		if w.grain == "" {
			starts[w.From] = true
			continue
		}
		err := f.list(ctx, query.Request{}, w, func(text []byte) error {
			t, err := time.Parse(time.RFC3339, string(text))
			starts[unix.SecondsOf(t)] = true
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(starts)), nil
}

// list visits the first column of a request's rows for each tenant, under the filters that are known so far. Nil is null.
func (f *fetch) list(ctx context.Context, request query.Request, w window, visit func([]byte) error) error {
	request = f.filtered(request)
	for _, tenant := range f.owners {
		err := f.ask(ctx, tenant, request, w, func(t *query.Table) error {
			for _, slot := range t.Rows {
				cell, present := t.Columns[0].Cell([]byte{}, slot)
				if !present {
					cell = nil
				}
				if err := visit(cell); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// filtered gives a request the filters that are known so far, and the required dimensions that have none.
func (f *fetch) filtered(request query.Request) query.Request {
	request.Where = f.where
	for _, d := range f.report.Spec.Dimensions {
		if _, filtered := f.where[d.Name]; d.Required && !filtered && !slices.Contains(request.By, d.Name) {
			request.By = append(request.By, d.Name)
		}
	}
	return request
}

// evaluateOver returns the values of some expressions for each row of a table that has one of the report's columns, in order.
func (f *fetch) evaluateOver(ctx context.Context, column datatype.Column, rows *rowBuffer, expressions ...*syntax.Node) ([][][]byte, error) {
	name := f.newTable()
	if err := f.create(ctx, name, []datatype.Column{column}, rows); err != nil {
		return nil, err
	}
	var list []*syntax.Node
	for _, expression := range expressions {
		list = append(list, expression.Clone().Set("alias", nil))
	}
	order := new(syntax.Node).Set("type", syntax.String("ASCENDING")).Set("null_order", syntax.String("ORDER_DEFAULT")).Set("expression", syntax.Column(f.alias, "rowid"))
	modifier := new(syntax.Node).Set("type", syntax.String("ORDER_MODIFIER")).Set("orders", syntax.Array(order))
	return f.evaluate(ctx, syntax.Select(syntax.Table(name, f.alias), list...).Set("modifiers", syntax.Array(modifier)))
}

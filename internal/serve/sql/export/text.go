package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// Writer takes rows whose values are as PostgreSQL spells them, with nil for null.
type Writer interface {
	Write(row [][]byte) error
	Close() error
}

// Format is a way to write a result.
type Format struct {
	ContentType string
	New         func(out io.Writer, columns []datatype.Column, warnings []query.Warning) Writer
}

// Formats are by name.
var Formats = map[string]Format{
	"json": {"application/json", newJSON},
	"csv":  {"text/csv; charset=utf-8", newCSV},
	"parquet": {"application/vnd.apache.parquet", func(out io.Writer, columns []datatype.Column, _ []query.Warning) Writer {
		return NewParquet(out, Distinguish(columns))
	}},
}

// Distinguish gives a suffix to each name that an earlier column has, ignoring case.
func Distinguish(columns []datatype.Column) []datatype.Column {
	taken, given := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		taken[syntax.Fold(c.Name)] = true
	}
	columns = slices.Clone(columns)
	for i, c := range columns {
		for suffix := 1; given[syntax.Fold(c.Name)] && taken[syntax.Fold(columns[i].Name)]; suffix++ {
			columns[i].Name = fmt.Sprint(c.Name, "_", suffix)
		}
		taken[syntax.Fold(columns[i].Name)], given[syntax.Fold(c.Name)] = true, true
	}
	return columns
}

func parseTimestamp(text []byte) (time.Time, error) {
	const local = len(time.DateTime)
	layout := time.DateTime
	if at := bytes.LastIndexAny(text, "+-"); at >= local {
		layout += "-07:00:00"[:min(len(text)-at, len("-07:00:00"))]
	}
	return time.Parse(layout, string(text))
}

// spell appends a value as the rest of the API spells it, and says whether that is text, and not JSON.
func spell(dst, value []byte, c datatype.Column) (_ []byte, isText bool) {
	switch {
	case c.Array || c.Type == datatype.JSON || c.Type.IsNumber():
		return append(dst, value...), !jsontext.Value(value).IsValid(jsontext.AllowDuplicateNames(true)) // as Infinity is not
	case c.Type == datatype.Boolean:
		return fmt.Append(dst, value[0] == 't'), false
	case c.Type == datatype.TimestampTZ:
		if t, err := parseTimestamp(value); err == nil {
			return t.AppendFormat(dst, time.RFC3339Nano), true
		}
	}
	return append(dst, value...), true
}

type jsonWriter struct {
	out     io.Writer
	columns []datatype.Column
	// pending is what comes before the next row.
	pending, cell []byte
	begun         bool
}

func newJSON(out io.Writer, columns []datatype.Column, warnings []query.Warning) Writer {
	w := &jsonWriter{out: out, columns: Distinguish(columns)}
	head := struct {
		Columns  []string        `json:"columns"`
		Types    []string        `json:"types"`
		Warnings []query.Warning `json:"warnings"`
	}{Warnings: warnings}
	for _, c := range w.columns {
		if c.Array {
			c.Type += "[]"
		}
		head.Columns, head.Types = append(head.Columns, c.Name), append(head.Types, string(c.Type))
	}
	w.pending, _ = json.Marshal(head, jsontext.AllowInvalidUTF8(true)) // it has only text
	w.pending = append(w.pending[:len(w.pending)-1], `,"rows":[`...)
	return w
}

func (w *jsonWriter) Write(row [][]byte) error {
	line := w.pending
	if w.begun {
		line = append(line, ',')
	}
	for i, c := range w.columns {
		line, _ = jsontext.AppendQuote(append(line, ",{"[1-min(i, 1)]), c.Name) // DuckDB's text is UTF-8
		if line = append(line, ':'); row[i] == nil {
			line = append(line, "null"...)
			continue
		}
		var isText bool
		if w.cell, isText = spell(w.cell[:0], row[i], c); isText {
			line, _ = jsontext.AppendQuote(line, w.cell)
		} else {
			line = append(line, w.cell...)
		}
	}
	line = append(line, '}')
	w.pending, w.begun = line[:0], true
	_, err := w.out.Write(line)
	return err
}

func (w *jsonWriter) Close() error {
	_, err := w.out.Write(append(w.pending, "]}\n"...))
	return err
}

type csvWriter struct {
	out     *csv.Writer
	columns []datatype.Column
	record  []string
	cell    []byte
}

func newCSV(out io.Writer, columns []datatype.Column, _ []query.Warning) Writer {
	w := &csvWriter{out: csv.NewWriter(out), columns: columns}
	for _, c := range columns {
		w.record = append(w.record, protocol.Inert(c.Name))
	}
	_ = w.out.Write(w.record) // Close reports it
	return w
}

func (w *csvWriter) Write(row [][]byte) error {
	for i, c := range w.columns {
		if w.cell = w.cell[:0]; row[i] != nil {
			w.cell, _ = spell(w.cell, row[i], c)
		}
		if w.record[i] = string(w.cell); c.Type == datatype.Text {
			w.record[i] = protocol.Inert(w.record[i])
		}
	}
	return w.out.Write(w.record)
}

func (w *csvWriter) Close() error {
	w.out.Flush()
	return w.out.Error()
}

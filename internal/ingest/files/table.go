package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/number"
)

// errNotUTF8 completes "column x holds y, which ...".
var errNotUTF8 = errors.New("is not valid UTF-8; save the file as UTF-8, or name its encoding, as with `widerow send --encoding windows-1252`")

const oneLineRemedy = "if curl sent it, use --data-binary, as -d drops line breaks"

// table reads the rows of CSV or TSV as events.
type table struct {
	*window
	dialect
	header  []byte
	columns []column
	// named counts the columns up to the last that has a name.
	named int
	// repeated is a name that the header has twice.
	repeated  string
	notes     []string
	separator number.Separator

	// The latest row.
	row     []byte
	cells   []cell
	rowErr  error
	encoded []byte
}

type column struct {
	name   string
	member []byte // the name as it starts a member of a JSON object
	holds  v1alpha1.CellType
	// watched says that something reads the column, and that no note has told of spaces around its text.
	watched bool
	// doubted says that the column is read as numbers, and that a point in them may separate thousands.
	doubted bool
	// pointed says that a cell such as 1.234 has been read with a decimal point.
	pointed bool
}

func openTable(w *window, options Options) (*table, error) {
	fields := options.Columns.spellings()
	header := findHeader(w, options, fields)
	if err := w.failure(); err != nil && !header.hasTime {
		return nil, err
	}
	t := &table{window: w, dialect: header.dialect, separator: options.Columns.Separator}
	if isBlankRows(w.rest()) && !w.has(len(w.rest())) {
		w.take(len(w.rest()))
		return t, nil
	}
	if !header.hasTime {
		err := missingTime(header, options.Columns.Time)
		if bytes.IndexByte(w.rest(), w.eol) < 0 {
			err = fmt.Errorf("%w. The table is one line; %s", err, oneLineRemedy)
		}
		return nil, err
	}
	if title := w.take(header.start); !isBlankRows(title.Text) {
		t.notes = append(t.notes, fmt.Sprintf("the header is line %d, and what is above it is skipped", w.line))
	}
	written := w.take(header.end - header.start)
	t.header = bytes.Clone(bytes.TrimSuffix(written.Text, []byte{'\r'}))
	names, notes, err := nameColumns(header.names, fields)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", written.Line, err)
	}
	t.notes = append(t.notes, notes...)
	if missing := options.Columns.missing(names); len(missing) > 0 {
		t.notes = append(t.notes, fmt.Sprintf("no column is named %q, so the events lack what the stream or its workloads read there", missing))
	}
	if !w.has(0) && w.failure() == nil {
		t.notes = append(t.notes, "nothing follows the header, not even a line break; "+oneLineRemedy)
	}
	t.declare(header.names, names, options.Columns)
	return t, nil
}

// declare sets the columns, from their names as written and as meant.
func (t *table) declare(written, names []string, expected Columns) {
	for i, name := range names {
		member, _ := jsontext.AppendQuote(nil, name) // nameColumns checked the UTF-8
		c := column{name: name, member: append(member, ':'), watched: slices.Contains(expected.Fields, name)}
		if typed := slices.IndexFunc(expected.Types, func(t v1alpha1.FieldType) bool { return string(t.Name) == name }); typed >= 0 {
			c.holds = expected.Types[typed].Type
		}
		c.doubted = t.delimiter == ';' && t.separator == "" && (c.holds == v1alpha1.CellNumber || slices.Contains(expected.numbers, name))
		if written[i] != "" && name != written[i] && slices.Contains(written[:i], written[i]) {
			t.repeated = written[i]
		}
		if t.columns = append(t.columns, c); written[i] != "" {
			t.named = i + 1
		}
	}
}

func isBlankRows(text []byte) bool { return len(bytes.Trim(text, ",;\t\r\n \"")) == 0 }

func missingTime(header candidate, field string) error {
	likeliest := strings.Join(header.names, ", ")
	return fmt.Errorf("no header in the first %d lines has the column %q, which is the stream's timeField (the likeliest has %.200q); "+
		"add a header, rename the column, or set timeField or useArrivalTime", maxTitleLines, field, likeliest)
}

// next skips rows of empty cells, and the header where joined files repeat it.
func (t *table) next() (Item, error) {
	for t.has(0) {
		if t.rest()[0] == t.eol {
			t.take(1)
			continue
		}
		if t.hasPrefix(byteOrderMark) {
			t.at += len(byteOrderMark)
		}
		var end int
		t.cells, end, t.rowErr = t.split(t.window, 0, t.cells[:0])
		item, err := t.takeLine(end)
		if t.row = item.Text; err != nil || item.Err != nil || t.rowErr != nil || !t.isEmpty(t.cells) && !bytes.Equal(t.row, t.header) {
			return item, err
		}
	}
	if err := t.failure(); err != nil {
		return Item{}, err
	}
	return Item{}, io.EOF
}

func (t *table) isEmpty(cells []cell) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return len(bytes.TrimSpace(t.row[c.from:c.to])) > 0 })
}

func (t *table) event() ([]byte, error) {
	if t.rowErr != nil {
		return t.row, t.rowErr
	}
	if len(t.cells) < t.named || len(t.cells) > len(t.columns) && !t.isEmpty(t.cells[len(t.columns):]) {
		return t.row, fmt.Errorf("the row has %d cells and the header has %d; give each column a cell, and put quotes around one that holds %q",
			len(t.cells), t.named, string(t.delimiter))
	}
	var mistake error
	t.encoded = append(t.encoded[:0], '{')
	for i, c := range t.cells[:min(len(t.cells), len(t.columns))] {
		text := t.text(t.row, c)
		if len(text) == 0 || t.columns[i].holds != "" && number.IsPlaceholder(text) {
			continue
		}
		if len(t.encoded) > 1 {
			t.encoded = append(t.encoded, ',')
		}
		var err error
		if t.encoded, err = t.appendCell(append(t.encoded, t.columns[i].member...), &t.columns[i], text); err != nil && mistake == nil {
			mistake = fmt.Errorf("column %q holds %.60q, which %w", t.columns[i].name, text, err)
		}
	}
	t.encoded = append(t.encoded, '}')
	return t.encoded, mistake
}

// appendCell appends a cell as its column's type or, with an error, as text.
func (t *table) appendCell(dst []byte, c *column, text []byte) ([]byte, error) {
	var mistake error
	switch {
	case c.doubted && number.IsAmbiguous(text):
		mistake = number.ErrAmbiguous
	case c.holds != "":
		var typed []byte
		if typed, mistake = event.AppendTyped(dst, text, c.holds, t.separatorOf(c, text)); mistake == nil {
			return typed, nil
		}
	case c.watched && (text[0] == ' ' || text[len(text)-1] == ' '):
		c.watched = false
		t.notes = append(t.notes, fmt.Sprintf("column %q has cells that start or end with a space, which is kept as part of their text", c.name))
	}
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, errNotUTF8
	}
	return dst, mistake
}

// separatorOf lets a cell such as 1,5 have a decimal comma where commas are not the delimiter. No column may have both that and 1.234.
func (t *table) separatorOf(c *column, text []byte) number.Separator {
	if t.separator != "" || t.delimiter == ',' || c.holds != v1alpha1.CellNumber {
		return t.separator
	}
	point := bytes.IndexByte(text, '.')
	if point >= 0 {
		c.pointed = c.pointed || point == len(text)-len(".234") && number.IsAmbiguous(text)
	} else if bytes.IndexByte(text, ',') >= 0 && !c.pointed {
		if _, notPoint := number.Separator(".").Read(text); notPoint != nil {
			c.doubted = true
			return ","
		}
	}
	return ""
}

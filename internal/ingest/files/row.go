package files

import (
	"bytes"
	"errors"

	"github.com/widerow/widerow/internal/data/event"
)

const maxColumns = 16_384 // a spreadsheet's

var errQuote = errors.New(`a cell opens a quote and does not close it before the delimiter; write a quote inside a cell as ""`)

// cell is a span of a row's text, without its quotes.
type cell struct {
	from, to int
	quoted   bool
}

// dialect splits rows into cells. encoding/csv cannot: after a stray quote it swallows the lines that follow.
type dialect struct {
	delimiter byte
	// padded says that blanks around cells only line them up.
	padded bool
	// width bounds how far a row runs on over further lines.
	width int
}

// split reads the row at index start, consuming nothing. The row ends on the line that index end is in.
// With a mistake in its quotes, that is its first line.
func (d dialect) split(w *window, start int, cells []cell) (_ []cell, end int, err error) {
	firstLineEnd, _ := w.find(w.eol, start)
	lineEnd := firstLineEnd
	for at := start; len(cells) <= maxColumns; at++ {
		next, ok := d.quotedCell(w, at)
		switch {
		case ok && (next.to < firstLineEnd || len(cells) < d.width):
			if next.to > lineEnd {
				lineEnd, _ = w.find(w.eol, next.to)
			}
			at = d.cellEnd(w, next.to, lineEnd)
		case next.quoted && (d.delimiter != '\t' || lineEnd > firstLineEnd): // most TSV has no quoting
			return cells, firstLineEnd, errQuote
		default:
			next = cell{from: at, to: d.cellEnd(w, at, lineEnd)}
			if at = next.to; at == lineEnd && at > next.from && w.rest()[at-1] == '\r' {
				next.to--
			}
		}
		if cells = append(cells, next); at >= lineEnd {
			break
		}
	}
	return cells, lineEnd, nil
}

func (d dialect) cellEnd(w *window, from, lineEnd int) int {
	if i := bytes.IndexByte(w.rest()[from:lineEnd], d.delimiter); i >= 0 {
		return from + i
	}
	return lineEnd
}

// quotedCell reads a cell that starts with a quote, and says whether it is closed as it should be.
func (d dialect) quotedCell(w *window, at int) (cell, bool) {
	for d.padded && at <= event.MaxBytes && w.has(at) && w.rest()[at] == ' ' {
		at++
	}
	if !w.has(at) || w.rest()[at] != '"' {
		return cell{}, false
	}
	c := cell{from: at + 1, quoted: true}
	for {
		var found bool
		if c.to, found = w.find('"', at+1); !found || c.to > event.MaxBytes {
			return c, false
		}
		if at = c.to + 1; !w.has(at) || w.rest()[at] != '"' {
			break
		}
	}
	for ; at <= event.MaxBytes && w.has(at); at++ {
		if after := w.rest()[at]; after == d.delimiter || after == w.eol || after != ' ' && after != '\r' {
			return c, after == d.delimiter || after == w.eol
		}
	}
	return c, true
}

// text returns what a cell of a row holds. A line break in it is the same on every system.
func (d dialect) text(row []byte, c cell) []byte {
	text := row[c.from:c.to]
	switch {
	case c.quoted && bytes.ContainsAny(text, "\"\r"):
		return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(`""`), []byte(`"`)), []byte("\r\n"), []byte("\n"))
	case !c.quoted && d.padded:
		return bytes.Trim(text, " ")
	}
	return text
}

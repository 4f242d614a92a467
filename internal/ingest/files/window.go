package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/widerow/widerow/internal/data/event"
)

const (
	readBytes = 64 << 10
	// decodedBytes is the most that the decoder returns at a time.
	decodedBytes = 4 << 10
	// excerptBytes is how much of an event that is too large is kept to show.
	excerptBytes = 1 << 10
	// byteOrderMark stands between events where files were joined. No decoder can drop it there,
	// since inside a value the same character is data.
	byteOrderMark = "\ufeff"
)

var errEventTooLarge = fmt.Errorf("the event has more than %d bytes, which is the limit; split it or leave fields out", event.MaxBytes)

// window is the unread part of the input, as far as it has been fetched. It fetches only when asked for
// what it lacks, so events from a slow pipe are not held back. Indexes count from the first unread byte.
type window struct {
	source           io.Reader
	buffer           []byte
	at               int
	line             int
	eol              byte
	fetched, allowed int64
	// err is why there is no more to fetch.
	err error
}

// start refuses what is plainly not text, and fetches the first line.
func (w *window) start() error {
	w.has(3)
	for magic, name := range map[string]string{
		"PK\x03\x04": "a zip archive or a spreadsheet", "\xd0\xcf\x11\xe0": "a spreadsheet",
	} {
		if bytes.HasPrefix(w.rest(), []byte(magic)) {
			return fmt.Errorf("this is %s; unpack it, or export it as CSV, JSON Lines or Parquet", name)
		}
	}
	for i := 0; i < event.MaxBytes && w.has(i) && w.rest()[i] != '\n'; i++ {
		if w.rest()[i] == '\r' {
			w.has(i + 2)
			break
		}
	}
	return nil
}

// findLineEnding takes a bare CR for one, as in Excel's "CSV (Macintosh)", unless an LF is near. A far one that follows
// many CRs is in a cell.
func (w *window) findLineEnding() {
	line, _, ended := bytes.Cut(w.rest(), []byte{'\n'})
	first := bytes.IndexByte(line, '\r')
	if first >= 0 && (!ended && first+2 < len(line) || len(line) > decodedBytes && bytes.Count(line, []byte{'\r'}) > 2) {
		w.eol = '\r'
	}
}

func (w *window) rest() []byte { return w.buffer[w.at:] }

// has fetches until index i exists, or the input ends.
func (w *window) has(i int) bool {
	for w.at+i >= len(w.buffer) {
		if w.err != nil {
			return false
		}
		w.fetch()
	}
	return true
}

// hasPrefix fetches only for as long as the input matches.
func (w *window) hasPrefix(prefix string) bool {
	for i := range len(prefix) {
		if !w.has(i) || w.rest()[i] != prefix[i] {
			return false
		}
	}
	return true
}

func (w *window) fetch() {
	if cap(w.buffer)-len(w.buffer) < decodedBytes {
		w.buffer, w.at = append(w.buffer[:0], w.rest()...), 0
		w.buffer = slices.Grow(w.buffer, max(2*decodedBytes-len(w.buffer), len(w.buffer)))
	}
	n, err := w.source.Read(w.buffer[len(w.buffer):cap(w.buffer)])
	w.buffer, w.err = w.buffer[:len(w.buffer)+n], cutShort(err)
	if w.fetched += int64(n); w.allowed > 0 && w.fetched > w.allowed {
		w.err = ErrTooLarge
	}
}

func cutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the input is cut short (%w); copy or download it again", err)
	}
	return err
}

// failure is why the input ended, unless it was whole. What it cut off is not an event.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// find returns the index of the first c at or after from. If it finds none, it returns where the input
// ends, or an index past event.MaxBytes.
func (w *window) find(c byte, from int) (index int, found bool) {
	for from <= event.MaxBytes && w.has(from) {
		if i := bytes.IndexByte(w.rest()[from:], c); i >= 0 {
			return from + i, true
		}
		from = len(w.rest())
	}
	return from, false
}

// take consumes n bytes that may span lines.
func (w *window) take(n int) Item {
	item := w.takeInLine(n)
	w.line += bytes.Count(item.Text, []byte{w.eol})
	return item
}

func (w *window) takeInLine(n int) Item {
	item := Item{Line: w.line, Text: w.rest()[:n:n]}
	w.at += n
	return item
}

// takeLine consumes up to the end of the line that index from is in, however far that is.
func (w *window) takeLine(from int) (Item, error) {
	end, found := w.find(w.eol, from)
	item := w.take(end)
	if end > event.MaxBytes {
		item.Text, item.Err = bytes.Clone(item.Text[:excerptBytes]), errEventTooLarge
	}
	for !found && w.has(0) {
		end, found = w.find(w.eol, 0)
		w.takeInLine(end)
	}
	if item.Text = bytes.TrimSuffix(item.Text, []byte{'\r'}); !found {
		return item, w.failure()
	}
	return item, nil
}

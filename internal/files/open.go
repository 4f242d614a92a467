// Package files reads events as people have them: JSON Lines, JSON arrays, CSV and TSV, from a file
// or a request body. Memory follows the size of one event, and a bad event never harms its neighbours.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is how events are written.
type Format string

// The formats. A table's delimiter follows from its header, so CSV and TSV differ only where it has one column.
const (
	Unknown Format = ""
	JSON    Format = "json"
	CSV     Format = "csv"
	TSV     Format = "tsv"
)

// FormatOf reads the format from a file's extension.
func FormatOf(name string) Format {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	}
	return Unknown
}

// Options say how to read.
type Options struct {
	// Format, if Unknown, follows from the content.
	Format Format
	// Columns is what a table's header is matched against.
	Columns Columns
	// HeaderFirst says that a table has no title above its header.
	HeaderFirst bool
	// MaxBytes, if above zero, bounds the text after decompression. Past it, reading fails with ErrTooLarge.
	MaxBytes int64
}

// ErrTooLarge marks input above Options.MaxBytes.
var ErrTooLarge = errors.New("the input is too large")

// Item is the text of one event.
type Item struct {
	// Line is where it starts in the input, from 1.
	Line int
	// Text is valid until the next call of Next. It may span lines.
	Text []byte
	// Err, if any, is why Text is not the whole of an event.
	Err error
}

// Reader splits its input into events.
type Reader struct {
	window window
	json   jsonFramer
	table  *table
}

// Open reads the start of source, which may be gzipped, and a table's header.
func Open(source io.Reader, options Options) (*Reader, error) {
	text, err := decode(source)
	if err != nil {
		return nil, err
	}
	r := &Reader{window: window{source: text, line: 1, eol: '\n', allowed: options.MaxBytes}}
	r.json.window = &r.window
	if err := r.window.start(); err != nil {
		return nil, err
	}
	if options.Format == JSON || options.Format == Unknown && looksLikeJSON(r.window.rest()) {
		return r, nil
	}
	r.table, err = openTable(&r.window, options)
	return r, err
}

// decode undoes gzip and a byte order mark.
func decode(source io.Reader) (io.Reader, error) {
	text := bufio.NewReaderSize(source, 16) // larger reads pass straight through
	start, err := text.Peek(2)
	if bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unzipped, zipErr := gzip.NewReader(bufio.NewReaderSize(text, 64<<10))
		if zipErr != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", zipErr)
		}
		text = bufio.NewReaderSize(unzipped, 16)
		start, err = text.Peek(2)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, cutShort(err)
	}
	if len(start) > 0 && start[0] < 0xef { // fast path: no mark starts so, and transform copies 4 KiB at a time
		return text, nil
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

func looksLikeJSON(start []byte) bool {
	start = bytes.TrimSpace(start)
	return len(start) == 0 || start[0] == '{' || start[0] == '[' || bytes.Contains(start, []byte("\n{\""))
}

// Next returns the next event's text, or io.EOF. After any other error the rest of the input is unread.
func (r *Reader) Next() (Item, error) {
	if r.table != nil {
		return r.table.next()
	}
	return r.json.next()
}

// Event returns the latest item as JSON, which is yet to be validated, and is valid until the next call of Next.
// An error is the reason to reject the event, and comes with what could be made of it.
func (r *Reader) Event(item Item) ([]byte, error) {
	if r.table == nil || item.Err != nil {
		return item.Text, item.Err
	}
	return r.table.event()
}

// Header returns a table's header as it was written, and nil for JSON.
func (r *Reader) Header() []byte {
	if r.table == nil {
		return nil
	}
	return r.table.header
}

// RepeatedName returns a name that a table's header has twice. No workload can read such a column.
func (r *Reader) RepeatedName() (name string, repeated bool) {
	if r.table == nil {
		return "", false
	}
	return r.table.repeated, r.table.repeated != ""
}

// Notes tells what may surprise in how a table has been read so far.
func (r *Reader) Notes() []string {
	if r.table == nil {
		return nil
	}
	return r.table.notes
}

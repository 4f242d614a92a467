// Package files reads events as people have them: JSON Lines, JSON arrays, CSV, TSV, web servers' logs and Parquet, from
// a file or a request body. Memory follows the size of one event, or of Parquet's pages, and a bad event never harms its neighbours.
package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/widerow/widerow/internal/ingest/files/parquet"
)

// Format is how events are written.
type Format string

// The formats. A table's delimiter follows from its header, so CSV and TSV differ only where it has one column.
const (
	Unknown Format = ""
	JSON    Format = "json"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	// Log is an access log in the common or the combined format, or a W3C log.
	Log Format = "log"
	// Parquet is also known by its first bytes, whatever the format is said to be.
	Parquet Format = "parquet"
	// JSONOrLog is whichever of the two the content shows, and never a table.
	JSONOrLog Format = "json or log"
)

// FormatOf reads the format from a file's extension.
func FormatOf(name string) Format {
	switch filepath.Ext(Uncompressed(strings.ToLower(name))) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".parquet", ".parq", ".pq":
		return Parquet
	}
	return Unknown
}

// Uncompressed is a file's name without the extension of its compression.
func Uncompressed(name string) string {
	if slices.Contains([]string{".gz", ".zst", ".zstd"}, filepath.Ext(name)) {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// Options say how to read.
type Options struct {
	// Format, if Unknown, follows from the content.
	Format Format
	// Encoding is that of text with no byte order mark. Nil is UTF-8.
	Encoding encoding.Encoding
	// Columns is what a table's header is matched against.
	Columns Columns
	// HeaderFirst says that a table has no title above its header.
	HeaderFirst bool
	// MaxBytes, if above zero, bounds the text after decompression. Past it, reading fails with ErrTooLarge.
	MaxBytes int64
	// Charge, if set, is asked before memory is taken for Parquet. Its error is returned as it is.
	Charge func(bytes int) error
	// Path, if set, is the file's. Its folders may name fields of its events.
	Path string
}

// ErrTooLarge marks input above Options.MaxBytes.
var ErrTooLarge = parquet.ErrTooLarge

// Item is the text of one event.
type Item struct {
	// Line is where it starts in the input, from 1. In Parquet it is the row.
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
	log    *accessLog
	rows   *parquet.Reader
	// partition is nil unless the file's folders name fields.
	partition *partition
}

// Open reads the start of source, which may be compressed, and a table's header.
func Open(source io.Reader, options Options) (*Reader, error) {
	r, err := open(source, options)
	if err == nil && options.Path != "" {
		r.partition = partitionOf(options.Path, r.table)
	}
	return r, err
}

func open(source io.Reader, options Options) (*Reader, error) {
	content, err := decompress(source, options)
	if err != nil {
		return nil, err
	}
	if isParquet(content, options.Format) {
		return openParquet(source, content, options)
	} else if options.Format == Parquet && (content.Buffered() > 0 || options.MaxBytes == 0) { // an empty request only waits
		return nil, errors.New("it does not start as Parquet does, with PAR1; copy or export it again, or name its real format")
	}
	r, err := openText(content, options)
	if err != nil {
		return nil, err
	}
	switch format := options.Format; {
	case format == Log || (format == Unknown || format == JSONOrLog) && looksLikeLog(&r.window):
		r.log = &accessLog{window: &r.window}
	case format == CSV || format == TSV || format == Unknown && !looksLikeJSON(r.window.rest()):
		r.table, err = openTable(&r.window, options)
	}
	return r, err
}

// openText returns a reader of JSON that has fetched the start of its content.
func openText(content io.Reader, options Options) (*Reader, error) {
	// The decoder asks for only decodedBytes at a time, which would be a system call each.
	arrived := bufio.NewReaderSize(content, readBytes)
	// Nop leaves invalid UTF-8 as it is, so that its event is rejected with the bytes that were sent.
	text := transform.NewReader(arrived, unicode.BOMOverride(cmp.Or(options.Encoding, encoding.Nop).NewDecoder()))
	r := &Reader{window: window{source: text, line: 1, eol: '\n', allowed: options.MaxBytes}}
	r.json.window = &r.window
	// The line ending and the format follow from all that has arrived, since a log's first event can be far down.
	if err := r.window.start(); err != nil {
		return nil, err
	}
	for arrived.Buffered() > 0 && r.window.err == nil {
		r.window.fetch()
	}
	r.window.findLineEnding()
	return r, nil
}

// zstd's window is held in memory. A request may have what RFC 9659 allows, and a file what zstd --long makes.
const maxRequestWindow, maxFileWindow = 8 << 20, 128 << 20

// decompress undoes gzip or zstd, if source has it.
func decompress(source io.Reader, options Options) (*bufio.Reader, error) {
	content := bufio.NewReaderSize(source, 16) // larger reads pass straight through
	start, err := content.Peek(2)
	if bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unzipped, zipErr := gzip.NewReader(bufio.NewReaderSize(content, 64<<10))
		if zipErr != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", zipErr)
		}
		content = bufio.NewReaderSize(unzipped, 16)
		_, err = content.Peek(2)
	} else if bytes.Equal(start, []byte{0x28, 0xb5}) {
		window := uint64(maxFileWindow)
		if options.MaxBytes > 0 {
			window = maxRequestWindow
		}
		// With a concurrency of one it starts no goroutine, so it need not be closed.
		decoder, zstdErr := zstd.NewReader(bufio.NewReaderSize(content, 64<<10), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(window))
		if zstdErr != nil {
			return nil, zstdErr
		}
		content = bufio.NewReaderSize(decoder, 16)
		if _, err = content.Peek(2); errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return nil, fmt.Errorf("its zstd window is over %d MiB, which is the limit; compress it again, at level 19 or less and without --long", window>>20)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, cutShort(err)
	}
	return content, nil
}

// objectLine starts a JSON object on a line. In a table's cell, the quote would be doubled.
var objectLine = regexp.MustCompile(`\n\{"[^"]`)

func looksLikeJSON(start []byte) bool {
	start = bytes.TrimSpace(start)
	return len(start) == 0 || start[0] == '{' || start[0] == '[' || objectLine.Match(start)
}

// Next returns the next event's text, or io.EOF. After any other error the rest of the input is unread.
func (r *Reader) Next() (Item, error) {
	item, err := r.next()
	if r.partition != nil && err == nil && item.Err == nil {
		item.Text = r.partition.addTo(item.Text)
	}
	return item, err
}

func (r *Reader) next() (Item, error) {
	if r.table != nil {
		return r.table.next()
	}
	if r.log != nil {
		return r.log.next()
	}
	if r.rows != nil {
		row, err := r.rows.Next()
		return Item{Line: row.Number, Text: row.JSON, Err: row.Err}, err
	}
	return r.json.next()
}

// Unit is what an Item's Line counts: "line" or "row".
func (r *Reader) Unit() string {
	if r.rows != nil {
		return "row"
	}
	return "line"
}

// Progress is the share of Parquet's rows that has been read. It is zero for other input, whose bytes tell that.
func (r *Reader) Progress() float64 {
	if r.rows == nil {
		return 0
	}
	return r.rows.Progress()
}

// Event returns the latest item as JSON, which is yet to be validated, and is valid until the next call of Next.
// An error is the reason to reject the event, and comes with what could be made of it.
func (r *Reader) Event(item Item) ([]byte, error) {
	if r.table == nil || item.Err != nil {
		return item.Text, item.Err
	}
	encoded, err := r.table.event()
	if r.partition != nil {
		encoded = r.partition.addMembers(encoded)
	}
	return encoded, err
}

// Delimiter returns a table's, and zero for other input.
func (r *Reader) Delimiter() byte {
	if r.table == nil {
		return 0
	}
	return r.table.delimiter
}

// Header returns a table's header as it was written, and nil for other input, whose items are JSON.
func (r *Reader) Header() []byte {
	if r.table == nil {
		return nil
	}
	if r.partition != nil {
		return slices.Concat(r.partition.names, r.table.header)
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

// Notes tells what may surprise in how a table or Parquet has been read so far.
func (r *Reader) Notes() []string {
	if r.rows != nil {
		return r.rows.Notes()
	}
	if r.table == nil {
		return nil
	}
	return r.table.notes
}

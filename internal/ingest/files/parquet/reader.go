// Package parquet reads each row of a Parquet file as a JSON object. It holds one page and one dictionary of each column.
//
// The library, parquet-go, decodes the metadata, the deltas and the split streams. Its page reader, its codecs and its
// run-length decoder are not used, since a few damaged bytes would end the API's process: as of v0.32, they allocate
// whatever a header or a run claims, and double their buffer without end for an LZ4 block that is not valid.
// Go cannot recover from running out of memory.
package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/widerow/widerow/internal/data/event"
)

// The limits of a file.
const (
	maxFooterBytes = 128 << 20
	maxPageBytes   = 512 << 20
	maxHeldBytes   = 4 << 30
	maxColumns     = 16_384
	maxDepth       = 128
	// maxRowValues is far more than an event can hold. It bounds the time that it takes to skip a row.
	maxRowValues = 10_000_000
)

// ErrTooLarge marks a file above Options.MaxBytes.
var ErrTooLarge = errors.New("the input is too large")

// File is what is read.
type File interface {
	io.ReaderAt
	Size() int64
}

// Options say how to read.
type Options struct {
	// MaxBytes, if above zero, bounds each of these: the pages after decompression, the rows as JSON, and the count of values.
	MaxBytes int64
	// Charge, if set, is asked before the reader takes more memory. Its error is returned as it is.
	Charge func(bytes int) error
}

// Row is one event.
type Row struct {
	// Number counts from 1.
	Number int
	// JSON is valid until the next call of Next.
	JSON []byte
	// Err, if any, is why JSON is not the whole row.
	Err error
}

// Reader reads a file's rows in order.
type Reader struct {
	source *source
	root   *node
	// repeated are the columns that are inside a list or a map.
	repeated []*column

	// groups are yet to be read. The rows that are left in the current one are numbered up to groupEnd.
	groups                []rowGroup
	row, groupEnd, inFile int

	text    []byte
	written int64
	mistake error
	notes   []string
}

// Open reads and checks a file's footer.
func Open(file File, options Options) (_ *Reader, err error) {
	defer survive(&err)
	s := &source{file: file, Options: options}
	footer, err := s.readFooter()
	if err != nil {
		return nil, err
	}
	root, err := readSchema(footer.Schema, s)
	if err != nil {
		return nil, err
	}
	r := &Reader{source: s, root: root, groups: footer.RowGroups}
	for _, c := range root.columns {
		if c.maxRepetition > 0 {
			r.repeated = append(r.repeated, c)
		}
	}
	r.inFile, err = s.checkGroups(r.groups, root.columns)
	return r, err
}

// survive turns a panic of a decoder into an error.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%v", cause)
	}
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the Parquet file is damaged (%s); copy or export it again", fmt.Sprintf(format, args...))
}

// Next returns the next row, or io.EOF. After any other error the rest of the file is unread.
func (r *Reader) Next() (Row, error) {
	if r.source.err == nil {
		r.readRow()
	}
	if r.source.err != nil {
		return Row{}, r.source.err
	}
	return Row{Number: r.row, JSON: r.text, Err: r.mistake}, nil
}

// Progress is the share of the rows that has been read.
func (r *Reader) Progress() float64 { return float64(r.row) / float64(max(r.inFile, 1)) }

// Notes tells what may surprise in the rows so far.
func (r *Reader) Notes() []string { return r.notes }

func (r *Reader) readRow() {
	defer survive(&r.source.err)
	if r.row == r.groupEnd && !r.startGroup() {
		return
	}
	r.row++
	r.mistake = nil
	r.text = r.appendMembers(append(r.text[:0], '{'), r.root)
	if r.written += int64(len(r.text)); r.source.exceeds(r.written) {
		r.source.fail(ErrTooLarge)
	}
	if len(r.text) > event.MaxBytes {
		r.text, r.mistake = r.text[:excerptBytes], errRowTooLarge
		r.skipRow()
	}
	for _, c := range r.repeated {
		if c.row != r.row+1 || c.repetition != 0 || r.row == r.groupEnd && c.left >= 0 {
			c.fail("its lists do not match the other columns")
		}
	}
}

// skipRow drops what is left of the current row.
func (r *Reader) skipRow() {
	skipped := 0
	for _, c := range r.root.columns {
		for ; c.row == r.row && r.source.err == nil; skipped++ {
			if c.skip(); skipped > maxRowValues {
				r.source.fail(fmt.Errorf("row %d has more than %d values, which is the limit; export it without its longest lists", r.row, maxRowValues))
			}
		}
	}
}

// startGroup moves to the next row group that has rows.
func (r *Reader) startGroup() bool {
	for len(r.groups) > 0 && r.groups[0].Rows == 0 {
		r.groups = r.groups[1:]
	}
	if len(r.groups) == 0 {
		r.source.fail(io.EOF)
		return false
	}
	group := r.groups[0]
	r.groups, r.groupEnd = r.groups[1:], r.row+int(group.Rows)
	for i, c := range r.root.columns {
		c.start(group.Columns[i].Chunk, r.row)
	}
	return r.source.err == nil
}

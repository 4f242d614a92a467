package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/widerow/widerow/internal/data/event"
)

// column is a cursor over one leaf of the schema. It stands at an entry, which has a value if its definition is maxDefinition.
type column struct {
	definition, repetition       level
	maxDefinition, maxRepetition level
	// row is the number of the entry's row.
	row int
	// inPage and left count the entries after it, in the page and in the chunk. Past the chunk's end, left is below zero.
	inPage, left int64

	// indexed says that the page has indexes into the dictionary, in place of values.
	indexed                           bool
	definitions, repetitions, indexes hybrid
	dictionary                        dictionary
	values                            values
	render                            renderer

	*place
	source   *source
	physical format.Type
	width    int
	chunk    chunk
	// offset is that of the next page.
	offset int64
	page   []byte
	// noted says that a note has told of the column.
	noted bool
}

// dictionary holds a chunk's distinct values as JSON.
type dictionary struct {
	text []byte
	// offsets has where each value starts, and where the last ends.
	offsets []int32
	flaws   []flaw
}

func (c *column) fail(format string, args ...any) {
	if c.source.err == nil {
		c.source.err = c.damaged(format, args...)
	}
}

func (c *column) damaged(format string, args ...any) error {
	return damaged("column %q, near row %d: %s", c.path(), max(c.row, 1), fmt.Sprintf(format, args...))
}

// start moves to the first entry of a chunk that follows so many rows.
func (c *column) start(stored chunk, rows int) {
	c.chunk, c.offset, c.inPage, c.left, c.row = stored, stored.DataOffset, 0, stored.Values, rows
	if stored.DictionaryOffset > 0 && (stored.DictionaryOffset < c.offset || c.offset == 0) {
		c.offset = stored.DictionaryOffset
	}
	release(c.source, &c.page, stored.Bytes)
	release(c.source, &c.dictionary.text, 4*stored.Bytes)
	release(c.source, &c.dictionary.offsets, stored.Bytes)
	release(c.source, &c.dictionary.flaws, stored.Bytes)
	c.values.release(c.source, stored)
	if c.advance(); c.repetition != 0 {
		c.fail("it starts inside a list")
	}
}

// advance moves to the next entry. The value of this one, if any, must have been read.
func (c *column) advance() {
	if c.left--; c.inPage == 0 && !c.turnPage() {
		c.definition, c.repetition, c.left = 0, 0, -1
		c.row++
		return
	}
	c.inPage--
	if c.maxDefinition > 0 {
		if c.definition = c.definitions.next(); c.definition > c.maxDefinition {
			c.fail("its definition levels are wrong")
			c.definition = 0
		}
	}
	if c.maxRepetition > 0 {
		if c.repetition = c.repetitions.next(); c.repetition > c.maxRepetition {
			c.fail("its repetition levels are wrong")
			c.repetition = 0
		}
	}
	if c.repetition == 0 {
		c.row++
	}
}

// turnPage reads up to the next page that has entries, and says whether there is one.
func (c *column) turnPage() bool {
	for c.left >= 0 && c.inPage == 0 && c.source.err == nil {
		c.source.fail(c.readPage())
	}
	if c.source.err != nil {
		c.inPage = 0
	}
	return c.inPage > 0
}

// skip drops an entry.
func (c *column) skip() {
	switch {
	case c.definition < c.maxDefinition:
	case c.indexed:
		c.indexes.next()
	default:
		c.values.next()
	}
	c.advance()
}

func (c *column) appendIndexed(dst []byte) ([]byte, flaw) {
	d, i := &c.dictionary, c.indexes.next()
	if int64(i) >= int64(len(d.flaws)) {
		c.fail("an index is outside its dictionary")
		return dst, sound
	}
	return append(dst, d.text[d.offsets[i]:d.offsets[i+1]]...), d.flaws[i]
}

// appendRaw takes a value as it is in the plain encoding, or nil if the page has run out.
func (c *column) appendRaw(dst, raw []byte) ([]byte, flaw) {
	if raw == nil {
		c.fail("a page lacks some of its values")
		return dst, sound
	} else if len(raw) > event.MaxBytes {
		return dst, tooLarge
	}
	return c.render(dst, raw)
}

func (c *column) readDictionary(page []byte, count int) error {
	if count < 0 || count > len(page)/max(c.width, 1) && (c.physical != format.Boolean || count > 2) {
		return c.damaged("a dictionary of %d bytes claims %d values", len(page), count)
	}
	d, s := &c.dictionary, c.source
	if err := resize(s, &d.offsets, count+1); err != nil {
		return err
	}
	if err := resize(s, &d.flaws, count); err != nil {
		return err
	}
	c.values.startPlain(page, c.physical, c.width)
	d.text, d.offsets[0] = d.text[:0], 0
	var value []byte
	for i := 0; i < count && s.err == nil; i++ {
		value, d.flaws[i] = c.appendRaw(value[:0], c.values.next())
		start := len(d.text)
		if start+len(value) > maxPageBytes {
			return c.pageTooLarge()
		} else if err := resize(s, &d.text, start+len(value)); err != nil {
			return err
		}
		d.offsets[i+1] = int32(start + copy(d.text[start:], value))
	}
	if s.unpacked += int64(max(len(d.text)-len(page), 0)); s.exceeds(s.unpacked) {
		return ErrTooLarge
	}
	return nil
}

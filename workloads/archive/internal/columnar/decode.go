package columnar

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

// A batch ends when it has batchBytes or batchRecords, so that it stays in a core's cache.
const (
	batchBytes   = 256 << 10
	batchRecords = 1024
)

// Batch is some decoded records. They are valid until it is filled again.
type Batch struct {
	Records []workload.Archived
	data    []byte
}

// keep copies bytes into the batch. An append may move the data, which leaves the earlier records their old copy.
func (b *Batch) keep(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	start := len(b.data)
	b.data = append(b.data, value...)
	return b.data[start:len(b.data):len(b.data)]
}

// Decoder reads the selected records of one file. It is not safe for concurrent use.
type Decoder struct {
	wanted  workload.Selection
	columns []cursor
	// left counts the rows that the cursors have not loaded, and those from next to loaded are not decoded.
	left, next, loaded int
	topic              string
}

// Open reads the footer of a file that Run.Encode made. The decoder must be closed.
func Open(content []byte, wanted workload.Selection) (*Decoder, error) {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, corrupt(err)
	}
	stated, _ := file.Lookup(formatKey)
	format, _ := strconv.Atoi(stated) // anything else is format 0
	if err := codec.CheckFormat("file of an archive", format, fileFormat); err != nil {
		return nil, err
	}
	fields := file.Schema().Fields()
	if len(file.RowGroups()) != 1 || len(fields) < fixedColumns {
		return nil, codec.ErrCorrupt
	}
	d := &Decoder{wanted: wanted, left: int(file.NumRows())}
	values := make([]parquet.Value, len(fields)*blockRows)
	for i, chunk := range file.RowGroups()[0].ColumnChunks() {
		name, isText := strings.CutPrefix(fields[i].Name(), textPrefix)
		if !isText {
			name = strings.TrimPrefix(name, jsonPrefix)
		}
		if i >= fixedColumns && wanted.Needs != nil && !wanted.Needs(name) {
			continue
		}
		c := cursor{pages: chunk.Pages(), values: values[i*blockRows:][:blockRows], opening: `,"` + name + `":`, quoted: isText}
		if isText {
			c.opening += `"`
		}
		d.columns = append(d.columns, c)
	}
	return d, nil
}

func corrupt(err error) error { return fmt.Errorf("%w: %w", codec.ErrCorrupt, err) }

// Fill replaces a batch's records with the next ones. It leaves none at the end of the file.
func (d *Decoder) Fill(b *Batch) error {
	b.Records, b.data = b.Records[:0], b.data[:0]
	for ; len(b.Records) < batchRecords && len(b.data) < batchBytes; d.next++ {
		if d.next == d.loaded {
			if d.left == 0 {
				return nil
			}
			if err := d.load(); err != nil {
				return corrupt(err)
			}
		}
		if time := unix.Nanos(d.columns[timeColumn].values[d.next].Int64()); d.wanted.Spans.Contains(time.Seconds()) && d.isOfTenant() {
			d.decode(b, time)
		}
	}
	return nil
}

func (d *Decoder) isOfTenant() bool {
	return d.wanted.Tenant == "" || d.wanted.Tenant == string(d.columns[tenantColumn].values[d.next].ByteArray())
}

func (d *Decoder) load() error {
	d.next, d.loaded = 0, min(d.left, blockRows)
	d.left -= d.loaded
	for i := range d.columns {
		if err := d.columns[i].load(d.loaded); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decode(b *Batch, time unix.Nanos) {
	at := func(column int) *parquet.Value { return &d.columns[column].values[d.next] }
	if topic := at(topicColumn).ByteArray(); d.topic != string(topic) {
		d.topic = string(topic)
	}
	b.Records = append(b.Records, workload.Archived{})
	record := &b.Records[len(b.Records)-1]
	record.Partition, record.Offset = at(partitionColumn).Int32(), stream.Offset(at(offsetColumn).Int64())
	record.Time, record.Arrival = time, unix.Millis(at(arrivalColumn).Int64())
	record.TopicID, record.Duplicate = d.topic, at(duplicateColumn).Boolean()
	record.Tenant, record.Token = b.keep(at(tenantColumn).ByteArray()), b.keep(at(tokenColumn).ByteArray())
	start := len(b.data)
	b.data = d.appendEvent(b.data)
	record.Value = b.data[start:len(b.data):len(b.data)]
}

func (d *Decoder) appendEvent(dst []byte) []byte {
	start := len(dst)
	for i := fixedColumns; i < len(d.columns); i++ {
		c := &d.columns[i]
		if value := &c.values[d.next]; !value.IsNull() {
			dst = append(append(dst, c.opening...), value.ByteArray()...)
			if c.quoted {
				dst = append(dst, '"')
			}
		}
	}
	rest := &d.columns[restColumn].values[d.next]
	switch {
	case len(dst) == start && rest.IsNull():
		return append(dst, "{}"...)
	case len(dst) == start:
		return append(dst, rest.ByteArray()...)
	case rest.IsNull():
		dst = append(dst, '}')
	default:
		dst = append(append(dst, ','), bytes.TrimPrefix(rest.ByteArray(), []byte("{"))...)
	}
	dst[start] = '{' // in place of the first member's comma
	return dst
}

// Close returns the decoder's memory to the library.
func (d *Decoder) Close() {
	for i := range d.columns {
		d.columns[i].release(0)
		_ = d.columns[i].pages.Close() // it reads from memory
	}
}

// cursor reads one column.
type cursor struct {
	pages parquet.Pages
	// held are the pages that values point into. The reader is that of the last, or nil at its end.
	held   []parquet.Page
	reader parquet.ValueReader
	values []parquet.Value

	// opening goes before a member's value, and a quote after it if it is quoted.
	opening string
	quoted  bool
}

// load replaces the first values with the next ones.
func (c *cursor) load(count int) error {
	c.release(1)
	for loaded := 0; loaded < count; {
		if c.reader == nil {
			page, err := c.pages.ReadPage()
			if err != nil {
				return err
			}
			c.held, c.reader = append(c.held, page), page.Values()
		}
		n, err := c.reader.ReadValues(c.values[loaded:count])
		switch loaded += n; {
		case errors.Is(err, io.EOF):
			c.reader = nil
		case err != nil || n == 0:
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
	return nil
}

// release gives up all the pages but the last few.
func (c *cursor) release(keep int) {
	for ; len(c.held) > keep; c.held = c.held[1:] {
		parquet.Release(c.held[0])
	}
}

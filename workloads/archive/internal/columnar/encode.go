package columnar

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/zeebo/xxh3"
)

const (
	pageBytes = 256 << 10
	// Values pass to and from the library valuesAtOnce at a time.
	valuesAtOnce = 256
	// sampledCells of a column decide its encoding.
	sampledCells = 1024
)

// column is an optional column of text, ready to be written.
type column struct {
	cells []cell
	data  []byte
}

func (c column) at(i int) []byte { return c.data[c.cells[i].start:c.cells[i].end] }

// Encode returns the run as a Parquet file.
func (r Run) Encode() ([]byte, error) {
	shredded := shred(r)
	fields, columns := slices.Clone(fixedFields[:]), []column{{shredded.rest, shredded.restData}}
	add := func(name string, cells []cell) {
		if c := (column{cells, r.buffer.data}); len(cells) > 0 {
			fields, columns = append(fields, fieldOf(name, parquet.Optional(parquet.Encoded(parquet.String(), c.encoding())))), append(columns, c)
		}
	}
	for _, m := range shredded.members {
		add(textPrefix+m.name, m.text)
		add(jsonPrefix+m.name, m.json)
	}

	var file bytes.Buffer
	writer := parquet.NewWriter(&file, r.options(fields)...)
	values := make([]parquet.Value, valuesAtOnce)
	for i, out := range writer.ColumnWriters() {
		fill := func(values []parquet.Value, first int) { r.fillFixed(values, first, i) }
		if i >= restColumn {
			fill = columns[i-restColumn].filler(i)
		}
		for first := 0; first < len(r.rows); first += valuesAtOnce {
			some := values[:min(valuesAtOnce, len(r.rows)-first)]
			fill(some, first)
			if _, err := out.WriteRowValues(some); err != nil {
				return nil, err
			}
		}
		if err := out.Close(); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func (r Run) options(fields []parquet.Field) []parquet.WriterOption {
	options := []parquet.WriterOption{
		schemaOf(fields), parquet.Compression(compression{}), parquet.KeyValueMetadata(formatKey, strconv.Itoa(fileFormat)),
		parquet.WriteBufferSize(0), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(pageBytes, 32*len(r.rows))), // the library reserves a whole page for each column
	}
	for _, field := range fields[tokenColumn:] { // their bounds would be as long as their longest values
		options = append(options, parquet.SkipPageBounds(field.Name()))
	}
	return options
}

// fillFixed gives a fixed column's values for the rows from first.
func (r Run) fillFixed(values []parquet.Value, first, column int) {
	topics := make([][]byte, 0, 1)
	if column == topicColumn {
		for _, topic := range r.buffer.topics {
			topics = append(topics, []byte(topic))
		}
	}
	for i := range values {
		switch row := &r.rows[first+i]; column {
		case timeColumn:
			values[i] = parquet.Int64Value(int64(row.time))
		case tenantColumn:
			values[i] = parquet.ByteArrayValue(r.buffer.data[row.tenant:row.token])
		case topicColumn:
			values[i] = parquet.ByteArrayValue(topics[row.topic])
		case partitionColumn:
			values[i] = parquet.Int32Value(row.partition)
		case offsetColumn:
			values[i] = parquet.Int64Value(int64(row.offset))
		case arrivalColumn:
			values[i] = parquet.Int64Value(int64(row.arrival))
		case tokenColumn:
			values[i] = parquet.ByteArrayValue(r.buffer.data[row.token:row.value])
		case duplicateColumn:
			values[i] = parquet.BooleanValue(row.duplicate)
		}
	}
}

// filler returns a function that gives the values of the rows from first. It must be called for the rows in order.
func (c column) filler(index int) func(values []parquet.Value, first int) {
	next := 0
	return func(values []parquet.Value, first int) {
		clear(values)
		for ; next < len(c.cells) && int(c.cells[next].row) < first+len(values); next++ {
			values[int(c.cells[next].row)-first] = parquet.ByteArrayValue(c.at(next)).Level(0, 1, index)
		}
	}
}

// encoding picks a dictionary where values repeat, and otherwise leaves out what each shares with the one before, if that is much.
func (c column) encoding() encoding.Encoding {
	count := min(len(c.cells), sampledCells)
	hashes, shared := make([]uint64, count), 0
	for i := range count {
		at := spread(i, count, len(c.cells))
		hashes[i] = xxh3.Hash(c.at(at))
		if at > 0 {
			shared += commonPrefix(c.at(at-1), c.at(at))
		}
	}
	slices.Sort(hashes)
	switch distinct := len(slices.Compact(hashes)); {
	case distinct <= count*9/10:
		return &parquet.RLEDictionary
	case shared >= 2*count:
		return &parquet.DeltaByteArray
	}
	return &parquet.DeltaLengthByteArray
}

func commonPrefix(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

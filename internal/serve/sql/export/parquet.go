// Package export writes rows of text as JSON, CSV or Parquet, in bounded memory.
package export

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/bits"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/datatype"
)

// A row group ends at groupRows, which is DuckDB's unit of work, or at groupBytes of text.
const groupRows, groupBytes = 122_880, 16 << 20

// Parquet writes a file. Its columns need names of their own.
type Parquet struct {
	writer  *parquet.GenericWriter[any]
	columns []datatype.Column
	// waiting has each column's values that the writer has not seen. Their bytes are in data.
	waiting     [][]parquet.Value
	data        []byte
	rows, bytes int
}

// orderedGroup keeps its fields in order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// NewParquet starts a file.
func NewParquet(out io.Writer, columns []datatype.Column) *Parquet {
	group := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		group.Group[c.Name] = parquet.Optional(nodeOf(c))
		group.fields = append(group.fields, parquet.Group{c.Name: group.Group[c.Name]}.Fields()[0])
	}
	writer := parquet.NewGenericWriter[any](out, parquet.NewSchema("row", group), parquet.Compression(&parquet.Snappy), parquet.DictionaryMaxBytes(1<<20), parquet.DataPageVersion(1))
	return &Parquet{writer: writer, columns: columns, waiting: make([][]parquet.Value, len(columns))}
}

func nodeOf(c datatype.Column) parquet.Node {
	if c.Array {
		return parquet.Encoded(parquet.JSON(), &parquet.Plain)
	}
	switch c.Type {
	case datatype.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case datatype.SmallInt, datatype.Integer, datatype.BigInt:
		return parquet.Int(64)
	case datatype.Real, datatype.Double:
		return parquet.Leaf(parquet.DoubleType)
	case datatype.Numeric:
		return parquet.Encoded(parquet.Decimal(c.Scale, datatype.Precision, parquet.FixedLenByteArrayType(16)), &parquet.RLEDictionary)
	case datatype.Date:
		return parquet.Date()
	case datatype.Timestamp, datatype.TimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, c.Type == datatype.TimestampTZ)
	case datatype.Bytes:
		return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain)
	case datatype.JSON:
		return parquet.Encoded(parquet.JSON(), &parquet.Plain)
	default:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	}
}

// SetTime gives a column of the next row its time.
func (p *Parquet) SetTime(column int, t unix.Micros) { p.set(column, parquet.Int64Value(int64(t))) }

func (p *Parquet) set(column int, value parquet.Value) {
	p.waiting[column] = append(p.waiting[column], value.Level(0, 1, column))
}

// Set gives a column of the next row a value, as PostgreSQL or JSON spells it. Nil is null.
func (p *Parquet) Set(column int, text []byte) error {
	if text == nil {
		p.waiting[column] = append(p.waiting[column], parquet.NullValue().Level(0, 0, column))
		return nil
	}
	value, err := p.valueOf(p.columns[column], text)
	if err != nil {
		return problem.Invalid.Errorf("Parquet cannot hold %.80q in the column %s; cast it to text", text, p.columns[column].Name)
	}
	p.bytes += len(text)
	p.set(column, value)
	return nil
}

func (p *Parquet) valueOf(c datatype.Column, text []byte) (_ parquet.Value, err error) {
	start := len(p.data)
	if c.Array {
		c.Type = datatype.JSON
	}
	switch c.Type {
	case datatype.Boolean:
		return parquet.BooleanValue(text[0]|' ' == 't'), nil
	case datatype.SmallInt, datatype.Integer, datatype.BigInt:
		n, err := strconv.ParseInt(string(text), 10, 64)
		return parquet.Int64Value(n), err
	case datatype.Real, datatype.Double:
		f, err := strconv.ParseFloat(string(text), 64)
		return parquet.DoubleValue(f), err
	case datatype.Numeric:
		p.data = appendDecimal(p.data, text, c.Scale)
		return parquet.FixedLenByteArrayValue(p.data[start:]), nil
	case datatype.Date:
		t, err := time.Parse(time.DateOnly, string(text))
		return parquet.Int32Value(int32(unix.SecondsOf(t) / unix.Day)), err
	case datatype.Timestamp, datatype.TimestampTZ:
		t, err := parseTimestamp(text)
		return parquet.Int64Value(t.UnixMicro()), err
	case datatype.Bytes:
		p.data, err = hex.AppendDecode(p.data, text[len(`\x`):])
	default:
		p.data = append(p.data, text...)
	}
	return parquet.ByteArrayValue(p.data[start:]), err
}

// appendDecimal appends a number that has up to scale places, as 128 bits of units.
func appendDecimal(dst, text []byte, scale int) []byte {
	var high, low uint64
	push := func(digit byte) {
		overflow, product := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(product, uint64(digit), 0)
		high = 10*high + overflow + carry
	}
	for i, c := range text {
		if c == '.' {
			scale -= len(text) - i - 1
		} else if c != '-' {
			push(c - '0')
		}
	}
	for range scale {
		push(0)
	}
	if text[0] == '-' {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, high), low)
}

// EndRow comes once every column has been set.
func (p *Parquet) EndRow() error {
	const blockRows = 256
	if p.rows++; p.rows%blockRows != 0 && p.bytes < groupBytes {
		return nil
	}
	if err := p.pass(); err != nil || p.rows < groupRows && p.bytes < groupBytes {
		return err
	}
	p.rows, p.bytes = 0, 0
	return p.writer.Flush()
}

func (p *Parquet) pass() error {
	for i, column := range p.writer.ColumnWriters() {
		if _, err := column.WriteRowValues(p.waiting[i]); err != nil {
			return err
		}
		p.waiting[i] = p.waiting[i][:0]
	}
	p.data = p.data[:0]
	return nil
}

// Write adds a whole row.
func (p *Parquet) Write(row [][]byte) error {
	for i, text := range row {
		if err := p.Set(i, text); err != nil {
			return err
		}
	}
	return p.EndRow()
}

// Close ends the file.
func (p *Parquet) Close() error {
	if err := p.pass(); err != nil {
		return err
	}
	return p.writer.Close()
}

package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

// layout is how a page's values lie, once they are decoded as far as they must be at once.
type layout uint8

const (
	fixed layout = iota
	sized
	packedBooleans
	booleanRuns
	deltas32
	deltas64
	// suffixes follow one another. Each has its length, and may have that of a prefix of the value before it.
	suffixes
)

// values reads those of a page that has no dictionary.
type values struct {
	layout layout
	width  int
	data   []byte
	// at counts the values that have been read, in the layouts that do not consume data.
	at   int
	runs hybrid

	// These are reused from page to page.
	int32s, prefixes []int32
	int64s           []int64
	joined           []byte
	word             [8]byte
}

func (v *values) release(s *source, next chunk) {
	release(s, &v.int32s, 4*next.Values)
	release(s, &v.prefixes, 4*next.Values)
	release(s, &v.int64s, 8*next.Values)
	release(s, &v.joined, next.Bytes)
}

// next returns a value as the plain encoding has it, but for a boolean, which is a byte. It is nil if there is none.
func (v *values) next() (raw []byte) {
	switch v.layout {
	case fixed:
		if len(v.data) >= v.width {
			raw, v.data = v.data[:v.width], v.data[v.width:]
		}
		return raw
	case sized:
		raw, v.data = cutSized(v.data)
		return raw
	case booleanRuns:
		if truth := v.runs.next(); truth <= 1 {
			return append(v.word[:0], byte(truth))
		}
		return nil
	}
	i := v.at
	switch v.at++; {
	case v.layout == packedBooleans && i/8 < len(v.data):
		return append(v.word[:0], v.data[i/8]>>(i%8)&1)
	case v.layout == deltas32 && i < len(v.int32s):
		return binary.LittleEndian.AppendUint32(v.word[:0], uint32(v.int32s[i]))
	case v.layout == deltas64 && i < len(v.int64s):
		return binary.LittleEndian.AppendUint64(v.word[:0], uint64(v.int64s[i]))
	case v.layout == suffixes && i < len(v.int32s):
		return v.nextSuffix(i)
	}
	return nil
}

func (v *values) nextSuffix(i int) (raw []byte) {
	length := int(v.int32s[i])
	if length < 0 || length > len(v.data) {
		return nil
	}
	if raw, v.data = v.data[:length], v.data[length:]; i < len(v.prefixes) {
		prefix := int(v.prefixes[i])
		if prefix < 0 || prefix > len(v.joined) {
			return nil
		}
		v.joined = append(v.joined[:prefix], raw...)
		raw = v.joined
	}
	if v.width > 0 && len(raw) != v.width {
		return nil
	}
	return raw
}

func (v *values) startPlain(data []byte, physical format.Type, width int) {
	v.layout, v.data, v.width, v.at = fixed, data, width, 0
	switch physical {
	case format.Boolean:
		v.layout = packedBooleans
	case format.ByteArray:
		v.layout = sized
	}
}

// startValues takes a page's data, which holds no more values than it has entries.
func (c *column) startValues(data []byte, entries int, encoding format.Encoding) (err error) {
	v := &c.values
	v.startPlain(data, c.physical, c.width)
	isBytes := c.physical == format.ByteArray || c.physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain || len(data) == 0:
	case encoding == format.RLE && c.physical == format.Boolean:
		runs, _ := cutSized(data)
		v.layout, v.runs = booleanRuns, hybrid{data: runs, width: 1}
	case encoding == format.ByteStreamSplit && v.layout == fixed:
		if err = resize(c.source, &v.joined, len(data)); err != nil {
			return err
		}
		if v.data, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(v.joined, data, c.width); err != nil {
			return c.damaged("%v", err)
		}
	case encoding == format.DeltaBinaryPacked && c.physical == format.Int32:
		v.layout = deltas32
		_, err = readDeltas(c, &v.int32s, data, entries, packed.DecodeInt32)
	case encoding == format.DeltaBinaryPacked && c.physical == format.Int64:
		v.layout = deltas64
		_, err = readDeltas(c, &v.int64s, data, entries, packed.DecodeInt64)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		return c.startSuffixes(data, entries, encoding == format.DeltaByteArray)
	default:
		return c.unknownEncoding(encoding)
	}
	return err
}

func (c *column) startSuffixes(data []byte, entries int, prefixed bool) (err error) {
	v := &c.values
	if v.layout, v.prefixes = suffixes, v.prefixes[:0]; prefixed {
		if err = resize(c.source, &v.joined, len(data)); err != nil { // no value is longer than all the suffixes
			return err
		}
		v.joined = v.joined[:0]
		if data, err = readDeltas(c, &v.prefixes, data, entries, packed.DecodeInt32); err != nil {
			return err
		}
	}
	if v.data, err = readDeltas(c, &v.int32s, data, entries, packed.DecodeInt32); err == nil && prefixed && len(v.prefixes) != len(v.int32s) {
		return c.damaged("a page has %d prefixes and %d suffixes", len(v.prefixes), len(v.int32s))
	}
	return err
}

var (
	packed    = new(delta.BinaryPackedEncoding)
	errDeltas = errors.New("a page's deltas do not fit in it")
)

// readDeltas decodes the numbers at the start of data, and returns what follows them.
func readDeltas[T int32 | int64](c *column, dst *[]T, data []byte, most int, decode func([]T, []byte) ([]T, error)) (rest []byte, _ error) {
	count, rest, err := measureDeltas(data, most, bytesOf[T]()*8)
	if err != nil {
		return nil, c.damaged("%v", err)
	}
	if count > maxPageBytes/bytesOf[T]() {
		return nil, c.pageTooLarge()
	} else if err := resize(c.source, dst, count); err != nil {
		return nil, err
	}
	if *dst, err = decode(*dst, data); err != nil {
		return nil, c.damaged("%v", err)
	}
	return rest, nil
}

// measureDeltas checks what the library takes on trust: the count of numbers, and the bits of each.
func measureDeltas(data []byte, most, maxBits int) (count int, rest []byte, _ error) {
	const maxBlock = 1 << 16
	var header [4]uint64
	for i := range header {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			return 0, nil, errDeltas
		}
		header[i], data = value, data[n:]
	}
	block, parts := header[0], header[1]
	if block > maxBlock || parts == 0 || parts > block || header[2] > uint64(most) {
		return 0, nil, errDeltas
	}
	count, inPart := int(header[2]), int(block/parts)
	for left := count - 1; left > 0; {
		_, n := binary.Uvarint(data)
		if n <= 0 || n+int(parts) > len(data) {
			return 0, nil, errDeltas
		}
		widths := data[n : n+int(parts)]
		data = data[n+len(widths):]
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-inPart {
			width := int(widths[i])
			if width > maxBits || (min(left, inPart)*width+7)/8 > len(data) {
				return 0, nil, errDeltas
			}
			data = data[min(inPart*width/8, len(data)):]
		}
	}
	return count, data, nil
}

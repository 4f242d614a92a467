package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// A page's header has its least and its greatest value, which some writers do not shorten.
	usualHeaderBytes, maxHeaderBytes = 256, 16 << 20
	// usualPageBytes is the size up to which a header is believed, whatever the footer says of its column.
	usualPageBytes = 2 << 20
)

const plainDictionary = format.PlainDictionary //nolint:staticcheck // it is deprecated for writers, and many still use it

func (c *column) pageTooLarge() error {
	return fmt.Errorf("column %q has a page of more than %d MiB, which is the limit; write the file with smaller pages or row groups", c.path(), maxPageBytes>>20)
}

func (c *column) readPage() error {
	header, stored, err := c.fetchPage()
	if err != nil {
		return err
	}
	size := int(header.UncompressedPageSize)
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		h := header.DictionaryPageHeader.V
		if h.Encoding != format.Plain && h.Encoding != plainDictionary {
			return c.unknownEncoding(h.Encoding)
		} else if err := c.unpack(&c.source.dictionary, nil, stored, size, c.chunk.Codec); err != nil {
			return err
		}
		return c.readDictionary(c.source.dictionary, int(h.NumValues))
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		return c.startPageV1(header.DataPageHeader.V, stored, size)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		return c.startPageV2(header.DataPageHeaderV2.V, stored, size)
	case header.Type == format.IndexPage:
		return nil
	}
	return c.damaged("a page is of an unknown type")
}

// fetchPage returns the next page as it is stored, until another is fetched.
func (c *column) fetchPage() (header format.PageHeader, stored []byte, _ error) {
	s := c.source
	headerBytes, err := c.fetchHeader(&header)
	if err != nil {
		return header, nil, err
	}
	start, length, size := c.offset+headerBytes, int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
	c.offset, s.fetched, s.unpacked = start+length, s.fetched+headerBytes+length, s.unpacked+size
	switch {
	case length < 0 || c.offset > s.dataEnd || s.fetched > s.dataEnd:
		return header, nil, c.damaged("a page does not fit in the file")
	case size < 0 || size > max(c.chunk.Bytes, usualPageBytes):
		return header, nil, c.damaged("a page claims %d bytes, and its column %d", size, c.chunk.Bytes)
	case s.exceeds(s.unpacked):
		return header, nil, ErrTooLarge
	case max(size, length) > maxPageBytes:
		return header, nil, c.pageTooLarge()
	}
	if err := s.read(&s.stored, start, int(length)); err != nil {
		return header, nil, err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(s.stored) {
		return header, nil, c.damaged("a page fails its checksum")
	}
	return header, s.stored, nil
}

func (c *column) fetchHeader(header *format.PageHeader) (length int64, _ error) {
	s := c.source
	if c.offset < int64(len(Magic)) || c.offset >= s.dataEnd {
		return 0, c.damaged("a page does not fit in the file")
	}
	most := min(s.dataEnd-c.offset, maxHeaderBytes)
	for guess := int64(usualHeaderBytes); ; guess *= 8 {
		if err := s.read(&s.stored, c.offset, int(min(guess, most))); err != nil {
			return 0, err
		}
		w := thriftWalk{Reader: compact.NewReaderFromBytes(s.stored)}
		err := w.value(thrift.STRUCT, 0)
		if errors.Is(err, io.ErrUnexpectedEOF) && guess < most {
			continue
		} else if err == nil {
			err = thrift.NewDecoder(compact.NewReaderFromBytes(s.stored)).Decode(header)
		}
		if err != nil {
			return 0, c.damaged("a page's header: %v", err)
		}
		return int64(w.BytesRead()), nil
	}
}

// unpack fills a buffer with size bytes: a prefix, and what follows from decompressing the rest.
func (c *column) unpack(buffer *[]byte, prefix, rest []byte, size int, codec format.CompressionCodec) error {
	*buffer = (*buffer)[:0]
	if err := resize(c.source, buffer, size); err != nil {
		return err
	}
	if err := decompress((*buffer)[copy(*buffer, prefix):size:size], rest, codec); err != nil {
		return c.damaged("a page cannot be decompressed: %v", err)
	}
	return nil
}

func (c *column) startPageV1(h format.DataPageHeader, stored []byte, size int) error {
	if err := c.unpack(&c.page, nil, stored, size, c.chunk.Codec); err != nil {
		return err
	}
	var repetitions, definitions []byte
	rest := c.page
	if c.maxRepetition > 0 {
		if repetitions, rest = cutSized(rest); h.RepetitionLevelEncoding != format.RLE {
			return c.unknownEncoding(h.RepetitionLevelEncoding)
		}
	}
	if c.maxDefinition > 0 {
		if definitions, rest = cutSized(rest); h.DefinitionLevelEncoding != format.RLE {
			return c.unknownEncoding(h.DefinitionLevelEncoding)
		}
	}
	return c.startPage(h.NumValues, repetitions, definitions, rest, h.Encoding)
}

func (c *column) startPageV2(h format.DataPageHeaderV2, stored []byte, size int) error {
	middle, end := int(h.RepetitionLevelsByteLength), int(h.RepetitionLevelsByteLength)+int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(stored), size) {
		return c.damaged("a page's levels do not fit in it")
	}
	codec := c.chunk.Codec
	if h.IsCompressed.Valid && !h.IsCompressed.V {
		codec = format.Uncompressed
	}
	if err := c.unpack(&c.page, stored[:end], stored[end:], size, codec); err != nil {
		return err
	}
	return c.startPage(h.NumValues, c.page[:middle], c.page[middle:end], c.page[end:], h.Encoding)
}

func (c *column) startPage(entries int32, repetitions, definitions, data []byte, encoding format.Encoding) error {
	if entries < 0 || int64(entries) > c.left+1 {
		return c.damaged("a page has more values than its column")
	}
	c.inPage = int64(entries)
	c.repetitions = hybrid{data: repetitions, width: uint(bits.Len32(c.maxRepetition))}
	c.definitions = hybrid{data: definitions, width: uint(bits.Len32(c.maxDefinition))}
	if c.indexed = encoding == plainDictionary || encoding == format.RLEDictionary; !c.indexed {
		return c.startValues(data, int(entries), encoding)
	}
	if c.indexes = (hybrid{}); len(data) > 0 && data[0] <= 32 {
		c.indexes = hybrid{data: data[1:], width: uint(data[0])}
	}
	return nil
}

func (c *column) unknownEncoding(encoding format.Encoding) error {
	return fmt.Errorf("column %q has encoding %d, %s, which cannot be read for it; write the file with default settings", c.path(), encoding, encoding)
}

// cutSized cuts off bytes that follow their length. Both results are nil if they are not all there.
func cutSized(data []byte) (part, rest []byte) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a file, and EncryptedMagic one whose footer is encrypted.
const Magic, EncryptedMagic = "PAR1", "PARE"

var (
	errCutShort  = errors.New("the Parquet file has no footer, so it is cut short or still being written; copy or export it again")
	errEncrypted = errors.New("the Parquet file is encrypted; export it without encryption")
)

// footer is the part of format.FileMetaData that is needed. The statistics would take ten times the memory.
type footer struct {
	Schema     []format.SchemaElement     `thrift:"2,required"`
	RowGroups  []rowGroup                 `thrift:"4,required"`
	Encryption format.EncryptionAlgorithm `thrift:"8,optional"`
}

type rowGroup struct {
	Columns []struct {
		OtherFile string `thrift:"1,optional"`
		Chunk     chunk  `thrift:"3,required"`
	} `thrift:"1,required"`
	Rows int64 `thrift:"3,required"`
}

// chunk is one column of one row group.
type chunk struct {
	Type             format.Type             `thrift:"1,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	Bytes            int64                   `thrift:"6,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

func (s *source) readFooter() (f footer, _ error) {
	const tailBytes = 8
	size := s.file.Size()
	if size < int64(len(Magic))+tailBytes {
		return f, errCutShort
	}
	if err := s.read(&s.stored, size-tailBytes, tailBytes); err != nil {
		return f, err
	}
	length := int64(binary.LittleEndian.Uint32(s.stored))
	s.dataEnd = size - tailBytes - length
	switch magic := string(s.stored[4:]); {
	case magic == EncryptedMagic:
		return f, errEncrypted
	case magic != Magic:
		return f, errCutShort
	case s.dataEnd < int64(len(Magic)):
		return f, damaged("its footer claims %d bytes, and the file has %d", length, size)
	case length > maxFooterBytes:
		return f, fmt.Errorf("the Parquet footer has %d bytes, and the limit is %d MiB; write the file with fewer row groups", length, maxFooterBytes>>20)
	}
	var encoded []byte // the footer's names point into it
	if err := s.read(&encoded, s.dataEnd, int(length)); err != nil {
		return f, err
	}
	w := thriftWalk{Reader: compact.NewReaderFromBytes(encoded)}
	if err := w.value(thrift.STRUCT, 0); err != nil {
		return f, damaged("its footer: %v", err)
	}
	if err := s.hold(w.structs * structBytes); err != nil {
		return f, err
	}
	if err := thrift.NewDecoder(compact.NewReaderFromBytes(encoded)).Decode(&f); f.Encryption.Value != nil {
		return f, errEncrypted
	} else if err != nil {
		return f, damaged("its footer: %v", err)
	}
	return f, nil
}

// checkGroups finds what the footer shows to be wrong, before any row is read.
func (s *source) checkGroups(groups []rowGroup, columns []*column) (rows int, _ error) {
	var values int64
	for i, group := range groups {
		if group.Rows < 0 || group.Rows > math.MaxInt-1-int64(rows) || group.Rows > 0 && (len(group.Columns) != len(columns) || len(columns) == 0) {
			return 0, damaged("row group %d claims %d rows and %d columns", i+1, group.Rows, len(group.Columns))
		}
		if group.Rows == 0 {
			continue
		}
		rows += int(group.Rows)
		for j, c := range columns {
			stored := group.Columns[j].Chunk
			switch {
			case group.Columns[j].OtherFile != "":
				return 0, errors.New("this Parquet file only describes others; send those, or their folder")
			case !slices.Contains(codecs, stored.Codec):
				return 0, fmt.Errorf("column %q is compressed with %s, which cannot be read; write the file with snappy or zstd", c.path(), stored.Codec)
			case stored.Type != c.physical || stored.Values < group.Rows || c.maxRepetition == 0 && stored.Values != group.Rows:
				return 0, damaged("column %q does not match row group %d", c.path(), i+1)
			case s.exceeds(stored.Values) || s.exceeds(values+stored.Values):
				return 0, ErrTooLarge
			}
			values += stored.Values
		}
	}
	return rows, nil
}

package columnar

import (
	"bytes"
	"strconv"

	"github.com/parquet-go/parquet-go"
)

const pageBytes = 128 << 10

// Encode returns the run as a Parquet file.
func (r Run) Encode() ([]byte, error) {
	var file bytes.Buffer
	s := newShredder(r)
	writer := parquet.NewWriter(&file, r.options(s.fields)...)
	for first := 0; first < len(r.rows); first += blockRows {
		count := s.shred(first)
		for i, column := range writer.ColumnWriters() {
			if _, err := column.WriteRowValues(s.block[i][:count]); err != nil {
				return nil, err
			}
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

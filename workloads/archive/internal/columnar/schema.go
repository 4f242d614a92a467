package columnar

import (
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A file's metadata has its format under formatKey.
const (
	formatKey  = "widerow.format"
	fileFormat = 1
)

// The fixed columns, in a file's order. The members' columns follow them.
const (
	timeColumn = iota
	tenantColumn
	topicColumn
	partitionColumn
	offsetColumn
	arrivalColumn
	tokenColumn
	duplicateColumn
	restColumn
	fixedColumns
)

// The name of a member's column is one of these, and then the member's.
const (
	textPrefix = "text:"
	jsonPrefix = "json:"
)

var fixedFields = [fixedColumns]parquet.Field{
	timeColumn:      fieldOf("time", parquet.Encoded(parquet.Timestamp(parquet.Nanosecond), &parquet.DeltaBinaryPacked)),
	tenantColumn:    fieldOf("tenant", parquet.Encoded(parquet.String(), &parquet.RLEDictionary)),
	topicColumn:     fieldOf("topic_id", parquet.Encoded(parquet.String(), &parquet.RLEDictionary)),
	partitionColumn: fieldOf("partition", parquet.Encoded(parquet.Int(32), &parquet.DeltaBinaryPacked)),
	offsetColumn:    fieldOf("offset", parquet.Encoded(parquet.Int(64), &parquet.DeltaBinaryPacked)),
	arrivalColumn:   fieldOf("arrival", parquet.Encoded(parquet.Timestamp(parquet.Millisecond), &parquet.DeltaBinaryPacked)),
	tokenColumn:     fieldOf("token", parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.DeltaByteArray)),
	duplicateColumn: fieldOf("duplicate", parquet.Leaf(parquet.BooleanType)),
	restColumn:      fieldOf("rest", parquet.Optional(parquet.Encoded(parquet.String(), &parquet.DeltaLengthByteArray))),
}

func fieldOf(name string, node parquet.Node) parquet.Field {
	return parquet.Group{name: node}.Fields()[0]
}

// orderedGroup keeps its fields in order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func schemaOf(fields []parquet.Field) *parquet.Schema {
	group := orderedGroup{parquet.Group{}, fields}
	for _, field := range fields {
		group.Group[field.Name()] = field
	}
	return parquet.NewSchema("event", group)
}

// compression is zstd at its fastest. Unlike the library's, it also shrinks pages that repeat nothing, such as ids in hexadecimal.
type compression struct{}

// Each compressor holds some megabytes, so there are only so many, however many cores there are.
const maxCompressors = 4

var compressor = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), // fails only for a bad option
		zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(maxCompressors))
	return e
})

func (compression) String() string                            { return parquet.Zstd.String() }
func (compression) CompressionCodec() format.CompressionCodec { return format.Zstd }
func (compression) Decode(dst, src []byte) ([]byte, error)    { return parquet.Zstd.Decode(dst, src) }

func (compression) Encode(dst, src []byte) ([]byte, error) {
	return compressor().EncodeAll(src, dst[:0]), nil
}

package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const (
	// maxThriftDepth is twice that of the format's own structures.
	maxThriftDepth = 16
	// structBytes is charged for each column, row group and element of the schema, which lie no deeper than chargedDepth.
	structBytes, chargedDepth = 128, 4
)

var compact = new(thrift.CompactProtocol)

// thriftWalk checks metadata before the library decodes it. The library allocates a list by its claimed length,
// and follows any nesting until the stack overflows.
type thriftWalk struct {
	thrift.Reader
	structs int64
}

func (w *thriftWalk) value(kind thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errors.New("it is nested too deeply")
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = w.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = w.ReadInt64()
	case thrift.DOUBLE:
		_, err = w.ReadFloat64()
	case thrift.BINARY:
		_, err = w.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		list, err = w.ReadList()
		for i := int32(0); i < list.Size && err == nil; i++ {
			err = w.value(list.Type, depth+1)
		}
	case thrift.STRUCT:
		err = w.fields(depth)
	default:
		err = fmt.Errorf("it has a value of type %d", kind)
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (w *thriftWalk) fields(depth int) error {
	if depth <= chargedDepth {
		w.structs++
	}
	for {
		field, err := w.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE { // the type is the value
			continue
		}
		if err := w.value(field.Type, depth+1); err != nil {
			return err
		}
	}
}

package transcode

import (
	"fmt"
	"time"

	"github.com/hamba/avro/v2"
)

// epochTypes count units since 1970, or since midnight. Debezium names its own in the property connect.name.
var epochTypes = map[string]struct {
	unit   time.Duration
	layout string
}{
	"date":                   {day, time.DateOnly},
	"time-millis":            {time.Millisecond, clockLayout},
	"time-micros":            {time.Microsecond, clockLayout},
	"timestamp-millis":       {time.Millisecond, instantLayout},
	"timestamp-micros":       {time.Microsecond, instantLayout},
	"timestamp-nanos":        {time.Nanosecond, instantLayout},
	"local-timestamp-millis": {time.Millisecond, localLayout},
	"local-timestamp-micros": {time.Microsecond, localLayout},
	"local-timestamp-nanos":  {time.Nanosecond, localLayout},

	"io.debezium.time.Date":           {day, time.DateOnly},
	"io.debezium.time.Time":           {time.Millisecond, clockLayout},
	"io.debezium.time.MicroTime":      {time.Microsecond, clockLayout},
	"io.debezium.time.NanoTime":       {time.Nanosecond, clockLayout},
	"io.debezium.time.Timestamp":      {time.Millisecond, localLayout},
	"io.debezium.time.MicroTimestamp": {time.Microsecond, localLayout},
	"io.debezium.time.NanoTimestamp":  {time.Nanosecond, localLayout},
}

// logicalType returns nil for a schema that has none, or one that does not fit its type, as the specification asks.
func logicalType(schema avro.Schema) avroType {
	name, scale := logicalName(schema)
	fixed, _ := schema.(*avro.FixedSchema)
	epoch, isEpoch := epochTypes[name]
	switch underlying := schema.Type(); {
	case isEpoch && (underlying == avro.Int || underlying == avro.Long):
		return func(r *avroReader) { r.epoch(r.long(), epoch.unit, epoch.layout) }
	case name == "decimal" && underlying == avro.Bytes:
		return func(r *avroReader) { r.decimal(r.sized(), scale) }
	case name == "decimal" && fixed != nil:
		return func(r *avroReader) { r.decimal(r.take(int64(fixed.Size())), scale) }
	case name == "big-decimal" && underlying == avro.Bytes:
		return (*avroReader).bigDecimal
	case name == "uuid" && fixed != nil && fixed.Size() == 16:
		return (*avroReader).uuid
	case name == "duration" && fixed != nil && fixed.Size() == 12:
		return func(r *avroReader) {
			r.json = fmt.Appendf(r.json, `{"months":%d,"days":%d,"milliseconds":%d}`, r.uint32(), r.uint32(), r.uint32())
		}
	case isVariableScaleDecimal(schema):
		return func(r *avroReader) {
			scale := r.long()
			r.decimal(r.sized(), scale)
		}
	}
	return nil
}

// logicalName looks among the properties for what the library does not know, or finds fault with, such as a decimal with no precision.
func logicalName(schema avro.Schema) (name string, scale int64) {
	if s, ok := schema.(avro.LogicalTypeSchema); ok && s.Logical() != nil {
		if decimal, ok := s.Logical().(*avro.DecimalLogicalSchema); ok {
			scale = int64(decimal.Scale())
		}
		return string(s.Logical().Type()), scale
	}
	s, ok := schema.(avro.PropertySchema)
	if !ok {
		return "", 0
	}
	if name, ok = s.Prop("logicalType").(string); !ok {
		name, _ = s.Prop("connect.name").(string)
	}
	declared, _ := s.Prop("scale").(float64)
	return name, int64(declared)
}

func isVariableScaleDecimal(schema avro.Schema) bool {
	s, ok := schema.(*avro.RecordSchema)
	return ok && s.FullName() == "io.debezium.data.VariableScaleDecimal" && len(s.Fields()) == 2 &&
		s.Fields()[0].Type().Type() == avro.Int && s.Fields()[1].Type().Type() == avro.Bytes
}

// bigDecimal reads bytes that hold an unscaled value and a scale.
func (r *avroReader) bigDecimal() {
	inner := r.sized()
	after := r.rest
	r.rest = inner
	r.decimal(r.sized(), r.long())
	r.rest = after
}

func (r *avroReader) uuid() {
	if b := r.take(16); b != nil {
		r.json = fmt.Appendf(r.json, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
}

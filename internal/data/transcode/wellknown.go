package transcode

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// wellKnown writes a message that stands for one value, and reports whether it was one.
func (o *output) wellKnown(m protoreflect.Message) bool {
	described := m.Descriptor()
	if described.FullName() == "confluent.type.Decimal" {
		o.decimal(numbered[[]byte](m, 1), int64(numbered[int32](m, 3)))
		return true
	}
	if !isGoogles(described.ParentFile().Path()) { // these are always the built-in files, so their fields are known
		return false
	}
	switch described.FullName() {
	case "google.protobuf.Timestamp":
		o.time(time.Unix(numbered[int64](m, 1), int64(numbered[int32](m, 2))), instantLayout)
	case "google.protobuf.Duration":
		o.billionths(numbered[int64](m, 1), int64(numbered[int32](m, 2)))
	case "google.protobuf.DoubleValue", "google.protobuf.FloatValue", "google.protobuf.Int64Value", "google.protobuf.UInt64Value",
		"google.protobuf.Int32Value", "google.protobuf.UInt32Value", "google.protobuf.BoolValue", "google.protobuf.StringValue",
		"google.protobuf.BytesValue", "google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value":
		o.onlyField(m)
	case "google.type.Date":
		year, month, day := numbered[int32](m, 1), numbered[int32](m, 2), numbered[int32](m, 3)
		date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
		if year == 0 || date.Day() != int(day) || date.Month() != time.Month(month) { // such as a birthday with no year
			return false
		}
		o.time(date, time.DateOnly)
	case "google.type.TimeOfDay":
		seconds := (int64(numbered[int32](m, 1))*60+int64(numbered[int32](m, 2)))*60 + int64(numbered[int32](m, 3))
		o.epoch(seconds*int64(time.Second)+int64(numbered[int32](m, 4)), time.Nanosecond, clockLayout)
	case "google.type.Decimal":
		if written := jsontext.Value(numbered[string](m, 1)); written.Kind() == '0' && written.IsValid() {
			o.json = append(o.json, written...)
		} else { // such as +2.5, which is read wherever text may be a number
			o.text(written)
		}
	case "google.type.Money":
		o.open('{')
		o.members(m)
		o.member("amount")
		o.billionths(numbered[int64](m, 2), int64(numbered[int32](m, 3)))
		o.close('}')
	default:
		return false
	}
	return true
}

// onlyField writes the one field of a message, or whichever of its oneof is set.
func (o *output) onlyField(m protoreflect.Message) {
	field := m.Descriptor().Fields().Get(0)
	if oneof := field.ContainingOneof(); oneof != nil {
		field = m.WhichOneof(oneof)
	}
	if field == nil {
		o.raw("null")
		return
	}
	o.field(field, m.Get(field))
}

// numbered returns the field of a number, or zero if the message has none of that type.
func numbered[T int32 | int64 | string | []byte](m protoreflect.Message, number protoreflect.FieldNumber) (value T) {
	if field := m.Descriptor().Fields().ByNumber(number); field != nil {
		value, _ = m.Get(field).Interface().(T)
	}
	return value
}

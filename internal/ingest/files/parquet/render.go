package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/widerow/widerow/internal/data/event"
)

// renderer appends a value of its type's width as JSON. It appends nothing for one that counts as null, or has a flaw.
type renderer func(dst, raw []byte) ([]byte, flaw)

// flaw is why a value has no JSON. All but infinite reject its row.
type flaw uint8

const (
	sound flaw = iota
	infinite
	notUTF8
	notJSON
	notTimeOfDay
	tooManyDigits
	tooLarge
)

// String completes "column x holds ...".
func (f flaw) String() string {
	switch f {
	case notUTF8:
		return "text that is not valid UTF-8; correct it, or export the column as binary"
	case notJSON:
		return "JSON that is not valid; correct it, or export the column as text"
	case notTimeOfDay:
		return "a time of day outside 00:00 to 24:00; correct it"
	case tooManyDigits:
		return fmt.Sprintf("a decimal of more than %d bytes, which is the limit; round it", maxDecimalBytes)
	}
	return fmt.Sprintf("more than %d bytes, which is the limit of an event; leave the column out", event.MaxBytes)
}

// logicalTypeOf also knows the annotations of older writers.
func logicalTypeOf(e format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis, IsAdjustedToUTC: true}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros, IsAdjustedToUTC: true}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	}
	return nil
}

// rendererOf returns nil for a logical type that does not suit the physical one.
func rendererOf(e format.SchemaElement) renderer {
	physical, width := e.Type.V, widthOf(e)
	isInteger := physical == format.Int32 || physical == format.Int64
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	provided := func(suits bool, r renderer) renderer {
		if suits {
			return r
		}
		return nil
	}
	switch logical := logicalTypeOf(e).(type) {
	case *format.StringType, *format.EnumType:
		return provided(isBytes, appendText)
	case *format.JsonType:
		return provided(isBytes, appendJSON)
	case *format.UUIDType:
		return provided(isBytes && width == len(uuid.UUID{}), appendUUID)
	case *format.Float16Type:
		return provided(isBytes && width == 2, appendFloat16)
	case *format.DecimalType:
		return provided((isInteger || isBytes) && logical.Scale >= 0 && logical.Scale <= maxScale, decimals(int(logical.Scale), isInteger))
	case *format.DateType:
		return provided(physical == format.Int32, new(calendar).appendDate)
	case *format.TimeType:
		return provided(isInteger && logical.Unit.Value != nil, timesOfDay(unitOf(logical.Unit)))
	case *format.TimestampType:
		return provided(physical == format.Int64 && logical.Unit.Value != nil, timestamps(unitOf(logical.Unit), logical.IsAdjustedToUTC))
	case *format.IntType:
		if !logical.IsSigned {
			return provided(isInteger, appendUnsigned)
		}
	}
	switch {
	case isInteger:
		return appendSigned
	case physical == format.Boolean:
		return appendBoolean
	case physical == format.Int96:
		return new(calendar).appendInt96
	case physical == format.Float || physical == format.Double:
		return appendFloat
	case isConverted(e, deprecated.Interval):
		return provided(width == 12, appendInterval)
	}
	return appendBinary
}

func unitOf(unit format.TimeUnit) time.Duration {
	if unit.Value == nil {
		return time.Second
	}
	return unit.Value.Duration()
}

func appendBoolean(dst, raw []byte) ([]byte, flaw) {
	return strconv.AppendBool(dst, raw[0] != 0), sound
}

func appendText(dst, raw []byte) ([]byte, flaw) {
	if isPlain(raw) { // fast path
		return append(append(append(dst, '"'), raw...), '"'), sound
	}
	quoted, err := jsontext.AppendQuote(dst, raw)
	if err != nil {
		return dst, notUTF8
	}
	return quoted, sound
}

// isPlain says that text is ASCII which needs no escapes. It looks at eight bytes at a time.
func isPlain(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var marks uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		marks |= word | (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)
	}
	for _, c := range text {
		if c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			return false
		}
	}
	return marks&highs == 0
}

// appendBinary keeps UTF-8 as text, since older writers do not mark their strings.
func appendBinary(dst, raw []byte) ([]byte, flaw) {
	if utf8.Valid(raw) {
		return appendText(dst, raw)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"'), sound
}

func appendJSON(dst, raw []byte) ([]byte, flaw) {
	compacted, err := jsontext.AppendFormat(dst, raw, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return dst, notJSON
	}
	return compacted, sound
}

func appendUUID(dst, raw []byte) ([]byte, flaw) {
	return append(append(append(dst, '"'), uuid.UUID(raw).String()...), '"'), sound
}

func appendInterval(dst, raw []byte) ([]byte, flaw) {
	part := binary.LittleEndian.Uint32
	return fmt.Appendf(dst, `{"months":%d,"days":%d,"milliseconds":%d}`, part(raw), part(raw[4:]), part(raw[8:])), sound
}

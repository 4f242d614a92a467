package event

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"google.golang.org/protobuf/types/known/structpb"
)

// JSON reads any value as compact JSON, which is valid as long as the event is. Absent and null are nil.
func (e *Event) JSON(source *Source) ([]byte, error) {
	if source.program != nil {
		return e.evaluateJSON(source)
	}
	s := e.spans[e.locate(source).span]
	switch s.kind {
	case kindNull:
		return nil, nil
	case kindArray, kindObject:
		kept, err := compact(e.field(source).bytes)
		if err != nil {
			return nil, Reject("%q cannot be kept (%v); send plain JSON", source, err)
		}
		return kept, nil
	default:
		return e.raw[s.start:s.end], nil
	}
}

// Element returns the event as JSON, with the current element in the exploded array's place.
// It is valid as long as the event is.
func (e *Event) Element() []byte {
	if e.isExtended {
		return withoutHidden(e.withElement(e.spans[0]))
	}
	return e.withElement(e.spans[0])
}

// withoutHidden keeps only the last value of each name in an object that has been scanned.
func withoutHidden(object []byte) []byte {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var members [][]byte
	places := map[string]int{}
	for _, _ = decoder.ReadToken(); decoder.PeekKind() == '"'; {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, _ := decoder.ReadValue()
		if _, found := places[name]; !found {
			places[name], members = len(members), append(members, nil)
		}
		members[places[name]] = append(append(AppendQuoted(nil, name), ':'), value...)
	}
	return slices.Concat([]byte{'{'}, bytes.Join(members, []byte{','}), []byte{'}'})
}

// Whole returns a compact copy of Element.
func (e *Event) Whole() ([]byte, error) {
	kept, err := compact(e.Element())
	if err != nil {
		return nil, Reject("the event cannot be kept (%v); send plain JSON", err)
	}
	return kept, nil
}

func compact(raw jsontext.Value) ([]byte, error) {
	raw = raw.Clone()
	err := raw.Compact()
	return raw, err
}

func (e *Event) evaluateJSON(source *Source) ([]byte, error) {
	result, err := e.run(source)
	if err != nil {
		return nil, err
	}
	return toJSON(result, source)
}

// toJSON gives nil for null.
func toJSON(result ref.Val, source *Source) ([]byte, error) {
	if result == types.NullValue {
		return nil, nil
	}
	if text, isText := result.(types.String); isText {
		return AppendQuoted(nil, string(text)), nil
	}
	if n, whole := result.(types.Int); whole { // CEL would quote one that a double cannot hold
		return strconv.AppendInt(nil, int64(n), 10), nil
	}
	if f, fraction := result.(types.Double); fraction && (math.IsNaN(float64(f)) || math.IsInf(float64(f), 0)) {
		return nil, Reject("the expression %q gave %v; guard it against division by zero", source, f)
	}
	native, err := result.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if value, ok := native.(*structpb.Value); ok && err == nil {
		return json.Marshal(value.AsInterface())
	}
	return nil, Reject("the expression %q gave a %s, which JSON cannot hold; convert it with string()", source, result.Type().TypeName())
}

// AppendQuoted appends valid UTF-8, as the text of an event is, as a JSON string.
func AppendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

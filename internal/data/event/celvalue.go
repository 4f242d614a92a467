package event

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

func toCEL(v value) ref.Val {
	switch v.kind {
	case kindText:
		return types.String(v.bytes)
	case kindNumber:
		return writtenToCEL(v.bytes)
	case kindBool:
		return types.Bool(v.bytes[0] == 't')
	case kindArray, kindObject:
		return readCEL(jsontext.NewDecoder(bytes.NewBuffer(v.bytes), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
	default:
		return types.NullValue
	}
}

// writtenToCEL keeps as text an integer that is too long for 64 bits, since it is most likely an id.
func writtenToCEL(text []byte) ref.Val {
	n := numberToCEL(text)
	if n.Type() == types.DoubleType && !bytes.ContainsAny(text, ".eE") {
		return types.String(text)
	}
	return n
}

func numberToCEL(text []byte) ref.Val {
	if !bytes.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return types.Int(n)
		}
	}
	f, _ := strconv.ParseFloat(string(text), 64) // the scanner has checked it, and overflow gives an infinity
	return types.Double(f)
}

func readCEL(decoder *jsontext.Decoder) ref.Val {
	token, err := decoder.ReadToken()
	if err != nil {
		return types.WrapErr(err)
	}
	switch token.Kind() {
	case '"':
		return types.String(token.String())
	case '0':
		return writtenToCEL([]byte(token.String()))
	case 't', 'f':
		return types.Bool(token.Bool())
	case '[':
		return types.NewRefValList(types.DefaultTypeAdapter, readUntil(decoder, ']'))
	case '{':
		members := map[ref.Val]ref.Val{}
		for rest := readUntil(decoder, '}'); len(rest) >= 2; rest = rest[2:] {
			members[rest[0]] = rest[1]
		}
		return newObject(members)
	default:
		return types.NullValue
	}
}

func readUntil(decoder *jsontext.Decoder, end jsontext.Kind) []ref.Val {
	var values []ref.Val
	for next := decoder.PeekKind(); next != end && next != 0; next = decoder.PeekKind() {
		values = append(values, readCEL(decoder))
	}
	readCEL(decoder)
	return values
}

// object is a JSON object in which a missing field is null.
type object struct{ traits.Mapper }

func (o object) Find(key ref.Val) (ref.Val, bool) { return o.Get(key), true }

func (o object) Get(key ref.Val) ref.Val {
	if found, ok := o.Mapper.Find(key); ok {
		return found
	}
	return types.NullValue
}

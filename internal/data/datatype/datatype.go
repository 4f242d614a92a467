// Package datatype has the types of SQL's columns, and finds the one that holds every value that a field has had.
package datatype

import (
	"bytes"
	"math"
	"strconv"
)

// Type is spelled as PostgreSQL spells it.
type Type string

// The types. Unknown is that of a parameter which takes its type from where it stands.
const (
	Unknown     Type = ""
	Boolean     Type = "boolean"
	SmallInt    Type = "smallint"
	Integer     Type = "integer"
	BigInt      Type = "bigint"
	Numeric     Type = "numeric"
	Real        Type = "real"
	Double      Type = "double precision"
	Text        Type = "text"
	Bytes       Type = "bytea"
	JSON        Type = "json"
	UUID        Type = "uuid"
	Date        Type = "date"
	Time        Type = "time without time zone"
	Timestamp   Type = "timestamp without time zone"
	TimestampTZ Type = "timestamp with time zone"
	Interval    Type = "interval"
)

// A table's Numeric has Precision digits, Scale of them after the point.
const Precision, Scale = 38, 9

// IsNumber says whether the type's values are.
func (t Type) IsNumber() bool {
	return t == SmallInt || t == Integer || t == BigInt || t == Numeric || t == Real || t == Double
}

// Column is one of a table or of a result.
type Column struct {
	Name string
	Type Type
	// Array says that each value is a list of the type's. Scale is a Numeric's digits after the point.
	Array bool
	Scale int
}

// Kinds is a set of sorts of JSON value. The bits are stored.
type Kinds uint16

const (
	null Kinds = 1 << iota
	boolean
	integer
	decimal
	float
	text
	nested
	// These are text that is empty, or spells a number or a boolean.
	emptyText
	integerText
	decimalText
	floatText
	booleanText
)

// KindOf takes valid JSON.
func KindOf(value []byte) Kinds {
	switch value[0] {
	case 'n':
		return null
	case 't', 'f':
		return boolean
	case '{', '[':
		return nested
	case '"':
		return kindOfText(value[1 : len(value)-1])
	}
	return kindOfNumber(value)
}

// kindOfText takes for a number only what no id is likely to be: not 12E3, nor more digits than a double keeps.
func kindOfText(written []byte) Kinds {
	const doubleDigits = 17
	switch kind := kindOfNumber(written); {
	case len(written) == 0:
		return emptyText
	case bytes.EqualFold(written, []byte("true")) || bytes.EqualFold(written, []byte("false")):
		return booleanText
	case kind == integer:
		return integerText
	case kind == text:
		return text
	case kind == decimal && len(written) <= doubleDigits:
		return decimalText
	}
	mantissa, exponent, scaled := bytes.Cut(bytes.ToLower(written), []byte("e"))
	if scaled && exponent[0] != '+' && exponent[0] != '-' || len(bytes.TrimLeft(bytes.Replace(mantissa, []byte("."), nil, 1), "-0")) > doubleDigits {
		return text
	}
	return floatText
}

// kindOfNumber gives text for what is no number, and for one that no type holds.
func kindOfNumber(written []byte) Kinds {
	digits := func(text []byte) (count int) {
		for count < len(text) && text[count]-'0' < 10 {
			count++
		}
		return count
	}
	rest := bytes.TrimPrefix(written, []byte("-"))
	whole, places := digits(rest), 0
	if whole == 0 || whole > 1 && rest[0] == '0' || whole > Precision-Scale {
		return text
	}
	if rest = rest[whole:]; len(rest) > 1 && rest[0] == '.' {
		if places = digits(rest[1:]); places > 0 {
			rest = rest[1+places:]
		}
	}
	if len(rest) > 0 || places > Scale {
		if f, err := strconv.ParseFloat(string(written), 64); err != nil || math.IsInf(f, 0) || len(rest) > 0 && rest[0]|' ' != 'e' || bytes.ContainsRune(rest, '_') {
			return text
		}
		return float
	}
	if places > 0 {
		return decimal
	}
	const alwaysFit = 18
	if whole > alwaysFit {
		if _, err := strconv.ParseInt(string(written), 10, 64); err != nil {
			return text // it is an id
		}
	}
	return integer
}

// FitsNumeric says whether a table's Numeric holds a JSON number exactly.
func FitsNumeric(number []byte) bool { return kindOfNumber(number)&(integer|decimal) != 0 }

// Mixed says that the type is text or JSON, and has numbers that it does not order as such.
func (k Kinds) Mixed() bool {
	return k.Type() == JSON || k.Type() == Text && k&(integer|decimal|float|integerText|decimalText|floatText) != 0
}

// Typed is for values whose JSON type was chosen, as by an expression. Their text stays text.
func (k Kinds) Typed() Kinds {
	if k&(integerText|decimalText|floatText|booleanText) != 0 {
		return k&^(integerText|decimalText|floatText|booleanText) | text
	}
	return k
}

// Type returns the narrowest that holds them all. Text that spells a number or a boolean is one, as a CSV file has no other, and empty text beside it is null.
func (k Kinds) Type() Type {
	switch k &^= null; {
	case k&nested != 0:
		return JSON
	case k&^emptyText != 0 && k&^(emptyText|boolean|booleanText) == 0:
		return Boolean
	case k&^emptyText == 0 || k&(text|boolean|booleanText) != 0:
		return Text
	case k&(float|floatText) != 0:
		return Double
	case k&(decimal|decimalText) != 0:
		return Numeric
	}
	return BigInt
}

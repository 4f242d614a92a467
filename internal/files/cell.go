package files

import (
	"bytes"
	"errors"
	"slices"

	"github.com/widerow/widerow/internal/number"
)

// Each completes "column x holds y, which ...".
var (
	errNotUTF8    = errors.New("is not valid UTF-8; save the file as UTF-8")
	errNotNumber  = errors.New("is not a plain number, as fieldTypes says it is; write it like -1234.5, with no unit or thousands separator")
	errAmbiguous  = errors.New("may have a decimal comma or a thousands separator; write it like 1234.5")
	errNotBoolean = errors.New("is not a boolean, as fieldTypes says it is; write true or false")
)

func isAmong(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && bytes.EqualFold(text, []byte(word)) })
}

// isMissing knows how databases, R and spreadsheets write that a number or a boolean is absent.
func isMissing(text []byte) bool {
	return isAmong(bytes.TrimSpace(text), "", "null", `\N`, "NA", "N/A", "#N/A", "NaN", "None")
}

// parseNumber also reads the decimal comma of a table that is not delimited by commas, where it cannot be
// a thousands separator.
func parseNumber(text []byte, delimiter byte) (number.Number, error) {
	if n, ok := number.Parse(text); ok {
		return n, nil
	}
	whole, fraction, _ := bytes.Cut(text, []byte{','})
	n, ok := number.Parse(slices.Concat(whole, []byte{'.'}, fraction))
	switch {
	case !ok:
		return n, errNotNumber
	case delimiter == ',' || mayBeThousands(text, ','):
		return n, errAmbiguous
	}
	return n, nil
}

// mayBeThousands says whether text is a number such as 1,234, whose one separator could be of either kind.
func mayBeThousands(text []byte, separator byte) bool {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "+-0"), []byte{separator})
	const digits = "0123456789"
	return len(fraction) == 3 && len(whole) >= 1 && len(whole) <= 3 && len(bytes.Trim(whole, digits))+len(bytes.Trim(fraction, digits)) == 0
}

func parseBoolean(text []byte) (string, error) {
	switch {
	case isAmong(text, "true", "t", "yes", "y", "1"):
		return "true", nil
	case isAmong(text, "false", "f", "no", "n", "0"):
		return "false", nil
	}
	return "", errNotBoolean
}

// Reading is what a column's text would be as a number.
type Reading int

// The readings.
const (
	NotNumber Reading = iota
	// PlainNumber is one to any metric.
	PlainNumber
	// TypedNumber and TypedAbsence are one, and none, only in a column that fieldTypes declares a number.
	TypedNumber
	TypedAbsence
)

// AsNumber says how a text of this input would be read as a number.
func (r *Reader) AsNumber(text []byte) Reading {
	text = bytes.TrimSpace(text)
	switch _, plain := number.Parse(text); {
	case plain:
		return PlainNumber
	case r.table == nil:
		return NotNumber
	case isMissing(text):
		return TypedAbsence
	}
	if _, err := parseNumber(text, r.table.delimiter); err == nil {
		return TypedNumber
	}
	return NotNumber
}

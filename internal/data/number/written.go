package number

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"unicode"

	"golang.org/x/text/width"
)

// Each error completes "x, which ...".
var (
	ErrNotNumber = errors.New("is not a number; write it like -1234.5 with no unit, or correct the stream's decimalSeparator")
	ErrAmbiguous = errors.New("may have a decimal separator or one of thousands; set the stream's decimalSeparator, or write it like 1234.5")
)

// placeholders are how logs, databases, R and spreadsheets write that a value is absent.
var placeholders = bytes.Split([]byte(`,-,--,–,—,null,\N,NA,N/A,#N/A,NaN,None`), []byte{','})

// IsPlaceholder says whether text stands for no value where a number or a boolean is expected.
func IsPlaceholder(text []byte) bool {
	text = bytes.TrimSpace(text)
	return slices.ContainsFunc(placeholders, func(word []byte) bool { return len(word) == len(text) && bytes.EqualFold(text, word) })
}

// Separator is a decimal separator: "." or ",", or empty where none is declared.
type Separator string

// Groups have three digits or, as in India, two before the last.
var grouped = map[Separator]*regexp.Regexp{
	".": regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}(?:[,'’ \x{a0}\x{202f}]\d{2,3})*[,'’ \x{a0}\x{202f}]\d{3})?(\.\d+)?$`),
	",": regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}(?:[.'’ \x{a0}\x{202f}]\d{3})+)?(,\d+)?$`),
}

// Read reads a number as people write it, with separators of thousands, a currency's symbol, or an accountant's parentheses.
// With no Separator a plain number is what Parse makes of it, so a decimal comma is refused: 1.234 beside it would be misread.
func (s Separator) Read(text []byte) (Number, error) {
	text = bytes.TrimSpace(text)
	if n, plain := Parse(text); plain && (s != "," || bytes.IndexByte(text, '.') < 0) {
		return n, nil
	}
	text = undress(text)
	if s != "" {
		return s.ungroup(text)
	}
	if n, plain := Parse(text); plain {
		return n, nil
	}
	point, notPoint := Separator(".").ungroup(text)
	comma, notComma := Separator(",").ungroup(text)
	switch {
	case notComma != nil:
		return point, notPoint
	case notPoint != nil || point != comma:
		return point, ErrAmbiguous
	}
	return point, nil
}

// IsAmbiguous says whether text is one number with a decimal point and another with a decimal comma, as 1.234 is.
func IsAmbiguous(text []byte) bool {
	if !bytes.ContainsAny(text, ".,") {
		return false
	}
	point, notPoint := Separator(".").Read(text)
	comma, notComma := Separator(",").Read(text)
	return notPoint == nil && notComma == nil && point != comma
}

// undress turns ($5), -$5, $-5, 5- and −5 € into -5, and an accountant's $ - into 0.
func undress(text []byte) []byte {
	text = bytes.Replace(width.Fold.Bytes(text), []byte("−"), []byte("-"), 1)
	negative := len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')'
	if negative {
		text = text[1 : len(text)-1]
	} else {
		text, negative = bytes.CutPrefix(text, []byte("-"))
	}
	text = bytes.TrimFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) })
	if string(text) == "-" && !negative {
		return []byte("0")
	}
	if !negative {
		text, negative = bytes.CutSuffix(text, []byte("-"))
	}
	if negative {
		return append([]byte("-"), text...)
	}
	return text
}

func (s Separator) ungroup(text []byte) (Number, error) {
	n, ok := Parse(bytes.Map(func(r rune) rune {
		switch {
		case r == rune(s[0]):
			return '.'
		case r == '-' || unicode.IsDigit(r):
			return r
		}
		return -1
	}, text))
	if !ok || !grouped[s].Match(text) {
		return Number{}, ErrNotNumber
	}
	return n, nil
}

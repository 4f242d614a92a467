package suggest

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode"

	"github.com/widerow/widerow/internal/data/number"
)

// numerals counts the values of a field that could be numbers.
type numerals struct {
	// numbers are plain ones, and typed those that need fieldTypes. Absences are placeholders.
	numbers, typed, absences int
	// onlyPoint and onlyComma are texts that only one decimal separator can read.
	onlyPoint, onlyComma int
	// doubtfulPoint is an example such as 1.234, and doubtfulComma one such as 1,234.
	doubtfulPoint, doubtfulComma string
	// units are up to two that they are in, and unit is one that must be cut off.
	units []string
	unit  string
}

// count returns false for a value that is neither a number nor a placeholder.
func (n *numerals) count(text []byte, quoted bool) bool {
	text = bytes.TrimSpace(text)
	_, plain := number.Parse(text)
	if plain && (!quoted || bytes.IndexByte(text, '.') < 0) {
		n.numbers++
		return true
	}
	if number.IsPlaceholder(text) {
		n.absences++
		return true
	}
	if !plain && (len(text) > keptBytes || !bytes.ContainsFunc(text, unicode.IsDigit)) {
		return false
	}
	text, unit := cutUnit(text)
	point, notPoint := number.Separator(".").Read(text)
	comma, notComma := number.Separator(",").Read(text)
	switch {
	case notPoint != nil && notComma != nil:
		return false
	case notComma != nil:
		n.onlyPoint++
	case notPoint != nil:
		n.onlyComma++
	case point != comma && bytes.IndexByte(text, '.') >= 0:
		n.doubtfulPoint = string(text)
	case point != comma:
		n.doubtfulComma = string(text)
	}
	n.noteUnit(text, unit)
	if plain {
		n.numbers++
	} else {
		n.typed++
	}
	return true
}

// findSeparator returns the decimal separator that the file's quantities show, if the stream needs one.
func (s *sample) findSeparator(given string) (needed string, _ error) {
	var quantities []*field
	point, comma := false, false
	for _, f := range s.fields {
		if f.isQuantity() && f.numbers+f.typed+f.absences == f.present {
			quantities, point, comma = append(quantities, f), point || f.onlyPoint > 0, comma || f.onlyComma > 0
		}
	}
	if given != "" {
		return given, nil
	}
	if comma && !point {
		return ",", nil
	}
	for _, f := range quantities {
		doubtful := f.doubtfulComma
		if comma || s.reader.Delimiter() == ';' {
			doubtful = cmp.Or(doubtful, f.doubtfulPoint)
		}
		if doubtful != "" && point == comma {
			return "", fmt.Errorf("%q has values such as %q, and the file does not show whether that separates decimals or thousands; "+
				"give --decimal-separator '.' or ','", f.path, doubtful)
		}
		if doubtful != "" || (point || f.unit != "") && !comma && f.typed > 0 {
			needed = "."
		}
	}
	return needed, nil
}

package suggest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode"

	"github.com/widerow/widerow/internal/data/number"
)

// numerals counts the values of a field that could be numbers.
type numerals struct {
	// numbers are plain ones, and typed those that need fieldTypes. Absences are placeholders.
	numbers, typed, absences int
	// point and comma are texts that only that decimal separator can read.
	point, comma evidence
	// doubtfulPoint is an example such as 1.234, and doubtfulComma one such as 1,234.
	doubtfulPoint, doubtfulComma string
	// units are up to two that they are in, and unit is one that must be cut off.
	units []string
	unit  string
}

type evidence struct {
	cells   int
	example string
}

func (e *evidence) add(text []byte) {
	if e.cells++; e.cells == 1 {
		e.example = string(text)
	}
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
	if !plain && (len(text) > keptBytes || !bytes.ContainsFunc(text, unicode.IsDigit) && !bytes.ContainsFunc(text, isSymbol)) {
		return false
	}
	text, unit := cutUnit(text)
	point, notPoint := number.Separator(".").Read(text)
	comma, notComma := number.Separator(",").Read(text)
	switch {
	case notPoint != nil && notComma != nil:
		return false
	case notComma != nil:
		n.point.add(text)
	case notPoint != nil:
		n.comma.add(text)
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

// separator is a stream's decimal separator, which is empty if it needs none, and the reason for it.
type separator struct{ mark, why string }

// findSeparator returns the decimal separator that the file's quantities show.
func (s *sample) findSeparator(given string) (separator, error) {
	const remedy = "give --decimal-separator '.' or ','"
	if given != "" {
		return separator{given, "As --decimal-separator says"}, nil
	}
	quantities := slices.DeleteFunc(slices.Clone(s.fields), func(f *field) bool { return !f.isMostlyQuantity() })
	mark, shown := ".", func(f *field) evidence { return f.point }
	point := slices.IndexFunc(quantities, func(f *field) bool { return f.point.cells > 0 })
	comma := slices.IndexFunc(quantities, func(f *field) bool { return f.comma.cells > 0 })
	if point >= 0 && comma >= 0 {
		p, c := quantities[point], quantities[comma]
		return separator{}, fmt.Errorf("%q has %q, with a decimal point, and %q has %q, with a decimal comma; write all numbers in one way, or %s",
			p.path, p.point.example, c.path, c.comma.example, remedy)
	} else if comma >= 0 {
		mark, shown = ",", func(f *field) evidence { return f.comma }
	}
	// One column speaks for the others if the separator is the usual one with the file's delimiter, or if it has it often.
	delimiter := s.reader.Delimiter()
	settled := point >= 0 && delimiter != ';' || delimiter != ',' && slices.ContainsFunc(quantities, func(f *field) bool {
		return shown(f).cells > 1 && 10*shown(f).cells >= f.numbers+f.typed
	})
	needed := comma >= 0
	for _, f := range quantities {
		doubtful := f.doubtfulComma
		if comma >= 0 || delimiter == ';' {
			doubtful = cmp.Or(doubtful, f.doubtfulPoint)
		}
		if doubtful != "" && !settled && shown(f).cells == 0 {
			return separator{}, fmt.Errorf("%q has values such as %q, and the file does not show whether that separates decimals or thousands; %s", f.path, doubtful, remedy)
		}
		needed = needed || doubtful != "" || (point >= 0 || f.unit != "") && f.typed > 0
	}
	if !needed {
		return separator{}, nil
	}
	if f := slices.MaxFunc(quantities, func(a, b *field) int { return shown(a).cells - shown(b).cells }); shown(f).cells > 0 {
		return separator{mark, fmt.Sprintf("%q has numbers such as %q, which show the decimal separator", f.path, shown(f).example)}, nil
	}
	return separator{mark, "No number has a decimal comma"}, nil
}

package suggest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
)

// unit matches what may stand beside an amount, apart from a currency's bare symbol, which a stream reads past.
var unit = regexp.MustCompile(`^-?([A-Z]{1,2}\p{Sc}|[A-Z]{3} |kr\.? |Rs\.? ?)|[\d \x{a0}](%|kr\.?|zł|Kč|Ft|[A-Z]{3}|[mµ]?s|min|kg|km|[kKMG]B)$`)

// cutUnit returns an amount without its unit, if it has one.
func cutUnit(text []byte) (amount []byte, name string) {
	match := unit.FindSubmatch(text)
	if match == nil {
		return text, ""
	}
	name = strings.TrimSpace(string(match[1]) + string(match[2]))
	if _, err := currency.ParseISO(name); err != nil && len(name) == 3 && strings.IndexFunc(name, func(r rune) bool { return !unicode.IsUpper(r) }) < 0 {
		return text, ""
	}
	return bytes.TrimSpace(bytes.Replace(text, []byte(name), nil, 1)), name
}

func isSymbol(r rune) bool { return unicode.Is(unicode.Sc, r) }

// noteUnit keeps the first two units or currencies' symbols of a field.
func (n *numerals) noteUnit(amount []byte, name string) {
	if at := bytes.IndexFunc(amount, isSymbol); name == "" && at >= 0 {
		name = string(bytes.Runes(amount[at:])[0])
	} else if name != "" {
		n.unit = name
	}
	if name != "" && len(n.units) < 2 && !slices.Contains(n.units, name) {
		n.units = append(n.units, name)
	}
}

func (f *field) mixedUnits() string {
	return fmt.Sprintf("it has amounts in both %s and %s, which do not add up; give the unit a column of its own", f.units[0], f.units[1])
}

// withoutUnit returns the expression for a field's amounts. One in another unit keeps that, and so is rejected.
func (s *sample) withoutUnit(f *field) string {
	term := s.term(f)
	return fmt.Sprintf("type(%[1]s) == string ? %[1]s.replace(%[2]s, '') : %[1]s", term, strconv.Quote(f.unit))
}

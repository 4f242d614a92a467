package suggest

import (
	"slices"
	"strings"
)

// The names of columns that each hold one unit of a date or of a time of day, from the largest unit down.
var (
	dateNames  = [][]string{{"year", "yr", "yyyy", "jahr"}, {"month", "mo", "mm", "monat"}, {"dayofmonth", "day", "dy", "dd", "date", "tag"}}
	clockNames = [][]string{{"hour", "hourofday", "hh", "stunde"}, {"minute"}, {"second"}}
)

func plainName(path string) string { return strings.Join(wordsOf(path), "") }

// yearPrefix returns "order" for "order_year", and nothing for a name that is not a year's.
func yearPrefix(path string) string {
	if words := wordsOf(path); endsWith(path, dateNames[0]...) {
		return strings.Join(words[:len(words)-1], "")
	}
	return ""
}

// partsNamed returns a column for each unit in turn, until one is missing.
func (s *sample) partsNamed(prefix, glue string, units [][]string) (parts []part) {
	for _, names := range units {
		at := slices.IndexFunc(s.fields, func(f *field) bool {
			name, found := strings.CutPrefix(plainName(f.path), prefix)
			return found && slices.Contains(names, name) && f.scalar() && (2*f.numbers > f.present || slices.Contains(dateNames[1], name))
		})
		if at < 0 {
			break
		}
		parts = append(parts, part{field: s.fields[at], glue: glue})
	}
	if len(parts) > 0 {
		parts[0].glue = ""
	}
	return parts
}

// dateParts returns the columns, if any, of a year, a month and a day. Those named just so need no day; a card's expiry is no event's time.
func (s *sample) dateParts() []part {
	if parts := s.partsNamed("", "-", dateNames); len(parts) > 1 {
		return parts
	}
	for _, f := range s.fields {
		if prefix := yearPrefix(f.path); prefix != "" {
			if parts := s.partsNamed(prefix, "-", dateNames); len(parts) == len(dateNames) {
				return parts
			}
		}
	}
	return nil
}

func (s *sample) joinDate(parts []part) (timing, error) {
	return s.join(parts, []string{"2006-1-2", "2006-Jan-2", "2006-January-2", "2006-1", "2006-Jan", "2006-January"},
		"correct them, or give --time-field or --arrival-time")
}

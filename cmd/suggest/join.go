package suggest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	timeOfDay  = regexp.MustCompile(`^(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: [AP]M)?$`)
	partOfDay  = regexp.MustCompile(`^0(?:[.,]\d+)?$`)
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	clockWords    = []string{"time", "clock", "hour", "zeit", "uhrzeit", "heure", "hora", "tid"}
	durationWords = []string{"duration", "length", "elapsed", "spent", "taken", "total", "avg", "average", "wait", "pace"}
)

// withTimeOfDay joins a column of dates to the one that has their times of day, and to one with their zones.
func (s *sample) withTimeOfDay(date timing) (timing, error) {
	isDate := func(text string) bool {
		return !strings.Contains(text, ":") && (date.format != "auto" || len(text) == len("2006-01-02") && text[4] == '-')
	}
	clock := s.clockOf(date.field)
	if at := slices.IndexFunc(s.fields, (*field).holdsPartsOfDays); clock == nil && at >= 0 && date.format == "spreadsheet" {
		clock = s.fields[at]
	}
	if clock == nil || !date.field.all(isDate) || date.format == "spreadsheet" && date.field.fractions > 0 {
		return date, nil
	}
	if date.format == "spreadsheet" {
		return date, fmt.Errorf("%q has a spreadsheet's day numbers, and %q their times; format the days as dates and the times as times, and export the file again", date.field.path, clock.path)
	}
	parts, tried, layout := []*field{date.field, clock}, []string{}, date.format
	if zone := slices.IndexFunc(s.fields, s.holdsZones); zone >= 0 {
		parts = append(parts, s.fields[zone])
	}
	if layout == "auto" {
		tried, layout = []string{"auto"}, "2006-01-02"
	}
	for _, each := range clocks {
		tried = append(tried, layout+each)
	}
	joined, err := s.bestTiming(s.joined(parts), tried)
	if joined.parts = parts; err == nil && !joined.works() {
		err = fmt.Errorf("%q and %q give times such as %s, which are not in the past in a known format and zone; correct them, or give --time-zone",
			date.field.path, clock.path, joined.field.example())
	}
	return joined, err
}

// holdsPartsOfDays knows times of day as a spreadsheet keeps them.
func (f *field) holdsPartsOfDays() bool {
	return len(wordsOf(f.path)) == 1 && endsWith(f.path, clockWords...) && f.all(partOfDay.MatchString)
}

// holdsZones goes by the name alone where that leaves no doubt, so that zones which cannot be read are reported.
func (s *sample) holdsZones(f *field) bool {
	words := strings.Join(wordsOf(f.path), "")
	if strings.HasSuffix(words, "timezone") || strings.HasSuffix(words, "utcoffset") {
		return f.scalar()
	}
	return endsWith(f.path, "zone", "tz", "offset") && f.firstText != "" && s.isTime("2020-01-01 00:00 "+f.firstText, "auto")
}

// zoneInName finds a header such as "Time (PST)".
var zoneInName = regexp.MustCompile(`\((?:[A-Z]{1,4}T|(?:UTC|GMT) ?[-+][\d:]*[1-9][\d:]*)\)`)

// checkZone refuses to read as UTC a column whose name has another zone.
func (s *sample) checkZone(t timing) error {
	for _, f := range append([]*field{t.field}, t.parts...) {
		if name := zoneInName.FindString(f.path); name != "" && name != "(GMT)" && s.zone == "UTC" {
			return fmt.Errorf("%q names a zone; give --time-zone, such as America/Los_Angeles", f.path)
		}
	}
	return nil
}

// clockOf prefers the column that follows the dates.
func (s *sample) clockOf(date *field) *field {
	next := slices.Index(s.fields, date) + 1
	for i, f := range slices.Concat(s.fields[next:], s.fields[:next]) {
		isLength := slices.ContainsFunc(wordsOf(f.path), func(word string) bool { return slices.Contains(durationWords, word) })
		if f.all(timeOfDay.MatchString) && !isLength && (i == 0 || endsWith(f.path, clockWords...)) {
			return f
		}
	}
	return nil
}

// joined returns a field whose sample combines those of some others.
func (s *sample) joined(parts []*field) *field {
	f := &field{path: "eventTime", present: s.events, values: map[uint64]value{}}
	for s.byPath[f.path] != nil {
		f.path += "_"
	}
	texts := make([][]string, keptValues)
	for _, part := range parts {
		f.present = min(f.present, part.present)
		hashes := slices.Sorted(maps.Keys(part.values))
		for i := range min(len(texts), keptValues*len(hashes)) {
			texts[i] = append(texts[i], part.values[hashes[i%len(hashes)]].text)
		}
	}
	for i, words := range texts {
		f.values[uint64(i)] = value{strings.Join(words, " "), 1}
	}
	return f
}

// joining returns the expression that joins some fields.
func (s *sample) joining(parts []*field) string {
	var terms []string
	for _, part := range parts {
		term, keys := "event", []string{part.path}
		if s.reader.Header() == nil {
			keys = strings.Split(part.path, ".")
		}
		for _, key := range keys {
			if identifier.MatchString(key) && !slices.Contains([]string{"in", "true", "false", "null"}, key) {
				term += "." + key
			} else {
				term += "[" + strconv.Quote(key) + "]"
			}
		}
		terms = append(terms, term)
	}
	return strings.Join(terms, " + ' ' + ")
}

package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const midnightPattern = `,?[ T](00?:00(:00([.]0+)?)?(Z|[+]00:00)?|12:00(:00)? AM)$`

var (
	midnight   = regexp.MustCompile(midnightPattern)
	timeOfDay  = regexp.MustCompile(`^(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?i: ?[AP]M)?$`)
	hourOfDay  = regexp.MustCompile(`^(?:[01]?\d|2[0-3])$`)
	partOfDay  = regexp.MustCompile(`^0(?:[.,]\d+)?$`)
	halfOfDay  = regexp.MustCompile(`^(?i:[AP]\.?M\.?)$`)
	twelveHour = regexp.MustCompile(`^(?:.* )?(?:0?[1-9]|1[0-2])(?::[\d:.]+)?$`)
	// clockLayout matches from the time of day on, in a layout.
	clockLayout = regexp.MustCompile(`,? (?:15|3):04.*`)
	identifier  = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	clockWords    = []string{"time", "clock", "hour", "zeit", "uhrzeit", "heure", "hora", "tid"}
	durationWords = []string{"duration", "length", "elapsed", "spent", "taken", "total", "avg", "average", "wait", "pace"}

	// joinedClocks are the layouts of a time of day that comes from columns of its own.
	joinedClocks = slices.Concat(clocks, []string{
		" 3:04 pm", " 3:04:05 pm", " 3:04PM", " 3:04:05PM", " 3:04pm", " 3:04:05pm", " 15", " 15:4", " 15:4:5", " 3 PM", " 3:4 PM", " 3:4:5 PM",
	})
)

// part is a column that holds some of a time.
type part struct {
	*field
	// glue goes between the part before and this one.
	glue string
	// atMidnight says that its dates have a time of day, which is cut off.
	atMidnight bool
}

// columns returns those that a time is read from.
func (t timing) columns() []part {
	if len(t.parts) > 0 {
		return slices.Clone(t.parts)
	}
	return []part{{field: t.field}}
}

func (t timing) reads(f *field) bool {
	return slices.ContainsFunc(t.columns(), func(p part) bool { return p.field == f })
}

func (t timing) isDate(text string) bool {
	switch t.format {
	case "auto":
		return len(text) == len(time.DateOnly) && text[4] == '-'
	case "spreadsheet":
		return t.field.fractions == 0
	}
	return !strings.Contains(text, ":") && !strings.Contains(t.format, "1504") && !strings.HasPrefix(t.format, "unix")
}

// withTimeOfDay joins a column of dates to those that have their times of day, and a 12-hour clock to its AM or PM.
func (s *sample) withTimeOfDay(date timing) (timing, error) {
	parts, clock := date.columns(), s.clockOf(date)
	switch {
	case clock == nil:
	case date.format == "spreadsheet" && date.field.fractions == 0, s.holdsEpochDays(date):
		return date, fmt.Errorf("%q has days as numbers, and %q their times; format the days as dates and the times as times, and export the file again", date.field.path, clock[0].path)
	case date.field.all(date.isDate):
		parts = append(parts, clock...)
	case date.field.all(midnight.MatchString):
		parts[0].atMidnight = true
		parts = append(parts, clock...)
	case date.field.all(func(text string) bool { return strings.Contains(strings.Replace(text, "T", " ", 1), " 00:00:00") }):
		return date, fmt.Errorf("%q has midnights such as %s, and %q their times; give the zone a column of its own", date.field.path, date.field.example(), clock[0].path)
	}
	half := slices.IndexFunc(s.fields, func(f *field) bool { return f.all(halfOfDay.MatchString) })
	if joined := s.joined(parts); half >= 0 && !joined.all(date.isDate) && joined.all(twelveHour.MatchString) {
		parts = append(parts, part{field: s.fields[half], glue: " "})
	}
	if len(parts) == len(date.columns()) {
		return date, nil
	}
	var tried []string
	layout := clockLayout.ReplaceAllString(date.format, "")
	if layout == "auto" {
		layout = time.DateOnly
		if len(clock) > 0 && clock[0].numbers == 0 {
			tried = []string{"auto"}
		}
	}
	for _, each := range joinedClocks {
		tried = append(tried, layout+each)
	}
	return s.join(parts, tried, "correct them")
}

func (s *sample) holdsEpochDays(t timing) bool {
	times, _, _ := s.readWith(t.field, t.format) // the format has been tried
	for _, at := range times {
		if time.Duration(at)%(24*time.Hour) != 0 {
			return false
		}
	}
	return t.field.numbers == t.field.present && !t.field.all(t.isDate)
}

// clockOf returns the columns, if any, that could have the times of day of some dates. It prefers what follows the dates.
func (s *sample) clockOf(date timing) (clock []part) {
	if len(date.parts) == 2 || date.format == "2006-01" { // months
		return nil
	}
	columns := date.columns()
	next := slices.Index(s.fields, columns[len(columns)-1].field) + 1
	for i, f := range slices.Concat(s.fields[next:], s.fields[:next]) {
		if f.all(timeOfDay.MatchString) && !hasWord(f.path, durationWords...) && (i == 0 || endsWith(f.path, clockWords...)) ||
			date.format == "spreadsheet" && len(wordsOf(f.path)) == 1 && endsWith(f.path, clockWords...) && f.all(partOfDay.MatchString) {
			return []part{{field: f, glue: " "}}
		}
	}
	if clock = s.partsNamed(yearPrefix(columns[0].path), ":", clockNames); len(clock) == 0 || !clock[0].all(hourOfDay.MatchString) {
		return nil
	}
	clock[0].glue = " "
	return clock
}

// join reads some columns as one time, by the best of some formats.
func (s *sample) join(parts []part, tried []string, remedy string) (timing, error) {
	t, err := s.bestTiming(s.joined(parts), tried)
	if t.parts = parts; err != nil || t.works() {
		return t, err
	}
	var names []string
	for _, p := range parts {
		names = append(names, strconv.Quote(p.path))
	}
	return t, fmt.Errorf("%s give times such as %s, which are not in the past in a known format and zone; %s", strings.Join(names, " and "), t.field.example(), remedy)
}

// joined returns the field that some columns make, in the sample's rows that have them all.
func (s *sample) joined(parts []part) *field {
	f := &field{path: "eventTime", present: s.events, values: map[uint64]value{}}
	for s.byPath[f.path] != nil {
		f.path += "_"
	}
	for _, p := range parts {
		f.present = min(f.present, p.present)
	}
	for i, row := range s.rows {
		if slices.ContainsFunc(parts, func(p part) bool { return row[p.field] == "" }) {
			continue
		}
		var whole strings.Builder
		for _, p := range parts {
			text := row[p.field]
			if p.atMidnight {
				text = midnight.ReplaceAllString(text, "")
			}
			whole.WriteString(p.glue + text)
		}
		f.values[uint64(i)] = value{whole.String(), 1}
	}
	return f
}

// joining returns the expression that joins some columns.
func (s *sample) joining(parts []part) string {
	var terms []string
	for _, p := range parts {
		if p.glue != "" {
			terms = append(terms, "'"+p.glue+"'")
		}
		term := s.term(p.field)
		if p.atMidnight {
			term = fmt.Sprintf("regex.replace(%s, '%s', '')", term, midnightPattern)
		}
		terms = append(terms, term)
	}
	return strings.Join(terms, " + ")
}

// term returns the expression that reads a field.
func (s *sample) term(f *field) string {
	term, keys := "event", []string{f.path}
	if s.reader.Header() == nil {
		keys = strings.Split(f.path, ".")
	}
	for _, key := range keys {
		if identifier.MatchString(key) && !slices.Contains([]string{"in", "true", "false", "null"}, key) {
			term += "." + key
		} else {
			term += "[" + strconv.Quote(key) + "]"
		}
	}
	return term
}

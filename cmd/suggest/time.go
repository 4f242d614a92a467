package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
)

// readShare is how much of a field a format must read. The other events are rejected, each with its reason.
const readShare = 0.6

// timeWords are in the names of fields that hold an event's time, the likeliest first.
var timeWords = []string{"timestamp", "time", "datetime", "ts", "created", "date", "at", "epoch", "when", "day", "datum", "fecha"}

// handlingWords are in the names of the times at which an event was passed on, and not of when it happened.
var handlingWords = []string{
	"received", "receive", "receipt", "ingested", "ingest", "ingestion", "collected", "collector", "server", "sent", "upload", "uploaded",
	"load", "loaded", "inserted", "imported", "exported", "processed", "synced", "etl", "updated", "modified", "observed",
}

var clocks = []string{" 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"}

// dateLike finds a date, in a format that may not be known.
var dateLike = regexp.MustCompile(`^(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|\pL+\.?)[-/. ](?:19|20)\d\d)(?:[ T,_]|$)`)

var (
	startsWithDay   = regexp.MustCompile(`^(?:1[3-9]|2\d|3[01])[-/.](?:0?[1-9]|1[0-2])[-/.]`)
	startsWithMonth = regexp.MustCompile(`^(?:0?[1-9]|1[0-2])[-/.](?:1[3-9]|2\d|3[01])[-/.]`)
)

// formats are those that are tried, in order of preference.
var formats = func() []string {
	all := []string{"auto", "02/Jan/2006:15:04:05 -0700", time.RFC1123Z, time.RFC1123, time.UnixDate, time.RubyDate, time.ANSIC, "2006-01-02 15:04:05 -0700 MST", "2006-01", "20060102", "20060102150405"}
	for _, date := range []string{"2/1/2006", "1/2/2006", "2/1/06", "1/2/06", "2.1.2006", "2.1.06", "06/1/2", "06.1.2", "2-1-2006", "1-2-2006", "2006/1/2", "2006-1-2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006"} {
		for _, clock := range slices.Concat([]string{""}, clocks, []string{", 15:04:05", ", 3:04:05 PM"}) {
			all = append(all, date+clock)
		}
	}
	return all
}()

// streamSpec is a stream's defaults. With no time field, it takes any event.
func (s *sample) streamSpec(timeField, format string) v1alpha1.EventStreamSpec {
	return v1alpha1.EventStreamSpec{
		TimeField: v1alpha1.FieldPath(cmp.Or(timeField, "\x00")), TimeFormat: format, UseArrivalTime: timeField == "",
		TimeZone: s.zone, MaxClockSkew: "1d", DedupWindow: "10m",
	}
}

// timing is a way to read a field as times.
type timing struct {
	field  *field
	format string
	// read and all count events, among those of the field's sample.
	read, all int
	// rival is another format that reads as many, as other times.
	rival string
	// parts, if any, are the columns that the field is derived from.
	parts []part
}

// readWith returns the times that a stream would read from a field's sample, by their hash.
func (s *sample) readWith(f *field, format string) (times map[uint64]unix.Nanos, events int, _ error) {
	schema, err := event.NewSchema(s.streamSpec("time", format))
	if err != nil {
		return nil, 0, err
	}
	times, decoder, now := map[uint64]unix.Nanos{}, schema.NewDecoder(), unix.MillisOf(time.Now())
	for hash, v := range f.values {
		if format != "auto" && !strings.HasPrefix(format, "2006-") && event.IsISO([]byte(v.text)) { // any stream reads it, so it shows no format
			continue
		}
		raw, _ := json.Marshal(map[string]string{"time": v.text})
		if ev, err := decoder.Decode(raw, now); err == nil {
			times[hash], events = ev.Time, events+v.count
		}
	}
	return times, events, nil
}

func (s *sample) isTime(text, format string) bool {
	_, read, _ := s.readWith(&field{values: map[uint64]value{0: {text, 1}}}, format) // the format has been tried
	return read > 0
}

func (s *sample) bestTiming(f *field, tried []string) (timing, error) {
	best := timing{field: f}
	for _, v := range f.values {
		best.all += v.count
	}
	var bestTimes map[uint64]unix.Nanos
	for _, format := range tried {
		times, read, err := s.readWith(f, format)
		if err != nil {
			return best, err
		}
		// A year taken for the day, or the reverse, scatters the events over decades.
		swapsYear := read == best.read && strings.HasPrefix(format, "06") && !strings.HasPrefix(best.format, "06")
		if swapsYear && spread(times) > 10*spread(bestTimes) {
			continue
		}
		if read > best.read || swapsYear && spread(bestTimes) > 10*spread(times) {
			best.format, best.read, best.rival, bestTimes = format, read, "", times
		} else if read == best.read && read > 0 && best.format != "auto" && best.rival == "" && !maps.Equal(times, bestTimes) {
			best.rival = format
		}
		if best.read == best.all && best.format == "auto" {
			break
		}
	}
	return best, nil
}

func spread(times map[uint64]unix.Nanos) float64 {
	if len(times) == 0 {
		return 0
	}
	all := slices.Collect(maps.Values(times))
	return float64(slices.Max(all)) - float64(slices.Min(all))
}

func (t timing) works() bool { return t.read > 0 && float64(t.read) >= readShare*float64(t.all) }

// timeRank is lower for a name that is likelier to be an event's time.
func timeRank(path string) int {
	words := wordsOf(path)
	if at := slices.IndexFunc(timeWords, func(word string) bool { return slices.Contains(words, word) }); at >= 0 {
		return 2*at + min(len(words)-1, 1)
	}
	return 2 * len(timeWords)
}

func namedLikeTime(f *field) bool { return timeRank(f.path) < 2*len(timeWords) }

// findTimes returns the fields that hold times, with the events' own first.
func (s *sample) findTimes(options Options) ([]timing, error) {
	if options.ArrivalTime {
		return nil, nil
	}
	if options.TimeField != "" && s.byPath[options.TimeField] == nil {
		return nil, fmt.Errorf("no event has the field %q; give --time-field one of %.300q", options.TimeField, slices.Sorted(maps.Keys(s.byPath)))
	}
	var found []timing
	for _, f := range s.fields {
		// Any large number reads as an epoch, so there only the name can tell.
		if f.path != options.TimeField && (!f.scalar() || f.longest > keptBytes || f.numbers == f.present && !namedLikeTime(f)) {
			continue
		}
		tried := formats
		if (namedLikeTime(f) || f.path == options.TimeField) && f.all(isRecentDay) {
			tried = []string{"spreadsheet"}
		}
		if options.TimeFormat != "" {
			tried = []string{options.TimeFormat, "auto"}
		}
		t, err := s.bestTiming(f, tried)
		if err != nil {
			return nil, err
		}
		if t.works() && (options.TimeFormat == "" || t.format == options.TimeFormat) {
			found = append(found, t)
		}
	}
	const handling, sparse = 50, 100
	rank := func(t timing) (rank int) {
		if t.field.path == options.TimeField {
			return -1
		} else if float64(t.field.present) < 0.95*float64(s.events) {
			rank = sparse
		}
		if hasWord(t.field.path, handlingWords...) {
			rank += handling
		}
		return rank + timeRank(t.field.path)
	}
	slices.SortStableFunc(found, func(a, b timing) int { return rank(a) - rank(b) })
	err := s.doubt(found, options)
	if parts := s.dateParts(); parts != nil && options.TimeField+options.TimeFormat == "" && (len(found) == 0 || rank(found[0]) >= handling) {
		// A column that is named like a time and cannot be read may say more than these do.
		if named := s.namedTime(); len(found) > 0 || named == nil || named == parts[len(parts)-1].field || named.all(timeOfDay.MatchString) {
			found = slices.Insert(found, 0, timing{})
			found[0], err = s.joinDate(parts)
		}
	}
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if found[0], err = s.withTimeOfDay(found[0]); err != nil {
		return nil, err
	}
	found[0], err = s.withZone(found[0], options.TimeZone)
	return found, err
}

// isRecentDay knows a spreadsheet's number for a day from 1980 to 2079.
func isRecentDay(text string) bool {
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil && n >= 29221 && n < 65746
}

// doubt is the reason, if any, not to go by the first of some timings.
func (s *sample) doubt(found []timing, options Options) error {
	const remedy = "give --time-format a Go layout, which shows how 2 January 2006 at 15:04:05 is written, or unix, unixMilli, unixMicro, unixNano or spreadsheet"
	named := s.namedTime()
	chosen := cmp.Or(s.byPath[options.TimeField], named)
	if len(found) > 0 && options.TimeField == "" {
		chosen = found[0].field
	}
	switch dayFirst, monthFirst := chosen.orders(); {
	case dayFirst != "" && monthFirst != "" && options.TimeFormat == "":
		return fmt.Errorf("%q has both %q, with the day first, and %q, with the month first; write all dates in one order, or give --time-format to read all in one",
			chosen.path, dayFirst, monthFirst)
	case len(found) == 0 && named != nil && s.needsZone(named):
		return fmt.Errorf("%q has values such as %s, whose abbreviation may stand for several zones; give --time-zone, such as Asia/Kolkata",
			named.path, named.example())
	case options.TimeField != "" && (len(found) == 0 || found[0].field.path != options.TimeField):
		return fmt.Errorf("%q has values such as %s, which are not times in the past in a known format; %s", options.TimeField, s.byPath[options.TimeField].example(), remedy)
	case len(found) == 0 && options.TimeFormat != "":
		return fmt.Errorf("no field has times in the format %q; %s", options.TimeFormat, remedy)
	case len(found) == 0 && named != nil:
		return fmt.Errorf("%q has values such as %s, which are not times in the past in a known format; %s, or do without times by --arrival-time", named.path, named.example(), remedy)
	case len(found) > 0 && s.reader.Header() != nil && s.isTime(found[0].field.path, found[0].format):
		return fmt.Errorf("the table seems to have no header, as its first row has the time %q; add a row of names", found[0].field.path)
	case len(found) > 0 && strings.HasPrefix(found[0].rival, "06"):
		t := found[0]
		return fmt.Errorf("%q has values such as %s, and none shows where the year is; give --time-format %q (year last) or %q (year first)",
			t.field.path, t.field.example(), t.format, t.rival)
	case len(found) > 0 && found[0].rival != "":
		t := found[0]
		return fmt.Errorf("%q has values such as %s, and none shows whether the day or the month is first; give --time-format %q (day first) or %q (month first)",
			t.field.path, t.field.example(), t.format, t.rival)
	}
	return nil
}

// namedTime returns the first field, if any, that should hold times by its name or its looks.
func (s *sample) namedTime() *field {
	for _, f := range s.fields {
		if f.scalar() && endsWith(f.path, "timestamp", "datetime", "date") || f.path == "time" && f.firstText != "" || f.all(dateLike.MatchString) {
			return f
		}
	}
	return nil
}

// orders returns a date that can only have its day first, and one that can only have its month first. The field may be nil.
func (f *field) orders() (dayFirst, monthFirst string) {
	if f == nil {
		return "", ""
	}
	for _, v := range f.values {
		if startsWithDay.MatchString(v.text) {
			dayFirst = max(dayFirst, v.text)
		} else if startsWithMonth.MatchString(v.text) {
			monthFirst = max(monthFirst, v.text)
		}
	}
	return dayFirst, monthFirst
}

// needsZone says whether a field holds times but for their last word.
func (s *sample) needsZone(f *field) bool {
	return f.all(func(text string) bool {
		space := strings.LastIndexByte(text, ' ')
		return space > 0 && strings.HasSuffix(text, "T") && slices.ContainsFunc(formats, func(format string) bool { return s.isTime(text[:space], format) })
	})
}

func (f *field) example() string {
	var least string
	for _, v := range f.values {
		least = min(cmp.Or(least, v.text), v.text)
	}
	return fmt.Sprintf("%q", strings.ToValidUTF8(least, ""))
}
